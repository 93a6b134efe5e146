"""Cheap methods that a model has to beat to be worth its cost."""

import dataclasses
import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from kmatch import console
from kmatch.data import Pairs
from kmatch.evaluation import calibration
from kmatch.evaluation.lexical import Lexicon
from kmatch.evaluation.metrics import measure

MAX_ROWS = 50_000
MAX_CHARACTERS = 25_000_000
_MAX_WORD_WEIGHTS = 60_000
_ABSENT_LOGIT = -30.0
# Each baseline's candidates, as (features, inverse regularisation). Dev data picks one.
_CANDIDATES = {
    "tfidf": [("overlap", 1.0), ("pair", 0.3), ("pair", 3.0)],
    "text1_only": [("text1", 0.5), ("text1", 5.0)],
    "text2_only": [("text2", 0.5), ("text2", 5.0)],
}


@dataclasses.dataclass(frozen=True)
class Baseline:
    """One baseline's probabilities and decided label ids by split, and how it was fitted."""

    probabilities: dict[str, np.ndarray]
    predicted: dict[str, np.ndarray]
    settings: dict[str, object]

    @classmethod
    def from_logits(
        cls,
        logits: Mapping[str, np.ndarray],
        fitted: calibration.Calibration,
        positive: int | None,
        settings: dict[str, object],
    ) -> Self:
        """Calibrates and decides each split's logits."""
        scores = {
            name: calibration.probabilities(logits[name], fitted.temperature) for name in logits
        }
        decided = {
            name: calibration.decide(scores[name], positive, fitted.threshold) for name in scores
        }
        return cls(scores, decided, settings | dataclasses.asdict(fitted))


def fit_baselines(
    train: Pairs,
    held_out: Mapping[str, Pairs],
    labels: Sequence[str],
    positive: int | None,
    monitor: str,
) -> dict[str, Baseline]:
    """Fits `majority`, `tfidf`, `text1_only` and `text2_only`, and scores the held-out splits.

    Args:
        train: Labelled training pairs; a sample is used when there are very many.
        held_out: The splits to score. Settings and thresholds are chosen on `"dev"`.
        labels: Class names.
        positive: Index of the positive class, or None for more than two classes.
        monitor: The metric that those choices are made for.
    """
    truth = np.asarray(train.label_ids(labels))
    counts = np.bincount(truth[truth >= 0], minlength=len(labels))
    prior = (counts + 1) / (counts + 1).sum()
    baselines = {
        "majority": Baseline(
            {name: np.tile(prior, (len(pairs), 1)) for name, pairs in held_out.items()},
            {name: np.full(len(pairs), prior.argmax()) for name, pairs in held_out.items()},
            {"label": labels[prior.argmax()], "train_rows": int(counts.sum())},
        )
    }
    rows = _sample(train, np.flatnonzero(truth >= 0))
    if len(np.unique(truth[rows])) < 2:
        console.note("The TF-IDF and one-side baselines need two classes to learn from: skipped.")
        return baselines
    if len(rows) < counts.sum():
        console.note(f"Baselines learn from a random {len(rows):,} of {counts.sum():,} pairs.")
    splits = tuple(held_out.items())
    logits = _logits(train.take(rows), splits, tuple(labels), monitor == "macro_f1")

    dev, dev_truth = held_out["dev"], held_out["dev"].label_ids(labels)
    metric = calibration.aim_for(monitor)

    def calibrated(candidate: tuple[str, float]) -> Baseline:
        fitted = calibration.calibrate(logits["dev"][candidate], dev_truth, positive, metric)
        own = {name: split[candidate] for name, split in logits.items()}
        settings = {"features": candidate[0], "c": candidate[1], "train_rows": len(rows)}
        return Baseline.from_logits(own, fitted, positive, settings)

    def merit(baseline: Baseline) -> tuple[float, float]:
        scored = baseline.probabilities["dev"], baseline.predicted["dev"]
        figures = measure(dev, labels, *scored, positive)
        return figures.get(monitor, figures[metric]), -figures["log_loss"]

    for name, candidates in _CANDIDATES.items():
        baselines[name] = max(map(calibrated, candidates), key=merit)
    return baselines


@functools.lru_cache(maxsize=1)  # A comparison trains many models on the same data.
def _logits(
    train: Pairs, held_out: tuple[tuple[str, Pairs], ...], labels: tuple[str, ...], balanced: bool
) -> dict[str, dict[tuple[str, float], np.ndarray]]:
    models = _Regressions(train, train.label_ids(labels), len(labels), balanced)
    return {name: models.logits(pairs) for name, pairs in held_out}


class _Regressions:
    """A fitted logistic regression for every candidate."""

    def __init__(self, train: Pairs, truth: np.ndarray, classes: int, balanced: bool) -> None:
        self._classes = classes
        self._lexicon = Lexicon([*train.texts1, *train.texts2], _MAX_WORD_WEIGHTS // classes)
        overlap, words = self._lexicon.features(train.texts1, train.texts2)
        self._scaler = StandardScaler().fit(overlap)
        inputs = self._inputs(overlap, words)
        # With two classes the threshold does the balancing.
        class_weight = "balanced" if balanced and classes > 2 else None
        # Threads cost these small problems more than they give.
        with warnings.catch_warnings(), threadpool_limits(1):
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self._models = {
                (features, c): LogisticRegression(C=c, class_weight=class_weight, max_iter=150).fit(
                    inputs[features], truth
                )
                for candidates in _CANDIDATES.values()
                for features, c in candidates
            }

    def _inputs(self, overlap: np.ndarray, words: dict[str, sparse.csr_array]) -> dict:
        # Near the size of the word features, which lets the solver converge in few steps.
        overlap = self._scaler.transform(overlap) / 3
        pair = sparse.hstack([sparse.csr_array(overlap), words["pair"]], format="csr")
        return {**words, "overlap": overlap, "pair": pair}

    def logits(self, pairs: Pairs) -> dict[tuple[str, float], np.ndarray]:
        logits = {key: np.full((len(pairs), self._classes), _ABSENT_LOGIT) for key in self._models}
        for part in _chunks(pairs):
            inputs = self._inputs(*self._lexicon.features(pairs.texts1[part], pairs.texts2[part]))
            for key, model in self._models.items():
                scores = model.decision_function(inputs[key[0]])
                if scores.ndim == 1:
                    scores = np.stack([-scores / 2, scores / 2], axis=1)
                logits[key][part, model.classes_] = scores
        return logits


def _characters(pairs: Pairs) -> np.ndarray:
    return np.array([len(a) + len(b) for a, b in zip(pairs.texts1, pairs.texts2, strict=True)])


def _sample(pairs: Pairs, rows: np.ndarray) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
    return np.sort(rows[np.cumsum(_characters(pairs.take(rows))) <= MAX_CHARACTERS])


def _chunks(pairs: Pairs) -> Iterator[slice]:
    chunk = np.cumsum(_characters(pairs) + MAX_CHARACTERS // MAX_ROWS) // MAX_CHARACTERS
    starts = [0, *(np.flatnonzero(np.diff(chunk)) + 1).tolist()]
    return map(slice, starts, [*starts[1:], len(pairs)])

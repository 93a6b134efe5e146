"""Cheap methods that a model has to beat to be worth its cost."""

import dataclasses
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from kmatch import console
from kmatch.data import Pairs
from kmatch.evaluation import calibration
from kmatch.evaluation.lexical import TermStatistics
from kmatch.evaluation.metrics import Outcomes
from kmatch.evaluation.score_metrics import Scale, ScoreOutcomes, shares
from kmatch.evaluation.terms import (
    NGRAM_CHARACTERS,
    PairTerms,
    TermCounter,
    count_ngrams,
    count_words,
)

MAX_ROWS = 50_000
MAX_CHARACTERS = 25_000_000
# A text has about six times as many n-grams as words.
_NGRAM_SAMPLE = 4_000_000
_CHUNK_CHARACTERS = 4_000_000
_MAX_TERM_WEIGHTS = 60_000
_ABSENT_LOGIT = -30.0
# Each baseline's candidates, as (features, inverse regularisation). Dev data picks one.
_CANDIDATES: dict[TermCounter, dict[str, list[tuple[str, float]]]] = {
    count_words: {
        "tfidf": [("overlap", 1.0), ("pair", 0.3), ("pair", 3.0)],
        "text1_only": [("text1", 0.5), ("text1", 5.0)],
        "text2_only": [("text2", 0.5), ("text2", 5.0)],
    },
    count_ngrams: {"char_ngrams": [("overlap", 1.0), ("pair", 3.0), ("pair", 20.0)]},
}
# Scores do best between the strengths that suit classes.
_FOR_SCORES = [("overlap", 1.0), ("pair", 0.3), ("pair", 1.0), ("pair", 3.0)]
# A solver's step costs more on n-grams, and the last steps change next to nothing.
_TOLERANCES: dict[TermCounter, float] = {count_words: 1e-4, count_ngrams: 3e-4}


@dataclasses.dataclass(frozen=True)
class Baseline:
    """One baseline's probabilities and answers by split, and how it was fitted."""

    probabilities: dict[str, np.ndarray]
    predicted: dict[str, np.ndarray]
    settings: dict[str, object]


def fit_baselines(
    train: Pairs,
    held_out: Mapping[str, Pairs],
    labels: Sequence[str],
    positive: int | None,
    monitor: str,
) -> dict[str, Baseline]:
    """Fits `majority`, `tfidf`, `char_ngrams`, `text1_only` and `text2_only`, and scores them.

    Settings and thresholds are chosen for the `monitor` on `held_out["dev"]`.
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
    dev, dev_truth = held_out["dev"], held_out["dev"].label_ids(labels)
    metric = calibration.aim_for(monitor)

    def judged(logits: Mapping[str, np.ndarray], settings: dict[str, object]) -> _Judged:
        fitted = calibration.calibrate(logits["dev"], dev_truth, positive, metric)
        chances = {n: calibration.probabilities(x, fitted.temperature) for n, x in logits.items()}
        decided = {n: calibration.decide(p, positive, fitted.threshold) for n, p in chances.items()}
        one = Baseline(chances, decided, settings | dataclasses.asdict(fitted))
        figures = Outcomes(dev, labels, chances["dev"], decided["dev"], positive).figures()
        return (figures.get(monitor, figures[metric]), -figures["log_loss"]), one

    # With two classes the threshold does the balancing.
    learner = _Classifier(tuple(labels), monitor == "macro_f1" and len(labels) > 2)
    return baselines | _best_candidates(train, truth, held_out, learner, judged)


def fit_score_baselines(
    train: Pairs, held_out: Mapping[str, Pairs], scale: Scale, monitor: str
) -> dict[str, Baseline]:
    """`fit_baselines` for scores on `scale`, with the `mean` in place of the majority."""
    truth, dev = np.nan_to_num(shares(train.scores(), scale), nan=-1), held_out["dev"]

    def baseline(logits: Mapping[str, np.ndarray], settings: dict[str, object]) -> Baseline:
        chances = {name: calibration.probabilities(each) for name, each in logits.items()}
        scores = {name: calibration.on_scale(each[:, 1], scale) for name, each in chances.items()}
        return Baseline(chances, scores, settings)

    def judged(logits: Mapping[str, np.ndarray], settings: dict[str, object]) -> _Judged:
        one = baseline(logits, settings)
        figures = ScoreOutcomes(dev, one.predicted["dev"], scale).figures()
        return (figures.get(monitor, figures["spearman"]), -figures["log_loss"]), one

    mean = truth[truth >= 0].mean()
    constant = baseline(
        {name: np.log([[1 - mean, mean]] * len(pairs)) for name, pairs in held_out.items()},
        {"score": calibration.on_scale(mean, scale), "train_rows": int(np.sum(truth >= 0))},
    )
    return {"mean": constant} | _best_candidates(train, truth, held_out, _Scorer(scale), judged)


@dataclasses.dataclass(frozen=True)
class _Classifier:
    labels: tuple[str, ...]
    balanced: bool

    @property
    def width(self) -> int:
        return len(self.labels)

    def candidates(self, counter: TermCounter) -> dict[str, list[tuple[str, float]]]:
        return _CANDIDATES[counter]

    def fit(self, model: LogisticRegression, inputs: Any, train: Pairs) -> LogisticRegression:
        model.set_params(class_weight="balanced" if self.balanced else None)
        return model.fit(inputs, train.label_ids(self.labels))


@dataclasses.dataclass(frozen=True)
class _Scorer:
    """Learns scores by binary cross-entropy: each row counts for both ends, by its nearness."""

    scale: Scale
    width: int = 2

    def candidates(self, counter: TermCounter) -> dict[str, list[tuple[str, float]]]:
        return {
            name: usual if name.endswith("_only") else _FOR_SCORES
            for name, usual in _CANDIDATES[counter].items()
        }

    def fit(self, model: LogisticRegression, inputs: Any, train: Pairs) -> LogisticRegression:
        wanted, rows = shares(train.scores(), self.scale), np.arange(len(train))
        ends = np.repeat([0, 1], len(train))
        return model.fit(inputs[np.tile(rows, 2)], ends, np.concatenate([1 - wanted, wanted]))


_Learner = _Classifier | _Scorer
_Judged = tuple[tuple[float, float], Baseline]


def _best_candidates(
    train: Pairs,
    truth: np.ndarray,
    held_out: Mapping[str, Pairs],
    learner: _Learner,
    judged: Callable[[Mapping[str, np.ndarray], dict[str, object]], _Judged],
) -> dict[str, Baseline]:
    """Each baseline that reads text, at the settings that are `judged` best."""
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(truth >= 0))
    rows = _within(train, shuffled[:MAX_ROWS], MAX_CHARACTERS)
    if len(np.unique(truth[rows])) < 2:
        console.note("The baselines that read text need two labels to learn from: skipped.")
        return {}
    if len(rows) < len(shuffled):
        console.note(f"Baselines learn from a random {len(rows):,} of {len(shuffled):,} pairs.")
    word_rows = np.sort(rows)
    ngram_rows = np.sort(_within(train, rows, _NGRAM_SAMPLE, NGRAM_CHARACTERS))
    if len(ngram_rows) < len(rows):
        console.note(f"The char n-gram baseline learns from a random {len(ngram_rows):,} pairs.")
    baselines = {}
    for counter, sample in (count_words, word_rows), (count_ngrams, ngram_rows):
        if len(np.unique(truth[sample])) < 2:
            continue
        logits = _logits(train.take(sample), tuple(held_out.items()), learner, counter)
        for name, candidates in learner.candidates(counter).items():
            tried = (
                judged(logits[kind, c], {"features": kind, "c": c, "train_rows": len(sample)})
                for kind, c in candidates
            )
            baselines[name] = max(tried, key=lambda each: each[0])[1]
    return baselines


@functools.lru_cache(maxsize=len(_CANDIDATES))  # A comparison trains many models on the same data.
def _logits(
    train: Pairs,
    held_out: tuple[tuple[str, Pairs], ...],
    learner: _Learner,
    counter: TermCounter,
) -> dict[tuple[str, float], dict[str, np.ndarray]]:
    """Each candidate's logits on each held-out split."""
    models = _Regressions(train, learner, counter)
    by_split = {name: models.logits(pairs) for name, pairs in held_out}
    return {key: {name: by_split[name][key] for name in by_split} for key in by_split["dev"]}


class _Regressions:
    """A fitted logistic regression for every candidate that reads the terms of `counter`."""

    def __init__(self, train: Pairs, learner: _Learner, counter: TermCounter) -> None:
        self._classes, self._counter = learner.width, counter
        self._candidates = list(itertools.chain(*learner.candidates(counter).values()))
        terms = PairTerms.count(train.texts1, train.texts2, counter)
        self._statistics = TermStatistics(terms, _MAX_TERM_WEIGHTS // self._classes)
        overlap = self._statistics.overlap(terms)
        self._scaler = StandardScaler().fit(overlap)
        inputs = self._inputs(terms, overlap)
        regression = functools.partial(LogisticRegression, max_iter=150, tol=_TOLERANCES[counter])
        # Threads cost these small problems more than they give.
        with warnings.catch_warnings(), threadpool_limits(1):
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self._models = {
                (features, c): learner.fit(regression(C=c), inputs[features], train)
                for features, c in self._candidates
            }

    def _inputs(self, terms: PairTerms, overlap: np.ndarray) -> dict:
        # Near the size of the term features, which lets the solver converge in few steps.
        overlap = self._scaler.transform(overlap) / 3
        pair = [sparse.csr_array(overlap), self._statistics.pair_vectors(terms)]
        inputs = {"overlap": overlap, "pair": sparse.hstack(pair, format="csr")}
        needs_sides = any(features not in inputs for features, _ in self._candidates)
        return inputs | self._statistics.side_vectors(terms) if needs_sides else inputs

    def logits(self, pairs: Pairs) -> dict[tuple[str, float], np.ndarray]:
        logits = {key: np.full((len(pairs), self._classes), _ABSENT_LOGIT) for key in self._models}
        for part in _chunks(pairs):
            terms = PairTerms.count(pairs.texts1[part], pairs.texts2[part], self._counter)
            inputs = self._inputs(terms, self._statistics.overlap(terms))
            for key, model in self._models.items():
                scores = model.decision_function(inputs[key[0]])
                if scores.ndim == 1:
                    scores = np.stack([-scores / 2, scores / 2], axis=1)
                logits[key][part, model.classes_] = scores
        return logits


def _characters(pairs: Pairs, most_per_text: int | None = None) -> np.ndarray:
    lengths = np.array([list(map(len, side)) for side in (pairs.texts1, pairs.texts2)], int)
    return lengths.clip(0, most_per_text).sum(axis=0)


def _within(
    pairs: Pairs, rows: np.ndarray, characters: int, most_per_text: int | None = None
) -> np.ndarray:
    """The first of `rows`, as many as hold this many characters."""
    return rows[np.cumsum(_characters(pairs.take(rows), most_per_text)) <= characters]


def _chunks(pairs: Pairs) -> Iterator[slice]:
    chunk = np.cumsum(_characters(pairs) + _CHUNK_CHARACTERS // MAX_ROWS) // _CHUNK_CHARACTERS
    starts = [0, *(np.flatnonzero(np.diff(chunk)) + 1).tolist()]
    return map(slice, starts, [*starts[1:], len(pairs)])

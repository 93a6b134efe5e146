"""Counts, lengths, repeats and leakage of some pairs."""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmatch.data.labels import ordered
from kmatch.data.leakage import leakage
from kmatch.data.negatives import text_ids
from kmatch.data.pairs import Pairs, Splits
from kmatch.text.words import WORD

_EXCERPT = 80


def of_pairs(parts: Sequence[Pairs], task: str) -> dict[str, Any]:
    """Counts, lengths and repeats of all the parts' rows together."""

    def column(name: str) -> list[Any]:
        return list(itertools.chain.from_iterable(getattr(part, name) or () for part in parts))

    texts1, texts2, labels = column("texts1"), column("texts2"), column("labels")
    counts = Counter(labels if task == "classes" else ())
    ids1, ids2 = text_ids(texts1, texts2)
    pair_ids = (ids1 << 32 | ids2).tolist()
    labels_of_pair = Counter(pair for pair, _ in set(zip(pair_ids, labels, strict=True)))
    return {
        "rows": len(texts1),
        "task": task,
        "scores": _scores(parts) if task == "score" else None,
        "labels": {name: counts[name] for name in ordered(filter(None, counts))},
        "matches_only": parts[0].negatives is not None,
        "groups": len(set(column("groups"))) or None,
        "words": {"text1": _lengths(texts1), "text2": _lengths(texts2)},
        "repeated_rows": len(pair_ids) - len(labels_of_pair),
        "conflicting_pairs": sum(count > 1 for count in labels_of_pair.values()),
        "first_row": {
            "text1": excerpt(texts1[0]),
            "text2": excerpt(texts2[0]),
            "label": labels[0],
        },
    }


def of_splits(splits: Splits) -> dict[str, Any]:
    """The splits that training would use, and what they share."""
    parts = {"train": splits.train, "dev": splits.dev, "test": splits.test}
    return {
        "splits": {
            name: {
                "rows": len(part),
                "labels": part.label_counts() if splits.labels else {},
                "scores": None if splits.labels else _scores([part]),
            }
            for name, part in parts.items()
            if part
        },
        "leakage": leakage(splits),
    }


def _scores(parts: Sequence[Pairs]) -> dict[str, float]:
    scores = np.concatenate([part.scores() for part in parts])
    scores = scores[~np.isnan(scores)]
    figures: dict[str, Any] = {"min": np.min, "median": np.median, "mean": np.mean, "max": np.max}
    found = {name: round(float(figure(scores)), 6) for name, figure in figures.items()}
    return found | {"distinct": len(np.unique(scores))}


def _lengths(texts: Sequence[str]) -> dict[str, int]:
    count = functools.lru_cache(1024)(lambda text: WORD.subn("", text)[1])
    words = np.fromiter(map(count, texts), np.int64, len(texts))
    found = np.percentile(words, [0, 50, 95, 100], method="inverted_cdf").tolist()
    return dict(zip(("min", "median", "p95", "max"), map(int, found), strict=True))


def excerpt(text: str) -> str:
    """The start of a text, on one line."""
    return " ".join(text[:_EXCERPT].split()) + "..." * (len(text) > _EXCERPT)

"""Curves that show what a model's probabilities are worth."""

from typing import Any

import numpy as np

_BINS = 10
_RECALL_STEPS = 50


def reliability(stated: np.ndarray, happened: np.ndarray) -> dict[str, Any]:
    """Stated probability against observed share in bins, and the mean gap between them."""
    places = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    bins = [
        {"rows": inside.sum(), "stated": stated[inside].mean(), "observed": happened[inside].mean()}
        for inside in (places == place for place in np.unique(places))
    ]
    error = sum(part["rows"] * abs(part["stated"] - part["observed"]) for part in bins)
    return {"error": error / len(stated), "bins": bins}


def precision_recall(stated: np.ndarray, is_match: np.ndarray) -> list[dict[str, float]]:
    """Precision and recall at the highest threshold that reaches each step of recall."""
    negated, places = np.unique(-stated, return_inverse=True)
    found, called = np.cumsum(np.bincount(places, is_match)), np.cumsum(np.bincount(places))
    recall = found / found[-1]
    steps = np.arange(1, _RECALL_STEPS + 1) / _RECALL_STEPS
    return [
        {"threshold": -negated[i], "precision": found[i] / called[i], "recall": recall[i]}
        for i in np.unique(np.searchsorted(recall, steps))
    ]

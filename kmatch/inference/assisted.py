"""An export's second stage: a transformer reads the pairs that the first is least sure of."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from kmatch.inference.gate import Gate

Read = Callable[[list[str], list[str]], tuple[np.ndarray, list[int]]]
"""Gives pairs' probabilities, and the rows that were cut."""


class SecondStage:
    """Revises a first stage's answers.

    Args:
        gate: The arguments of a `Gate`.
        temperature: The model's, which its first stage's probabilities have been through.
        read: Runs the assistant.
    """

    def __init__(self, gate: Mapping[str, Any], temperature: float, read: Read) -> None:
        self._gate, self._temperature, self.read = Gate(**gate), np.float32(temperature), read

    def revise(
        self, texts1: list[str], texts2: list[str], probabilities: np.ndarray
    ) -> tuple[list[int], list[int]]:
        """Changes `probabilities` in place. Returns the rows that it read, and those it cut."""
        own = _logs(probabilities) * self._temperature
        rows = np.flatnonzero(self._gate.is_unsure(own)).tolist()
        if not rows:
            return [], []
        theirs, cut = self.read([texts1[row] for row in rows], [texts2[row] for row in rows])
        logits = self._gate.joined(own[rows], _logs(theirs)) / self._temperature
        probabilities[rows] = np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True))
        return rows, [rows[place] for place in cut]


def _logs(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, np.finfo(np.float32).tiny))

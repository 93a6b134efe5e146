"""The pairs that are worth scoring: each query with its nearest neighbours."""

import dataclasses
from typing import Any

import numpy as np

NEIGHBOURS = 10
SEARCH_DEPTH = 30


@dataclasses.dataclass(frozen=True)
class Candidates:
    """Distinct pairs, as positions in two sequences of texts, with the first stage's cosines."""

    texts1: Any
    texts2: Any
    rows: np.ndarray
    columns: np.ndarray
    cosines: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def texts(self, chosen: np.ndarray) -> tuple[list[str], list[str]]:
        """Both texts of the chosen pairs."""
        return (
            [self.texts1[at] for at in self.rows[chosen].tolist()],
            [self.texts2[at] for at in self.columns[chosen].tolist()],
        )

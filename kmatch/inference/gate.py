"""Which pairs go on to a second stage, and how its answer joins the first stage's."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

FIRST_STAGE, SECOND_STAGE = 1, 2


@dataclasses.dataclass(frozen=True)
class Gate:
    """Each method takes logits before any temperature. `ops` is NumPy, or `keras.ops` in a graph.

    Attributes:
        cutoff: A pair is unsure if its margin is below this. It is fixed, so that a pair's stage
            does not depend on the other pairs of a request.
        own_weight: What the first stage's logits count for in a joined answer.
        kernel: From the assistant's logits to the model's, whose classes may differ.
        bias: One for each of the model's logits.
    """

    cutoff: float
    own_weight: float
    kernel: Sequence[Sequence[float]]
    bias: Sequence[float]

    def is_unsure(self, logits: Any, ops: Any = np) -> Any:
        return margins(logits, ops) < self.cutoff

    def joined(self, own: Any, assistants: Any, ops: Any = np) -> Any:
        """The logits of pairs that both stages have read."""
        kernel, bias = (np.array(each, np.float32) for each in (self.kernel, self.bias))
        own, assistants = centred(own, ops), centred(assistants, ops)
        return self.own_weight * own + ops.matmul(assistants, kernel) + bias


def margins(logits: Any, ops: Any = np) -> Any:
    """How far each row's highest logit leads the next."""
    ordered = ops.sort(logits, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def centred(logits: Any, ops: Any = np) -> Any:
    """Logits with a mean of zero, which log probabilities then give as well."""
    return logits - ops.mean(logits, axis=1, keepdims=True)

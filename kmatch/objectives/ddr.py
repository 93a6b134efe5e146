"""DDR-Match: Yu et al. 2022, the baseline of the RMIB paper."""

import math
from typing import Any

import keras
from keras import ops

from kmatch.errors import one_of
from kmatch.match import Match, Tensor
from kmatch.objectives.objective import Estimate, Objective

BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
_CRITIC_UNITS = 128
_POWER_STEPS = 10


def squared_mmd(x: Tensor, y: Tensor) -> Tensor:
    """The squared maximum mean discrepancy of two `[batch, width]` samples.

    The kernel is the mean of `exp(-|a - b|^2 / (m * s))` over each `m` of `BANDWIDTHS`, where `s`
    is the mean squared distance among all the points.
    """
    points = ops.concatenate([x, y])
    points = points - ops.mean(points, axis=0)
    norms = ops.sum(ops.square(points), axis=1)
    distances = ops.relu(
        norms[:, None] + norms[None] - 2 * ops.matmul(points, ops.transpose(points))
    )
    distances = distances / (ops.mean(distances) + 1e-12)
    kernel = sum(ops.exp(-distances / bandwidth) for bandwidth in BANDWIDTHS) / len(BANDWIDTHS)
    signs = ops.concatenate([ops.ones_like(x[:, 0]), -ops.ones_like(y[:, 0])])
    return 4 * ops.mean(kernel * signs[:, None] * signs[None])


@keras.saving.register_keras_serializable(package="kmatch")
class DDRMatch(Objective):
    """Draws the batch's `v1` and its `v2` toward one distribution.

    `loss = weight * distance(v1, v2)`. Where a critic measures the distance, it learns to raise
    it while the encoder, through a reversed gradient, learns to lower it.

    Args:
        distance: `"mmd"`, `"js"` (Jensen-Shannon) or `"wd"` (Wasserstein).
        weight: Strength of the term.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, objectives=[DDRMatch("wd")])
    """

    def __init__(self, distance: str = "mmd", weight: float = 0.02, **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)
        self.distance = one_of("distance", distance, ["js", "mmd", "wd"])
        if distance != "mmd":
            dense = _LipschitzDense if distance == "wd" else keras.layers.Dense
            self.hidden = dense(_CRITIC_UNITS, dtype="float32")
            self.score = dense(1, use_bias=distance == "js", dtype="float32")

    def call(self, match: Match) -> dict[str, Tensor]:
        vectors = [ops.cast(side.vector, "float32") for side in match.sides]
        if self.distance == "mmd":
            return {"ddr_mmd": squared_mmd(*vectors)}
        score1, score2 = (
            self.score(ops.relu(self.hidden(2 * ops.stop_gradient(vector) - vector)))
            for vector in vectors
        )
        if self.distance == "js":
            distance = math.log(2) - ops.mean(ops.softplus(-score1) + ops.softplus(score2)) / 2
        else:
            distance = ops.mean(score1 - score2)
        return {f"ddr_{self.distance}": -distance, f"distance_{self.distance}": Estimate(distance)}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "distance": self.distance}


class _LipschitzDense(keras.layers.Dense):
    """Divides its kernel by its largest singular value.

    Unlike `SpectralNormalization`, it keeps no state between steps for replicas to disagree on.
    """

    def call(self, x: Tensor) -> Tensor:
        kernel = ops.convert_to_tensor(self.kernel)
        direction = ops.ones_like(kernel[0])
        for _ in range(_POWER_STEPS):
            direction = ops.normalize(ops.matmul(ops.matmul(kernel, direction), kernel))
        x = ops.matmul(x, kernel / ops.norm(ops.matmul(kernel, ops.stop_gradient(direction))))
        return x + self.bias if self.use_bias else x

"""Softmax regression from one model's logits to another's labels."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from kmatch.inference.gate import centred
from kmatch.model.tasks import Task


class Regression(NamedTuple):
    """`own_weight * own + centred(logits) @ kernel + bias`."""

    own_weight: float
    kernel: np.ndarray
    bias: np.ndarray

    def apply(self, logits: np.ndarray, own: np.ndarray | float = 0.0) -> np.ndarray:
        return self.own_weight * own + centred(logits) @ self.kernel + self.bias


def wanted_shares(task: Task, targets: np.ndarray) -> np.ndarray:
    """`[rows, width]`: the probabilities that `task.targets` ask for."""
    if task.labels:
        return np.eye(task.width)[targets]
    return np.stack([1 - targets, targets], axis=1).astype(np.float64)


def regress(logits: np.ndarray, wanted: np.ndarray, own: np.ndarray | None = None) -> Regression:
    """Fits `logits` to `wanted`, beside a model's `own` calibrated logits if it has any.

    A unit Gaussian prior holds the fit to `own` alone, so that a few rows cannot overrule it.
    """
    logits = centred(np.asarray(logits, np.float64))
    own = np.zeros_like(wanted) if own is None else own
    centre = logits.mean(axis=0)
    spread = float(np.std(logits - centre)) or 1.0
    features = np.c_[(logits - centre) / spread, np.ones(len(logits))]
    shape = features.shape[1], wanted.shape[1]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = (1 + point[0]) * own + features @ point[1:].reshape(shape)
        logs = special.log_softmax(fitted, axis=1)
        errors = np.exp(logs) - wanted
        gradient = np.r_[np.vdot(errors, own), (features.T @ errors).ravel()]
        return point @ point / 2 - np.vdot(wanted, logs), gradient + point

    point = optimize.minimize(loss, np.zeros(1 + np.prod(shape)), jac=True, method="L-BFGS-B").x
    weights = point[1:].reshape(shape)
    kernel = weights[:-1] / spread
    return Regression(float(1 + point[0]), kernel, weights[-1] - centre @ kernel)

"""Evaluates on dev data, keeps the best model, and stores what resuming needs."""

import math
import time
from typing import Any

import keras
import numpy as np

from kmatch.data import Pairs
from kmatch.errors import KmatchError
from kmatch.evaluation.calibration import aim_for, calibrate_with_shift
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import SCORE_BATCH, Matcher
from kmatch.training.folder import Progress, RunFolder
from kmatch.training.settings import MONITORS

# Over the root of the dev pairs, this is about the standard error of the gap between the accuracies
# of two checkpoints that disagree on 4% of them. Averaged checkpoints that close count as tied.
_ACCURACY_NOISE = 0.2


def changing_variables(model: Matcher) -> list[keras.Variable]:
    """All that training changes."""
    return [*model.trainable_weights, *model.optimizer.variables]


class StopOnNaN(keras.callbacks.Callback):
    """Stops at the first term that is not finite, before it can reach the kept model."""

    def on_train_batch_end(self, batch: int, logs: dict[str, Any]) -> None:
        if not math.isfinite(logs["loss"]):
            broken = [name for name, value in logs.items() if not math.isfinite(value)]
            names = ", ".join(f'"{name}"' for name in broken if name != "loss") or '"loss"'
            raise _diverged(f"the term {names}", self.model)


class Keeper(keras.callbacks.Callback):
    """At the end of each of `fit`'s epochs, adds dev figures to the logs and acts on them.

    Args:
        twin: A float32 copy of the model with no optimiser and no strategy. It takes the weights,
            and is what gets calibrated, scored and saved.
        dev: The pairs to choose by.
        folder: Where the model and the checkpoint go.
        progress: The run so far. It is updated in place.
        monitor: The dev figure to raise. Ties go to the lower log loss.
        patience: How many evaluations without a better figure end training.
        passes_per_round: The share of the training pairs between evaluations.
        weighs_classes: Whether training weighs the classes, which shifts their probabilities.
    """

    def __init__(
        self,
        twin: Matcher,
        dev: Pairs,
        folder: RunFolder,
        progress: Progress,
        monitor: str,
        patience: int,
        passes_per_round: float,
        weighs_classes: bool = False,
    ) -> None:
        super().__init__()
        self.twin, self.dev, self.folder, self.progress = twin, dev, folder, progress
        self.monitor, self.patience, self.passes_per_round = monitor, patience, passes_per_round
        self.feed = PairBatches(twin.feeder, dev, SCORE_BATCH)
        self.weighs_classes = weighs_classes

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._began = time.monotonic()

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        # An optimiser that averages the weights holds one average for each, in their order.
        averages = [v for v in self.model.optimizer.variables if v.name.endswith("_average")]
        weights = averages or self.model.trainable_weights
        for ours, theirs in zip(self.twin.trainable_weights, weights, strict=True):
            ours.assign(theirs.numpy())
        logs["epoch"] = round((epoch + 1) * self.passes_per_round, 4)
        logs.update(self._dev_figures())
        progress = self.progress
        progress.history.append({name: float(value) for name, value in logs.items()})
        if epoch == 0 or self._is_better(logs, is_averaged=bool(averages)):
            # The model goes first: a run killed in between repeats this round, to the same end.
            self.twin.save(self.folder.model)
            progress.best = epoch
        progress.seconds += time.monotonic() - self._began
        self.folder.save(progress, changing_variables(self.model))
        self.model.stop_training = progress.is_stale(self.patience)

    def _dev_figures(self) -> dict[str, float]:
        twin, task = self.twin, self.twin.task
        logits = twin.read(self.feed).values
        if not np.isfinite(logits).all():
            raise _diverged("a dev score", self.model)
        if self.weighs_classes and task.positive is not None:
            ids, aim = task.targets(self.dev), aim_for(self.monitor)
            fitted, shift = calibrate_with_shift(logits, ids, task.positive, aim)
            shifts = shift * np.eye(2, dtype=np.float32)[task.positive]
            twin.head.output_layer.bias.assign_add(shifts)
            logits = twin.read(self.feed).values  # Exactly what the saved model will give.
        else:
            fitted = task.calibrate(logits, self.dev, self.monitor)
        twin.temperature.assign(fitted.temperature)
        twin.threshold.assign(fitted.threshold)
        found = task.outcomes(self.dev, *task.answer(logits, fitted)).figures()
        if self.monitor not in found:
            raise KmatchError(
                f"The dev pairs give no {self.monitor}, since they have no group with a right "
                f"answer. Monitor {task.fallback_metric}."
            )
        return {f"dev_{name}": found[name] for name in (*MONITORS, "log_loss") if name in found}

    def _is_better(self, logs: dict[str, Any], is_averaged: bool) -> bool:
        history, key = self.progress.history, f"dev_{self.monitor}"
        margin = 0.0
        if is_averaged and self.monitor == "accuracy":
            margin = _ACCURACY_NOISE / math.sqrt(len(self.dev))
        floor = max(each[key] for each in history) - margin

        def merit(row: dict[str, Any]) -> tuple[float, float]:
            return min(float(row[key]), floor), -row["dev_log_loss"]

        return merit(logs) > merit(history[self.progress.best])


def _diverged(what: str, model: Matcher) -> KmatchError:
    step = int(model.optimizer.iterations.numpy())
    return KmatchError(
        f"Training stopped at step {step:,}: {what} is not finite. "
        "Lower the learning rate or the objective's weight."
    )

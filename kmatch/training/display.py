"""Shows training as it goes: in the terminal, and in TensorBoard."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from kmatch import console
from kmatch.data import Pairs
from kmatch.model.matcher import Matcher
from kmatch.report.alignment_image import alignment_image
from kmatch.report.comparison import flat_settings
from kmatch.training.folder import Progress

_PICTURED_PAIRS = 3
_PICTURED_ROUNDS = (1, 4, 16, 64, 256)
_PICTURED_CHARACTERS = 2000


def note_rare_matches(model: Matcher, train: Pairs) -> None:
    """Says why F1 is the monitor of a run that was not told one."""
    label_ids = train.label_ids(model.labels)
    share = np.mean(label_ids[label_ids >= 0] == model.positive)
    console.note(
        f'Matches are rare ({share:.1%} of the training pairs are "{model.positive_label}"), so '
        "their F1 picks the checkpoint and the threshold. --monitor changes that."
    )


class Pace(keras.callbacks.Callback):
    """Adds the learning rate and pairs a second to the logs."""

    def __init__(self, pairs_per_step: float) -> None:
        super().__init__()
        self.pairs_per_step = pairs_per_step

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._times = [time.perf_counter()]
        self._rate = float(self.model.optimizer.learning_rate)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._times.append(time.perf_counter())

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        # The first step may hold the time taken to trace the graph.
        seconds = np.diff(self._times[1:] if len(self._times) > 2 else self._times)
        logs["pairs_per_second"] = self.pairs_per_step / float(seconds.mean())
        logs["learning_rate"] = self._rate


class Terminal(keras.callbacks.Callback):
    """A progress bar, and a line for each evaluation."""

    def __init__(self, progress: Progress, monitor: str, rounds: int, steps: int) -> None:
        super().__init__()
        self.progress, self.monitor = progress, monitor
        self._done, self._total = len(progress.history) * steps, rounds * steps

    @contextlib.contextmanager
    def bar(self) -> Iterator[None]:
        """Shows the bar. Training goes inside."""
        with console.progress("Training", self._total, done=self._done) as self._advance:
            yield

    def on_train_batch_end(self, batch: int, logs: dict[str, Any]) -> None:
        self._advance(1, f"loss {logs['loss']:.3f}")

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        console.note(
            f"Epoch {logs['epoch']:g}: loss {logs['loss']:.3f}, "
            f"dev {self.monitor} {logs[f'dev_{self.monitor}']:.4f}, "
            f"{logs['pairs_per_second']:,.0f} pairs a second. {self._what_is_kept(epoch)}"
        )

    def _what_is_kept(self, latest: int) -> str:
        history, key = self.progress.history, f"dev_{self.monitor}"
        kept = history[self.progress.best]
        if self.progress.best != latest:
            return f"Epoch {kept['epoch']:g} stays."
        if all(kept[key] > each[key] for each in history[:latest]):
            return f"Kept for the best dev {self.monitor}."
        return (
            f"Kept for its dev log loss of {kept['dev_log_loss']:.4f}: its {self.monitor} counts "
            f"as a tie with the best, {max(each[key] for each in history):.4f}."
        )


class Board(keras.callbacks.Callback):
    """Writes every log, the settings, and pictures of the alignment of a few dev pairs."""

    def __init__(self, folder: Path, twin: Matcher, dev: Pairs, settings: dict[str, Any]) -> None:
        super().__init__()
        self.twin = twin
        # Short pairs, whose words stay legible on a small card.
        order = np.argsort([len(a) + len(b) for a, b in zip(dev.texts1, dev.texts2, strict=True)])
        self.pictured = dev.take(order[len(dev) // 20 :: len(dev) // 20 + 1][:_PICTURED_PAIRS])
        self.writer = tf.summary.create_file_writer(str(folder))
        with self.writer.as_default():
            hparams.hparams(flat_settings(settings))

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        with self.writer.as_default(step=int(self.model.optimizer.iterations.numpy())):
            for name, value in logs.items():
                tf.summary.scalar(_tag(name), value)
            # Pictures cost a fifth of a small model's epoch, and change less as it settles.
            is_last = self.model.stop_training or epoch + 1 == self.params["epochs"]
            if is_last or epoch + 1 in _PICTURED_ROUNDS:
                self._draw_alignments()
        self.writer.flush()

    def _draw_alignments(self) -> None:
        pairs = zip(self.pictured.texts1, self.pictured.texts2, strict=True)
        for number, texts in enumerate(pairs, start=1):
            aligned = self.twin.align(*(text[:_PICTURED_CHARACTERS] for text in texts))
            tf.summary.image(f"alignment/dev pair {number}", alignment_image(*aligned)[None])


def _tag(name: str) -> str:
    group, _, rest = name.partition("_")
    if group in ("dev", "information", "weight"):
        return f"{group}/{rest}"
    if name in ("epoch", "learning_rate", "pairs_per_second"):
        return f"run/{name}"
    return f"train/{name}"

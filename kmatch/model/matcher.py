"""The model that users train, save and export."""

import math
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kmatch import atomic, console
from kmatch.data import Pairs, in_memory
from kmatch.encoders.bert import read_reranker
from kmatch.errors import InputError
from kmatch.evaluation import calibration
from kmatch.inference.limits import Limits
from kmatch.model import datasets, inputs
from kmatch.model.feed import PairBatches, Targets, is_collated, teacher_inputs
from kmatch.model.scored import Logits
from kmatch.model.summary import summary_lines
from kmatch.model.trainable import TrainableNetwork
from kmatch.objectives.distillation import NO_SCORES, Distillation
from kmatch.runtime import check_process

_TRAIN_BATCH = 32
SCORE_BATCH = 256
# Pairs tokenised and sorted at once in `predict`, which bounds its memory.
_PREDICT_CHUNK = 100_000
# An alignment has a cell for each pair of tokens, so at most this many squared.
_MAX_ALIGNED = 2000


@keras.saving.register_keras_serializable(package="kmatch")
class Matcher(TrainableNetwork):
    """Classifies or scores pairs of texts: an encoder, a head and objectives, as a Keras model.

    `fit`, `evaluate` and `predict` take raw strings: `Pairs`, a DataFrame, a dict of columns,
    `(texts1, texts2)`, a list or array of pairs, a `tf.data.Dataset` or a `PyDataset`. Labels are
    names, booleans, one-hot rows, or indices when the names are not themselves numbers. Other
    arguments are as in Keras. Calling the model on strings gives what `predict` does.

    Args:
        encoder: One of `kmatch.encoders`, or your own.
        labels: The names of the classes, in the order of the probabilities' columns.
        objectives: Terms to add to the training loss, from `kmatch.objectives`.
        scale: In place of `labels`, the lowest and the highest score, to predict a number.
        head: If `None`, the encoder's default, with a bottleneck if an objective needs codes.
        positive_label: Which of two classes means a match, for the threshold and for ranking. If
            `None` it is guessed from the names, and is the second where they do not tell.
        symmetric: Whether to average the logits of both orders of each pair.
        seed: Decides data order, negatives, dropout and noise. Starting weights are Keras's
            affair: call `keras.utils.set_random_seed` first, which also sets the default here.
        fields: The columns that it reads from a table, by name. The first `fit` on a table, or on
            `Pairs` from one, sets them. `model.fields.text1` and `.text2` list each side's.

    Example:
        >>> model = Matcher(encoders.RE2.from_pairs(data.train), data.labels)
        >>> model.compile(optimizer="adam")
        >>> model.fit(data.train, validation_data=data.dev, epochs=10)
        >>> model.predict((["A dog runs."], ["An animal moves."]))
    """

    # `load` sets it, so that link, dedupe and index find that run's first stage.
    run_on_known_matches: Path | None = None

    @classmethod
    def from_preset(cls, preset: str | os.PathLike[str]) -> "Matcher":
        """Loads a trained reranker whole, head included, from `hf://NAME` or a folder."""
        encoder, labels = read_reranker(preset)
        return cls(encoder, labels)

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        check_process()
        if not (is_collated(inputs) or _are_tensors(inputs)):
            pairs = in_memory.texts_to_score(inputs, self.fields)
            inputs = tuple(tf.constant(side, tf.string) for side in (pairs.texts1, pairs.texts2))
        return super().__call__(inputs, *args, **kwargs)

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[Any, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int = 1,
    ) -> keras.callbacks.History:
        """Trains. `batch_size` is a maximum: batches of long texts have fewer rows."""
        check_process()
        if not self.compiled:
            raise InputError("Call `model.compile()` before `fit`.")
        if not self.optimizer.built:  # Or else the step is traced twice.
            with self.distribute_strategy.scope():
                self.optimizer.build(self.trainable_weights)
        batch_size = batch_size or _TRAIN_BATCH
        if validation_split and validation_data is None:
            if datasets.is_dataset(x):
                raise InputError("A dataset cannot be split: pass validation_data.")
            pairs = self._pairs(x, y)
            parts = inputs.split_off(pairs, sample_weight, validation_split)
            (x, y, sample_weight), validation_data = parts
        targets = inputs.targets(self.task, sample_weight, class_weight)
        batches = self._prepare(x, y, targets, batch_size, shuffle)
        self._check_teacher(batches.pairs if isinstance(batches, PairBatches) else None)
        if isinstance(batches, PairBatches):
            self.fields = self.fields or batches.pairs.fields
            steps = steps_per_epoch = steps_per_epoch or batches.steps_per_pass(shuffle)
            start = _Start(steps)
            callbacks = [*keras.tree.flatten(callbacks or []), start]
            batches = batches.endless(lambda: start.step, shuffle)
            if steps % self.steps_per_execution:
                # Keras cuts an execution short only where the data ends.
                batches = batches.take(steps).apply(tf.data.experimental.assert_cardinality(steps))
                steps_per_epoch = None
        if validation_data is not None:
            x, y, sample_weight = inputs.unpack(validation_data)
            size = validation_batch_size or (batch_size if validation_steps else SCORE_BATCH)
            targets = inputs.targets(self.task, sample_weight)
            validation_data = self._held_out(x, y, targets, size, validation_steps)
        if self.calibration != calibration.Calibration():
            console.note("Training again clears the model's temperature and threshold.")
            self.temperature.assign(1.0)
            self.threshold.assign(0.5)
        return super().fit(
            batches,
            epochs=epochs,
            verbose=verbose,
            callbacks=callbacks,
            validation_data=validation_data,
            shuffle=False,
            initial_epoch=initial_epoch,
            steps_per_epoch=steps_per_epoch,
            validation_steps=validation_steps,
            validation_freq=validation_freq,
        )

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Returns the task's loss, the accuracy or `mae`, and any compiled metrics."""
        check_process()
        if not self.compiled:
            with self.distribute_strategy.scope():
                self.compile()
        targets = inputs.targets(self.task, sample_weight)
        batches = self._held_out(x, y, targets, batch_size or SCORE_BATCH, steps)
        options = {"verbose": verbose, "steps": steps, "callbacks": callbacks}
        logs = super().evaluate(batches, return_dict=True, **options, **kwargs)
        return self._figures(logs, return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> np.ndarray:
        """Returns `[pairs, classes]` probabilities or `[pairs]` scores, in the order given."""
        check_process()
        batch_size = batch_size or SCORE_BATCH
        options = {"verbose": verbose, "callbacks": callbacks}
        if datasets.is_dataset(x):
            batches = self._prepare(x, None, None, batch_size)
            return self._calibrated(super().predict(batches, steps=steps, **options))
        pairs = in_memory.texts_to_score(x, self.fields)
        rows = len(pairs) if steps is None else min(steps * batch_size, len(pairs))
        logits, truncated = [np.zeros((0, self.task.width))], 0
        for start in range(0, rows, _PREDICT_CHUNK):
            chunk = pairs.take(slice(start, min(start + _PREDICT_CHUNK, rows)))
            feed = PairBatches(self.feeder, chunk, batch_size)
            found = self.read(feed, **options)
            logits.append(found.values)
            truncated += int(found.truncated.sum())
        self.warn_of_cuts(truncated, rows)
        return self._calibrated(np.concatenate(logits))

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[Any, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Takes one step on all of `x`."""
        pairs = self._pairs(x, y)
        self._check_teacher(pairs)
        targets = inputs.targets(self.task, sample_weight, class_weight)
        batch = self._one_batch(pairs, None, targets)
        return self._figures(super().train_on_batch(*batch, return_dict=True), return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        """Evaluates all of `x` as one batch."""
        batch = self._one_batch(x, y, inputs.targets(self.task, sample_weight))
        return self._figures(super().test_on_batch(*batch, return_dict=True), return_dict)

    def predict_on_batch(self, x: Any) -> np.ndarray:
        """Probabilities for all of `x`."""
        return self.predict(x, verbose=0)

    def decide(self, probabilities: np.ndarray) -> list[str]:
        """The label of each row of probabilities, by the model's threshold if it has two."""
        if not self.labels:
            raise InputError(
                "A score model has no labels to decide on: `predict` gives its scores."
            )
        ids = calibration.decide(probabilities, self.positive, self.calibration.threshold)
        return [self.labels[index] for index in ids]

    def align(self, text1: str, text2: str) -> tuple[list[str], list[str], np.ndarray]:
        """Each text's tokens, and how each of the first's attends to the second's."""
        check_process()
        preprocessor = self.feeder.preprocessor
        keys = [preprocessor.tokenize(tf.constant([text])) for text in (text1, text2)]
        lengths = (min(len(side.values), preprocessor.max_length) for side in keys)
        if math.prod(lengths) > _MAX_ALIGNED**2:
            console.warn(f"Only the first {_MAX_ALIGNED:,} tokens of each text are aligned.")
            keys = [side[:, :_MAX_ALIGNED] for side in keys]
        batch = preprocessor.assemble(keys[0], keys[1])
        with warnings.catch_warnings(action="ignore"):  # Of a softmax over a one-word text.
            encoding = self.encoder(batch, packed=True)
            weights = np.asarray(encoding.alignment()[0], np.float32)
        sides = []
        for text, side in zip((text1, text2), encoding.sides, strict=True):
            tokens = preprocessor.tokenizer.split(
                preprocessor.prompted(tf.constant([text]))
            ).values.numpy()
            sides.append([token.decode() for token in tokens[: int(np.sum(side.mask))]])
        return sides[0], sides[1], weights[: len(sides[0]), : len(sides[1])]

    def encode(self, texts: Sequence[str], batch_size: int | None = None) -> np.ndarray:
        """Returns one vector for each text, for a vector index. Only SBERT has such vectors."""
        check_process()
        if not hasattr(self.encoder, "encode"):
            raise InputError(
                f"{type(self.encoder).__name__} reads both texts at once, so one text alone has no "
                "vector. Use the SBERT encoder."
            )
        return self.encoder.encode(texts, batch_size or SCORE_BATCH)

    def save(
        self, filepath: Any, overwrite: bool = True, zipped: Any = None, **kwargs: Any
    ) -> None:
        """Writes a `.keras` file, vocabulary included, whole or not at all."""
        check_process()
        if not str(filepath).endswith(".keras") or zipped is False:
            raise InputError(
                f"{filepath}: a model is saved as one file, whose name ends in .keras."
            )
        if not overwrite and Path(filepath).exists():
            raise InputError(f"{filepath} exists already.")
        with atomic.writing(filepath) as draft:
            super().save(draft, **kwargs)

    def summary(
        self,
        line_length: int | None = None,
        positions: Sequence[float] | None = None,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
        layer_range: Sequence[str] | None = None,
    ) -> None:
        """Prints each part and its weights. `positions` or `layer_range` gives Keras's table."""
        if positions or layer_range:
            options = expand_nested, show_trainable, layer_range
            super().summary(line_length, positions, print_fn, *options)
        else:
            (print_fn or sys.stdout.write)("\n".join(summary_lines(self)) + "\n")

    def export(
        self,
        filepath: str | os.PathLike[str],
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        *,
        check: bool = True,
        int8: bool = False,
        max_text_bytes: int | None = None,
        max_length_product: int | None = None,
        max_request_pairs: int | None = None,
        max_request_bytes: int | None = None,
        max_request_tokens: int | None = None,
    ) -> None:
        """Writes one version that answers raw strings: a SavedModel, or `"onnx"` for kmatch-lite.

        With `check`, a new process first loads it as the server would and compares its scores.
        `int8` and the limits on a request are those of `kmatch.export`.
        """
        from kmatch.exporting.export import write_version

        check_process()
        if input_signature is not None:
            raise InputError("An export always reads text1 and text2: leave out input_signature.")
        limits = Limits.given_in(locals())
        write_version(self, Path(filepath), check=check, format=format, int8=int8, **limits)
        if verbose:
            console.note(f"Exported to {filepath}.")

    def _pairs(self, x: Any, y: Any) -> Pairs:
        return inputs.as_pairs(x, y, self.task, self.fields)

    def _figures(self, logs: dict[str, Any], as_dict: bool) -> Any:
        """Keras's own list would have accuracy twice: as compiled, and as counted."""
        return logs if as_dict else [logs[name] for name in self.metrics_names if name in logs]

    def _prepare(
        self, x: Any, y: Any, targets: Targets | None, batch_size: int, shuffle: bool = False
    ) -> PairBatches | tf.data.Dataset:
        if isinstance(x, PairBatches) or datasets.is_prepared(x):
            return x
        if datasets.is_dataset(x):
            if y is not None:
                raise InputError("With a dataset, labels go in its elements, not in `y`.")
            if isinstance(x, keras.utils.PyDataset):
                read = self._pairs if targets else None
                x = datasets.from_py_dataset(x, read, self.seed if shuffle else None, self.fields)
            return datasets.from_dataset(x, self.feeder, self.task, batch_size, targets)
        pairs = self._pairs(x, y)
        if not len(pairs):
            raise InputError("There are no pairs.")
        replicas = self.distribute_strategy.num_replicas_in_sync
        feed = PairBatches(self.feeder, pairs, batch_size, targets, self.seed, replicas)
        self.warn_of_cuts(int(feed.truncated().sum()), len(feed))
        return feed

    def _held_out(
        self, x: Any, y: Any, targets: Targets, batch_size: int, steps: int | None
    ) -> tf.data.Dataset:
        batches = self._prepare(x, y, targets, batch_size)
        if not isinstance(batches, PairBatches):
            return batches
        # Stopping early in sorted batches would measure the shortest pairs alone.
        return (
            batches.endless(lambda: 0, False).take(batches.steps_per_pass(False))
            if steps
            else batches.by_length
        )

    def _one_batch(self, x: Any, y: Any, targets: Targets) -> tuple[Any, ...]:
        check_process()
        pairs = self._pairs(x, y).for_epoch(0, self.seed)
        batch = self.feeder.from_strings(pairs.texts1, pairs.texts2)
        self.warn_of_cuts(int(np.sum(batch["given"]["truncated"])), len(pairs))
        return batch | teacher_inputs(pairs), *targets(pairs)

    def _check_teacher(self, pairs: Pairs | None) -> None:
        logits = None if pairs is None else pairs.teacher_logits
        if logits is None or np.isnan(logits).all():
            if any(isinstance(part, Distillation) for part in self._parts()):
                raise InputError(NO_SCORES)
        elif logits.shape[1] != self.task.width:
            raise InputError(
                f"teacher_logits has {logits.shape[1]} columns, and needs one for each of "
                f"{', '.join(self.labels) or 'the two ends of the scale'}."
            )
        elif not self.objectives:
            console.warn("No objective reads these pairs' teacher_logits: add `Distillation`.")

    def read(self, feed: PairBatches, verbose: int | str = 0, callbacks: Any = None) -> Logits:
        """The logits of a feed's rows, in their order."""
        if verbose or callbacks or self.distribute_strategy.num_replicas_in_sync > 1:
            by_length = super().predict(feed.by_length, verbose=verbose, callbacks=callbacks)
        else:  # Keras's loop would add nothing but a wrapper that it traces for each new shape.
            by_length = np.concatenate([self.traced_logits(x) for x in feed.inputs_by_length()])
        return Logits(by_length[np.argsort(np.concatenate(feed.sorted_batches))], feed.truncated())

    def _calibrated(self, logits: np.ndarray) -> np.ndarray:
        return self.task.predictions(self.task.answer(logits, self.calibration)[0])

    def warn_of_cuts(self, cut: int, rows: int) -> None:
        """Warns if any rows pass the length limit."""
        if cut:
            console.warn(
                f"{cut:,} of {rows:,} pairs pass the limit of {self.max_length:,} tokens and are "
                "cut."
            )


def _are_tensors(x: Any) -> bool:
    leaves = keras.tree.flatten(x)
    return bool(leaves) and all(tf.is_tensor(x) or isinstance(x, keras.KerasTensor) for x in leaves)


class _Start(keras.callbacks.Callback):
    """Finds where the data order begins: at the optimiser's count, which is saved with it.

    It looks after other callbacks have restored that count, and before a step can raise it.
    """

    def __init__(self, steps_per_epoch: int) -> None:
        super().__init__()
        self.steps_per_epoch, self.step = steps_per_epoch, 0

    def on_train_begin(self, logs: Any = None) -> None:
        done = int(self.model.optimizer.iterations.numpy())
        self.step = math.ceil(done / self.steps_per_epoch) * self.steps_per_epoch

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.step += self.steps_per_epoch

"""A small model that asks a transformer about the pairs that it is least sure of."""

import dataclasses
from typing import Any, NoReturn, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from kmatch.data import Pairs, in_memory
from kmatch.errors import InputError
from kmatch.inference.gate import FIRST_STAGE, SECOND_STAGE, Gate
from kmatch.match import Tensor
from kmatch.model import datasets
from kmatch.model.feed import PairBatches, Targets
from kmatch.model.matcher import SCORE_BATCH, Matcher
from kmatch.model.scored import Logits


@keras.saving.register_keras_serializable(package="kmatch")
class AssistedMatcher(Matcher):
    """A `Matcher` with a second stage. `kmatch train --assist` makes one.

    Its `encoder` and `head` are the first stage's, and one temperature and threshold serve both.

    Args:
        assistant: The model that reads the unsure pairs too.
        assistant_name: What it came from.
        gate: Which pairs those are, and how the two answers are joined.
    """

    def __init__(
        self, *args: Any, assistant: Matcher, assistant_name: str, gate: Gate, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.assistant, self.assistant_name, self.gate = assistant, assistant_name, gate

    @classmethod
    def from_stages(cls, small: Matcher, assistant: Matcher, name: str, gate: Gate) -> Self:
        """Both models' layers, without their objectives. It has yet to be calibrated."""
        assistant.encoder.trained_head = None  # The head that is passed on has those weights.
        second = Matcher(**_parts(assistant), symmetric=small.symmetric or assistant.symmetric)
        own = {name: getattr(small, name) for name in ("symmetric", "seed", "fields")}
        return cls(**_parts(small), **own, assistant=second, assistant_name=name, gate=gate)

    def read(self, feed: PairBatches, verbose: int | str = 0, callbacks: Any = None) -> Logits:
        logits, truncated, _ = super().read(feed, verbose, callbacks)
        is_unsure = self.gate.is_unsure(logits)
        if is_unsure.any():
            unsure = Pairs(feed.pairs.texts1, feed.pairs.texts2).take(is_unsure)
            second = self.assistant.read(PairBatches(self.assistant.feeder, unsure, SCORE_BATCH))
            logits[is_unsure] = self.gate.joined(logits[is_unsure], second.values)
            truncated[is_unsure] |= second.truncated
        return Logits(logits, truncated, np.where(is_unsure, SECOND_STAGE, FIRST_STAGE))

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        texts = [tf.reshape(side, [-1]) for side in in_memory.two_columns(inputs)]

        def ask(rows: tf.Tensor) -> tf.Tensor:
            unsure = self.assistant.feeder.from_tensors(tuple(tf.gather(x, rows) for x in texts))
            return self.assistant.logits(unsure, self.assistant.packed)

        own = self.logits(self.feeder.from_tensors(tuple(texts)), self.packed)
        rows = self.unsure_rows(own)
        logits = tf.cond(tf.size(rows) > 0, lambda: self.joined(own, rows, ask(rows)), lambda: own)
        return self.task.predictions(self.calibrated(logits))

    def unsure_rows(self, logits: tf.Tensor) -> tf.Tensor:
        """In a graph, the rows that go to the second stage."""
        return tf.where(self.gate.is_unsure(logits, ops))[:, 0]

    def joined(self, own: tf.Tensor, rows: tf.Tensor, assistants: tf.Tensor) -> tf.Tensor:
        """In a graph, the first stage's logits, with those of `rows` joined to the assistant's."""
        both = self.gate.joined(tf.gather(own, rows), assistants, ops)
        return tf.tensor_scatter_nd_update(own, rows[:, None], both)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> np.ndarray:
        if datasets.is_dataset(x):  # Its batches would lose the strings that the assistant reads.
            texts = in_memory.all_texts(x)
            x = texts[: len(texts) // 2], texts[len(texts) // 2 :]
        return super().predict(x, *args, **kwargs)

    def fit(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "A model with a second stage cannot be trained as it is. To go on from its small "
            "model, use `kmatch.train(data, out, init=RUN, assist=...)`."
        )

    train_on_batch = fit

    def traced_logits(self, x: dict[str, Any]) -> Tensor:
        return x["logits"] if "logits" in x else super().traced_logits(x)

    def _held_out(
        self, x: Any, y: Any, targets: Targets, batch_size: int, steps: int | None
    ) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensor_slices(self._one_batch(x, y, targets)).batch(batch_size)

    def _one_batch(self, x: Any, y: Any, targets: Targets) -> tuple[Any, ...]:
        """Keras's test step gets both stages' logits in place of tokens."""
        if datasets.is_dataset(x):
            raise InputError("A model with a second stage is evaluated on pairs, not on a dataset.")
        pairs = self._pairs(x, y).for_epoch(0, self.seed)
        logits, truncated, _ = self.read(PairBatches(self.feeder, pairs, SCORE_BATCH))
        self.warn_of_cuts(int(truncated.sum()), len(pairs))
        ids, weights = targets(pairs)
        return {"logits": logits}, ids.astype(self.task.target_dtype), weights

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "assistant": keras.saving.serialize_keras_object(self.assistant),
            "assistant_name": self.assistant_name,
            "gate": dataclasses.asdict(self.gate),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        assistant = keras.saving.deserialize_keras_object(config["assistant"])
        return super().from_config(
            config | {"assistant": assistant, "gate": Gate(**config["gate"])}
        )


def _parts(model: Matcher) -> dict[str, Any]:
    names = ("encoder", "labels", "scale", "head", "positive_label")
    return {name: getattr(model, name) for name in names}

"""The model's parts, joined: from tokens to probabilities."""

import functools
import math
import random
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from kmatch.encoders import Encoder
from kmatch.errors import InputError
from kmatch.evaluation.calibration import Calibration
from kmatch.layers.head import Decision, Head
from kmatch.match import Encoding, Match, Tensor
from kmatch.model import balancing
from kmatch.model import config as configs
from kmatch.model.feed import Collator, is_collated
from kmatch.model.tasks import task_for
from kmatch.objectives import Estimate, Objective
from kmatch.runtime import check_process
from kmatch.tables.field_names import FieldNames

_RESERVED = ("loss", "task", "accuracy", "mae")


class Network(keras.Model):
    """The forward pass of `Matcher`, on tensors. Its arguments are described there."""

    # The second stage, which only an `AssistedMatcher` has.
    assistant: Any = None

    def __init__(
        self,
        encoder: Encoder,
        labels: Sequence[str] = (),
        objectives: Sequence[Objective] = (),
        *,
        scale: Sequence[float] | None = None,
        head: Head | None = None,
        positive_label: str | None = None,
        symmetric: bool = False,
        seed: int | None = None,
        fields: FieldNames | None = None,
        **kwargs: Any,
    ) -> None:
        check_process()
        super().__init__(**kwargs)
        self.supports_jit = False  # Tells an outer model that XLA cannot compile the text step.
        self.task = task_for(labels, positive_label, scale)
        for objective in objectives:
            objective.check_labels(self.labels)
        self.symmetric, self.fields = symmetric, fields
        # Python's generator is the one that `keras.utils.set_random_seed` sets.
        self.seed = random.getrandbits(31) if seed is None else seed
        self.encoder = encoder
        needs_codes = any(objective.needs_codes for objective in objectives)
        self.head = encoder.choose_head(head, self.labels, needs_codes)
        self.objectives = list(objectives)
        scalar = {"shape": (), "trainable": False, "autocast": False, "dtype": "float32"}
        self.temperature = self.add_weight(initializer="ones", name="temperature", **scalar)
        half = keras.initializers.Constant(0.5)
        self.threshold = self.add_weight(initializer=half, name="threshold", **scalar)
        self._choose_path("auto")
        self._start_logs(self._make_weights())
        for part in (self.encoder, self.head, *self.objectives):
            if not part.trainable:
                # Only a change of value reaches the layers that it has made since.
                part.trainable = True
                part.trainable = False
        self.built = True

    def __setattr__(self, name: str, value: Any) -> None:
        # A number in the variable's place would reach neither traced graphs nor saved files.
        if name in ("threshold", "temperature") and hasattr(self, name):
            getattr(self, name).assign(_checked_calibration(name, value))
        else:
            super().__setattr__(name, value)

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, in the order of the probabilities' columns. Empty for scores."""
        return self.task.labels

    @property
    def scale(self) -> tuple[float, float] | None:
        """The lowest and the highest score; None for classes."""
        return self.task.scale

    @property
    def positive_label(self) -> str | None:
        """Which of two classes means a match."""
        return self.task.positive_label

    @positive_label.setter
    def positive_label(self, label: str | None) -> None:
        self.task.positive_label = task_for(self.labels, label, self.scale).positive_label

    @property
    def calibration(self) -> Calibration:
        """The temperature and the threshold, as numbers."""
        return Calibration(float(self.temperature.numpy()), float(self.threshold.numpy()))

    @property
    def positive(self) -> int | None:
        """The column of `positive_label`."""
        return self.task.positive

    @property
    def max_length(self) -> int:
        """The limit on tokens, past which a pair is cut."""
        return min(each.encoder.preprocessor.max_length for each in self.stages())

    @property
    def has_transformer(self) -> bool:
        """Whether a pretrained transformer is among its layers."""
        return any(hasattr(each.encoder, "transformer") for each in self.stages())

    def stages(self) -> list[Any]:
        """The model itself, and any assistant."""
        return [self] if self.assistant is None else [self, self.assistant]

    def call(self, inputs: Any, training: bool = False) -> Tensor:
        """Probabilities or scores for two tensors of strings, or for a `Collator`'s output."""
        if not is_collated(inputs):
            inputs = self.feeder.from_tensors(inputs)
        logits = self.logits(inputs, self.packed, training)
        return self.task.predictions(self.calibrated(logits, 1.0 if training else None))

    def calibrated(self, logits: Tensor, temperature: float | None = None) -> Tensor:
        """The softmax of logits, at the model's own temperature unless one is given."""
        return keras.activations.softmax(logits / (temperature or self.temperature))

    def compute_output_spec(self, *_: Any, **__: Any) -> keras.KerasTensor:
        shape = self.task.predictions(np.zeros((1, self.task.width))).shape
        return keras.KerasTensor((None, *shape[1:]), "float32")

    def logits(self, inputs: dict[str, Any], packed: bool, training: bool = False) -> Tensor:
        """The logits before the temperature."""
        return self._forward(inputs, packed, training)[2]

    def get_config(self) -> dict[str, Any]:
        return configs.describe(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        check_process()
        model = cls(**configs.arguments(config))
        configs.restore_frozen(model, config)
        return model

    def get_build_config(self) -> None:
        return None  # The constructor builds.

    def _choose_path(self, jit_compile: bool | str) -> None:
        """XLA suits a GPU, and packed tokens suit a CPU."""
        has_gpu = bool(tf.config.get_visible_devices("GPU"))
        self._xla = has_gpu if jit_compile == "auto" else bool(jit_compile)
        self.packed = not (self._xla or has_gpu)
        self.feeder = Collator(
            self.encoder.preprocessor,
            self.symmetric,
            self.encoder.batch_tokens,
            self._xla,
            self.task.target_dtype,
        )
        self._scorer: Any = None

    def traced_logits(self, x: dict[str, Any]) -> Tensor:
        """`logits`, traced once for all shapes. Keras would trace it for each that it meets."""
        if self.run_eagerly:
            return self.logits(x, self.packed)
        if self._scorer is None:
            self._scorer = tf.function(
                lambda x: self.logits(x, self.packed),
                [self.feeder.spec],
                autograph=False,
                jit_compile=self._xla,
            )
        return self._scorer({name: x[name] for name in self.feeder.spec})

    def _make_weights(self) -> list[str]:
        """Runs every part once. Returns the names of what the objectives log."""
        x = self.feeder.from_strings(["a b", "c"], ["d", "e f"])
        self.head.prepare(self.encoder(x["given"]), self.task.width)
        x |= {"teacher_logits": tf.zeros([2, self.task.width]), "teacher_weights": tf.ones([2])}
        match = self._match(x, tf.zeros([2], self.task.target_dtype), tf.ones([2]), training=False)
        self.encoder.start_head(self.head)
        names: list[str] = []
        for part in self._parts():
            terms = part(match)
            added = [name for name, term in terms.items() if not isinstance(term, Estimate)]
            for name in [*terms, *map(balancing.log_name, added if part.weight is None else ())]:
                if name in (*_RESERVED, *names):
                    raise InputError(f'Two terms are named "{name}": give each objective once.')
                names.append(name)
        return names

    def _start_logs(self, terms: Sequence[str]) -> None:
        """Lets a subclass that trains prepare to log the objectives' terms."""

    def _parts(self) -> list[Objective]:
        return [part for objective in self.objectives for part in objective.parts()]

    def _forward(
        self, inputs: dict[str, Any], packed: bool, training: bool
    ) -> tuple[Encoding, Decision, Tensor]:
        encoding = self.encoder(inputs["given"], packed=packed, training=training)
        decision = self.head(encoding=encoding, training=training)
        logits = decision.logits
        if self.symmetric:
            swapped = self.encoder(inputs["swapped"], packed=packed, training=training)
            logits = (logits + self.head(encoding=swapped, training=training).logits) / 2
        return encoding, decision, logits

    def _match(self, x: dict[str, Any], y: Tensor, weights: Tensor, training: bool) -> Match:
        encoding, decision, logits = self._forward(x, self.packed, training)
        return Match(
            sides=encoding.sides,
            alignment=encoding.alignment,
            fingerprints=(x["given"]["fingerprint1"], x["given"]["fingerprint2"]),
            codes=decision.codes,
            posteriors=decision.posteriors,
            logits=logits,
            classify=functools.partial(self.head.classify, training=training),
            classifier_width=decision.classifier_width,
            labels=ops.maximum(y, 0),
            sample_weights=ops.where(y >= 0, weights, 0.0),
            vocabulary_size=self.encoder.preprocessor.tokenizer.size,
            packed=self.packed,
            teacher_logits=x.get("teacher_logits"),
            teacher_weights=x.get("teacher_weights"),
            are_matches=functools.partial(self.task.are_matches, y),
            pooled=encoding.pooled,
        )


def _checked_calibration(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if name == "threshold" and not 0 <= number <= 1:
        raise InputError(f"threshold must be a number from 0 to 1, not {value!r}.")
    if name == "temperature" and not 0 < number < math.inf:
        raise InputError(f"temperature must be a number above 0, not {value!r}.")
    return number

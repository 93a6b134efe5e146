"""The model's parts, joined, with its training and test steps."""

import functools
import random
from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf
from keras import ops

from kmatch.data.labels import checked_positive_label, label_key
from kmatch.encoders import Encoder
from kmatch.errors import InputError
from kmatch.layers.head import Decision, Head
from kmatch.match import Encoding, Match, Tensor
from kmatch.model import step
from kmatch.model.feed import Collator
from kmatch.model.loading import MODEL_FORMAT
from kmatch.objectives import Estimate, Objective

_RESERVED = ("loss", "task", "accuracy")


class Network(keras.Model):
    """The half of `Matcher` that works on tensors. Its arguments are described there."""

    def __init__(
        self,
        encoder: Encoder,
        labels: Sequence[str],
        objectives: Sequence[Objective] = (),
        *,
        head: Head | None = None,
        positive_label: str | None = None,
        symmetric: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._labels = _checked_labels(labels)
        self.positive_label = checked_positive_label(self.labels, positive_label)
        self.symmetric = symmetric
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
        self._tally = step.Tally(["task", *self._make_weights(), "accuracy"])
        for part in (self.encoder, self.head, *self.objectives):
            if not part.trainable:
                # Only a change of value reaches the layers that it has made since.
                part.trainable = True
                part.trainable = False
        self.built = True

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes, in the order of the probabilities' columns."""
        return tuple(self._labels)

    @property
    def positive(self) -> int | None:
        """The column of `positive_label`."""
        return None if self.positive_label is None else self.labels.index(self.positive_label)

    def compile(
        self,
        optimizer: Any = "adam",
        loss: Any = None,
        *,
        metrics: Sequence[Any] | None = None,
        jit_compile: bool | str = "auto",
        **kwargs: Any,
    ) -> None:
        """As in Keras. The loss defaults to cross-entropy, and accuracy is always logged.

        `jit_compile=True`, the default on a GPU, pads batches and compiles the forward and
        backward pass with XLA. Otherwise tokens are packed, which is faster on a CPU.
        """
        others = [metric for metric in metrics or () if metric not in ("accuracy", "acc")]
        for each in (loss, *others, *(kwargs.get("weighted_metrics") or ())):
            _check_is_sparse(each)
        # Keras would compile the update too, which cannot run under a strategy.
        loss = loss or "sparse_categorical_crossentropy"
        super().compile(optimizer, loss, metrics=others or None, jit_compile=False, **kwargs)
        self._accumulates = getattr(self.optimizer, "gradient_accumulation_steps", None)
        if self._accumulates and self.distribute_strategy.num_replicas_in_sync > 1:
            raise InputError("Keras cannot accumulate gradients over replicas: raise batch_size.")
        self._choose_path(jit_compile)

    def call(self, inputs: dict[str, Any], training: bool = False) -> Tensor:
        """Probabilities for a `Collator`'s output. For strings, use `predict`."""
        logits = self.logits(inputs, self.packed, training)
        return keras.activations.softmax(logits if training else logits / self.temperature)

    def logits(self, inputs: dict[str, Any], packed: bool, training: bool = False) -> Tensor:
        """The logits before the temperature."""
        return self._forward(inputs, packed, training)[2]

    def predicted_ids(self, probabilities: Tensor, threshold: Tensor) -> Tensor:
        """The decided class of each row."""
        if self.positive is None:
            return ops.argmax(probabilities, axis=1)
        chosen = probabilities[:, self.positive] >= threshold
        return ops.where(chosen, self.positive, 1 - self.positive)

    def train_step(self, data: Any) -> dict[str, Tensor]:
        (x, y, weights), share = step.replica_share(data)
        place = tf.cast(self.optimizer.iterations, tf.int64)
        if self._accumulates:  # Batches then share a step's number, and must not share its noise.
            place += tf.reduce_sum(tf.cast(x["given"]["fingerprint1"], tf.int64))
        seed = step.step_seed(self.seed, place)
        compute = self._gradients
        if self._xla and not self.run_eagerly:
            compute = tf.function(compute, jit_compile=True, autograph=False)
        gradients, terms, probabilities = compute(x, y, weights, share, seed)
        step.apply_gradients(self.optimizer, gradients, self.trainable_weights)
        return self._log(terms, share, data, probabilities)

    def test_step(self, data: Any) -> dict[str, Tensor]:
        (x, y, weights), share = step.replica_share(data)
        probabilities = keras.activations.softmax(self.traced_logits(x) / self.temperature)
        loss = self._task_loss(x, y, weights, probabilities, training=False)
        return self._log({"loss": loss}, share, data, probabilities)

    def predict_step(self, data: Any) -> Tensor:
        x = data[0]
        rows = tf.shape(x["given"]["truncated"])[0]
        if self.distribute_strategy.num_replicas_in_sync > 1:
            (x,) = step.with_a_row([x])
        return self.traced_logits(x)[:rows]

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        tally = vars(self).get("_tally")
        return [*super().metrics, *(tally.means.values() if tally else ())]

    @property
    def metrics_names(self) -> list[str]:
        """The names of what the last `evaluate` or `train_on_batch` returned, in its order."""
        return list(self.get_metrics_result())

    def get_metrics_result(self) -> dict[str, Any]:
        # Terms that only training has would show up as a false `val_... = 0`.
        unused = self._tally.unused() - {"accuracy"} if tf.executing_eagerly() else set()
        results = super().get_metrics_result()
        return {name: value for name, value in results.items() if name not in unused}

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        return {
            "format_version": MODEL_FORMAT,
            "name": self.name,
            "encoder": serialize(self.encoder),
            "labels": list(self.labels),
            "objectives": [serialize(objective) for objective in self.objectives],
            "head": serialize(self.head),
            "positive_label": self.positive_label,
            "symmetric": self.symmetric,
            "seed": self.seed,
            "frozen": [number for number, each in enumerate(self.weights) if not each.trainable],
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        if (version := config.pop("format_version")) > MODEL_FORMAT:
            raise InputError(
                f"The model has format {version}, and this kmatch reads up to {MODEL_FORMAT}. "
                "Upgrade kmatch."
            )
        for part in ("encoder", "objectives", "head"):
            config[part] = keras.saving.deserialize_keras_object(config[part])
        frozen = set(config.pop("frozen", ()))
        model = cls(**config)
        for number, weight in enumerate(model.weights):
            weight.trainable = number not in frozen and weight.trainable
        return model

    def get_build_config(self) -> None:
        return None  # The constructor builds.

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Packed or padded suits the machine, so the saved choice is not kept.
        self.compile(**{**keras.saving.deserialize_keras_object(config), "jit_compile": "auto"})
        self.optimizer.build(self.trainable_weights)

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None:
        """Does nothing. Under a strategy, Keras would average the replicas' first batches to build
        a model that is built already, which fails on uneven shares. It has no public switch."""

    def _choose_path(self, jit_compile: bool | str) -> None:
        has_gpu = bool(tf.config.get_visible_devices("GPU"))
        self._xla = has_gpu if jit_compile == "auto" else bool(jit_compile)
        self.packed = not (self._xla or has_gpu)
        self.feeder = Collator(
            self.encoder.preprocessor, self.symmetric, self.encoder.batch_tokens, self._xla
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
        """Runs every part once. Returns the names of the objectives' terms."""
        x = self.feeder.from_strings(["a b", "c"], ["d", "e f"])
        self.head.prepare(self.encoder(x["given"]), len(self.labels))
        x |= {"teacher_logits": tf.zeros([2, len(self.labels)]), "teacher_weights": tf.ones([2])}
        match = self._match(x, tf.zeros([2], tf.int32), tf.ones([2]), training=False)
        self.encoder.start_head(self.head)
        names: list[str] = []
        for part in self._parts():
            for name in part(match):
                if name in (*_RESERVED, *names):
                    raise InputError(f'Two terms are named "{name}": give each objective once.')
                names.append(name)
        return names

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
        )

    def _task_loss(
        self, x: Any, y: Tensor, weights: Tensor, probabilities: Tensor, training: bool
    ) -> Tensor:
        """The compiled loss as a mean over this replica's rows."""
        weights = ops.where(y >= 0, weights, 0.0)
        loss = self.compute_loss(x, ops.maximum(y, 0), probabilities, weights, training)
        # Keras divides by the replica count, which is wrong when their shares are uneven.
        return loss * tf.distribute.get_strategy().num_replicas_in_sync

    def _gradients(
        self, x: dict[str, Any], y: Tensor, weights: Tensor, share: Tensor, seed: Tensor
    ) -> tuple[list[Tensor], dict[str, Tensor], Tensor]:
        with tf.GradientTape() as tape, step.seeded(self, seed):
            match = self._match(x, y, weights, training=True)
            probabilities = keras.activations.softmax(match.logits)
            loss = self._task_loss(x, y, weights, probabilities, training=True)
            terms = {"task": loss}
            for part in self._parts():
                for name, term in part(match, training=True).items():
                    if isinstance(term, Estimate):
                        terms[name] = ops.cast(term.value, "float32")
                    else:
                        terms[name] = ops.cast(term, "float32")
                        loss += part.weight * terms[name]
            scaled = self.optimizer.scale_loss(loss * share)
        gradients = tape.gradient(scaled, self.trainable_weights)
        return gradients, {"loss": loss, **terms}, probabilities

    def _log(
        self, terms: dict[str, Tensor], share: Tensor, data: Any, probabilities: Tensor
    ) -> dict[str, Tensor]:
        """Adds a step to the running means, and returns them."""
        x, y, weights = data
        rows = tf.shape(y)[0]
        probabilities = probabilities[:rows]
        decided = self.predicted_ids(probabilities, self.threshold)
        right = tf.cast(tf.cast(decided, y.dtype) == y, tf.float32)
        sums = {name: term * share for name, term in terms.items()}
        counts = [tf.cast(rows, tf.float32), tf.reduce_sum(tf.cast(y >= 0, tf.float32))]
        sums, (total, labelled), right = step.sum_over_replicas(
            (sums, counts, tf.reduce_sum(right))
        )
        means = {metric.name: metric for metric in self.metrics}
        for name, value in sums.items():
            means[name].update_state(value, sample_weight=total)
        means["accuracy"].update_state(tf.math.divide_no_nan(right, labelled), labelled)
        kept = (tf.boolean_mask(each, y >= 0) for each in (y, probabilities, weights))
        logs = self.compute_metrics(x, *kept)
        unused = set(self._tally.means) - {*terms, "accuracy"}
        return {name: value for name, value in logs.items() if name not in unused}


def _checked_labels(labels: Sequence[str]) -> list[str]:
    if isinstance(labels, str | int) or len({label_key(str(label)) for label in labels}) < max(
        len(labels), 2
    ):
        raise InputError(f"labels must name two or more different classes, not {labels!r}.")
    return [str(label) for label in labels]


def _check_is_sparse(measure: Any) -> None:
    """Keras's other losses and metrics would fail on class indices, or silently misread them."""
    name = measure if isinstance(measure, str) else getattr(measure, "__name__", None)
    name = name or type(measure).__name__
    is_stock = isinstance(measure, str) or getattr(measure, "__module__", "").startswith("keras.")
    if is_stock and "sparse" not in name.lower() and not name.endswith("Wrapper"):
        raise InputError(
            f"{name} cannot read what this model gives it: class indices, and a probability for "
            "each class. Use one of Keras's sparse ones, or your own. `kmatch evaluate` reports "
            "precision, recall and F1."
        )

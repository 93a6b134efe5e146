"""How the network is compiled, and its training, test and prediction steps."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from kmatch.errors import InputError
from kmatch.match import Tensor
from kmatch.model import balancing, step
from kmatch.model import metrics as measures
from kmatch.model.network import Network
from kmatch.objectives import Estimate


class TrainableNetwork(Network):
    """A `Network` that Keras's loops can run."""

    def _start_logs(self, terms: Sequence[str]) -> None:
        self._measures = self.task.measures(self.threshold)
        self._headline = self._measures.headline[0]
        self._tally = measures.RunningMeans(["task", *terms, self._headline])

    def compile(
        self,
        optimizer: Any = "adam",
        loss: Any = None,
        *,
        metrics: Sequence[Any] | None = None,
        weighted_metrics: Sequence[Any] | None = None,
        jit_compile: bool | str = "auto",
        **kwargs: Any,
    ) -> None:
        """As in Keras. The loss defaults to cross-entropy, and accuracy or `mae` is always logged.

        `jit_compile=True`, the default on a GPU, pads batches and compiles the forward and
        backward pass with XLA. Otherwise tokens are packed, which is faster on a CPU.
        """
        loss = loss or self._measures.default_loss
        compiled = measures.Compiled(self._measures, loss, metrics, weighted_metrics)
        # Keras would compile the update too, which cannot run under a strategy.
        super().compile(optimizer, loss, **compiled.for_keras, jit_compile=False, **kwargs)
        self._compiled = compiled
        self._accumulates = getattr(self.optimizer, "gradient_accumulation_steps", None)
        if self._accumulates and self.distribute_strategy.num_replicas_in_sync > 1:
            raise InputError("Keras cannot accumulate gradients over replicas: raise batch_size.")
        self._choose_path(jit_compile)

    def get_compile_config(self) -> dict[str, Any]:
        config = super().get_compile_config()
        return config and config | keras.saving.serialize_keras_object(self._compiled.as_given)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Packed or padded suits the machine, so the saved choice is not kept.
        self.compile(**{**keras.saving.deserialize_keras_object(config), "jit_compile": "auto"})
        self.optimizer.build(self.trainable_weights)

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
        probabilities = self.calibrated(self.traced_logits(x))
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
        results = measures.results(self.metrics)
        # Terms that only training has would show up as a false `val_... = 0`.
        unused = self._tally.unused() if tf.executing_eagerly() else set()
        return {name: results[name] for name in results if name not in unused - {self._headline}}

    def _maybe_symbolic_build(self, *_: Any, **__: Any) -> None:
        """Does nothing. Under a strategy, Keras would average the replicas' first batches to build
        a model that is built already, which fails on uneven shares. It has no public switch."""

    def _task_loss(
        self, x: Any, y: Tensor, weights: Tensor, probabilities: Tensor, training: bool
    ) -> Tensor:
        """The compiled loss as a mean over this replica's rows."""
        weights = ops.where(y >= 0, weights, 0.0)
        y, probabilities = self._compiled.arrange_for_loss(ops.maximum(y, 0), probabilities)
        loss = self.compute_loss(x, y, probabilities, weights, training)
        # Keras divides by the replica count, which is wrong when their shares are uneven.
        return loss * tf.distribute.get_strategy().num_replicas_in_sync

    def _gradients(
        self, x: dict[str, Any], y: Tensor, weights: Tensor, share: Tensor, seed: Tensor
    ) -> tuple[list[Tensor], dict[str, Tensor], Tensor]:
        balances = any(part.weight is None for part in self._parts())
        with tf.GradientTape(persistent=balances) as tape, step.seeded(self, seed):
            match = self._match(x, y, weights, training=True)
            probabilities = keras.activations.softmax(match.logits)
            loss = task = self._task_loss(x, y, weights, probabilities, training=True)
            terms, unweighted = {"task": task}, {}
            for part in self._parts():
                for name, term in part(match, training=True).items():
                    if isinstance(term, Estimate):
                        terms[name] = ops.cast(term.value, "float32")
                        continue
                    terms[name] = ops.cast(term, "float32")
                    if part.weight is None:
                        unweighted[name] = part, terms[name]
                    else:
                        loss += part.weight * terms[name]
            if balances:
                with tape.stop_recording():
                    found = balancing.balanced_weights(tape, match, task, unweighted)
                loss += sum(weight * terms[name] for name, weight in found.items())
                terms |= {balancing.log_name(name): weight for name, weight in found.items()}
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
        values = tf.where(y >= 0, self._measures.headline_values(y, probabilities), 0.0)
        sums = {name: term * share for name, term in terms.items()}
        counts = [tf.cast(rows, tf.float32), tf.reduce_sum(tf.cast(y >= 0, tf.float32))]
        sums, (total, labelled), headline = step.sum_over_replicas(
            (sums, counts, tf.reduce_sum(values))
        )
        means = {metric.name: metric for metric in self.metrics}
        for name, value in sums.items():
            means[name].update_state(value, sample_weight=total)
        means[self._headline].update_state(tf.math.divide_no_nan(headline, labelled), labelled)
        kept = (tf.boolean_mask(each, y >= 0) for each in (y, probabilities, weights))
        logs = self.compute_metrics(x, *kept)
        unused = set(self._tally.means) - {*terms, self._headline}
        return {name: value for name, value in logs.items() if name not in unused}

"""Feeds pairs to a model as `tf.data` batches."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.data import Pairs
from kmatch.data.in_memory import two_columns
from kmatch.errors import InputError
from kmatch.runtime import check_process
from kmatch.tokenizers.batching import cut, plan_batches, with_count
from kmatch.tokenizers.buckets import Bucket, Buckets
from kmatch.tokenizers.preprocessor import Preprocessor
from kmatch.tokenizers.token_store import TokenStore

Targets = Callable[[Pairs], tuple[np.ndarray, np.ndarray]]
"""Gives each row's target, -1 for none, and its sample weight."""

# Setting up a `tf.data` pipeline takes longer than its reading ahead saves on this many batches.
_FEW_BATCHES = 16


class Collator:
    """Turns strings into a model's input: one batch of features for each order of the texts.

    Args:
        symmetric: Whether the model also reads each pair swapped.
        batch_tokens: The cap on the tokens that one replica gets in a step.
        rounded: Whether to pad to few distinct widths, as XLA needs.
    """

    def __init__(
        self,
        preprocessor: Preprocessor,
        symmetric: bool,
        batch_tokens: int,
        rounded: bool,
        target_dtype: str = "int32",
    ) -> None:
        self.preprocessor = preprocessor
        self.symmetric = symmetric
        self.batch_tokens = batch_tokens
        self.rounded = rounded
        self.target_dtype = target_dtype
        kinds = preprocessor.tokenizer.key_dtype, tf.int64
        self._flat_specs = [tf.TensorSpec([None], kind) for kind in kinds] * 2

    @functools.cached_property
    def tokenize(self) -> Callable[[tf.Tensor], tf.RaggedTensor]:
        """The preprocessor's `tokenize`, as a graph."""
        return _traced(self.preprocessor.tokenize, tf.TensorSpec([None], tf.string))

    @functools.cached_property
    def _from_flat(self) -> Any:
        return _traced(self._assemble_flat, *self._flat_specs)

    @functools.cached_property
    def spec(self) -> dict[str, Any]:
        """The model's input as `TensorSpec`s that fit every batch."""
        outputs = self._from_flat.structured_outputs
        return tf.nest.map_structure(lambda each: tf.TensorSpec(each.shape, each.dtype), outputs)

    def assemble(self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor) -> dict[str, Any]:
        """The model's input for tokenised pairs."""
        inputs = {"given": self.preprocessor.assemble(tokens1, tokens2, self.rounded)}
        if self.symmetric:
            inputs["swapped"] = self.preprocessor.assemble(tokens2, tokens1, self.rounded)
        return inputs

    def from_flat(self, *arrays: np.ndarray) -> dict[str, Any]:
        """The model's input for the values and row splits of each side."""
        kinds = (spec.dtype for spec in self._flat_specs)
        return self._from_flat(*map(tf.constant, arrays, kinds))

    def from_strings(self, texts1: Any, texts2: Any) -> dict[str, Any]:
        """The model's input for one batch of strings."""
        sides = (tf.convert_to_tensor(texts, tf.string) for texts in (texts1, texts2))
        return self.assemble(*map(self.preprocessor.tokenize, sides))

    def from_tensors(self, x: Any) -> dict[str, Any]:
        """As `from_strings`, for what a model is called on. It tells of texts that are cut."""
        sides = [tf.reshape(side, [-1]) for side in two_columns(x)]
        if any(side.dtype != tf.string for side in sides):
            raise InputError('The model reads strings: give each input dtype="string".')
        unequal = "Each pair needs two texts, but the inputs differ in length."
        if tf.executing_eagerly() and len(sides[0]) != len(sides[1]):
            raise InputError(unequal)
        tf.debugging.assert_equal(tf.size(sides[0]), tf.size(sides[1]), unequal)
        inputs = self.from_strings(*sides)
        is_cut = tf.reduce_any(inputs["given"]["truncated"])
        warning = (
            f"Some pairs pass the limit of {self.preprocessor.max_length:,} tokens and are cut."
        )
        if not tf.executing_eagerly():  # A graph that called Python could not be exported.
            tf.cond(is_cut, lambda: tf.print(warning), tf.no_op)
        elif is_cut:
            console.warn(warning)
        return inputs

    def dataset(
        self, batches: Callable[[], Iterable[tuple[np.ndarray, ...]]], **extras: np.ndarray
    ) -> tf.data.Dataset:
        """`(input, labels, sample weights)` for each batch from `PairBatches`.

        A batch ends with its rows of each of `extras`, which join the input under their names. It
        may have more pairs than labels: the last ones only widen the padding, and are dropped.
        """
        specs = (tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in extras.values())
        targets = tf.TensorSpec([None], self.target_dtype), tf.TensorSpec([None], tf.float32)
        dataset = tf.data.Dataset.from_generator(
            tf.autograph.experimental.do_not_convert(batches),
            output_signature=(*self._flat_specs, *targets, *specs),
        )
        from_flat = self._from_flat

        @tf.autograph.experimental.do_not_convert
        def assemble(*batch: tf.Tensor) -> tuple[Any, ...]:
            inputs = from_flat(*batch[:4])
            if self.rounded:
                inputs = tf.nest.map_structure(lambda each: each[: tf.size(batch[4])], inputs)
            return inputs | dict(zip(extras, batch[6:], strict=True)), *batch[4:6]

        return prefetched(dataset.map(assemble))

    def _assemble_flat(self, *arrays: tf.Tensor) -> dict[str, Any]:
        return self.assemble(
            tf.RaggedTensor.from_row_splits(*arrays[:2], validate=False),
            tf.RaggedTensor.from_row_splits(*arrays[2:], validate=False),
        )


class PairBatches:
    """Some pairs, tokenised once and batched by length.

    Args:
        pairs: Matches-only pairs get their negatives here, afresh for each epoch.
        targets: Labels and weights. Without it, every row is unlabelled.
        seed: Decides the negatives and the order.
        replicas: How many share each batch.
        batch_tokens: The cap on a batch's tokens. By default each replica gets the feeder's.
    """

    def __init__(
        self,
        feeder: Collator,
        pairs: Pairs,
        batch_size: int,
        targets: Targets | None = None,
        seed: int = 0,
        replicas: int = 1,
        batch_tokens: int | None = None,
    ) -> None:
        check_process()
        self.feeder, self.pairs, self.batch_size = feeder, pairs, batch_size
        self.targets, self.seed, self.replicas = targets, seed, replicas
        self.store = TokenStore(pairs, feeder.tokenize)
        self._lengths = self._widths = np.clip(
            self.store.lengths, 1, feeder.preprocessor.max_length
        )
        if feeder.rounded:
            self._widths = 2 ** np.ceil(np.log2(np.maximum(self._widths, 16))).astype(np.int64)
        batch_tokens = batch_tokens or feeder.batch_tokens * replicas
        self._caps = batch_size, batch_tokens // (2 if feeder.symmetric else 1)
        self._rows = self._resolve(0)

    def __len__(self) -> int:
        """The rows in one pass, negatives included."""
        return len(self._rows[0])

    def truncated(self) -> np.ndarray:
        """Whether each row passes the length limit."""
        return self.feeder.preprocessor.is_cut(*(self.store.lengths[n] for n in self._rows[:2]))

    @functools.cached_property
    def unknown_rate(self) -> float | None:
        """The share of the distinct texts' tokens that the vocabulary lacks, if there is one."""
        tokenizer = self.feeder.preprocessor.tokenizer
        if not tokenizer.has_vocabulary:
            return None
        unknown = tokenizer.is_unknown(tf.constant(self.store.keys, tokenizer.key_dtype))
        return float(np.sum(unknown) / max(len(self.store.keys), 1))

    @functools.cached_property
    def sorted_batches(self) -> list[np.ndarray]:
        """The rows of each batch of `by_length`."""
        return self._plan(self._rows, None)

    @functools.cached_property
    def by_length(self) -> tf.data.Dataset:
        """One pass, shortest rows first."""
        rows, batches, gather = self._rows, self.sorted_batches, self.store.gather
        dataset = self.feeder.dataset(lambda: (_take(gather, rows, batch) for batch in batches))
        return dataset.apply(tf.data.experimental.assert_cardinality(len(batches)))

    def inputs_by_length(self) -> Iterator[dict[str, Any]]:
        """The model's input for each batch of `by_length`."""
        if len(self.sorted_batches) > _FEW_BATCHES:
            return (x for x, _, _ in self.by_length)
        flat = (_take(self.store.gather, self._rows[:2], rows) for rows in self.sorted_batches)
        return itertools.starmap(self.feeder.from_flat, flat)

    def steps_per_pass(self, shuffle: bool = True) -> int:
        """How many training batches make one pass. It is the same for every pass."""
        if shuffle and self.feeder.rounded:
            return len(self._bucket_plan(self._rows, 0))
        return len(self._training_plan(self._rows, 0, shuffle))

    def endless(
        self,
        first_step: Callable[[], int],
        shuffle: bool = True,
        shard: slice = slice(None),
        shards: int = 1,
    ) -> tf.data.Dataset:
        """Training batches, pass after pass. Each depends on the seed and its step alone.

        Args:
            first_step: Asked where to begin once reading starts.
            shuffle: Whether to shuffle and sort by length, or keep the rows' order.
            shard: Which of each batch's `shards` parts to yield, one after another.
            shards: How many parts to cut each batch into.
        """
        steps, extras = self.steps_per_pass(shuffle), teacher_inputs(self.pairs)

        def batches() -> Iterator[tuple[np.ndarray, ...]]:
            first_epoch, skip = divmod(first_step(), steps)
            for epoch in itertools.count(first_epoch):
                rows = self._resolve(epoch) if self.pairs.negatives else self._rows
                columns = *rows, *extras.values()
                if shuffle and self.feeder.rounded:
                    # Fresh negatives may need a batch more or less, and Keras wants equal passes.
                    cycle = itertools.cycle(self._bucket_plan(rows, epoch))
                    for batch, bucket in itertools.islice(cycle, skip, steps):
                        yield from self._filled(columns, batch, bucket, shards)[shard]
                else:
                    totals = self._widths[rows[0]] + self._widths[rows[1]]
                    plan = with_count(self._training_plan(rows, epoch, shuffle), steps, totals)
                    for batch in plan[skip:]:
                        for part in np.array_split(batch, shards)[shard]:
                            yield _take(self.store.gather, columns, part)
                skip = 0

        return self.feeder.dataset(batches, **extras)

    @functools.cached_property
    def _buckets(self) -> Buckets:
        lengths1, lengths2 = (self._lengths[numbers] for numbers in self._rows[:2])
        return Buckets(lengths1, lengths2, *self._caps, self.replicas)

    def _bucket_plan(
        self, rows: tuple[np.ndarray, ...], epoch: int
    ) -> list[tuple[np.ndarray, Bucket]]:
        random = np.random.default_rng([self.seed, epoch])
        return self._buckets.plan(self._lengths[rows[0]], self._lengths[rows[1]], random)

    def _filled(
        self, columns: tuple[np.ndarray, ...], batch: np.ndarray, bucket: Bucket, shards: int
    ) -> list[tuple[np.ndarray, ...]]:
        """The parts of a batch in its bucket's shape, which unlabelled repeats of its rows fill."""
        numbers1, numbers2, targets, weights, *extras = (
            column[np.resize(batch, bucket.rows)] for column in columns
        )
        targets[len(batch) :] = -1
        weights = weights * (bucket.rows / len(batch))  # The loss stays a mean over the real rows.
        # A pair that shares a limit on length is widest on one side when the other side is empty.
        most1, most2 = bucket.lengths
        return [
            (
                *self.store.gather(numbers1[part], dummies=(most1, most1, 0)),
                *self.store.gather(numbers2[part], dummies=(most2, 0, most2)),
                *(column[part] for column in (targets, weights, *extras)),
            )
            for part in np.array_split(np.arange(bucket.rows), shards)
        ]

    def _resolve(self, epoch: int) -> tuple[np.ndarray, ...]:
        """Each row's two text numbers, label and weight."""
        if self.targets is None:
            pairs, targets = self.pairs, (np.full(len(self.pairs), -1), np.zeros(len(self.pairs)))
        else:
            pairs = self.pairs.for_epoch(epoch, self.seed)
            targets = self.targets(pairs)
        return self.store.find(pairs.texts1), self.store.find(pairs.texts2), *targets

    def _training_plan(
        self, rows: tuple[np.ndarray, ...], epoch: int, shuffle: bool
    ) -> list[np.ndarray]:
        if shuffle:
            return self._plan(rows, np.random.default_rng([self.seed, epoch]))
        widths1, widths2 = self._widths[rows[0]], self._widths[rows[1]]
        order = np.arange(len(widths1))
        return cut(order, widths1, widths2, *self._caps, self.feeder.rounded)

    def _plan(
        self, rows: tuple[np.ndarray, ...], random: np.random.Generator | None
    ) -> list[np.ndarray]:
        widths1, widths2 = self._widths[rows[0]], self._widths[rows[1]]
        return plan_batches(widths1, widths2, *self._caps, random, self.feeder.rounded)


def is_collated(x: Any) -> bool:
    """Whether `x` is a `Collator`'s output, or the spec of one."""
    return isinstance(x, dict) and "given" in x


def teacher_inputs(pairs: Pairs) -> dict[str, np.ndarray]:
    """What a training batch holds of a teacher's scores, as `Match` describes it."""
    if pairs.teacher_logits is None:
        return {}
    scored = ~np.isnan(pairs.teacher_logits[:, 0])
    return {
        "teacher_logits": np.nan_to_num(pairs.teacher_logits),
        "teacher_weights": (scored * len(scored) / max(scored.sum(), 1)).astype(np.float32),
    }


def prefetched(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """`dataset`, read two batches ahead."""
    options = tf.data.Options()
    # A pass cannot end until the tuner wakes, and each of its naps is twice as long as the last.
    options.autotune.enabled = False
    # There is nothing to fuse, and looking for it delays each pass.
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.prefetch(2).with_options(options)


def _traced(function: Callable[..., Any], *specs: tf.TensorSpec) -> Any:
    with tf.init_scope():
        return tf.function(function, autograph=False).get_concrete_function(*specs)


def _take(
    gather: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    rows: tuple[np.ndarray, ...],
    batch: np.ndarray,
) -> tuple[np.ndarray, ...]:
    numbers1, numbers2, *others = (column[batch] for column in rows)
    return *gather(numbers1), *gather(numbers2), *others

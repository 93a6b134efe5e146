"""Trains a first stage's table, so that the texts of one entity lie close together."""

import dataclasses
import itertools
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from scipy import sparse

from kmatch import console
from kmatch.matching.first_stage import LEARNED_KINDS, FirstStage
from kmatch.matching.spelling import occurrences, slices
from kmatch.matching.terms import BUCKETS
from kmatch.objectives.contrastive import contrastive_loss

_ROWS_TOGETHER, _MOST_STEPS = 4, 1000
_RATE, _DROPOUT = 3e-3, 0.1
_LARGE_CLUSTER, _FEW_EXAMPLES = 10, 30
_MOST_LEARNED = 40_000


@dataclasses.dataclass(frozen=True)
class _Schedule:
    batch: int = 512
    scale: float = 15.0
    epochs: int = 12
    fewest_steps: int = 50


# Large clusters gain from seeing more of each at once, and from a sharper loss.
_FOR_LARGE_CLUSTERS = _Schedule(batch=1024, scale=18.0)
# A few examples of an intent are soon learned by heart, at the cost of the pretrained meaning.
_FOR_FEW_EXAMPLES = _Schedule(batch=1024, scale=12.0, epochs=8, fewest_steps=16)


def trained(
    start: FirstStage, texts: list[str], numbers: np.ndarray, seed: int, are_intents: bool = False
) -> FirstStage:
    """A copy of an untrained stage that has learned which `texts` share a number."""
    rng = np.random.default_rng(seed)
    learned = _repeated_terms(start, texts)
    pretrained = start.table.astype(np.float32)
    pretrained /= np.linalg.norm(pretrained, axis=1).mean() if len(pretrained) else 1
    # Beside pretrained vectors a new term starts as nothing. Alone, it must differ from the others.
    added = rng.normal(0, 0 if len(pretrained) else 0.1, (len(learned), pretrained.shape[1]))
    table = np.vstack([pretrained, added]).astype(np.float32)
    stage = dataclasses.replace(start, learned=learned, table=table)
    parts = slices([len(text) for text in texts])
    bags = sparse.vstack([stage.bags(stage.spelling.read(texts[part])) for part in parts], "csr")
    cluster_size = len(numbers) / len(np.unique(numbers))
    schedule = _FOR_LARGE_CLUSTERS if cluster_size >= _LARGE_CLUSTER else _Schedule()
    if are_intents and len(pretrained) and cluster_size < _FEW_EXAMPLES:
        schedule = _FOR_FEW_EXAMPLES
    if len(used := np.unique(bags.indices)):
        table[used] = _fit(table[used], bags[:, used], numbers, schedule, rng)
    return dataclasses.replace(stage, table=table.astype(np.float16))


def _repeated_terms(stage: FirstStage, texts: list[str]) -> np.ndarray:
    """The hashes of the commonest words and word pairs, among those in two texts or more."""
    counts = np.zeros(BUCKETS, np.int64)
    for part in slices([len(text) for text in texts]):
        terms = stage.spelling.read(texts[part])
        for kind in LEARNED_KINDS:
            np.add.at(counts, occurrences(terms, kind).indices, 1)
    repeated = np.flatnonzero(counts > 1)
    commonest = repeated[np.argsort(-counts[repeated], kind="stable")[:_MOST_LEARNED]]
    return np.sort(commonest).astype(np.int32)


def _fit(
    start: np.ndarray,
    bags: sparse.csr_array,
    numbers: np.ndarray,
    schedule: _Schedule,
    rng: np.random.Generator,
) -> np.ndarray:
    table, optimizer = keras.Variable(start, dtype="float32"), keras.optimizers.Adam(_RATE)
    optimizer.build([table])
    integers = tf.TensorSpec([None], tf.int32)

    def step(rows: tf.Tensor, owners: tf.Tensor, counts: tf.Tensor, entities: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            terms = tf.gather(table.value, rows) * counts[:, None]
            vectors = ops.segment_sum(terms, owners, ops.shape(entities)[0])
            others = ~ops.eye(ops.shape(entities)[0], dtype="bool")
            are_matches = others & (entities[:, None] == entities)
            loss = contrastive_loss(vectors, vectors, are_matches, others, schedule.scale)
        optimizer.apply([tf.convert_to_tensor(tape.gradient(loss, table.value))], [table])

    signature = [integers, integers, tf.TensorSpec([None], tf.float32), integers]
    traced = tf.function(step, signature, autograph=False)
    steps = schedule.epochs * -(-len(numbers) // schedule.batch)
    steps = min(max(steps, schedule.fewest_steps), _MOST_STEPS)
    with console.progress("Training the first stage", steps) as advance:
        for batch in itertools.islice(_batches(numbers, schedule.batch, rng), steps):
            found = bags[batch].tocoo()
            kept = rng.random(found.nnz) >= _DROPOUT
            rows, owners = (each[kept].astype(np.int32) for each in (found.col, found.row))
            traced(rows, owners, found.data[kept], numbers[batch].astype(np.int32))
            advance(1)
    return table.numpy()


def _batches(numbers: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Rows without end. A few of one entity come together, so that each meets a match."""
    while True:
        rows = np.lexsort((rng.random(len(numbers)), numbers))
        places = np.arange(len(rows)) - np.searchsorted(numbers[rows], numbers[rows])
        groups = np.cumsum(places % _ROWS_TOGETHER == 0)
        rows = rows[np.argsort(rng.random(groups[-1] + 1)[groups], kind="stable")]
        yield from np.array_split(rows, -(-len(rows) // size))

"""The graph that an export holds: strings in, labels and probabilities out."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from kmatch.text.feed import Feeder

if TYPE_CHECKING:
    from kmatch.matcher import Matcher

# A request is scored in slices of this many padded tokens, whose activations stay in the cache.
_SLICE_TOKENS = 2048
# Small ops use one core each, so slices run side by side.
_SLICES_AT_ONCE = 2


def serving_module(model: "Matcher") -> tuple[tf.Module, dict[str, Any]]:
    """Returns a module that tracks just what serving needs, and its signatures.

    Stock exports would also ship the critics, the optimiser or a second copy of each weight.
    """
    preprocessor = model.encoder.preprocessor
    feeder = Feeder(preprocessor, model.symmetric, _SLICE_TOKENS, rounded=False)
    temperature, threshold = float(model.temperature.numpy()), float(model.threshold.numpy())
    weights = [*model.encoder.weights, *model.head.weights]
    folded = _dense_weights(model)

    def score(*tokens: tf.RaggedTensor) -> tf.Tensor:
        with _as_constants(folded):
            return model.logits(feeder.assemble(*tokens), packed=True)

    def serve(text1: tf.Tensor, text2: tf.Tensor) -> dict[str, tf.Tensor]:
        rows = tf.size(text1)
        same = tf.Assert(rows == tf.size(text2), ["text1 and text2 must have as many rows."])
        with tf.control_dependencies([same]):
            tokens = preprocessor.tokenize(tf.concat([text1, text2], 0))
        lengths = tokens.row_lengths()
        sides = [lengths[:rows], lengths[rows:]]
        logits = by_length(
            lambda some: score(tf.gather(tokens, some), tf.gather(tokens, some + rows)),
            [tf.clip_by_value(side, 1, preprocessor.max_length) for side in sides],
            len(model.labels),
        )
        probabilities = tf.nn.softmax(logits / temperature)
        return {
            "label": tf.gather(list(model.labels), model.label_ids(probabilities, threshold)),
            "probabilities": probabilities,
            "truncated": preprocessor.is_cut(*sides),
        }

    with model.encoder.serving() as precomputed:
        weights += precomputed
        default = _signature(serve, "text1", "text2")
    signatures = {
        "serving_default": default,
        "labels": _signature(lambda: {"labels": tf.constant(list(model.labels))}),
    }
    if hasattr(model.encoder, "encode_strings"):
        signatures["encode"] = _signature(lambda text: model.encoder.encode_strings(text), "text")
    module = tf.Module()
    module.weights = [each.value for each in weights if not any(each is w for w in folded)]
    module.tables = list(preprocessor.tokenizer.tables)
    return module, signatures


def by_length(
    compute: Callable[[tf.Tensor], tf.Tensor], lengths: list[tf.Tensor], width: int
) -> tf.Tensor:
    """Runs `compute` on slices of rows of like length, and returns `[rows, width]` in order.

    `lengths` has each side's token counts. `compute` takes the indices of a slice's rows.
    """
    order = tf.argsort(tf.add_n(lengths), stable=True)
    rows = tf.size(order)

    def step(start: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        window = order[start : start + _SLICE_TOKENS // 2]
        padded = tf.add_n([_running_max(tf.gather(side, window)) for side in lengths])
        fits = padded * tf.range(1, tf.size(window, tf.int64) + 1) <= _SLICE_TOKENS
        count = tf.maximum(tf.reduce_sum(tf.cast(fits, tf.int32)), 1)
        return start + count, tf.concat([done, compute(window[:count])], 0)

    _, results = tf.while_loop(
        lambda start, _: start < rows,
        step,
        (0, tf.zeros([0, width])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, width])),
        parallel_iterations=_SLICES_AT_ONCE,
    )
    return tf.gather(results, tf.math.invert_permutation(order))


def _running_max(values: tf.Tensor) -> tf.Tensor:
    """TensorFlow has no such op, but a running log-sum-exp of spread-out integers rounds to it."""
    spread = tf.math.cumulative_logsumexp(tf.cast(values, tf.float64) * 64)
    return tf.cast(tf.round(spread / 64), values.dtype)


def _signature(function: Callable[..., Any], *names: str) -> Any:
    specs = [tf.TensorSpec([None], tf.string, name) for name in names]
    return tf.function(function, specs, autograph=False).get_concrete_function()


def _dense_weights(model: "Matcher") -> list[keras.Variable]:
    """The weights of the encoder's and the head's layers of `kmatch.layers.dense`."""
    kernels = {"direction", "matrix"}
    names = {*kernels, "scale", "bias"}
    weights = [*model.encoder.weights, *model.head.weights]
    owners = {each.path.rpartition("/")[0] for each in weights if each.name in kernels}
    return [w for w in weights if w.name in names and w.path.rpartition("/")[0] in owners]


@contextlib.contextmanager
def _as_constants(weights: list[keras.Variable]) -> Iterator[None]:
    """Makes weights constants, so that the server normalises and slices them once, on loading."""
    with tf.init_scope():
        values = [weight.numpy() for weight in weights]
    with keras.StatelessScope(list(zip(weights, map(tf.constant, values), strict=True))):
        yield

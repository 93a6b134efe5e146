"""The graph that an export holds: strings in, the task's answers out."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from kmatch.exporting import guards, joined_pair, one_pair
from kmatch.inference.gate import FIRST_STAGE, SECOND_STAGE
from kmatch.inference.limits import Limits
from kmatch.model.assisted import AssistedMatcher
from kmatch.model.feed import Collator
from kmatch.model.matcher import Matcher
from kmatch.tokenizers.slices import SLICE_TOKENS, by_length, first_tokens


def calibrated(model: Matcher, logits: tf.Tensor) -> tf.Tensor:
    """Probabilities, with the model's temperature as a constant."""
    with tf.init_scope():
        temperature = model.calibration.temperature
    return model.calibrated(logits, temperature)


def serving_module(model: Matcher, limits: Limits) -> tuple[tf.Module, dict[str, Any]]:
    """Returns a module that tracks just what serving needs, and its signatures.

    Stock exports would also ship the critics, the optimiser or a second copy of each weight.
    """
    preprocessor, threshold = model.encoder.preprocessor, model.calibration.threshold

    def serve(text1: tf.Tensor, text2: tf.Tensor) -> dict[str, tf.Tensor]:
        logits, is_cut = _scores(model, limits, text1, text2)
        flags = {"truncated": is_cut}
        if isinstance(model, AssistedMatcher):
            logits, flags = _second_stage(model, limits, text1, text2, logits, is_cut)
        return model.task.served(calibrated(model, logits), threshold) | flags

    def encode(text: tf.Tensor) -> dict[str, tf.Tensor]:
        texts, is_long = guards.cut_texts(text[None], limits)
        lengths = tf.minimum(preprocessor.tokenize(texts[0]).row_lengths(), preprocessor.max_length)
        with guards.within(limits, max_request_tokens=tf.reduce_sum(lengths)):
            answers = model.encoder.encode_strings(texts[0])
        return answers | {"truncated": answers["truncated"] | is_long[0]}

    signatures = {"serving_default": _signature(serve, "text1", "text2")}
    if model.labels:
        signatures["labels"] = _signature(lambda: {"labels": tf.constant(list(model.labels))})
    if hasattr(model.encoder, "encode_strings"):
        signatures["encode"] = _signature(encode, "text")
    module = tf.Module()
    folded = {id(weight) for each in model.stages() for weight in _dense_weights(each)}
    weights = [w for each in model.stages() for w in (*each.encoder.weights, *each.head.weights)]
    module.weights = [each.value for each in weights if id(each) not in folded]
    module.tables = [
        t for each in model.stages() for t in each.encoder.preprocessor.tokenizer.tables
    ]
    return module, signatures


def _scores(model: Matcher, limits: Limits, text1: tf.Tensor, text2: tf.Tensor) -> one_pair.Scores:
    """What one stage makes of a request."""
    preprocessor = model.encoder.preprocessor
    feeder = Collator(preprocessor, model.symmetric, SLICE_TOKENS, rounded=False)
    folded, has_shortcut = _dense_weights(model), joined_pair.suits(model)

    def score(*tokens: tf.RaggedTensor) -> tf.Tensor:
        batch = feeder.assemble(*tokens)
        with contextlib.nullcontext() if has_shortcut else _as_constants(folded):
            return model.logits(batch, packed=True)

    def score_all(text1: tf.Tensor, text2: tf.Tensor) -> one_pair.Scores:
        rows = tf.size(text1)
        same = tf.Assert(rows == tf.size(text2), ["text1 and text2 must have as many rows."])
        with tf.control_dependencies([same]):
            texts, is_long = guards.cut_texts(tf.stack([text1, text2]), limits)
        tokens = preprocessor.tokenize(tf.reshape(texts, [-1]))
        lengths = tf.reshape(tokens.row_lengths(), [2, -1])
        kept = guards.kept_lengths(lengths, preprocessor, limits)
        is_cut = tf.reduce_any(is_long | (kept < lengths), 0)
        tokens, sides = first_tokens(tokens, tf.reshape(kept, [-1])), tf.unstack(kept)
        logits = by_length(
            lambda some: score(tf.gather(tokens, some), tf.gather(tokens, some + rows)),
            [tf.clip_by_value(side, 1, preprocessor.max_length) for side in sides],
            model.task.width,
        )
        return logits, is_cut | preprocessor.is_cut(*sides)

    if not has_shortcut:
        return score_all(text1, text2)
    with _as_constants(folded):  # Once, for both ways.
        return one_pair.with_shortcut(model, limits, score_all, text1, text2)


def _second_stage(
    model: AssistedMatcher,
    limits: Limits,
    text1: tf.Tensor,
    text2: tf.Tensor,
    logits: tf.Tensor,
    is_cut: tf.Tensor,
) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    """The first stage's logits as the assistant revises them, and each row's flags."""
    rows = model.unsure_rows(logits)

    def ask() -> one_pair.Scores:
        theirs, cut = _scores(
            model.assistant, limits, *(tf.gather(x, rows) for x in (text1, text2))
        )
        either = tf.tensor_scatter_nd_update(is_cut, rows[:, None], cut | tf.gather(is_cut, rows))
        return model.joined(logits, rows, theirs), either

    joined, truncated = tf.cond(tf.size(rows) > 0, one_pair.apart(ask), lambda: (logits, is_cut))
    stages = tf.where(model.gate.is_unsure(logits, keras.ops), SECOND_STAGE, FIRST_STAGE)
    return joined, {"truncated": truncated, "stage": stages}


def _signature(function: Callable[..., Any], *names: str) -> Any:
    specs = [tf.TensorSpec([None], tf.string, name) for name in names]
    return tf.function(function, specs, autograph=False).get_concrete_function()


def _dense_weights(model: Matcher) -> list[keras.Variable]:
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

"""The default model as small ONNX graphs, written by hand. Tests compare them with the Keras one.

A pair's time in ONNX Runtime is mostly the number of nodes, and converting gives several hundred.
A batch's time is mostly products and copies. Tokens are `[batch, length1 + length2, width]`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from kmatch.encoders.re2 import RE2
from kmatch.exporting.onnx_export.graph_builder import GraphBuilder
from kmatch.inference.words import COLUMNS
from kmatch.layers.head import Head
from kmatch.layers.spelling import SPELLING_WIDTH
from kmatch.model.matcher import Matcher
from kmatch.tokenizers.soft_preprocessor import SoftMatchPreprocessor
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer

_SHAPE = {"blocks": 1, "convs": 1, "alignment": "identity", "fusion": "single"}
_INPUTS = {"exact_match": True, "positions": True, "pooling": "max_mean"}
_GAIN, _HINT_WEIGHT = 5.0, 2.0
# An exponential of minus this is zero.
_FAR = 1e9
# What is known of a token in its pair: its five best matches, its likeness to the other text's
# gist, its place, and a constant.
_MATCHES = "equal", "spelling", "meaning", "ratio", "order"
_PLACES = "side", "earliness", "text_length"
_OF_TOKEN = *_MATCHES, "gist", *_PLACES, "one"
# `match_features`, and then the two of position. Each is a weighted sum of the word's `COLUMNS`
# times one of those.
_FEATURES: list[tuple[Mapping[str, float], Mapping[str, float]]] = [
    *(({"is_number" if match == "ratio" else "is_word": 1}, {match: 1}) for match in _MATCHES),
    *(({"idf": 1}, {match: 1}) for match in _MATCHES[:3]),
    *(({"has_digit": 1}, {match: 1}) for match in _MATCHES[:2]),
    ({"idf": 1}, {"one": 1, "equal": -1}),
    ({"is_word": 2}, {"gist": 1}),
    *(({trait: 1}, {"one": 1}) for trait in ("idf", "has_digit", "is_number")),
    ({"log_value": 1 / 8}, {"one": 1}),
    ({"log_length": 1 / 2, "is_word": -0.8}, {"one": 1}),
    *(({"is_word": 1}, {place: 1}) for place in _PLACES),
]
_BATCH_INPUTS: dict[str, Any] = {
    "words": ("int64", None, 1, None),
    "lengths": ("int64", 2),
    "window": ("int64", None, 3),
    "places": ("float32", None, 3),
}


def suits(model: Matcher) -> bool:
    """Whether the model has the default's layers, of any width."""
    encoder, head = model.encoder, model.head
    if type(encoder) is not RE2 or type(head) is not Head:
        return False
    shape = {name: getattr(encoder, name) for name in _SHAPE | _INPUTS}
    return (
        shape | {"blocks": len(encoder.blocks)} == _SHAPE | _INPUTS
        and type(encoder.preprocessor) is SoftMatchPreprocessor
        and type(encoder.preprocessor.tokenizer) is SoftMatchTokenizer
        and model.compute_dtype == "float32"
        and bool(encoder.word_projection and head.hidden_layer)
        and (head.features, head.bottleneck) == ("abs_diff", None)
    )


def pair_graph(model: Matcher) -> bytes:
    """From one pair's rows in the tables of a `Describer` to its log probabilities."""
    encoder: Any = model.encoder
    g = GraphBuilder()
    words, lengths, window, places = (g.input(name, *x) for name, x in _BATCH_INPUTS.items())
    _add_tables(g, encoder)
    tokens = g.Flatten(words)
    meaning = g.Gather("meaning", tokens)
    meanings = _sides(g, meaning, lengths)
    spellings = _sides(g, g.Gather("spelling", tokens), lengths)
    columns = g.Gather("columns", tokens)
    matches, cosines = _matches(g, words, meanings, spellings, columns, lengths)
    features = g.Mul(*_factors(g, columns, matches, places))

    x = g.Concat(_projected(g, encoder, meaning), features, axis=2)
    kernel, bias = _weights(encoder.blocks[0].convs[0])
    x = g.Concat(x, g.gelu(g.Add(_convolved(g, x, window, kernel), bias)), axis=2)

    x1, x2 = _sides(g, x, lengths)
    mixed = _mixed(g, _scores(g, encoder, x1, x2, cosines), x1, x2)
    fused = _sides(g, _fused(g, encoder, x, g.Concat(*mixed, axis=1)), lengths)
    v1, v2 = (
        g.Concat(*(pool(side, [1], keepdims=0) for pool in (g.ReduceMax, g.ReduceMean)), axis=1)
        for side in fused
    )
    return g.finish(logs=_head(g, model, v1, v2))


def batches_graph(model: Matcher) -> bytes:
    """The same for a list of batches in one call, so that Python's lock is free for all of them.

    The tables hold only the batches' words, and what depends on a word alone is done once for each.
    Word 0 is padding, whose vectors and features are zeros.
    """
    encoder: Any = model.encoder
    g = GraphBuilder()
    lists = [g.list_input(name, *about) for name, about in _BATCH_INPUTS.items()]
    _add_tables(g, encoder)
    is_word = g.Gather("columns", [COLUMNS.index("is_word")], axis=1)
    projected = g.Mul(_projected(g, encoder, "meaning"), is_word)
    kernel, _ = _weights(encoder.blocks[0].convs[0])
    shares = [g.MatMul(projected, each[: encoder.word_projection.units]) for each in kernel]
    logs = g.SequenceMap(*lists, body=_batch_body(model, projected, shares))
    return g.finish(logs=g.ConcatFromSequence(logs, axis=0))


def _batch_body(model: Matcher, projected: str, shares: list[str]) -> onnx.GraphProto:
    """`shares` has what a word's meaning adds to a convolution, at each place in the window."""
    encoder: Any = model.encoder
    g = GraphBuilder("batch_")
    words, lengths, window, places = (g.input(name, *x) for name, x in _BATCH_INPUTS.items())
    tokens = g.Flatten(words)
    sides = _sides(g, tokens, lengths)
    meanings, spellings = ([g.Gather(name, x) for x in sides] for name in ("meaning", "spelling"))
    columns = g.Gather("columns", tokens)
    matches, cosines = _matches(g, words, meanings, spellings, columns, lengths)
    of_word, of_token = _factors(g, columns, g.Reshape(matches, [len(_MATCHES) + 1, -1]), places)
    features = g.Mul(of_word, g.Reshape(of_token, g.Shape(of_word)))

    kernel, bias = _weights(encoder.blocks[0].convs[0])
    around = g.Gather(g.Pad(tokens, [0, 0, 0, 1]), g.Transpose(window), axis=1)
    of_words = [g.Gather(share, g.Gather(around, n, axis=1)) for n, share in enumerate(shares)]
    of_features = _convolved(g, features, window, kernel[:, encoder.word_projection.units :])
    context = g.gelu(g.Add(g.Sum(of_features, *of_words), bias))
    by_side = zip(sides, _sides(g, features, lengths), _sides(g, context, lengths), strict=True)
    x1, x2 = (g.Concat(g.Gather(projected, side), *rest, axis=2) for side, *rest in by_side)

    masks = _sides(g, g.Cast(g.Sign(words), to=g.FLOAT), lengths, axis=2)
    across = [g.Mul(g.Sub(mask, 1.0), _FAR) for mask in masks]
    down = [g.Reshape(penalty, [0, -1, 1]) for penalty in across]
    scores = g.Add(_scores(g, encoder, x1, x2, cosines), g.Add(down[0], across[1]))
    vectors = []
    for x, mixed, mask, penalty in zip(
        (x1, x2), _mixed(g, scores, x1, x2), masks, down, strict=True
    ):
        fused = _fused(g, encoder, x, mixed)
        highest = g.ReduceMax(g.Add(fused, penalty), [1], keepdims=0)
        mean = g.Flatten(g.MatMul(g.LpNormalization(mask, p=1), fused))
        vectors.append(g.Concat(highest, mean, axis=1))
    return g.graph(logs=_head(g, model, *vectors))


def _add_tables(g: GraphBuilder, encoder: Any) -> None:
    widths = {"meaning": encoder.vector_width, "spelling": SPELLING_WIDTH, "columns": len(COLUMNS)}
    for name, width in widths.items():
        g.input(name, "float32", None, width)


def _sides(g: GraphBuilder, tokens: str, lengths: str, axis: int = 1) -> list[str]:
    return g.Split(tokens, lengths, axis=axis, count=2)


def _projected(g: GraphBuilder, encoder: Any, meaning: str) -> str:
    kernel, bias = _weights(encoder.word_projection)
    return g.Add(g.MatMul(meaning, _GAIN * kernel), bias)


def _matches(
    g: GraphBuilder,
    words: str,
    meanings: list[str],
    spellings: list[str],
    columns: str,
    lengths: str,
) -> tuple[str, str]:
    """`[6 * batch, length]` best matches and likeness to the gist, and the two cosines' sum."""

    def column(name: str) -> str:
        return g.Gather(by_column, [COLUMNS.index(name)], axis=1)

    def crossed(values: str) -> tuple[str, str]:
        side1, side2 = _sides(g, values, lengths, axis=2)
        return g.Reshape(side1, [0, -1, 1]), side2

    by_column, meaning, spelling = g.turned(columns), g.dots(*meanings), g.dots(*spellings)
    alike = g.Relu(meaning)
    is_equal = g.Cast(g.Equal(*crossed(words)), to=g.FLOAT)
    ratio = g.Exp(g.Neg(g.Abs(g.Sub(*crossed(column("key"))))))
    in_order = g.Mul(alike, g.Pad(alike, [0, -1, -1, 0, 1, 1]))
    scores = g.Concat(is_equal, spelling, alike, ratio, in_order, axis=0)
    best = g.Relu(g.Concat(*(g.ReduceMax(scores, [n], keepdims=0) for n in (2, 1)), axis=1))

    idfs = _sides(g, column("idf"), lengths, axis=2)
    gists = [g.LpNormalization(g.MatMul(idfs[n], meanings[n])) for n in (0, 1)]
    likeness = g.Flatten(g.Concat(*(g.dots(gists[1 - n], meanings[n]) for n in (0, 1)), axis=2))
    return g.Concat(best, likeness, axis=0), g.Add(meaning, spelling)


def _factors(g: GraphBuilder, columns: str, matches: str, places: str) -> tuple[str, str]:
    """The word's side of each of the `_FEATURES`, and the token's, which has no batch axis."""
    of_word, of_token = map(_matrix, zip(*_FEATURES, strict=True), (COLUMNS, _OF_TOKEN))
    of_matches, of_places, constant = np.split(of_token, [_OF_TOKEN.index(_PLACES[0]), -1])
    by_place = g.Gemm(places, of_places, constant)
    return g.MatMul(columns, of_word), g.Gemm(matches, of_matches, by_place, transA=1)


def _matrix(sums: Sequence[Mapping[str, float]], terms: Sequence[str]) -> np.ndarray:
    return np.array([[each.get(term, 0) for each in sums] for term in terms], np.float32)


def _convolved(g: GraphBuilder, x: str, window: str, kernel: np.ndarray) -> str:
    windows = g.Reshape(g.Gather(g.Pad(x, [0, 0, 0, 0, 1, 0]), window, axis=1), [0, 0, -1])
    return g.MatMul(windows, np.concatenate(kernel))


def _scores(g: GraphBuilder, encoder: Any, x1: str, x2: str, cosines: str) -> str:
    scale = np.asarray(encoder.blocks[0].alignment.temperature.numpy(), np.float32)
    return g.Add(g.Mul(g.dots(x1, x2), scale), g.Mul(cosines, _HINT_WEIGHT))


def _mixed(g: GraphBuilder, scores: str, x1: str, x2: str) -> tuple[str, str]:
    return g.MatMul(g.Softmax(scores), x2), g.MatMul(g.Softmax(g.turned(scores)), x1)


def _fused(g: GraphBuilder, encoder: Any, x: str, mixed: str) -> str:
    kernel, bias = _weights(encoder.blocks[0].fusion.layer)
    own, other, difference, product = np.split(kernel, 4)
    terms = [g.MatMul(x, own + difference), g.MatMul(mixed, other - difference)]
    return g.gelu(g.Add(g.Sum(*terms, g.MatMul(g.Mul(x, mixed), product)), bias))


def _head(g: GraphBuilder, model: Matcher, v1: str, v2: str) -> str:
    features = g.Concat(v1, v2, g.Abs(g.Sub(v1, v2)), g.Mul(v1, v2), axis=1)
    hidden = g.gelu(g.Gemm(features, *_weights(model.head.hidden_layer)))
    output = (each / model.calibration.temperature for each in _weights(model.head.output_layer))
    return g.LogSoftmax(g.Gemm(hidden, *output))


def _weights(layer: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(layer.kernel, np.float32), layer.bias.numpy()

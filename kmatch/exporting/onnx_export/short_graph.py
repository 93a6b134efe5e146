"""The default model as a small ONNX graph, written by hand. Tests compare it with the Keras one.

A pair's time in ONNX Runtime is mostly the number of nodes, and converting gives several hundred.
This graph reads a batch whose pairs all have the same two lengths, so it needs no masks. Tokens are
`[batch, 1, length1 + length2, width]`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from kmatch.encoders.re2 import RE2
from kmatch.layers.head import Head
from kmatch.layers.soft_match import SOFT_MATCH_FEATURES
from kmatch.layers.spelling import SPELLING_WIDTH
from kmatch.model.matcher import Matcher
from kmatch.tokenizers.soft_preprocessor import SoftMatchPreprocessor
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer

_OPSET, _IR_VERSION = 20, 9
_SHAPE = {"blocks": 1, "convs": 1, "alignment": "identity", "fusion": "single"}
_INPUTS = {"exact_match": True, "positions": True, "pooling": "max_mean"}
_GAIN, _HINT_WEIGHT = 5.0, 2.0
# Keys this far apart have an `exp(-distance)` of zero.
_FAR = 256
# Of the five best matches, the one that each of `match_features`' first columns reads.
_MATCH_OF_FEATURE = [0, 1, 2, 3, 4, 0, 1, 2, 0, 1, 0]
_MATCHES = len(_MATCH_OF_FEATURE)
_LENGTH, _HAS_DIGIT, _IS_NUMBER, _LOG_VALUE, _IDF = range(5)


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


def word_graph(encoder: RE2) -> bytes:
    """From words' `meaning`, `traits` and `rows` to all that depends on the word alone."""
    assert encoder.word_projection
    g = _Graph()
    meaning = g.input("meaning", "float32", None, encoder.vector_width)
    traits, rows = g.input("traits", "float32", None, 5), g.input("rows", "float32", None, 1)
    length, has_digit, is_number, log_value, idf = g.Split(traits, axis=1, num_outputs=5, count=5)
    kernel, bias = _weights(encoder.word_projection)
    projected = g.Gemm(meaning, _GAIN * kernel, bias)
    log_length = g.Sub(g.Div(g.Log(g.Add(length, 1.0)), 2.0), 0.8)
    own = g.Concat(projected, idf, has_digit, is_number, g.Div(log_value, 8.0), log_length, axis=1)
    # Equality and the ratio of two numbers are both `exp(-|key1 - key2|)`.
    identity = g.Mul(rows, float(_FAR))
    keys = g.Concat(identity, g.Add(log_value, g.Mul(identity, g.Sub(1.0, is_number))), axis=1)
    # What each best match is multiplied by: a trait, or 1.
    chosen = np.zeros((5, _MATCHES))
    chosen[_IS_NUMBER, 3] = chosen[_IDF, [5, 6, 7, 10]] = chosen[_HAS_DIGIT, [8, 9]] = 1
    factors = g.Gemm(traits, chosen, 1 - chosen.sum(0))
    return g.finish(own=own, keys=keys, factors=factors, idf=idf)


def pair_graph(model: Matcher) -> bytes:
    """From rows of the words' tables to log probabilities."""
    encoder: Any = model.encoder
    (block,) = encoder.blocks
    g = _Graph()
    words, lengths = g.input("words", "int64", None, 1, None), g.input("lengths", "int64", 2)

    def sides(tokens: str) -> list[str]:
        return g.Split(tokens, lengths, axis=2, count=2)

    x, cosines = _token_inputs(g, encoder, words, sides(words))
    # `x` has the words' own features first, and the model has them after their matches.
    width = encoder.word_projection.units
    first_trait, last_trait = width + _MATCHES + 1, width + SOFT_MATCH_FEATURES - 1
    end = encoder.feature_width
    order = np.r_[:width, first_trait:last_trait, width:first_trait, last_trait:end]

    kernel, bias = _weights(block.convs[0])
    window = g.Gather(
        g.Pad(x, [0, 0, 0, 0, 0, 0, 1, 0]), g.input("window", "int64", None, 3), axis=2
    )
    windows = g.Reshape(window, [0, 0, 0, 3 * end])
    context = g.gelu(g.Add(g.MatMul(windows, kernel[:, order].reshape(3 * end, -1)), bias))
    x = g.Concat(x, context, axis=3)

    x1, x2 = sides(x)
    scale = np.asarray(block.alignment.temperature.numpy(), np.float32)
    scores = g.Add(g.Mul(g.dots(x1, x2), scale), g.Mul(cosines, _HINT_WEIGHT))
    mixed1 = g.MatMul(g.Softmax(scores), x2)
    mixed = g.Concat(mixed1, g.MatMul(g.Softmax(g.turned(scores)), x1), axis=2)

    kernel, bias = _weights(block.fusion.layer)
    order = np.r_[order, end : end + encoder.hidden]
    own, other, difference, product = (part[order] for part in np.split(kernel, 4))
    kernel = np.concatenate([own + difference, other - difference, product])
    fused = g.gelu(g.Add(g.MatMul(g.Concat(x, mixed, g.Mul(x, mixed), axis=3), kernel), bias))

    v1, v2 = (
        g.Concat(*(pool(side, [1, 2], keepdims=0) for pool in (g.ReduceMax, g.ReduceMean)), axis=1)
        for side in sides(fused)
    )
    features = g.Concat(v1, v2, g.Abs(g.Sub(v1, v2)), g.Mul(v1, v2), axis=1)
    hidden = g.gelu(g.Gemm(features, *_weights(model.head.hidden_layer)))
    output = (each / model.calibration.temperature for each in _weights(model.head.output_layer))
    return g.finish(logs=g.LogSoftmax(g.Gemm(hidden, *output)))


def _token_inputs(g: "_Graph", encoder: Any, words: str, sides: list[str]) -> tuple[str, str]:
    """Each token's projected meaning and features, and the sum of the two kinds of cosine."""

    def by_side(name: str, width: int) -> list[str]:
        table = g.input(name, "float32", None, width)
        return [g.Gather(table, side) for side in sides]

    meanings, keys = by_side("meaning", encoder.vector_width), by_side("keys", 2)
    meaning, spelling = g.dots(*meanings), g.dots(*by_side("spelling", SPELLING_WIDTH))
    gaps = g.Sub(g.Transpose(keys[0], perm=[0, 3, 2, 1]), g.Transpose(keys[1], perm=[0, 3, 1, 2]))
    alike = g.Relu(meaning)
    in_order = g.Mul(alike, g.Pad(alike, [0, 0, -1, -1, 0, 0, 1, 1]))
    scores = g.Concat(g.Exp(g.Neg(g.Abs(gaps))), spelling, alike, in_order, axis=1)
    best1 = g.Transpose(g.ReduceMax(scores, [3]), perm=[0, 3, 2, 1])
    best2 = g.Transpose(g.ReduceMax(scores, [2]), perm=[0, 2, 3, 1])
    best = g.Relu(g.Concat(best1, best2, axis=2))
    spread = np.eye(5)[[0, 3, 1, 2, 4]][:, _MATCH_OF_FEATURE]
    spread[0, -1] = -1  # The last is 1 - equality.
    matches = g.Add(g.MatMul(best, spread), np.eye(_MATCHES)[-1])
    matches = g.Mul(matches, g.Gather(g.input("factors", "float32", None, _MATCHES), words))

    gists = [
        g.LpNormalization(g.MatMul(g.turned(idf), vectors))
        for idf, vectors in zip(by_side("idf", 1), meanings, strict=True)
    ]
    gist = g.Concat(*(g.Mul(g.dots(meanings[n], gists[1 - n]), 2.0) for n in (0, 1)), axis=2)
    own = g.Gather(g.input("own", "float32", None, encoder.word_projection.units + 5), words)
    places = g.Expand(g.input("places", "float32", None, 3), g.Shape(gist))
    return g.Concat(own, matches, gist, places, axis=3), g.Add(meaning, spelling)


def _weights(layer: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.asarray(layer.kernel, np.float32), layer.bias.numpy()


class _Graph:
    """Each ONNX op is a method, which takes tensors' names or constants and returns a name."""

    def __init__(self) -> None:
        self._graph = onnx.GraphProto(name="kmatch")

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def add(*inputs: Any, count: int = 1, **attributes: Any) -> Any:
            name = f"{op}_{len(self._graph.node)}"
            outputs = [f"{name}:{number}" for number in range(count)]
            names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
            self._graph.node.append(onnx.helper.make_node(op, names, outputs, name, **attributes))
            return outputs if count > 1 else outputs[0]

        return add

    def input(self, name: str, dtype: str, *shape: int | None) -> str:
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(onnx.helper.make_tensor_value_info(name, kind, shape))
        return name

    def gelu(self, x: str) -> str:
        return self.Gelu(x, approximate="tanh")

    def turned(self, x: str) -> str:
        return self.Transpose(x, perm=[0, 1, 3, 2])

    def dots(self, side1: str, side2: str) -> str:
        return self.MatMul(side1, self.turned(side2))

    def finish(self, **outputs: str) -> bytes:
        for name, tensor in outputs.items():
            self._graph.node.append(onnx.helper.make_node("Identity", [tensor], [name]))
            about = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None])
            self._graph.output.append(about)
        opsets = [onnx.helper.make_opsetid("", _OPSET)]
        model = onnx.helper.make_model(self._graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

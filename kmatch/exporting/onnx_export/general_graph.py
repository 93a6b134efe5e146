"""Any model as an ONNX graph, converted from its own Keras code: tokens in, probabilities out."""

import logging
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
import tf2onnx

import kmatch.inference.session  # noqa: F401  It turns ONNX Runtime's telemetry off.
from kmatch.errors import InputError
from kmatch.exporting.graph import calibrated
from kmatch.layers.spelling import SPELLING_WIDTH
from kmatch.model.feed import Collator
from kmatch.tokenizers.preprocessor import padded_length
from kmatch.tokenizers.slices import SLICE_TOKENS
from kmatch.tokenizers.soft_preprocessor import SoftMatchPreprocessor

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

_OPSET = 18
_LARGEST_GRAPH = 2 * 10**9  # A graph is one protocol buffer, which holds under 2 GiB.


def convert(model: "Matcher") -> onnx.ModelProto:
    """A graph that takes each side's tokens and row splits, and any tables that describe words."""
    preprocessor = model.encoder.preprocessor
    names = "tokens1", "splits1", "tokens2", "splits2"
    specs = [tf.TensorSpec([None], tf.int64, name) for name in names]
    if isinstance(preprocessor, SoftMatchPreprocessor):
        widths = {"meaning": model.encoder.vector_width, "spelling": SPELLING_WIDTH, "traits": 5}
        specs += [tf.TensorSpec([None, width], tf.float32, name) for name, width in widths.items()]
        specs.append(tf.TensorSpec([None], tf.int32, "ids"))

    def probabilities(*arrays: tf.Tensor) -> tf.Tensor:
        sides = [
            tf.RaggedTensor.from_row_splits(*arrays[n : n + 2], validate=False) for n in (0, 2)
        ]
        if tables := {spec.name: x for spec, x in zip(specs[4:], arrays[4:], strict=True)}:
            orders = {"given": sides, "swapped": sides[::-1]}
            batch = {
                name: _described(x, tables, preprocessor.max_length) for name, x in orders.items()
            }
        else:
            batch = Collator(preprocessor, model.symmetric, SLICE_TOKENS, False).assemble(*sides)
        return tf.identity(calibrated(model, model.logits(batch, packed=True)), "probabilities")

    return graph_of(probabilities, specs, [*model.encoder.weights, *model.head.weights])


def graph_of(
    function: Callable[..., tf.Tensor], specs: list[tf.TensorSpec], weights: list[keras.Variable]
) -> onnx.ModelProto:
    """A function of tensors as a graph, with the weights that it reads as constants."""
    _check_size(weights)
    values = [(weight, weight.numpy()) for weight in weights]

    def frozen(*arrays: tf.Tensor) -> tf.Tensor:
        with keras.StatelessScope([(weight, tf.constant(value)) for weight, value in values]):
            return function(*arrays)

    traced = tf.function(frozen, autograph=False).get_concrete_function(*specs)
    return _simplified(_converted(traced))


def _check_size(weights: list[keras.Variable]) -> None:
    size = 4 * sum(math.prod(each.shape) for each in weights)
    if size > _LARGEST_GRAPH:
        raise InputError(
            f"The model's weights take {size / 1e9:.1f} GB, and an ONNX export holds at most 2 GB. "
            "Export it as a SavedModel."
        )


def _converted(traced: Any) -> onnx.ModelProto:
    """tf2onnx's `from_function` would take ten times as long, and lose the shapes in branches."""
    inputs, outputs = ([each.name for each in side] for side in (traced.inputs, traced.outputs))
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)  # It also raises what it would log.
    try:
        graph = tf2onnx.tfonnx.process_tf_graph(
            traced.graph,
            opset=_OPSET,
            custom_op_handlers={op: (handler, []) for op, handler in _HANDLERS.items()},
            input_names=inputs,
            output_names=outputs,
            tensors_to_rename={name: name.removesuffix(":0") for name in inputs},
        )
        converted = graph.make_model("kmatch")
    except Exception as error:
        raise _unconvertible(error) from error
    return converted


def _simplified(graph: onnx.ModelProto) -> onnx.ModelProto:
    """With constants folded. This level of ONNX Runtime's optimiser suits every processor."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder, "simplified.onnx"))
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            onnxruntime.InferenceSession(
                graph.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:
            raise _unconvertible(error) from error
        return onnx.load(options.optimized_model_filepath)


def _unconvertible(error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0][-300:]
    return InputError(f"The model has no ONNX form ({cause}). Export it as a SavedModel.")


def quantized(graph: onnx.ModelProto) -> onnx.ModelProto:
    """The graph with 8-bit kernels, which quantises their inputs as it runs."""
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantize_dynamic(graph, path, ["MatMul"], per_channel=True, reduce_range=True)
        return onnx.load(path)


def _described(
    sides: list[tf.RaggedTensor], tables: dict[str, tf.Tensor], max_length: int
) -> dict[str, tf.Tensor]:
    """The batch that `PieceTable.words` takes when words are rows of ready tables."""
    batch = dict(tables)
    for side, tokens in zip("12", sides, strict=True):
        lengths = tf.minimum(tokens.row_lengths(), max_length)
        places = tf.range(padded_length(lengths, False))
        mask = places < lengths[:, None]
        rows = tf.pad(tf.cast(tokens.values, tf.int32), [[1, 0]])
        words = tf.gather(rows, tf.where(mask, tokens.row_starts()[:, None] + places + 1, 0))
        ids = tf.gather(tables["ids"], words)
        batch |= {f"mask{side}": mask, f"words{side}": words, f"ids{side}": ids}
    return batch


def _become(graph: Any, node: Any, op: str, inputs: list[str], **attributes: Any) -> None:
    node.type = op
    graph.replace_inputs(node, inputs)
    for name, value in attributes.items():
        node.set_attr(name, value)


def _constant(graph: Any, value: Any, dtype: Any) -> str:
    return graph.make_const(tf2onnx.utils.make_name("constant"), np.array(value, dtype)).output[0]


def _dtype(graph: Any, tensor: str) -> np.dtype:
    return onnx.helper.tensor_dtype_to_np_dtype(graph.get_dtype(tensor))


def _erfc(graph: Any, node: Any, *_: Any) -> None:
    one = _constant(graph, 1, _dtype(graph, node.input[0]))
    _become(graph, node, "Sub", [one, graph.make_node("Erf", node.input).output[0]])


def _log1p(graph: Any, node: Any, *_: Any) -> None:
    one = _constant(graph, 1, _dtype(graph, node.input[0]))
    _become(graph, node, "Log", graph.make_node("Add", [node.input[0], one]).output)


def _floor_mod(graph: Any, node: Any, *_: Any) -> None:
    """tf2onnx's own goes through float32, which cannot hold a token's key."""
    if _dtype(graph, node.input[0]).kind == "f":
        tf2onnx.onnx_opset.math.FloorMod.version_7(graph, node)
    else:
        _become(graph, node, "Mod", list(node.input))


def _floor_div(graph: Any, node: Any, *_: Any) -> None:
    if _dtype(graph, node.input[0]).kind == "f":
        _become(graph, node, "Floor", graph.make_node("Div", node.input).output)
    else:
        rest = graph.make_node("Mod", node.input).output[0]
        multiple = graph.make_node("Sub", [node.input[0], rest]).output[0]
        _become(graph, node, "Div", [multiple, node.input[1]])


def _list_from_tensor(graph: Any, node: Any, *_: Any) -> None:
    """tf2onnx's own leaves a second input for its optimisers to remove."""
    _become(graph, node, "Identity", node.input[:1])


def _segment_sum(graph: Any, node: Any, *_: Any) -> None:
    """tf2onnx's own pads every segment to the size of the largest."""

    def make(op: str, *inputs: str, **attributes: Any) -> str:
        return graph.make_node(op, list(inputs), attributes).output[0]

    values, segments, count = node.input
    last = _constant(graph, [-1], np.int64)
    count = make("Unsqueeze", make("Cast", count, to=onnx.TensorProto.INT64), last)
    rest = make("Shape", values, start=graph.get_rank(segments))
    zero = _constant(graph, 0, _dtype(graph, values))
    zeros = make("Expand", zero, make("Concat", count, rest, axis=0))
    places = make("Unsqueeze", make("Cast", segments, to=onnx.TensorProto.INT64), last)
    _become(graph, node, "ScatterND", [zeros, places, values], reduction="add")


_HANDLERS = {
    "Erfc": _erfc,
    "FloorDiv": _floor_div,
    "FloorMod": _floor_mod,
    "Log1p": _log1p,
    "TensorListFromTensor": _list_from_tensor,
    "UnsortedSegmentSum": _segment_sum,
}

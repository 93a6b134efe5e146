"""Writes an ONNX graph as a program."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper

_OPSET, _IR_VERSION = 20, 9


class GraphBuilder:
    """Each ONNX op is a method, which takes tensors' names or constants and returns a name.

    Args:
        prefix: Starts every name, to tell those of a subgraph from the ones around it.
    """

    FLOAT = onnx.TensorProto.FLOAT

    def __init__(self, prefix: str = "") -> None:
        self._graph, self._prefix = onnx.GraphProto(name=f"{prefix}kmatch"), prefix
        self._constants: dict[tuple[Any, ...], str] = {}

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def add(*inputs: Any, count: int = 1, **attributes: Any) -> Any:
            name = f"{self._prefix}{op}_{len(self._graph.node)}"
            outputs = [f"{name}:{number}" for number in range(count)]
            names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
            self._graph.node.append(helper.make_node(op, names, outputs, name, **attributes))
            return outputs if count > 1 else outputs[0]

        return add

    def input(self, name: str, dtype: str, *shape: int | None) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(self._prefix + name, kind, shape))
        return self._prefix + name

    def list_input(self, name: str, dtype: str, *shape: int | None) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        about = helper.make_tensor_sequence_value_info(self._prefix + name, kind, shape)
        self._graph.input.append(about)
        return self._prefix + name

    def gelu(self, x: str) -> str:
        return self.Gelu(x, approximate="tanh")

    def turned(self, x: str) -> str:
        return self.Transpose(x, perm=[0, 2, 1])

    def dots(self, side1: str, side2: str) -> str:
        return self.MatMul(side1, self.turned(side2))

    def graph(self, **outputs: str) -> onnx.GraphProto:
        """The graph, with these float outputs."""
        for name, tensor in outputs.items():
            self._graph.node.append(helper.make_node("Identity", [tensor], [self._prefix + name]))
            about = helper.make_tensor_value_info(self._prefix + name, self.FLOAT, None)
            self._graph.output.append(about)
        return self._graph

    def finish(self, **outputs: str) -> bytes:
        """The file of the graph."""
        graph, opsets = self.graph(**outputs), [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = name = f"{self._prefix}constant_{len(self._constants)}"
            self._graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return self._constants[key]

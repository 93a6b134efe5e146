"""A BERT reranker as the fastest graph that ONNX Runtime runs: all layers fused, kernels in int8.

It is what ONNX Runtime's optimiser makes of a PyTorch export when every fusion applies. Writing it
from the weights makes sure of that, and needs no PyTorch.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

_RUNTIME = "com.microsoft"
_INPUTS = "ids", "types", "mask"


def write_int8(name: str, path: Path) -> None:
    """Writes a model of the hub as a graph from `ids`, `types` and `mask` to `logits`."""
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_bytes())
    graph = fused(config, load_file(hf_hub_download(name, "model.safetensors")))
    options = {"DefaultTensorType": TensorProto.FLOAT}
    quantize_dynamic(graph, path, ["MatMul", "Attention"], extra_options=options)


def fused(config: dict[str, Any], weights: dict[str, np.ndarray]) -> onnx.ModelProto:
    """The float32 graph of a `BertForSequenceClassification`."""
    graph = onnx.GraphProto(name="reranker")

    def op(kind: str, *inputs: Any, domain: str = "", count: int = 1, **attributes: Any) -> Any:
        name = f"{kind}_{len(graph.node)}"
        names = [x if isinstance(x, str) else f"{name}_in{n}" for n, x in enumerate(inputs)]
        for label, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                graph.initializer.append(numpy_helper.from_array(value, label))
        outputs = [f"{name}_out{n}" for n in range(count)]
        graph.node.append(helper.make_node(kind, names, outputs, name, None, domain, **attributes))
        return outputs if count > 1 else outputs[0]

    def part(name: str) -> tuple[np.ndarray, np.ndarray]:
        return weights[f"{name}.weight"].T, weights[f"{name}.bias"]

    def dense(x: str, name: str) -> str:
        kernel, bias = part(name)
        return op("Add", op("MatMul", x, kernel), bias)

    def added(x: str, skipped: str, name: str) -> str:
        inputs = dense(x, f"{name}.dense"), skipped, *part(f"{name}.LayerNorm")
        return op("SkipLayerNormalization", *inputs, **normalising)

    normalising = {"domain": _RUNTIME, "epsilon": config["layer_norm_eps"]}
    kinds = "word", "position", "token_type"
    tables = [weights[f"bert.embeddings.{kind}_embeddings.weight"] for kind in kinds]
    inputs = "ids", "types", *tables, *part("bert.embeddings.LayerNorm"), "mask"
    x, lengths = op("EmbedLayerNormalization", *inputs, count=2, **normalising)
    heads = {"domain": _RUNTIME, "num_heads": config["num_attention_heads"]}
    for number in range(config["num_hidden_layers"]):
        layer = f"bert.encoder.layer.{number}"
        three = [part(f"{layer}.attention.self.{kind}") for kind in ("query", "key", "value")]
        joined = (np.concatenate(each, -1) for each in zip(*three, strict=True))
        x = added(op("Attention", x, *joined, lengths, **heads), x, f"{layer}.attention.output")
        wide = op("Gelu", dense(x, f"{layer}.intermediate.dense"), domain=_RUNTIME)
        x = added(wide, x, f"{layer}.output")
    first = op("Gather", x, np.array(0, np.int64), axis=1)
    logits = dense(op("Tanh", dense(first, "bert.pooler.dense")), "classifier")

    shape = ["pairs", "tokens"]
    graph.input.extend(helper.make_tensor_value_info(x, TensorProto.INT32, shape) for x in _INPUTS)
    graph.output.append(helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["pairs", None]))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)

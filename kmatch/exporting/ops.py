"""Which ops the stock TF Serving can run.

Its `model_servers/BUILD` links core TensorFlow and tensorflow-text's `ops_lib`, and no Python.
"""

import importlib.util
import os
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

_NEED_PYTHON = {"PyFunc", "PyFuncStateless", "EagerPyFunc"}
# The libraries of `ops_lib` that serve to tokenise, and their ops.
_TEXT_OPS = {
    "fast_bert_normalizer": {"FastBertNormalize"},
    "fast_wordpiece_tokenizer": {"FastWordpieceTokenizeWithOffsets"},
    "normalize_ops": {"CaseFoldUTF8", "NormalizeUTF8", "NormalizeUTF8WithOffsetsMap"}
    | {"FindSourceOffsets"},
    "regex_split_ops": {"RegexSplitWithOffsets"},
    "sentencepiece_tokenizer": {"SentencepieceOp", "SentencepieceTokenizeOp"},
    "unicode_script_tokenizer": {"UnicodeScriptTokenizeWithOffsets"},
    "whitespace_tokenizer_v2": {"TFText>WhitespaceTokenizeWithOffsetsV2"},
    "wordpiece_tokenizer": {"WordpieceTokenizeWithOffsets"},
}


def unservable(folder: str | os.PathLike[str]) -> set[str]:
    """The ops of one exported version that are not known to run on the stock server's CPU build."""
    # Unlike the op registry, `raw_ops` does not grow when this process loads an op library.
    core = {name for name in dir(tf.raw_ops) if not name.startswith("Cudnn")} - _NEED_PYTHON
    return used(folder).difference(core, *_TEXT_OPS.values())


def used(folder: str | os.PathLike[str]) -> set[str]:
    """The ops of one exported version, those inside functions and loops included."""
    saved = saved_model_pb2.SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes())
    names: set[str] = set()
    for meta_graph in saved.meta_graphs:
        graph = meta_graph.graph_def
        functions = graph.library.function
        nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
        names |= {node.op for node in nodes} - {function.signature.name for function in functions}
    return names


def text_libraries(folder: str | os.PathLike[str]) -> list[str]:
    """The files that give plain TensorFlow the text ops of an export, which the server links."""
    ops, package = used(folder), importlib.util.find_spec("tensorflow_text")
    if package is None or package.origin is None:
        return []
    home = Path(package.origin).parent / "python" / "ops"
    needed = (name for name, offered in _TEXT_OPS.items() if offered & ops)
    return [str(file) for name in needed for file in home.glob(f"_{name}.*") if file.is_file()]

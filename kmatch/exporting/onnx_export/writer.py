"""Writes and checks an ONNX export."""

import dataclasses
import io
import json
import shlex
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kmatch.errors import InputError
from kmatch.exporting.onnx_export import short_graph, text
from kmatch.exporting.onnx_export.check import check_export
from kmatch.inference import export as layout
from kmatch.layers.soft_match import PieceTable
from kmatch.model.assisted import AssistedMatcher
from kmatch.model.matcher import Matcher
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer


def save(model: Matcher, folder: Path, about: Mapping[str, Any]) -> None:
    """Writes the files, and their checksums. kmatch-lite finds the limits in the metadata."""
    if "int8" in about and not model.has_transformer:
        raise InputError(
            f"--int8 is for transformers. {type(model.encoder).__name__} is too small to gain."
        )
    written = files(model, int8="int8" in about)
    folder.mkdir()
    for name, content in written.items():
        (folder / name).write_bytes(content)
    checksums = {name: zlib.crc32(content) for name, content in written.items()}
    (folder / layout.CHECKSUMS).write_text(json.dumps(checksums, indent=2) + "\n")


check = check_export


def serve_command(base: Path) -> str:
    """The shell command that scores a pair with the newest version in `base`."""
    return f"kmatch predict {shlex.quote(str(base))} --pair 'A dog runs.' 'An animal moves.'"


def files(model: Matcher, *, int8: bool = False, general: bool = True) -> dict[str, bytes]:
    """An export's files by name. The general graph is nearly all of the time that this takes."""
    encoder: Any = model.encoder
    tokenizer, found = encoder.preprocessor.tokenizer, {}
    network: dict[str, Any] = {
        "width": model.task.width,
        "symmetric": model.symmetric,
        "words": None,
    }
    settings = text.describe(encoder.preprocessor) | {"network": network}
    if isinstance(tokenizer, SoftMatchTokenizer):
        if not isinstance(getattr(encoder, "table", None), PieceTable):
            raise InputError(
                f"{type(encoder).__name__} has a SoftMatchTokenizer, and kmatch-lite runs that "
                "only with a WordEncoder's embeddings. Export it as a SavedModel."
            )
        config = tokenizer.get_config()
        network["words"] = {name: value for name, value in config.items() if name != "rules"}
        tables = io.BytesIO()
        np.savez(tables, vectors=encoder.table.vectors.numpy(), idf=encoder.table.idf.numpy())
        found[layout.WORD_TABLES] = tables.getvalue()
    if isinstance(model, AssistedMatcher):
        assistant = model.assistant
        labels = {"labels": assistant.labels, "scale": assistant.scale, "positive_label": None}
        settings["second_stage"] = {"gate": dataclasses.asdict(model.gate), "assistant": labels}
        for name, content in files(assistant, int8=int8).items():
            found[layout.ASSISTANT + name] = content
    found[layout.TEXT] = json.dumps(settings, ensure_ascii=False, separators=(",", ":")).encode()
    if short_graph.suits(model):
        found[layout.SHORT_GRAPH] = short_graph.pair_graph(model)
        found[layout.BATCHES_GRAPH] = short_graph.batches_graph(model)
    if general:
        from kmatch.exporting.onnx_export import general_graph  # tf2onnx is slow to import.

        graph = general_graph.convert(model)
        if int8 and hasattr(encoder, "transformer"):
            graph = general_graph.quantized(graph)
        found[layout.GENERAL_GRAPH] = graph.SerializeToString()
    return found

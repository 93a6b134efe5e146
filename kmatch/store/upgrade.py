"""Turns what an earlier release stored into today's explicit settings, as it is read.

No other code asks which format something has. The files themselves are not changed.
"""

import copy
import io
import json
import struct
from typing import Any

import numpy as np

from kmatch.store import versions
from kmatch.tables.record_text import record_text

# What the names of objectives stood for in format 2.
_FIXED_TIM = {
    "weight": 0.01,
    "features": "indices",
    "segment_size": 12,
    "bound": "dv",
    "units": 512,
}
_FIXED_OBJECTIVES: dict[str, dict[str, Any]] = {
    "tim-word": _FIXED_TIM,
    "tim-segment": _FIXED_TIM | {"weight": 0.1, "features": "vectors", "units": 64},
    "ib": {"weight": 0.02},
    "rmib": {"a1": 0.02, "a2": 0.02, "a3": 0.02},
}


def model_config(config: dict[str, Any]) -> dict[str, Any]:
    """The config of a `Matcher`, before Keras makes its parts."""
    versions.refuse_newer("The model", config, versions.MODEL)
    return config | {"format_version": versions.MODEL}


def run_record(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's record, with `kept_defaults`: those of its release that are no longer today's.

    The run goes on with them, and so do new runs in its comparison.
    """
    record: dict[str, Any] = {"kept_defaults": {}} | copy.deepcopy(stored)
    if record["format_version"] < 2:
        _run_to_format_2(record)
    if record["format_version"] < 3:
        _run_to_format_3(record)
    return record | {"format_version": versions.RUN}


def _run_to_format_2(record: dict[str, Any]) -> None:
    """Format 1 had exact matches only, no default vectors and no averaging of weights."""
    settings, chosen, kept = record["settings"], record["chosen"], record["kept_defaults"]
    kept["word_encoder_options"] = {"soft_match": False}
    kept["monitor_for_rare_matches"] = "accuracy"
    if settings.get("encoder") not in ("bert", "sbert") and "encoder_options" in chosen:
        chosen["encoder_options"] = kept["word_encoder_options"] | chosen["encoder_options"]
    if "tim-segment" in settings.get("objectives", ()):
        kept["objective_options"] = {"tim-segment": dict(_FIXED_TIM)}
    if settings.get("vectors") is None:
        settings["vectors"] = "auto"  # Exact matches take no vectors unless some are named.
    if settings.get("weight_averaging") is None:
        chosen.setdefault("weight_averaging", 0.0)


def _run_to_format_3(record: dict[str, Any]) -> None:
    """Format 2 set no objective's weight from its gradient."""
    objectives, kept = record["settings"].get("objectives", ()), record["kept_defaults"]
    fixed = {name: dict(each) for name, each in _FIXED_OBJECTIVES.items() if name in objectives}
    if fixed:
        kept["objective_options"] = fixed | kept.get("objective_options", {})


def comparison(stored: dict[str, Any]) -> dict[str, Any]:
    """A comparison's summary. Format 1 did not list its looks at the verdicts, and had just one."""
    if stored["format_version"] < 2:
        arms = list(stored.get("arms", {}).values())
        return stored | {"looks": [len(arm["seeds"]) for arm in arms[:1]]}
    return stored


def first_stage_settings(stored: dict[str, Any]) -> dict[str, Any]:
    """The settings of a first stage. Format 1 had other names for two of them."""
    if stored["format_version"] < 2:
        return stored | {"fields": stored["columns"] or (), "scorers": stored["judges"]}
    return stored


def index_vectors(content: bytes, meaning_width: int) -> dict[str, np.ndarray]:
    """The vectors of an index of format 1, which has a NumPy array or faiss's `IndexRefine`.

    That starts with its shape, and ends with its vectors in float16 and then one float32. Their
    width was padded to a multiple of four.
    """
    if not content.startswith(b"IxRF"):
        return {"vectors": np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)}
    padded_width, rows = struct.unpack_from("<iq", content, 4)
    start = len(content) - 4 - 2 * rows * padded_width
    vectors = np.frombuffer(content, "<f2", rows * padded_width, start).reshape(rows, padded_width)
    spelling_width = 384
    return {"vectors": vectors[:, : meaning_width + spelling_width]}


def index_manifest(stored: dict[str, Any], lines: bytes) -> dict[str, Any]:
    """The manifest of an index of format 1, in which only the rows show the columns' roles."""
    rows, columns = [json.loads(line) for line in lines.splitlines()], stored["columns"]
    id_columns = (
        name
        for at, name in enumerate(columns)
        if all(cells[at].strip() == row_id for row_id, _, cells in rows)
    )
    id_column = next(id_columns, None)
    fields = [columns[at] for at in _text_columns(rows, len(columns))]
    last_number = 0 if id_column else max(int(row[0]) for row in rows)
    roles = {"fields": fields, "record_fields": fields, "id_column": id_column}
    return stored | roles | {"last_number": last_number, "is_trained": True}


def _text_columns(rows: list[Any], width: int) -> list[int]:
    """The columns whose cells, one after another, make each row's text."""
    found: list[int] = []

    def is_whole(places: list[int]) -> bool:
        return all(record_text([cells[at] for at in places]) == text for _, text, cells in rows)

    def can_follow(place: int) -> bool:
        starts = (
            (record_text([*(x[at] for at in (*found, place)), ""]), text) for _, text, x in rows
        )
        return all(not start or f"{text} ".startswith(f"{start} ") for start, text in starts)

    if whole := [place for place in range(width) if is_whole([place])]:
        return whole[:1]
    while following := [at for at in range(width) if at not in found and can_follow(at)]:
        found.append(max(following, key=lambda at: sum(len(row[2][at]) for row in rows)))
        if is_whole(found):
            break
    return found

"""Turns what an earlier release stored into today's explicit settings, as it is read.

No other code asks which format something has. The files themselves are not changed.
"""

import copy
import io
import struct
from typing import Any

import numpy as np

from kmatch.store import versions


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
    return record | {"format_version": versions.RUN}


def _run_to_format_2(record: dict[str, Any]) -> None:
    """Format 1 had exact matches only, no default vectors and no averaging of weights."""
    settings, chosen, kept = record["settings"], record["chosen"], record["kept_defaults"]
    kept["word_encoder_options"] = {"soft_match": False}
    kept["monitor_for_rare_matches"] = "accuracy"
    if settings.get("encoder") not in ("bert", "sbert") and "encoder_options" in chosen:
        chosen["encoder_options"] = kept["word_encoder_options"] | chosen["encoder_options"]
    if "tim-segment" in settings.get("objectives", ()):
        kept["objective_options"] = {"tim-segment": {}}
    if settings.get("vectors") is None:
        settings["vectors"] = "auto"  # Exact matches take no vectors unless some are named.
    if settings.get("weight_averaging") is None:
        chosen.setdefault("weight_averaging", 0.0)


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

"""Turns what an earlier release stored into today's explicit settings, as it is read.

No other code asks which format something has. The files themselves are not changed.
"""

import copy
from typing import Any

from kmatch.store import versions


def model_config(config: dict[str, Any]) -> dict[str, Any]:
    """The config of a `Matcher`, before Keras makes its parts."""
    versions.refuse_newer("The model", config, versions.MODEL)
    return config | {"format_version": versions.MODEL}


def run_record(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's record, with `kept_defaults`: those of its release that are no longer today's.

    The run goes on with them, and so do new runs in its comparison.
    """
    record = {"kept_defaults": {}} | copy.deepcopy(stored)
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

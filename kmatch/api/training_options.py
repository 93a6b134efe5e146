"""Turns the keywords that `train` and `compare` share into settings and data."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kmatch.data import KnownMatches, Pairs, Splits, load, read_known_matches
from kmatch.errors import InputError
from kmatch.model.saved import Saved
from kmatch.store.runs import run_on_known_matches
from kmatch.training.distillation.transfer import read_transfer
from kmatch.training.settings import Settings
from kmatch.training.starting_model import StartingModel

Options = Mapping[str, Any]
"""A call's arguments by name. One that was left out is None."""

_OF_A_FILE = ("columns", "encoding", "separator", "header")
_OF_PAIRS = ("dev", "test", "task", "keep_labels")
_OF_MATCHES = ("left", "right", "clusters", "review")


def settings_from(options: Options, base: Settings) -> Settings:
    """`base`, with the keywords that were given in place of its values."""
    changes = _given(options, *(field.name for field in dataclasses.fields(Settings)))
    if (preset := changes.get("preset")) and not base.is_transformer:
        changes.setdefault("encoder", "bert")
    if "init" in changes:
        start = StartingModel(changes["init"])
        if options["encoder"] not in (None, start.encoder):
            raise start.refuse("encoder", start.encoder, options["encoder"])
        changes["encoder"] = start.encoder
    if options["max_length"] is not None:
        changes["encoder_options"] = {**base.encoder_options, "max_length": options["max_length"]}
    how_to_read = _given(options, *_OF_A_FILE)
    if how_to_read and not isinstance(options["transfer"], Pairs | None):
        changes["transfer"] = read_transfer(options["transfer"], **how_to_read)
    settings = dataclasses.replace(base, **changes)
    if preset and not (str(preset).startswith("hf:/") or Path(preset).expanduser().is_dir()):
        raise InputError(f"{preset}: no such folder. For a model on the hub, write hf://{preset}.")
    return settings


def splits_from(options: Options, settings: Settings) -> Splits:
    """The pairs, read by the fields of any model that the run goes on from or is taught by."""
    data, earlier = options["data"], settings.init or next(iter(settings.helpers), None)
    fields = Saved(earlier).fields if earlier else None
    if fields and isinstance(data, Splits | Pairs):
        fields.check_same(data.train.fields if isinstance(data, Splits) else data.fields)
    reading = (*_OF_A_FILE, *_OF_PAIRS, "skip_bad_rows", "negatives")
    if isinstance(data, Splits):
        _refuse(options, reading, "is for data that is still to be read, and these are splits.")
        return data
    return load(data, seed=settings.seed, fields=fields, **_given(options, *reading))


def data_from(options: Options, settings: Settings) -> Splits | KnownMatches:
    """As `splits_from`, or known matches if the keywords name their tables."""
    if isinstance(options["data"], KnownMatches):
        reading = (*_OF_A_FILE, *_OF_PAIRS, *_OF_MATCHES, "skip_bad_rows")
        _refuse(options, reading, "is for data that is still to be read, and these are matches.")
        return options["data"]
    if not (options["clusters"] or _given(options, "left", "right")):
        _refuse(options, ["review"], "adds to known matches: give --left, or --clusters, too.")
        return splits_from(options, settings)
    _refuse(
        options,
        _OF_PAIRS,
        "is for a file of pairs of texts. It does not go with --left, --right or --clusters, "
        "which make their own splits and labels.",
    )
    given = _given(options, *_OF_A_FILE, *_OF_MATCHES, "skip_bad_rows")
    fields = Saved(settings.init).fields if settings.init else None
    if fields and (fields.is_record or run_on_known_matches(settings.init or "")):
        given.setdefault("columns", fields.unmarked[: 2 if "right" in given else 1])
    return read_known_matches(options["data"], positive_label=settings.positive_label, **given)


def _given(options: Options, *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def _refuse(options: Options, names: tuple[str, ...] | list[str], reason: str) -> None:
    if name := next(iter(_given(options, *names)), None):
        raise InputError(f"--{name.replace('_', '-')} {reason}")

"""Reads labelled pairs for a saved model to be measured or calibrated on."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kmatch import console
from kmatch.console import counted
from kmatch.data import Pairs, Splits, in_memory, load
from kmatch.data.labels import MATCH
from kmatch.data.loading import stands_for_splits
from kmatch.data.reading import read_with_details
from kmatch.errors import InputError
from kmatch.model.saved import Saved
from kmatch.tables.formats.dataframe import is_frame
from kmatch.tables.read_options import ReadOptions
from kmatch.training import defaults
from kmatch.training.settings import Settings
from kmatch.training.stored_split import with_stored_split
from kmatch.training.trained_pairs import are_couples

_FORMS = (
    "a path, a data set's name, Pairs, Splits, a DataFrame, a dict of columns, a list of "
    "(text1, text2, label) rows, or a tuple of those three columns"
)


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """Labelled pairs, as a model's task reads them. One table goes whole into `dev`.

    `has_drawn_negatives` says that `dev` came as matches alone.
    """

    name: str
    dev: Pairs
    test: Pairs | None = None
    splits: Splits | None = None
    has_drawn_negatives: bool = False


def read_held_out(
    model: Saved, data: Any, options: ReadOptions | None = None, negatives: str = "random"
) -> HeldOut:
    """Reads any of `_FORMS`. Unless `options` names columns, it reads the model's."""
    task, options = model.task, options or ReadOptions()
    how: dict[str, Any] = {
        **vars(options),
        "columns": options.columns or None,
        "fields": model.fields,
    }
    # A class that the model knows is never taken for a missing label.
    how["keep_labels"] = [*task.labels, *options.keep_labels]
    if isinstance(data, str | os.PathLike) and stands_for_splits(data):
        wanted = task.name if task.positive is None else None
        data = load(data, negatives=negatives, seed=model.seed, task=wanted, **how)
    if isinstance(data, Splits):
        data = with_stored_split(data, filter(None, [model.folder]))
        dev, test, is_drawn = data.dev, data.test, bool(data.train.negatives)
        if is_drawn:
            dev, test = _as_models_labels(dev, model), test and _as_models_labels(test, model)
        found = HeldOut(data.name, dev, test, data, is_drawn and are_couples(dev))
    else:
        if not isinstance(pairs := _as_table(data), Pairs):
            pairs = read_with_details(pairs, **how)[0]
        if is_drawn := bool(pairs.negatives or pairs.labels is None):
            pairs = _with_negatives(pairs.replace(negatives=negatives), model)
        found = HeldOut(Path(pairs.source or "pairs").name, pairs, has_drawn_negatives=is_drawn)
    if model.fields and not options.columns:
        model.fields.check_same(found.dev.fields)
    return found


def own_metrics(model: Saved, pairs: Pairs) -> list[str]:
    """What to judge by, best first: the run's monitor, then what training on `pairs` would pick."""
    task, monitor = model.task, model.report.get("settings", {}).get("monitor")
    found = [monitor] if monitor else []
    if task.labels:
        data = Splits(pairs, pairs, None, task.labels, "")
        found.append(
            defaults.for_data(Settings(positive_label=task.positive_label), data)["monitor"]
        )
    return [*found, task.fallback_metric]


def _as_table(data: Any) -> Any:
    """`Pairs`, or something that the reader takes."""
    if isinstance(data, str | os.PathLike | Pairs) or is_frame(data):
        return data
    if isinstance(data, Mapping):
        if {"text1", "text2"} <= data.keys() <= {"text1", "text2", "label", "group"}:
            return Pairs(data["text1"], data["text2"], data.get("label"), data.get("group"))
        return in_memory.framed(data, needs_label=True)
    if isinstance(data, tuple) and len(data) in (2, 3):
        return Pairs(*data)
    is_rows = isinstance(data, list) and all(isinstance(row, list | tuple) for row in data)
    if is_rows and {len(row) for row in data} in ({2}, {3}):
        return Pairs(*zip(*data, strict=True))
    raise InputError(f"data must be {_FORMS}, not {data!r:.80}.")


def _with_negatives(matches: Pairs, model: Saved) -> Pairs:
    pairs = _as_models_labels(matches.for_epoch(0, model.seed), model)
    console.caution(
        f"Added {counted(len(matches), f'{matches.negatives} negative')}, the same each "
        "time: each text1 with another row's text2."
    )
    return pairs


def _as_models_labels(pairs: Pairs, model: Saved) -> Pairs:
    """Matches and their negatives, under the model's names for them."""
    labels, positive = model.task.labels, model.task.positive
    if positive is None:
        does = f"tells {', '.join(labels)} apart" if labels else "predicts scores"
        raise InputError(
            f"{pairs.source or 'The data'}: has no labels, and the model {does}. "
            "Name the label column with --columns TEXT1,TEXT2,LABEL, or use kmatch predict."
        )
    names = labels[1 - positive], labels[positive]
    return pairs.replace(labels=[label and names[label == MATCH] for label in pairs.labels or ()])

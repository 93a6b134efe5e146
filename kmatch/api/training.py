"""`kmatch.train` and `kmatch.compare`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from kmatch import atomic
from kmatch.api.training_options import data_from, settings_from, splits_from
from kmatch.data import Pairs
from kmatch.errors import InputError
from kmatch.evaluation.verdicts import DEFAULT_MARGIN
from kmatch.report.results import Comparison, Report
from kmatch.tables.read_options import ColumnChoice
from kmatch.training.run import train_on
from kmatch.training.settings import Settings

PathLike = str | os.PathLike[str]


def train(
    data: Any,
    out: PathLike,
    settings: Settings | None = None,
    *,
    left: Any = None,
    right: Any = None,
    clusters: bool | None = None,
    review: Any = None,
    objectives: Sequence[Any] | None = None,
    init: PathLike | None = None,
    assist: PathLike | None = None,
    assist_share: float | None = None,
    seed: int | None = None,
    dev: Any = None,
    test: Any = None,
    columns: ColumnChoice = None,
    skip_bad_rows: bool | None = None,
    task: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] | None = None,
    negatives: str | None = None,
    encoder: str | None = None,
    preset: PathLike | None = None,
    vectors: PathLike | None = None,
    teacher: PathLike | None = None,
    transfer: PathLike | Pairs | None = None,
    mine: float | None = None,
    symmetric: bool | None = None,
    class_weight: str | None = None,
    positive_label: str | None = None,
    monitor: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    max_length: int | None = None,
    precision: str | None = None,
) -> Report:
    """Trains a model, keeps the one that is best on dev data, and reports on it.

    The same call resumes a run that was stopped, and ends with the same weights.

    The keywords are the options of `kmatch train`. `kmatch.data.load` describes those for reading
    pairs, `kmatch.data.read_known_matches` those for known matches, and `Settings` the rest.
    `max_length` cuts texts to so many tokens.

    Args:
        data: A file, a folder of splits, a named set, a DataFrame, `Pairs` or `Splits`. With `left`
            or `clusters`, or as `KnownMatches`, it trains for `search`, `link` and `dedupe`: the
            report then has their figures under `collection`.
        out: The run's folder. It gets `model.keras`, `logs/`, `report.json` and `report.html`.
        settings: For what has no keyword. A keyword replaces the setting of its name.

    Returns:
        The report, as in `report.json`.

    Example:
        >>> report = kmatch.train("pairs.csv", "run", epochs=3)
        >>> report["test"]["accuracy"]
    """
    options = dict(locals())
    settings = settings_from(options, settings or Settings())
    atomic.check_folder(Path(out))
    return cast(Report, train_on(data_from(options, settings), Path(out), settings))


def compare(
    data: Any,
    out: PathLike,
    arms: Mapping[str, Settings] | Sequence[str] = (),
    *,
    seeds: int = 3,
    settings: Settings | None = None,
    reference: str | None = None,
    margin: float = DEFAULT_MARGIN,
    jobs: int = 1,
    dev: Any = None,
    test: Any = None,
    columns: ColumnChoice = None,
    skip_bad_rows: bool | None = None,
    task: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] | None = None,
    negatives: str | None = None,
    encoder: str | None = None,
    preset: PathLike | None = None,
    vectors: PathLike | None = None,
    teacher: PathLike | None = None,
    transfer: PathLike | Pairs | None = None,
    mine: float | None = None,
    symmetric: bool | None = None,
    class_weight: str | None = None,
    positive_label: str | None = None,
    monitor: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    max_length: int | None = None,
    precision: str | None = None,
) -> Comparison:
    """Trains each arm with several seeds, and gives its gain, a 95% interval and a verdict.

    An arm with objectives is compared with a control that has the same head and settings, which is
    added if it is missing. Finished runs are kept, so the same call resumes, and a call with more
    arms or seeds trains only those. The keywords from `dev` on are those of `train`, and hold for
    every arm.

    Args:
        data: Pairs in any form that `train` takes. All runs have the splits of seed 0.
        out: Gets `comparison.json`, `comparison.html` and each run, as `ARM/seedN`.
        arms: Objectives as `--objective` takes them, such as `["rmib+tim-word"]`, or `Settings` by
            name. With a `teacher` there need be none.
        seeds: The number of runs of each arm. They take seeds 0, 1 and so on.
        settings: What a list of objectives shares.
        reference: The arm that those with no objectives are compared with; by default the first.
        margin: Arms that differ by less than this are equivalent. 0.01 is one point of accuracy.
        jobs: How many runs to train side by side, each in a process of its own.

    Returns:
        The comparison, as in `comparison.json`.

    Example:
        >>> found = kmatch.compare("sick", "runs/sick", ["rmib", "tim-word"], epochs=5)
        >>> found["arms"]["rmib"]["compared_with"]
        'control'
    """
    options = dict(locals())
    from kmatch.comparison.arms import from_objectives
    from kmatch.comparison.run import compare_on

    if not isinstance(arms, Mapping):
        named = from_objectives(arms, settings_from(options, settings or Settings()))
    elif settings is None:
        named = {
            name: settings_from(options, each) if isinstance(each, Settings) else each
            for name, each in arms.items()
        }
    else:
        raise InputError("Named arms have their own settings: leave out `settings`.")
    atomic.check_folder(Path(out))
    teachers = (getattr(each, "teacher", None) for each in named.values())
    splits = splits_from(options, Settings(teacher=next(filter(None, teachers), None)))
    return cast(Comparison, compare_on(splits, Path(out), named, seeds, reference, margin, jobs))

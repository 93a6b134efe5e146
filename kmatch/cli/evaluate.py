"""`kmatch evaluate`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kmatch
from kmatch import console
from kmatch.cli import options, output
from kmatch.errors import InputError

if TYPE_CHECKING:
    from kmatch.cli.stored_model import StoredModel
    from kmatch.data import Pairs


def evaluate(
    run: options.Run,
    data: options.Data,
    columns: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    negatives: options.Negatives = "random",
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    keep_labels: options.KeepLabels = None,
    as_json: options.Json = False,
) -> None:
    """Measure a model on labelled pairs, with 95% intervals.

    A folder or named set gives its test split. A file of matches only gets negatives.
    """
    from kmatch.cli.stored_model import StoredModel

    stored = StoredModel(run)
    how: dict[str, Any] = {"columns": columns, "skip_bad_rows": skip_bad_rows}
    how |= {"encoding": encoding, "separator": separator, "header": header}
    # A class that the model knows is never taken for a missing label.
    how["keep_labels"] = [*stored.labels, *(keep_labels.split(",") if keep_labels else ())]
    if (path := options.one_file(data)) is None:
        from kmatch.training.stored_split import with_stored_split

        splits = kmatch.data.load(
            data, negatives=negatives, seed=stored.seed, task="classes", **how
        )
        splits = with_stored_split(splits, [Path(run)])
        pairs = splits.test or splits.dev
        which = "the test split" if splits.test else "the dev split, for want of a test split"
        console.note(f"{data}: evaluating on {which} ({output.counted(len(pairs), 'pair')}).")
    else:
        pairs = kmatch.data.read(path, **how)
        if pairs.negatives:
            pairs = _with_negatives(pairs.replace(negatives=negatives), stored)
        _warn_if_trained_on(path, run)
    pairs.label_ids(stored.labels)

    from kmatch.report.run_report import evaluate_scores, print_figures

    model = stored.model
    figures = evaluate_scores(pairs, model.labels, model.positive, stored.score(pairs))
    (output.print_json if as_json else print_figures)(figures)


def _with_negatives(matches: "Pairs", stored: "StoredModel") -> "Pairs":
    """Each match and one negative, under the model's names for them."""
    from kmatch.data.labels import MATCH

    if len(stored.labels) != 2:
        raise InputError(
            f"{matches.source}: has no labels, and the model tells {', '.join(stored.labels)} "
            "apart. Name the label column with --columns TEXT1,TEXT2,LABEL, or use kmatch predict."
        )
    pairs = matches.for_epoch(0, stored.seed)
    console.note(
        f"Added {output.counted(len(matches), f'{matches.negatives} negative')}, the same each "
        "time: each text1 with another row's text2."
    )
    positive = stored.model.positive or 0
    names = stored.labels[1 - positive], stored.labels[positive]
    return pairs.replace(labels=[names[label == MATCH] for label in pairs.labels or ()])


def _warn_if_trained_on(path: Path, run: str) -> None:
    from kmatch.report.run_report import read_report

    with contextlib.suppress(InputError, OSError):
        if read_report(run).get("data", {}).get("name") == path.name:
            console.warn(
                f"{run} was trained on a file named {path.name}. If this is that file, the figures "
                "flatter the model: its report has those of the held-out rows."
            )

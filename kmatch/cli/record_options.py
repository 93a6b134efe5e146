"""What `link` and `dedupe` share."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kmatch.cli import collection_options, options, output

if TYPE_CHECKING:
    from kmatch.matching.records.summary import JobSummary

Out = Annotated[
    Path,
    typer.Option(metavar="FILE", help="The .csv, .tsv, .jsonl, .parquet or .xlsx file to write."),
]
Report = Annotated[
    Path | None, typer.Option(metavar="PAGE.html", help="Also write a page about the result.")
]
OneToOne = Annotated[bool, typer.Option("--one-to-one", help="Give no row more than one link.")]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="FIELDS[,RIGHT_FIELDS]",
        help="Each table's columns to compare, as in name+brand,title. By default, those "
        "that the run was trained on, or else all.",
    ),
]
Labels = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="Pairs of ids, with or without a label column. Each ends as labelled. Repeatable.",
    ),
]
MustAgree = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="Never match rows with different values in it. Repeatable."
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="The lowest probability of a match.  [default: 0.5]"),
]
Truth = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Score the result by all the true pairs, or by id,entity."),
]
ReviewFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write the pairs whose labels would help most."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Do the work on the workers of this Dask scheduler."),
]
ReviewSize = Annotated[int, typer.Option(min=1, metavar="N", help="How many pairs to review.")]


@options.sharing(collection_options.table_file)
def deciding(
    labels: Labels = None, must_agree: MustAgree = None, threshold: Threshold = None
) -> None:
    """The options that decide which rows match."""


def reporting(
    report: Report = None,
    truth: Truth = None,
    review: ReviewFile = None,
    review_size: ReviewSize = 100,
) -> None:
    """The options that say how good the result is."""


def run_and_tables(sources: list[str], count: int) -> tuple[str | None, list[str]]:
    """Parts the optional run from the `count` tables that follow it."""
    if len(sources) not in (count, count + 1):
        wanted = "one table" if count == 1 else "two tables"
        raise typer.BadParameter(f"Give {wanted}, after a run if you have one.")
    run = sources[0] if len(sources) > count else None
    return run, [options.or_stdin(source) for source in sources[-count:]]


def print_result(counts: dict[str, Any], words: str, summary: "JobSummary", as_json: bool) -> None:
    """Prints what was written, and the job's summary."""
    if as_json:
        output.print_json(counts | dataclasses.asdict(summary))
        return
    compared, *rest = summary.lines()
    for line in (compared, words, *rest):
        output.say(line)

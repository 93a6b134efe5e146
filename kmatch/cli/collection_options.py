"""What the commands for collections share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from kmatch.errors import InputError

Table = Annotated[
    str,
    typer.Argument(metavar="FILE", help="A table, or one text a line; - for standard input."),
]
Fields = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="FIELDS",
        help="The columns of text, joined with +. By default, those that the model was trained on.",
    ),
]
Out = Annotated[
    Path,
    typer.Option(metavar="FILE", help="The .csv, .tsv, .jsonl, .parquet or .xlsx file to write."),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="The lowest probability of a match. By default, the model's."),
]
ReviewFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write the least certain pairs, for you to label."),
]
ReviewSize = Annotated[int, typer.Option(min=1, metavar="N", help="How many pairs to review.")]
SkipBadRows = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Leave out rows with the wrong number of cells.")
]


def check_outputs(
    out: Path, last_columns: Sequence[str], review: Path | None, inputs: Sequence[object]
) -> None:
    """Checks the files that a job will write, before it starts."""
    from kmatch.data.id_pairs import REVIEW_COLUMNS
    from kmatch.tables.output_paths import check_output, is_same_file
    from kmatch.training.own_files import check_file

    check_file(out)
    check_output(out, last_columns, inputs)
    if review is not None:
        if is_same_file(out, review):
            raise InputError(f"{out}: cannot be both --out and --review. Give each a name.")
        check_file(review)
        check_output(review, REVIEW_COLUMNS, inputs)


def training_files(run: str | Path | None, out: Path) -> list[Path]:
    """`out`, if it has the name of the file that a run learned from, which may be earlier links."""
    from kmatch.store import names, runs

    report = runs.read_if_whole(Path(run).expanduser() / names.REPORT) if run else {}
    return [out] if out.exists() and report.get("data", {}).get("name") == out.name else []

"""What the commands for collections share."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from kmatch import atomic
from kmatch.cli import options, output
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
Out = Annotated[Path, typer.Option(metavar="FILE", help="The .csv, .tsv or .jsonl file to write.")]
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


class Outputs:
    """The files that a job will write, checked before it starts."""

    def __init__(self, out: Path, review: Path | None, size: int, inputs: Sequence[str]) -> None:
        from kmatch.cli.prediction_files import choose_format
        from kmatch.matching.review import Review, refuse_labelled

        self.out, self._form = out, choose_format(out, as_json=False)
        for path in filter(None, (out, review)):
            if any(_is_same(path, Path(name).expanduser()) for name in inputs):
                raise InputError(f"{path}: is a file being read. Write to another.")
        refuse_labelled(out)
        self.review: Review | None = None
        if review is not None:
            if _is_same(out, review):
                raise InputError(f"{out}: cannot be both --out and --review. Give each a name.")
            self.review = Review(review, size)
            options.check_file(review)

    def write(self, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Writes the result, whole or not at all."""
        from kmatch.tables.writing import write_table

        if self._form != "json":
            return write_table(self.out, names, rows)
        with (
            atomic.writing(self.out) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            file.writelines(output.json_line(dict(zip(names, row, strict=True))) for row in rows)


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)

"""The arguments that several commands share, and their checks."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from kmatch.errors import InputError


def choice(choices: Sequence[str], description: str) -> Any:
    """An option that takes one of `choices`, or several if it is annotated as a list."""

    def parse(value: str) -> str:
        if value.lower() not in choices:
            raise typer.BadParameter(f"{value!r} is not one of {', '.join(choices)}.")
        return value.lower()

    return typer.Option(parser=parse, metavar="|".join(choices), help=description)


def checked_text(text: str) -> str:
    """Refuses a text argument whose bytes the shell's encoding cannot explain."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text!a:.80} is not valid text. Set the terminal to UTF-8.") from None
    return text


def or_stdin(path: str) -> str:
    """Reads `-` as standard input."""
    return "/dev/stdin" if path == "-" else path


def one_file(data: str) -> Path | None:
    """The file that DATA names, or None if it stands for splits: a folder or a named set."""
    from kmatch.data.loading import stands_for_splits

    return None if stands_for_splits(or_stdin(data)) else Path(or_stdin(data)).expanduser()


def check_folder(folder: Path) -> None:
    """Refuses a folder that could not be made or written in."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, where a folder is needed. Name another.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: you may not write in this folder. Name another.")


def check_file(path: Path, may_be_index: bool = False) -> None:
    """Refuses a place where no file could be put, or where one would spoil a stored model."""
    from kmatch.store.index import is_index
    from kmatch.training.own_files import owner_of

    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a folder or a device. Give --out the name of a file.")
    if not may_be_index and is_index(path):
        raise InputError(f"{path}: is an index. Give --out another name.")
    if owner := owner_of(path):
        raise InputError(f"{path}: belongs to {owner}. Give --out another name.")
    check_folder(Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent)


Run = Annotated[
    str, typer.Argument(metavar="RUN", help="A run folder, a .keras file or an hf://NAME reranker.")
]
Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A file of pairs, a folder of train, dev and test files, or a named set such as sick.",
    ),
]
Dev = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Validation pairs. By default, 10% of DATA."),
]
Test = Annotated[
    str | None, typer.Option(metavar="FILE", help="Test pairs, scored once at the end.")
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="TEXT1,TEXT2[,LABEL[,GROUP]]",
        help="The columns, by name or number from 1. Join a record's fields with +, as in "
        "name_a+brand_a,name_b+brand_b,label. By default they are guessed.",
    ),
]
SkipBadRows = Annotated[
    bool,
    typer.Option("--skip-bad-rows", help="Leave out rows with an empty text or missing cells."),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The file's encoding, such as cp1252. By default, detected."),
]
Separator = Annotated[
    str | None,
    typer.Option(metavar="CHAR", help="The character between cells, or tab. By default, detected."),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header", help="Whether the columns have names. By default, detected."
    ),
]
KeepLabels = Annotated[
    str | None,
    typer.Option(metavar="A[,B]", help="Treat labels such as NA as classes, not as missing."),
]
Task = Annotated[
    str | None,
    choice(
        ("classes", "score"), "Whether the labels are classes or numbers. By default, detected."
    ),
]
Negatives = Annotated[
    str,
    choice(
        ("random", "hard"), "Negative sampling for a file of matches only. Hard ones look alike."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Write JSON, for programs.")]

"""The arguments that several commands share, and their checks."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import typer

from kmatch.errors import InputError

Command = Callable[..., None]


def choice(choices: Sequence[str], description: str, *flag: str) -> Any:
    """An option that takes one of `choices`, or several if it is annotated as a list."""

    def parse(value: str) -> str:
        if value.lower() not in choices:
            raise typer.BadParameter(f"{value!r} is not one of {', '.join(choices)}.")
        return value.lower()

    return typer.Option(*flag, parser=parse, metavar="|".join(choices), help=description)


def checked_text(text: str) -> str:
    """Refuses a text argument whose bytes the shell's encoding cannot explain."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{text!a:.80} is not valid text. Set the terminal to UTF-8.") from None
    return text


def keywords(given: Mapping[str, Any], file: str = "data") -> dict[str, Any]:
    """A command's `locals()` as its Python twin takes them. `file` may be standard input."""
    own = {name: value for name, value in given.items() if name not in ("as_json", "shared")}
    for_twin = own | given.get("shared", {})
    return for_twin | {file: or_stdin(for_twin[file])}


def sharing(*groups: Command) -> Callable[[Command], Command]:
    """Gives a command the parameters of each of `groups` too. It gets them as `**shared`."""

    def decorate(command: Command) -> Command:
        every = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for function in (command, *groups)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        every.sort(key=lambda parameter: parameter.name == "as_json")
        vars(command)["__signature__"] = inspect.Signature(every)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return command

    return decorate


def or_stdin(path: str) -> str:
    """Reads `-` as standard input."""
    return "/dev/stdin" if path == "-" else path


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
        "name_a+brand_a,name_b+brand_b,label. By default, those of the model, or else a guess.",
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


def text_file(
    encoding: Encoding = None, separator: Separator = None, header: Header = None
) -> None:
    """The options that replace what is detected of a file."""


@sharing(text_file)
def labelled_pairs(
    columns: Columns = None, skip_bad_rows: SkipBadRows = False, keep_labels: KeepLabels = None
) -> None:
    """The options for reading pairs with their labels."""

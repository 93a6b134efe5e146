"""The flags that `kmatch train` and `kmatch compare` share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from kmatch.cli import options
from kmatch.cli.options import choice
from kmatch.training.catalogue import ENCODER_NAMES
from kmatch.training.settings import MONITORS, PRECISIONS


@dataclasses.dataclass(frozen=True)
class TrainingFlags:
    """Each field is an argument or option of a command that has `takes_training_flags`."""

    data: options.Data
    dev: options.Dev = None
    test: options.Test = None
    columns: options.Columns = None
    skip_bad_rows: options.SkipBadRows = False
    task: options.Task = None
    encoding: options.Encoding = None
    separator: options.Separator = None
    header: options.Header = None
    keep_labels: options.KeepLabels = None
    negatives: options.Negatives = "random"
    encoder: Annotated[
        str | None,
        choice(
            ENCODER_NAMES,
            "bert is a cross-encoder, sbert a bi-encoder. By default re2, or bert with a --preset.",
        ),
    ] = None
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="hf://NAME|DIR", help="The transformer that bert or sbert fine-tunes."
        ),
    ] = None
    vectors: Annotated[
        str,
        typer.Option(
            metavar="auto|none|FILE|DIR|hf://NAME",
            help="Word embeddings for re2 or esim. auto suits the language, and downloads 90 MB "
            "once for English or 480 MB for others; none stays offline.",
        ),
    ] = "auto"
    teacher: Annotated[
        str | None,
        typer.Option(metavar="RUN|hf://NAME", help="A larger model to distil into this one."),
    ] = None
    transfer: Annotated[
        str | None, typer.Option(metavar="FILE", help="Unlabelled pairs for the teacher to score.")
    ] = None
    mine: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="N",
            help="Generate N extra pairs per training pair, for the teacher to label.",
        ),
    ] = 0.0
    symmetric: Annotated[
        bool, typer.Option("--symmetric", help="Give a pair the same score in either order.")
    ] = False
    class_weight: Annotated[
        str | None, choice(("balanced",), "Make each class count equally in the loss.")
    ] = None
    positive_label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of two classes means a match.")
    ] = None
    monitor: Annotated[str | None, choice(MONITORS, "The dev metric for early stopping.")] = None
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The maximum number of epochs.")
    ] = None
    batch_size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The maximum number of pairs in a batch.")
    ] = None
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="The peak learning rate.")
    ] = None
    max_length: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Truncate texts to this many tokens.")
    ] = None
    precision: Annotated[str, choice(PRECISIONS, "Mixed precision is for GPUs.")] = "float32"

    def keywords(self) -> dict[str, Any]:
        """The flags as `kmatch.train` and `kmatch.compare` take them."""
        return vars(self) | {"data": options.or_stdin(self.data)}


def takes_training_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer a command's first parameter, a `TrainingFlags`, as the flags that it holds."""
    shared = inspect.signature(TrainingFlags).parameters
    _, *own = inspect.signature(command).parameters.values()
    every = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        command(TrainingFlags(**{name: given.pop(name) for name in shared}), **given)

    vars(spread)["__signature__"] = inspect.Signature(every)
    spread.__annotations__ = {each.name: each.annotation for each in every}
    return spread

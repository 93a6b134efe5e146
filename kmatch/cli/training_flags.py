"""The flags that `kmatch train` and `kmatch compare` share."""

from typing import Annotated

import typer

from kmatch.cli import options
from kmatch.cli.options import choice
from kmatch.training.catalogue import ENCODER_NAMES
from kmatch.training.settings import MONITORS, PRECISIONS


@options.sharing(options.labelled_pairs)
def training_flags(
    data: options.Data,
    dev: options.Dev = None,
    test: options.Test = None,
    task: options.Task = None,
    negatives: options.Negatives = "random",
    encoder: Annotated[
        str | None,
        choice(
            ENCODER_NAMES,
            "bert is a cross-encoder, sbert a bi-encoder. By default re2, or bert with a --preset.",
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="hf://NAME|DIR", help="The transformer that bert or sbert fine-tunes."
        ),
    ] = None,
    vectors: Annotated[
        str,
        typer.Option(
            metavar="auto|none|FILE|DIR|hf://NAME",
            help="Word embeddings for re2 or esim. auto suits the language, and downloads 90 MB "
            "once for English or 480 MB for others; none stays offline.",
        ),
    ] = "auto",
    teacher: Annotated[
        str | None,
        typer.Option(metavar="RUN|hf://NAME", help="A larger model to distil into this one."),
    ] = None,
    transfer: Annotated[
        str | None, typer.Option(metavar="FILE", help="Unlabelled pairs for the teacher to score.")
    ] = None,
    mine: Annotated[
        float,
        typer.Option(
            min=0,
            metavar="N",
            help="Generate N extra pairs per training pair, for the teacher to label.",
        ),
    ] = 0.0,
    symmetric: Annotated[
        bool, typer.Option("--symmetric", help="Give a pair the same score in either order.")
    ] = False,
    class_weight: Annotated[
        str | None, choice(("balanced",), "Make each class count equally in the loss.")
    ] = None,
    positive_label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of two classes means a match.")
    ] = None,
    monitor: Annotated[str | None, choice(MONITORS, "The dev metric for early stopping.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The maximum number of epochs.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The maximum number of pairs in a batch.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="The peak learning rate.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Truncate texts to this many tokens.")
    ] = None,
    precision: Annotated[str, choice(PRECISIONS, "Mixed precision is for GPUs.")] = "float32",
) -> None:
    """Each parameter is an argument or option of both commands."""

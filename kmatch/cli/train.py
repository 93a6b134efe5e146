"""`kmatch train`."""

from pathlib import Path
from typing import Annotated

import typer

import kmatch
from kmatch import console
from kmatch.cli import options, output
from kmatch.cli.options import choice
from kmatch.errors import InputError
from kmatch.training.settings import ENCODERS, MONITORS, OBJECTIVES, PRECISIONS, Settings


def train(
    data: options.Data,
    out: Annotated[
        Path, typer.Option(metavar="RUN", help="The folder for the model, report and logs.")
    ],
    dev: options.Dev = None,
    test: options.Test = None,
    columns: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    negatives: options.Negatives = "random",
    encoder: Annotated[
        str | None, choice(ENCODERS, "By default re2, or bert if there is a --preset.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="hf://NAME|DIR", help="The model that bert or sbert starts from."),
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="FILE|hf://NAME", help="Word vectors for re2 or esim.")
    ] = None,
    objective: Annotated[
        list[str] | None, choice(OBJECTIVES, "A term to add to the loss. Repeat it for several.")
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(metavar="RUN|hf://NAME", help="A larger model whose scores to learn from."),
    ] = None,
    transfer: Annotated[
        str | None, typer.Option(metavar="FILE", help="Unlabelled pairs for the teacher to score.")
    ] = None,
    mine: Annotated[
        float, typer.Option(min=0, metavar="N", help="Make N new pairs a pair, for the teacher.")
    ] = 0.0,
    symmetric: Annotated[
        bool, typer.Option("--symmetric", help="Give a pair the same score in either order.")
    ] = False,
    class_weight: Annotated[
        str | None, choice(("balanced",), "Make each class count equally.")
    ] = None,
    positive_label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of two classes means a match.")
    ] = None,
    monitor: Annotated[str | None, choice(MONITORS, "The dev figure that picks the model.")] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most passes over the data.")
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most pairs in a step.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Adam's highest rate.")
    ] = None,
    max_length: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Cut texts at this many tokens.")
    ] = None,
    precision: Annotated[str, choice(PRECISIONS, "Mixed precision is for GPUs.")] = "float32",
    seed: Annotated[
        int, typer.Option(metavar="N", help="Decides the split and all other randomness.")
    ] = 0,
    as_json: options.Json = False,
) -> None:
    """Train a model, and measure it beside cheap baselines.

    What you leave unset is chosen to suit the data. The same command resumes a stopped run.
    """
    from kmatch.training.transfer import read_transfer  # Not sooner: --help needs no NumPy.

    settings = Settings(
        encoder=encoder or ("re2" if preset is None else "bert"),
        encoder_options={} if max_length is None else {"max_length": max_length},
        preset=preset,
        vectors=vectors,
        objectives=tuple(objective or ()),
        teacher=teacher,
        transfer=read_transfer(transfer, columns) if transfer and columns else transfer,
        mine=mine,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        monitor=monitor,
        class_weight=class_weight,
        positive_label=positive_label,
        symmetric=symmetric,
        precision=precision,
        seed=seed,
    )
    if preset and not preset.startswith("hf://") and not Path(preset).expanduser().is_dir():
        raise InputError(f"{preset}: no such folder. For a model on the hub, write hf://{preset}.")
    options.check_folder(out)
    splits = kmatch.data.load(
        options.or_stdin(data),
        dev=dev,
        test=test,
        columns=columns,
        negatives=negatives,
        skip_bad_rows=skip_bad_rows,
        seed=seed,
    )
    report = kmatch.train(splits, out, settings)
    if as_json:
        output.print_json(report)
    else:
        from kmatch.evaluation.report import print_report

        print_report(report)
    console.note(f"The model, report.html and TensorBoard's logs are in {out}.")

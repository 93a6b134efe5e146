"""The flags that `kmatch train` and `kmatch compare` share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kmatch
from kmatch.cli import options
from kmatch.cli.options import choice
from kmatch.errors import InputError
from kmatch.training.catalogue import ENCODER_NAMES
from kmatch.training.settings import MONITORS, PRECISIONS, Settings

if TYPE_CHECKING:
    from kmatch.data import KnownMatches, Splits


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

    def settings(self, **own: Any) -> Settings:
        """What the flags say, with the command's `own` settings."""
        from kmatch.training.distillation.transfer import (
            read_transfer,  # Not sooner: --help needs no NumPy.
        )

        names = {field.name for field in dataclasses.fields(Settings)}
        given = {name: value for name, value in vars(self).items() if name in names}
        given["encoder"] = self.encoder or ("re2" if self.preset is None else "bert")
        if own.get("init") is not None:
            from kmatch.training.starting_model import StartingModel

            start = StartingModel(own["init"])
            if self.encoder not in (None, start.encoder):
                raise start.refuse("encoder", start.encoder, self.encoder)
            given["encoder"] = start.encoder
        if self.max_length is not None:
            given["encoder_options"] = {"max_length": self.max_length}
        if self.transfer and any(value is not None for value in self._how_to_read().values()):
            given["transfer"] = read_transfer(self.transfer, **self._how_to_read())
        settings, preset = Settings(**given, **own), self.preset
        if preset and not preset.startswith("hf://") and not Path(preset).expanduser().is_dir():
            raise InputError(
                f"{preset}: no such folder. For a model on the hub, write hf://{preset}."
            )
        return settings

    def splits(self, seed: int = 0, init: str | None = None) -> "Splits":
        """Loads the data. `seed` decides how one file is split."""
        from kmatch.model.saved import Saved

        return kmatch.data.load(
            options.or_stdin(self.data),
            dev=self.dev,
            test=self.test,
            negatives=self.negatives,
            skip_bad_rows=self.skip_bad_rows,
            seed=seed,
            task=self.task,
            keep_labels=self.keep_labels or (),
            fields=Saved(model).fields if (model := init or self.teacher) else None,
            **self._how_to_read(),
        )

    def known_matches(self, **tables: Any) -> "KnownMatches":
        """Reads the data as ids or clusters, refusing the flags that are only for pairs."""
        for name in ("dev", "test", "task", "keep_labels"):
            if vars(self)[name]:
                raise InputError(
                    f"--{name.replace('_', '-')} is for a file of pairs of texts. It does not go "
                    "with --left, --right or --clusters, which make their own splits and labels."
                )
        return kmatch.data.read_known_matches(
            options.or_stdin(self.data),
            positive_label=self.positive_label,
            skip_bad_rows=self.skip_bad_rows,
            **tables,
            **self._how_to_read(),
        )

    def _how_to_read(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("columns", "encoding", "separator", "header")}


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

"""Trains with RMIB: Pan et al. 2024, "Representation Matching Information Bottleneck"."""

import enum
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer
from common import (
    PAPER_HELP,
    given,
    paper_settings,
    paper_weights,
    run_folder,
    train_and_export,
)
from typer import Option

import kmatch

Term = enum.StrEnum("Term", "compression interaction inadequacy")
GRID = (0.01, 0.02, 0.03)


def main(
    encoder: Annotated[Literal["re2", "esim", "bert", "sbert"], Option()] = "re2",
    dataset: Annotated[str, Option(help="A data set's name, a folder or a file.")] = "docstrings",
    objective: Annotated[
        Literal["rmib", "ib", "control", "none", "ddr-js", "ddr-mmd", "ddr-wd"],
        Option(help="The control has RMIB's head and zero weights."),
    ] = "rmib",
    weights: Annotated[
        tuple[float, float, float] | None,
        Option(help="a1 a2 a3. By default, set from the gradients."),
    ] = None,
    search: Annotated[bool, Option("--search", help="Choose the weights on dev.")] = False,
    without: Annotated[list[Term] | None, Option(help="A term to switch off.")] = None,
    inadequacy: Annotated[Literal["adapter", "adversarial"], Option(help="Its form.")] = "adapter",
    vectors: Annotated[str | None, Option(help="auto, none, a file or hf://NAME.")] = None,
    preset: Annotated[str | None, Option(help="For bert and sbert: hf://NAME or a folder.")] = None,
    paper: Annotated[bool, Option("--paper", help=PAPER_HELP)] = False,
    epochs: Annotated[int | None, Option(help="The default suits the data.")] = None,
    seed: Annotated[int, Option(help="Decides all randomness in training.")] = 0,
    out: Annotated[Path | None, Option(help="The run's folder; by default under runs/.")] = None,
    export: Annotated[Path, Option(help="Gets the export's next version.")] = Path("exported/rmib"),
) -> None:
    """Trains an encoder with RMIB or a rival, reports on it, and exports it for TF Serving."""
    with kmatch.command_line():
        off = {"ib": list(Term)[1:], "control": list(Term)}.get(objective, []) + (without or [])
        is_rmib = objective in ("rmib", "ib", "control")
        if not is_rmib and (weights or search or without):
            raise kmatch.InputError(f"{objective} takes no --weights, --search or --without.")
        if weights and search:
            raise kmatch.InputError("Give --weights or --search, not both.")
        parts = [objective, *(f"no-{term}" for term in without or []), encoder, Path(dataset).stem]
        out = out or run_folder(
            "-".join(parts),
            seed,
            paper,
            weights=weights and "_".join(map(str, weights)),
            search="ed" if search else None,
            adversarial="" if inadequacy == "adversarial" else None,
        )
        options = paper_settings(encoder, dataset) if paper else {}
        if paper and "vectors" in options:
            options["encoder_options"]["filter_symbols"] = False  # The filter is TIM's.
        if paper and encoder == "sbert" and objective == "none":
            # The paper's is linear. Its dropout is bert-base's, as in the arms with RMIB.
            options["head"] = {"features": "distance", "hidden": None, "dropout": 0.1}
        options |= given(encoder=encoder, vectors=vectors, preset=preset, epochs=epochs, seed=seed)
        data = kmatch.data.load(dataset)

        def ablated(point: Sequence[float | None]) -> tuple[float | None, ...]:
            return tuple(0.0 if term in off else a for term, a in zip(Term, point, strict=True))

        def with_rmib(point: Sequence[float | None]) -> kmatch.Settings:
            rmib = kmatch.objectives.RMIB(*ablated(point), inadequacy=inadequacy)
            return kmatch.Settings(objectives=[rmib], **options)

        if search:
            points = sorted(set(map(ablated, itertools.product(GRID, repeat=3))))
            candidates = {"-".join(map(str, point)): with_rmib(point) for point in points}
            settings = kmatch.best_on_dev(data, out / "search", candidates)
        elif is_rmib and paper:
            settings = with_rmib(weights or paper_weights(encoder, dataset) or [0.02] * 3)
        elif is_rmib:
            settings = with_rmib(weights or [None] * 3)
        else:
            settings = kmatch.Settings(objectives=[objective], **options)
        train_and_export(data, settings, out, export)


if __name__ == "__main__":
    typer.run(main)

"""TIM: Zhou et al. 2020, "Matching Text with Deep Mutual Information Estimation"."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from common import given, paper_settings, train_and_export
from typer import Option

import kmatch


def main(
    mode: Annotated[
        Literal["word", "segment", "none"], Option(help="Segments suit long texts.")
    ] = "segment",
    dataset: Annotated[str, Option(help="A data set's name, a folder or a file.")] = "docstrings",
    segment_size: Annotated[int, Option("--segment-size", "-D", help="Words a segment.")] = 12,
    map_size: Annotated[
        int | None, Option("--map-size", "-M", help="Locations a map: 2 words or 10 segments.")
    ] = None,
    weight: Annotated[float | None, Option(help="TIM's weight; --paper makes it 1.")] = None,
    bound: Annotated[Literal["dv", "jsd", "infonce"], Option(help="The estimator.")] = "dv",
    vectors: Annotated[str | None, Option(help="auto, none, a file or hf://NAME.")] = None,
    paper: Annotated[bool, Option("--paper", help="The published sizes and schedule.")] = False,
    epochs: Annotated[int | None, Option(help="The default suits the data.")] = None,
    seed: Annotated[int, Option(help="Decides all randomness in training.")] = 0,
    out: Annotated[Path | None, Option(help="The run's folder; by default under runs/.")] = None,
    export: Annotated[Path, Option(help="Gets the export's next version.")] = Path("exported/tim"),
) -> None:
    """Trains RE2 with TIM, reports on it, and exports it for TF Serving."""
    with kmatch.command_line():
        options = paper_settings("re2", dataset) if paper else {}
        data = kmatch.data.load(dataset)

        objectives = []
        if mode != "none":
            strength = given(weight=1.0 if paper and weight is None else weight)
            objectives.append(
                kmatch.objectives.TIM(
                    mode, segment_size=segment_size, map_size=map_size, bound=bound, **strength
                )
            )

        options |= given(vectors=vectors, epochs=epochs)
        settings = kmatch.Settings(objectives=objectives, seed=seed, **options)
        name = f"tim-{mode}-{Path(dataset).stem}{'-paper' if paper else ''}-seed{seed}"
        train_and_export(data, settings, out or Path("runs", name), export)


if __name__ == "__main__":
    typer.run(main)

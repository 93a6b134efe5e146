"""TIM: Zhou et al. 2020, "Matching Text with Deep Mutual Information Estimation"."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from common import PAPER_HELP, given, paper_settings, run_folder, train_and_export
from typer import Option

import kmatch

# As `--objective tim-segment`. The paper's segments of word indices carry no information.
SEGMENTS_THAT_LEARN = {"features": "vectors", "weight": 0.1, "units": 64}


def main(
    mode: Annotated[
        Literal["word", "segment", "none"], Option(help="Segments suit long texts.")
    ] = "segment",
    dataset: Annotated[str, Option(help="A data set's name, a folder or a file.")] = "docstrings",
    segment_size: Annotated[int, Option("--segment-size", "-D", help="Words a segment.")] = 12,
    map_size: Annotated[
        int | None, Option("--map-size", "-M", help="Words or segments a map.")
    ] = None,
    weight: Annotated[float | None, Option(help="TIM's weight; --paper makes it 1.")] = None,
    bound: Annotated[Literal["dv", "jsd", "infonce"], Option(help="The estimator.")] = "dv",
    vectors: Annotated[str | None, Option(help="auto, none, a file or hf://NAME.")] = None,
    paper: Annotated[bool, Option("--paper", help=PAPER_HELP)] = False,
    epochs: Annotated[int | None, Option(help="The default suits the data.")] = None,
    seed: Annotated[int, Option(help="Decides all randomness in training.")] = 0,
    out: Annotated[Path | None, Option(help="The run's folder; by default under runs/.")] = None,
    export: Annotated[Path, Option(help="Gets the export's next version.")] = Path("exported/tim"),
) -> None:
    """Trains RE2 with TIM, reports on it, and exports it for TF Serving."""
    with kmatch.command_line():
        out = out or run_folder(
            f"tim-{mode}-{Path(dataset).stem}",
            seed,
            paper,
            D=None if segment_size == 12 else segment_size,
            M=map_size,
            weight=weight,
            bound=None if bound == "dv" else bound,
        )
        options = paper_settings("re2", dataset) if paper else {}
        data = kmatch.data.load(dataset)

        objectives = []
        if mode != "none":
            form: dict[str, Any] = {}
            if paper:
                form = {"weight": 1.0, "all_maps": True}
            elif mode == "segment":
                form = dict(SEGMENTS_THAT_LEARN)
            form |= given(weight=weight, map_size=map_size)
            tim = kmatch.objectives.TIM(mode, segment_size=segment_size, bound=bound, **form)
            objectives.append(tim)

        options |= given(vectors=vectors, epochs=epochs)
        settings = kmatch.Settings(objectives=objectives, seed=seed, **options)
        train_and_export(data, settings, out, export)


if __name__ == "__main__":
    typer.run(main)

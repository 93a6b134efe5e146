"""TIM: Zhou et al. 2020, "Matching Text with Deep Mutual Information Estimation"."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from common import PAPER_HELP, given, paper_settings, run_folder, train_and_export
from typer import Option

import kmatch

PAPER_TIM: dict[str, Any] = {
    "weight": 1.0,
    "features": "indices",
    "segment_size": 12,
    "bound": "dv",
    "units": 512,
    "all_maps": True,
}
# D and M in the paper's Table 2.
SWEEP = ((6, 5), (6, 10), (12, 10), (20, 10), (20, 20))


def main(
    mode: Annotated[
        Literal["word", "segment", "none"], Option(help="Segments are faster on long texts.")
    ] = "segment",
    dataset: Annotated[str, Option(help="A data set's name, a folder or a file.")] = "docstrings",
    segment_size: Annotated[
        int | None, Option("--segment-size", "-D", help="Words a segment; suits each text.")
    ] = None,
    map_size: Annotated[
        int | None, Option("--map-size", "-M", help="Words or segments a map.")
    ] = None,
    sweep: Annotated[bool, Option("--sweep", help="Compare the paper's five -D and -M.")] = False,
    seeds: Annotated[int, Option(help="With --sweep, how many seeds each has.")] = 3,
    weight: Annotated[float | None, Option(help="By default, set from the gradients.")] = None,
    bound: Annotated[
        Literal["dv", "jsd", "infonce"] | None, Option(help="The estimator; infonce by default.")
    ] = None,
    vectors: Annotated[str | None, Option(help="auto, none, a file or hf://NAME.")] = None,
    paper: Annotated[bool, Option("--paper", help=PAPER_HELP)] = False,
    epochs: Annotated[int | None, Option(help="The default suits the data.")] = None,
    seed: Annotated[int, Option(help="Decides all randomness in training.")] = 0,
    out: Annotated[Path | None, Option(help="The run's folder; by default under runs/.")] = None,
    export: Annotated[Path, Option(help="Gets the export's next version.")] = Path("exported/tim"),
) -> None:
    """Trains RE2 with TIM, reports on it, and exports it for TF Serving."""
    with kmatch.command_line():
        sizes = given(segment_size=segment_size, map_size=map_size)
        if sweep and (sizes or seed or mode != "segment"):
            raise kmatch.InputError("--sweep is for --mode segment, with no -D, -M or --seed.")
        usual = PAPER_TIM if paper else {}
        out = out or run_folder(
            f"tim-{'sweep' if sweep else mode}-{Path(dataset).stem}",
            None if sweep else seed,
            paper,
            D=None if segment_size == usual.get("segment_size") else segment_size,
            M=map_size,
            weight=weight,
            bound=None if bound == usual.get("bound") else bound,
        )
        options = paper_settings("re2", dataset) if paper else {}
        options |= given(vectors=vectors, epochs=epochs, seed=seed)
        form = usual | given(weight=weight, bound=bound)
        data = kmatch.data.load(dataset)

        def with_tim(**sizes: Any) -> kmatch.Settings:
            objectives = [] if mode == "none" else [kmatch.objectives.TIM(mode, **form | sizes)]
            return kmatch.Settings(objectives=objectives, **options)

        if sweep:
            arms = {f"D{d}-M{m}": with_tim(segment_size=d, map_size=m) for d, m in SWEEP}
            kmatch.compare(data, out, {"plain": kmatch.Settings(**options), **arms}, seeds=seeds)
        else:
            train_and_export(data, with_tim(**sizes), out, export)


if __name__ == "__main__":
    typer.run(main)

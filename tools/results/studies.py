"""The studies behind docs/claims.md and docs/results.md: what is trained, and on which data."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import kmatch
from kmatch.data import Splits
from tools.results.data import docstrings, few_of_news_hard, news_hard, shared_file, sick, wikiqa

ROOT = Path(__file__).parents[2]
RECORDS = Path(__file__).with_name("records")
RUNS = ROOT / "runs" / "results"
GLOVE = str(shared_file("vectors/glove.6B.100d.subset60k.txt.gz"))


@dataclasses.dataclass(frozen=True)
class Arm:
    """One row of a study.

    Attributes:
        settings: Arguments of `kmatch.Settings`. Make an objective with `later`. A teacher that
            is a `Path` is a run of an earlier study.
        same_as: `"STUDY/ARM"`, if that arm has these settings and data: its runs are used.
    """

    settings: Mapping[str, Any]
    same_as: str | None = None

    def made(self, shared: Mapping[str, Any], root: Path = RUNS) -> kmatch.Settings:
        """Its settings, on top of `shared`. An objective from `later` loads TensorFlow."""
        given = {**shared, **self.settings}
        given["encoder_options"] = {
            **shared.get("encoder_options", {}),
            **self.settings.get("encoder_options", {}),
        }
        given["objectives"] = [each() if callable(each) else each for each in given["objectives"]]
        if isinstance(given.get("teacher"), Path):
            given["teacher"] = str(root / given["teacher"])
        return kmatch.Settings(**given)


@dataclasses.dataclass(frozen=True)
class Study:
    """Arms that `kmatch.compare` trains on one set. The first is the reference.

    Attributes:
        load: Gives the data.
        arms: By name. List each control too: the page shows no other arms.
        shared: Arguments of `kmatch.Settings` for all arms.
        seeds: How many runs an arm has.
        metric: The figure on the page.
        earlier_looks: The numbers of seeds at which these runs were given verdicts before.
        against_first: Whether every arm is compared with the first, and not with its own control.
    """

    load: Callable[[], Splits]
    arms: Mapping[str, Arm]
    shared: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    seeds: int = 3
    metric: str = "accuracy"
    earlier_looks: tuple[int, ...] = ()
    against_first: bool = False

    def settings(self, arm: str, root: Path = RUNS) -> kmatch.Settings:
        """An arm's settings."""
        return self.arms[arm].made(self.shared, root)


def arm(
    *objectives: Any,
    same_as: str | None = None,
    **settings: Any,
) -> Arm:
    """An arm with these objectives and settings."""
    return Arm({"objectives": objectives, **settings}, same_as)


def later(objective: str, *arguments: Any, **options: Any) -> Callable[[], Any]:
    """One of `kmatch.objectives`, made when it is needed."""
    return lambda: getattr(kmatch.objectives, objective)(*arguments, **options)


def shuffled_tim() -> Any:
    """`fixed_segment(0.1)`, with each text's segments set beside another text's vector."""
    from tools.results.shuffled import ShuffledTIM  # TensorFlow is slow to import.

    return ShuffledTIM("segment", 0.1, segment_size=12, bound="dv")


def fixed_word(weight: float) -> Callable[[], Any]:
    """TIM on words, with the paper's bound and discriminator."""
    return later("TIM", "word", weight, bound="dv", units=512)


def fixed_segment(weight: float) -> Callable[[], Any]:
    """TIM on sums of word vectors, with the paper's bound and size of segment."""
    return later("TIM", "segment", weight, segment_size=12, bound="dv")


FIXED_RMIB = later("RMIB", 0.02, 0.02, 0.02)
# D and M in TIM's Table 2, each with its accuracy on news.
SWEEP = {(6, 5): 0.9470, (6, 10): 0.9511, (12, 10): 0.9659, (20, 10): 0.9583, (20, 20): 0.9545}
_NLI_MODEL = "hf://cross-encoder/nli-MiniLM2-L6-H768"
_NLI_TEACHER = Path("sick-nli/tuned/seed0")

PAPER_STUDIES = {
    "sick-defaults": Study(
        sick,
        {
            "plain": arm(same_as="sick/plain"),
            **{name: arm(name) for name in ("tim-segment", "tim-word", "rmib")},
        },
        seeds=5,
        against_first=True,
    ),
    "docstrings-defaults": Study(
        docstrings, {"tim-segment": arm("tim-segment")}, seeds=1, against_first=True
    ),
    "wikiqa-defaults": Study(
        wikiqa,
        {
            "plain": arm(same_as="wikiqa/plain"),
            **{name: arm(name) for name in ("tim-word", "tim-segment")},
        },
        seeds=1,
        metric="map",
    ),
    "sick-ddr": Study(
        sick,
        {
            "plain": arm(same_as="sick/plain"),
            "rmib": arm("rmib", same_as="sick-defaults/rmib"),
            **{name: arm(name) for name in ("ddr-js", "ddr-mmd", "ddr-wd")},
        },
        seeds=2,
        against_first=True,
    ),
    "news-sweep": Study(
        few_of_news_hard,
        {
            "plain": arm(),
            **{
                f"D{d}-M{m}": arm(later("TIM", "segment", segment_size=d, map_size=m))
                for d, m in SWEEP
            },
        },
        seeds=1,
    ),
    "sick": Study(
        sick,
        {
            "plain": arm(),
            "control": arm("control"),
            "ib-0.02": arm(later("Compression", 0.02)),
            "rmib-0.02": arm(FIXED_RMIB),
            "no-compression": arm(later("RMIB", 0.0, 0.02, 0.02)),
            "no-interaction": arm(later("RMIB", 0.02, 0.0, 0.02)),
            "no-inadequacy": arm(later("RMIB", 0.02, 0.02, 0.0)),
            "word-0.01": arm(fixed_word(0.01)),
            "segment-0.1": arm(fixed_segment(0.1)),
        },
        seeds=6,
    ),
    "sick-more": Study(
        sick,
        {
            "plain": arm(same_as="sick/plain"),
            "control": arm("control", same_as="sick/control"),
            "rmib-0.02": arm(FIXED_RMIB, same_as="sick/rmib-0.02"),
            "no-interaction": arm(later("RMIB", 0.02, 0.0, 0.02), same_as="sick/no-interaction"),
            "segment-0.1": arm(fixed_segment(0.1), same_as="sick/segment-0.1"),
        },
        seeds=11,
        earlier_looks=(6,),
    ),
    "news-hard": Study(
        news_hard,
        {
            "plain": arm(),
            "word-0.01": arm(fixed_word(0.01)),
            "segment-0.1": arm(fixed_segment(0.1)),
        },
        seeds=5,
        earlier_looks=(3,),
    ),
    "docstrings": Study(
        docstrings,
        {"plain": arm(), "segment-0.1": arm(fixed_segment(0.1)), "shuffled": arm(shuffled_tim)},
        seeds=1,
    ),
    "wikiqa": Study(
        wikiqa,
        {
            "plain": arm(),
            "control": arm("control"),
            "rmib-0.02": arm(FIXED_RMIB),
            "word-0.01": arm(fixed_word(0.01)),
            "segment-0.1": arm(fixed_segment(0.1)),
        },
        metric="map",
    ),
    "sick-esim": Study(
        sick,
        {"control": arm("control"), "rmib-0.02": arm(FIXED_RMIB)},
        shared={"encoder": "esim"},
    ),
}
_DISTILLATION_STUDIES = {
    "sick-nli": Study(
        sick,
        {
            "default": arm(same_as="sick/plain"),
            "tuned": arm(encoder="bert", preset=_NLI_MODEL, epochs=2, learning_rate=3e-5),
        },
        seeds=1,
    ),
    "sick-nli-distilled": Study(
        sick,
        {
            "default": arm(same_as="sick/plain"),
            "teacher-mine2": arm(teacher=_NLI_TEACHER, mine=2.0),
        },
        seeds=1,
    ),
}
STUDIES = PAPER_STUDIES | _DISTILLATION_STUDIES


class Run(NamedTuple):
    """One training: `kmatch.train(run.load(), run.folder, run.settings())`."""

    study: str
    arm: str
    seed: int
    folder: Path
    load: Callable[[], Splits]
    settings: Callable[[], kmatch.Settings]


def arm_folder(study: str, arm: str, root: Path = RUNS) -> Path:
    """Where an arm's `seed0`, `seed1` and so on are."""
    return root / (STUDIES[study].arms[arm].same_as or f"{study}/{arm}")


def runs(root: Path = RUNS, only: str | None = None) -> Iterator[Run]:
    """Every run once, study by study and seed by seed, or those of the study `only`."""

    def settings(study: Study, arm: str, seed: int) -> kmatch.Settings:
        return dataclasses.replace(study.settings(arm, root), seed=seed)

    seen = set()
    for name in [only] if only else STUDIES:
        study = STUDIES[name]
        for seed, each in itertools.product(range(study.seeds), study.arms):
            if (folder := arm_folder(name, each, root) / f"seed{seed}") not in seen:
                seen.add(folder)
                made = functools.partial(settings, study, each, seed)
                yield Run(name, each, seed, folder, study.load, made)

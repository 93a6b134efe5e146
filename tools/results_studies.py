"""The studies behind docs/results.md: what is trained, and what the papers report for it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from results_data import docstrings, news_hard, shared_file, sick, wikiqa, wikiqa_unquoted

import kmatch
from kmatch.data import Splits

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "runs" / "results"
GLOVE = str(shared_file("vectors/glove.6B.100d.subset60k.txt.gz"))


@dataclasses.dataclass(frozen=True)
class Arm:
    """One row of a study.

    Attributes:
        settings: Arguments of `kmatch.Settings`. Make an objective with `later`. A teacher that
            is a `Path` is a run of an earlier study.
        published: The papers' figures by metric, from 0 to 1.
        same_as: `"STUDY/ARM"`, if that arm has these settings and data: its runs are used.
    """

    settings: Mapping[str, Any]
    published: Mapping[str, float]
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
        metrics: The figures on the page.
        earlier_looks: The numbers of seeds at which these runs were given verdicts before.
    """

    load: Callable[[], Splits]
    arms: Mapping[str, Arm]
    shared: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    seeds: int = 3
    metrics: tuple[str, ...] = ("accuracy",)
    earlier_looks: tuple[int, ...] = ()

    def settings(self, arm: str, root: Path = RUNS) -> kmatch.Settings:
        """An arm's settings."""
        return self.arms[arm].made(self.shared, root)


def arm(
    *objectives: Any,
    published: float | Mapping[str, float] | None = None,
    same_as: str | None = None,
    **settings: Any,
) -> Arm:
    """An arm with these objectives and settings. A bare `published` is accuracy in per cent."""
    if isinstance(published, float):
        published = {"accuracy": round(published / 100, 4)}
    return Arm({"objectives": objectives, **settings}, published or {}, same_as)


def later(objective: str, *arguments: Any, **options: Any) -> Callable[[], Any]:
    """One of `kmatch.objectives`, made when it is needed."""
    return lambda: getattr(kmatch.objectives, objective)(*arguments, **options)


def shuffled_tim() -> Any:
    """`tim-segment`, with each text's segments set beside another text's vector."""
    from results_shuffled import ShuffledTIM  # TensorFlow is slow to import.

    return ShuffledTIM("segment", 0.1, features="vectors", units=64)


_RERANKER = "hf://cross-encoder/ms-marco-MiniLM-L6-v2"
_NLI_MODEL = "hf://cross-encoder/nli-MiniLM2-L6-H768"
_NLI_TEACHER = Path("sick-nli/tuned/seed0")
_SICK_TEACHER = Path("sick-bert/control/seed0")
_WIKIQA_TEACHER = Path("wikiqa-teacher/tuned/seed0")
_STRONG_DISTILLATION = later("Distillation", 4.0)
_WORD_MODEL: dict[str, Any] = {"vectors": GLOVE, "encoder_options": {"soft_match": False}}

PAPER_STUDIES = {
    "sick": Study(
        sick,
        {
            "plain": arm(published=84.96),
            "control": arm("control"),
            "ib": arm("ib", published=86.02),
            "rmib": arm("rmib", published=86.53),
            "no-compression": arm(later("RMIB", 0.0, 0.02, 0.02), published=85.96),
            "no-interaction": arm(later("RMIB", 0.02, 0.0, 0.02), published=86.20),
            "no-inadequacy": arm(later("RMIB", 0.02, 0.02, 0.0), published=86.16),
            "tim-word": arm("tim-word"),
            "tim-segment": arm("tim-segment"),
        },
        seeds=6,
    ),
    "sick-more": Study(
        sick,
        {
            "plain": arm(same_as="sick/plain"),
            "control": arm("control", same_as="sick/control"),
            "rmib": arm("rmib", same_as="sick/rmib"),
            "no-interaction": arm(later("RMIB", 0.02, 0.0, 0.02), same_as="sick/no-interaction"),
            "tim-segment": arm("tim-segment", same_as="sick/tim-segment"),
        },
        seeds=11,
        earlier_looks=(6,),
    ),
    "news-hard": Study(
        news_hard,
        {"plain": arm(), "tim-word": arm("tim-word"), "tim-segment": arm("tim-segment")},
        seeds=5,
        earlier_looks=(3,),
    ),
    "docstrings": Study(
        docstrings,
        {"plain": arm(), "tim-segment": arm("tim-segment"), "shuffled": arm(shuffled_tim)},
        seeds=1,
    ),
    "wikiqa": Study(
        wikiqa,
        {
            "plain": arm(published={"map": 0.7428}),
            "control": arm("control"),
            "rmib": arm("rmib", published={"map": 0.7554}),
            "tim-word": arm("tim-word", published={"map": 0.7516}),
            "tim-segment": arm("tim-segment", published={"map": 0.7181}),
        },
        metrics=("map",),
    ),
    "sick-esim": Study(
        sick,
        {"control": arm("control", published=82.59), "rmib": arm("rmib", published=83.29)},
        shared={"encoder": "esim"},
    ),
    "sick-bert": Study(
        sick,
        {
            "control": arm("control", published=86.69),
            "rmib": arm(later("RMIB", 0.03, 0.01, 0.02), published=87.40),
        },
        shared={"encoder": "bert"},
    ),
    "sick-sbert": Study(
        sick,
        {
            "control": arm("control"),
            "rmib": arm(later("RMIB", 0.02, 0.03, 0.03), published=84.59),
            "linear": arm(head={"features": "distance", "hidden": None}, published=72.05),
        },
        shared={"encoder": "sbert"},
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
    "sick-distilled": Study(
        sick,
        {
            "plain": arm(),
            "teacher": arm(teacher=_SICK_TEACHER),
            "teacher-mine4": arm(teacher=_SICK_TEACHER, mine=4.0),
            "teacher-mine8": arm(teacher=_SICK_TEACHER, mine=8.0),
            "mine4-control": arm("control", teacher=_SICK_TEACHER, mine=4.0),
            "mine4-no-inadequacy": arm(
                later("RMIB", 0.02, 0.02, 0.0), teacher=_SICK_TEACHER, mine=4.0
            ),
        },
        shared=_WORD_MODEL,
    ),
    "wikiqa-teacher": Study(
        wikiqa,
        {
            "plain": arm(**_WORD_MODEL),
            "tuned": arm(encoder="bert", preset=_RERANKER, epochs=1, learning_rate=3e-5),
        },
        seeds=1,
        metrics=("map", "mrr"),
    ),
    "wikiqa-distilled": Study(
        wikiqa_unquoted,
        {
            "subwords": arm(),
            "teacher": arm(_STRONG_DISTILLATION, teacher=_WIKIQA_TEACHER),
            "teacher-mine4": arm(
                _STRONG_DISTILLATION, teacher=_WIKIQA_TEACHER, mine=4.0, epochs=2, batch_size=64
            ),
        },
        shared={"vectors": _RERANKER, "encoder_options": {"vector_width": 128}},
        metrics=("map", "mrr"),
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

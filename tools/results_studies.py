"""The studies behind docs/results.md: what is trained, and what the papers report for it."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import kmatch
from kmatch.data import Pairs, Splits

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "runs" / "results"
_VECTORS = "vectors/glove.6B.100d.subset60k.txt.gz"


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


@dataclasses.dataclass(frozen=True)
class Study:
    """Arms that `kmatch.compare` trains on one set. The first is the reference.

    Attributes:
        load: Gives the data.
        arms: By name. List each control too: the page shows no other arms.
        shared: Arguments of `kmatch.Settings` for all arms. RE2 and ESIM also get the vectors.
        seeds: How many runs an arm has.
        metrics: The figures on the page.
    """

    load: Callable[[], Splits]
    arms: Mapping[str, Arm]
    shared: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    seeds: int = 3
    metrics: tuple[str, ...] = ("accuracy",)

    def settings(self, arm: str, vectors: Path, root: Path = RUNS) -> kmatch.Settings:
        """An arm's settings. An objective from `later` loads TensorFlow."""
        given = {**self.shared, **self.arms[arm].settings}
        given["objectives"] = [each() if callable(each) else each for each in given["objectives"]]
        if given.get("encoder", "re2") in ("re2", "esim"):
            given.setdefault("vectors", str(vectors))
        if isinstance(given.get("teacher"), Path):
            given["teacher"] = str(root / given["teacher"])
        return kmatch.Settings(**given)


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


def segments(size: int, per_map: int) -> Callable[[], Any]:
    """TIM's segment mode with the paper's D and M."""
    return later("TIM", "segment", segment_size=size, map_size=per_map)


sick = functools.cache(lambda: kmatch.data.load("sick"))
news = functools.cache(lambda: kmatch.data.load("news"))
wikiqa = functools.cache(lambda: kmatch.data.load("wikiqa"))


@functools.cache
def news_hard() -> Splits:
    """The matches of news, with hard negatives drawn within each split."""

    def matches(pairs: Pairs | None) -> Pairs:
        assert pairs and pairs.labels
        return pairs.take([label == "1" for label in pairs.labels]).replace(labels=None)

    train, dev, test = map(matches, (news().train, news().dev, news().test))
    data = kmatch.data.load(train, dev=dev, test=test, negatives="hard")
    return dataclasses.replace(data, name="news-hard")


@functools.cache
def wikiqa_unquoted() -> Splits:
    """wikiqa, less the CSV quoting that `$KMATCH_DATA`'s copy has in its training split alone.

    Whole words drop it, but subwords would learn a cue that dev and test data lack.
    """

    def unquoted(texts: Sequence[str]) -> list[str]:
        return [t[1:-1].replace('""', '"') if t[0] == '"' == t[-1] else t for t in texts]

    train = wikiqa().train
    train = train.replace(texts1=unquoted(train.texts1), texts2=unquoted(train.texts2))
    return dataclasses.replace(wikiqa(), train=train)


_RERANKER = "hf://cross-encoder/ms-marco-MiniLM-L6-v2"
_NLI_MODEL = "hf://cross-encoder/nli-MiniLM2-L6-H768"
_NLI_TEACHER = Path("sick-nli/tuned/seed0")
_SICK_TEACHER = Path("sick-bert/control/seed0")
_WIKIQA_TEACHER = Path("wikiqa-teacher/tuned/seed0")
_STRONG_DISTILLATION = later("Distillation", 4.0)
_NO_EXACT_MATCH = {"exact_match": False}

STUDIES = {
    "sick-nli": Study(
        sick,
        {
            "default": arm(vectors="auto"),
            "tuned": arm(encoder="bert", preset=_NLI_MODEL, epochs=2, learning_rate=3e-5),
        },
        seeds=1,
    ),
    "sick-nli-distilled": Study(
        sick,
        {
            "default": arm(same_as="sick-nli/default"),
            "teacher-mine2": arm(teacher=_NLI_TEACHER, mine=2.0),
        },
        shared={"vectors": "auto"},
        seeds=1,
    ),
    "sick-re2": Study(
        sick,
        {
            "plain": arm(published=84.96),
            "control": arm("control"),
            "ib": arm("ib", published=86.02),
            "rmib": arm("rmib", published=86.53),
            "no-compression": arm(later("RMIB", 0.0, 0.02, 0.02), published=85.96),
            "no-interaction": arm(later("RMIB", 0.02, 0.0, 0.02), published=86.20),
            "no-inadequacy": arm(later("RMIB", 0.02, 0.02, 0.0), published=86.16),
            "ddr-js": arm("ddr-js", published=84.30),
            "ddr-mmd": arm("ddr-mmd", published=84.35),
            "ddr-wd": arm("ddr-wd", published=85.39),
            "tim-word": arm("tim-word"),
            "tim-segment": arm("tim-segment"),
        },
    ),
    "news-re2": Study(
        news,
        {
            "plain": arm(published=93.18),
            "tim-word": arm("tim-word", published=94.14),
            "tim-segment": arm("tim-segment", published=96.59),
        },
    ),
    "wikiqa-re2": Study(
        wikiqa,
        {
            "plain": arm(published={"map": 0.7428, "mrr": 0.7605}),
            "control": arm("control"),
            "rmib": arm("rmib", published={"map": 0.7554, "mrr": 0.7773}),
            "tim-word": arm("tim-word", published={"map": 0.7516, "mrr": 0.7685}),
        },
        metrics=("map", "mrr"),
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
    "sick-distilled": Study(
        sick,
        {
            "plain": arm(same_as="sick-re2/plain"),
            "teacher": arm(teacher=_SICK_TEACHER),
            "teacher-mine4": arm(teacher=_SICK_TEACHER, mine=4.0),
            "teacher-mine8": arm(teacher=_SICK_TEACHER, mine=8.0),
            "mine4-control": arm("control", teacher=_SICK_TEACHER, mine=4.0),
            "mine4-no-inadequacy": arm(
                later("RMIB", 0.02, 0.02, 0.0), teacher=_SICK_TEACHER, mine=4.0
            ),
        },
    ),
    "wikiqa-teacher": Study(
        wikiqa,
        {
            "plain": arm(same_as="wikiqa-re2/plain"),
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
    "news-hard": Study(news_hard, {"plain": arm(), "tim-segment": arm("tim-segment")}, seeds=1),
    "news-segments": Study(
        news,
        {
            "plain": arm(published=93.18, same_as="news-re2/plain"),
            "d12-m10": arm("tim-segment", published=96.59, same_as="news-re2/tim-segment"),
            "d20-m10": arm(segments(20, 10), published=95.83),
            "d20-m20": arm(segments(20, 20), published=95.45),
            "d6-m10": arm(segments(6, 10), published=95.11),
            "d6-m5": arm(segments(6, 5), published=94.70),
        },
        seeds=1,
    ),
    "sick-features": Study(
        sick,
        {
            "plain": arm(same_as="sick-re2/plain"),
            "no-exact-match": arm(encoder_options=_NO_EXACT_MATCH, published=84.96),
        },
        seeds=1,
    ),
    "news-features": Study(
        news,
        {
            "plain": arm(same_as="news-re2/plain"),
            "no-exact-match": arm(encoder_options=_NO_EXACT_MATCH, published=93.18),
        },
        seeds=1,
    ),
}


class Run(NamedTuple):
    """One training: `kmatch.train(run.load(), run.folder, run.settings())`."""

    study: str
    arm: str
    seed: int
    folder: Path
    load: Callable[[], Splits]
    settings: Callable[[], kmatch.Settings]


def default_vectors() -> Path:
    """The word vectors in `$KMATCH_DATA`."""
    return Path(os.environ.get("KMATCH_DATA", "."), _VECTORS)


def arm_folder(study: str, arm: str, root: Path = RUNS) -> Path:
    """Where an arm's `seed0`, `seed1` and so on are."""
    return root / (STUDIES[study].arms[arm].same_as or f"{study}/{arm}")


def runs(vectors: Path | None = None, root: Path = RUNS, only: str | None = None) -> Iterator[Run]:
    """Every run once, study by study and seed by seed, or those of the study `only`."""

    def settings(study: Study, arm: str, seed: int) -> kmatch.Settings:
        return dataclasses.replace(
            study.settings(arm, vectors or default_vectors(), root), seed=seed
        )

    seen = set()
    for name in [only] if only else STUDIES:
        study = STUDIES[name]
        for seed, each in itertools.product(range(study.seeds), study.arms):
            if (folder := arm_folder(name, each, root) / f"seed{seed}") not in seen:
                seen.add(folder)
                made = functools.partial(settings, study, each, seed)
                yield Run(name, each, seed, folder, study.load, made)

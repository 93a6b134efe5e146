"""How an assistant is fine-tuned, and how it teaches, within about ten minutes of a core."""

import dataclasses
from typing import Any

import numpy as np

from kmatch.data import Pairs, Splits
from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.encoders import BERT
from kmatch.model.matcher import Matcher
from kmatch.model.tasks import Task
from kmatch.objectives import Distillation
from kmatch.tables.cell_values import label_key
from kmatch.training import defaults
from kmatch.training.distillation.teacher_model import Teacher
from kmatch.training.settings import Settings

# Weights times the characters that they read: 40,000 pairs of sentences for MiniLM-L6.
_WORK = 8e13
_WORK_TO_TRAIN = 3  # Times that of scoring.
_MOST_MINED = 4.0
_TUNING_RATE = 3e-5
# A query's labels tell only its right answer, where a teacher orders all of its candidates.
_RANKING_WEIGHT = 4.0


def can_be_tuned(assistant: Teacher, task: Task) -> bool:
    """Whether it is a pretrained reranker. Once tuned, its "1" must not pass for the data's."""
    is_reranker = assistant.is_preset and assistant.task.labels == (NO_MATCH, MATCH)
    is_reversed = label_key(task.positive_label or "") == NO_MATCH
    return is_reranker and not is_reversed and isinstance(assistant.model().encoder, BERT)


def tuning(
    preset: str, reranker: Matcher, data: Splits, task: Task, settings: Settings
) -> tuple[Splits, Settings]:
    """One epoch of a reranker on ranking data, or on as many of its queries as there is time for.

    The labels become the reranker's own, so that it keeps its trained head.
    """

    def relabelled(pairs: Pairs) -> Pairs:
        pairs = pairs.for_epoch(0, 0)
        names = {task.positive: MATCH, -1: None}
        return pairs.replace(labels=[names.get(each, NO_MATCH) for each in task.targets(pairs)])

    train = relabelled(defaults.training_pairs(data, settings))
    queries = np.unique(train.groups or train.texts1, return_inverse=True)[1]
    share = _WORK / (_WORK_TO_TRAIN * _work(reranker, train))
    draws = np.random.default_rng(0).random(queries.max() + 1)
    train = train.take(draws[queries] <= max(share, draws.min()))
    splits = Splits(train, relabelled(data.dev), None, (NO_MATCH, MATCH), data.name)
    return splits, Settings(
        encoder="bert",
        preset=preset,
        epochs=1,
        learning_rate=_TUNING_RATE,
        symmetric=settings.symmetric,
        precision=settings.precision,
    )


def student(
    teacher: str, model: Matcher, data: Splits, given: Settings, tuned_on: Pairs | None
) -> Settings:
    """`given`, for a student. It mines as many pairs as the teacher has time left to score."""
    changes: dict[str, Any] = {"teacher": teacher, "assist": None, "assist_share": None}
    if not given.mine and given.transfer is None:
        left = _WORK - (_WORK_TO_TRAIN * _work(model, tuned_on) if tuned_on else 0)
        mine = np.clip(left / _work(model, data.train) - 1, 0, _MOST_MINED)
        changes["mine"] = round(float(mine), 1)
    has_own = any(isinstance(each, Distillation) for each in given.objectives)
    if defaults.is_for_ranking(data) and not has_own:
        changes["objectives"] = [*given.objectives, Distillation(_RANKING_WEIGHT)]
    return dataclasses.replace(given, **changes)


def _work(model: Matcher, pairs: Pairs) -> float:
    weights = (
        np.prod(each.shape) for each in model.weights if "embedding" not in each.path.lower()
    )
    return float(sum(weights)) * sum(map(len, pairs.texts1 + pairs.texts2))

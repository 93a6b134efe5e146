"""Fills in the settings that the user left open. `docs/model.md` has them as a table."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kmatch.data import Pairs, Splits
from kmatch.data.label_kinds import NEEDS_CLASSES
from kmatch.data.labels import checked_positive_label
from kmatch.errors import InputError
from kmatch.model.tasks import Task, task_for
from kmatch.training.catalogue import OBJECTIVES
from kmatch.training.settings import RANKING_MONITORS, Settings

DEFAULT_PRESET = "hf://sentence-transformers/all-MiniLM-L6-v2"
_LONG_PAIR_BYTES = 400
_ARTICLE_BYTES = 2000
_FEW_MATCH_ROWS = 5000
_MEDIUM_ROWS = 20_000
_LARGE_ROWS = 50_000
_LARGE_BACKBONE_WEIGHTS = 50_000_000
_FEWEST_STUDENT_EPOCHS = 3
_FEWEST_STEPS = 16
_RARE_MATCH_SHARE = 0.25
_OUTLIER_FACTOR = 10


def for_data(
    settings: Settings,
    data: Splits,
    train: Pairs | None = None,
    with_transfer: Pairs | None = None,
    kept: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The values that depend on the data, as changes to `settings`.

    The model is sized for `train`, from `training_pairs`, and the schedule for `with_transfer`.
    `kept` are an earlier release's defaults, from `store.upgrade`.
    """
    kept = kept or {}
    if not settings.is_transformer:
        given = kept.get("word_encoder_options", {}) | dict(settings.encoder_options)
        settings = replace(settings, encoder_options=given)
    is_ranking = is_for_ranking(data)
    train = train or training_pairs(data, settings)
    own_rows, rows = (len(p) * (2 if p.negatives else 1) for p in (train, with_transfer or train))
    size = _usual_bytes(data.train)
    is_long, is_large = size > _LONG_PAIR_BYTES, own_rows >= _LARGE_ROWS
    options: dict[str, Any] = {}
    if settings.is_transformer:
        batch_size, epochs = 32, 2 if is_large else 3
    elif settings.matches_softly:
        batch_size = 128 if rows >= _LARGE_ROWS else 32
        epochs = 6 if is_large else 10 if is_long or own_rows >= _MEDIUM_ROWS else 16
        if is_ranking or size > _ARTICLE_BYTES:
            epochs = 4
        if is_large:  # So many pairs can teach what words mean, so there is room to learn it.
            options = {"hidden": 128, "projected_width": 96, "dropout": 0.1}
        elif is_ranking:  # Most queries come once, so there is little about words to learn.
            options = {"projected_width": 32}
            if "dropout" not in settings.encoder_options:
                options["word_dropout"] = 0.3
        elif train.negatives and own_rows < _FEW_MATCH_ROWS and size <= _ARTICLE_BYTES:
            # Each epoch brings new negatives but the same few matches, which are soon memorised.
            epochs, options = 20, {"projected_width": 16}
        if is_ranking:  # Punctuation tells a sentence that may answer from a caption or a list.
            options["filter_symbols"] = False
    else:
        batch_size = 128 if rows >= _LARGE_ROWS else 32 if is_long or rows < 3000 else 64
        epochs = 4 if is_long or is_ranking else 6 if is_large else 12
        options = {"hidden": 64 if is_long else 200 if is_large else 100}
        if is_ranking:
            options["positions"] = True
        if settings.encoder == "re2":
            options["blocks"] = 1 if is_long else 2
    if not isinstance(settings.encoder, str):  # A user's class has its own arguments and sizes.
        options = {}
    if settings.init is not None:  # The model has its sizes, and has less to learn.
        options, epochs = {}, math.ceil(epochs / 2)
    if rows > own_rows:  # Four times the pairs get twice the work.
        epochs = max(
            round(epochs * math.sqrt(own_rows / rows)), min(epochs, _FEWEST_STUDENT_EPOCHS)
        )
    batch_size = settings.batch_size or min(batch_size, max(rows // _FEWEST_STEPS, 4))
    epochs = settings.epochs or epochs
    warmup = math.ceil(rows * epochs * (0.1 if settings.is_transformer else 0.05))
    # Frozen vectors and little data overfit. A backbone is regularised by where it starts.
    regularised = not (settings.is_transformer or is_large)
    suited = {
        "preset": DEFAULT_PRESET if settings.is_transformer and settings.init is None else None,
        "batch_size": batch_size,
        "epochs": epochs,
        "patience": max(8, epochs // 3),
        "monitor": _monitor(settings, data, kept.get("monitor_for_rare_matches", "f1")),
        "warmup_pairs": warmup,
        "weight_decay": 0.1 if regularised else 0.0,
        "label_smoothing": 0.05 if regularised and data.labels else 0.0,
        "weight_averaging": 0.1 if settings.matches_softly else 0.0,
    }
    unset = {name: value for name, value in suited.items() if getattr(settings, name) is None}
    return {**unset, "encoder_options": {**options, **settings.encoder_options}}


def for_replicas(batch_size: int, rows: int, replicas: int) -> int:
    """The default batch size for each replica, as far as an epoch keeps enough steps."""
    return max(min(batch_size * replicas, rows // _FEWEST_STEPS), batch_size)


def task_of(data: Splits, settings: Settings) -> Task:
    """The task of a run on `data`. Refuses the settings that it cannot follow."""
    task = task_for(data.labels, settings.positive_label, data.scale)
    if settings.monitor:
        task.check_monitor(settings.monitor)
    if settings.class_weight and not task.labels:
        raise InputError(NEEDS_CLASSES.format("--class-weight"))
    for each in settings.objectives:
        if not isinstance(each, str):
            each.check_labels(task.labels)
        elif each in OBJECTIVES and OBJECTIVES[each].needs_classes and not task.labels:
            raise InputError(NEEDS_CLASSES.format(f"The objective {each}"))
    return task


def _usual_bytes(pairs: Pairs) -> float:
    """The mean size of a pair, which a few huge ones do not sway."""
    sample = pairs.take(slice(None, None, len(pairs) // 2000 + 1))
    both = map(str.__add__, sample.texts1, sample.texts2)
    sizes = np.array([len(text.encode(errors="replace")) for text in both])
    usual = np.quantile(sizes, 0.9, method="lower")
    return float(sizes[sizes <= _OUTLIER_FACTOR * usual].mean())


def training_pairs(data: Splits, settings: Settings) -> Pairs:
    """The pairs to learn from. To rank, a model needs only groups that have a right answer."""
    train, positive_label = data.train, task_of(data, settings).positive_label
    if (
        _monitor(settings, data) not in RANKING_MONITORS
        or train.groups is None
        or len(data.labels) != 2
    ):
        return train
    positive = data.labels.index(positive_label)
    answered = set(itertools.compress(train.groups, train.label_ids(data.labels) == positive))
    return (
        train.take(np.array([group in answered for group in train.groups])) if answered else train
    )


def is_for_ranking(data: Splits) -> bool:
    """Whether the pairs are queries, each with candidates to put in order."""
    return len(data.labels) == 2 and data.dev.groups is not None


def _monitor(settings: Settings, data: Splits, for_rare_matches: str = "f1") -> str:
    if settings.monitor:
        return settings.monitor
    if not data.labels:
        return task_of(data, settings).fallback_metric
    if is_for_ranking(data):
        return "map"
    if settings.class_weight:
        return "macro_f1"
    return for_rare_matches if _has_rare_matches(data, settings) else "accuracy"


def _has_rare_matches(data: Splits, settings: Settings) -> bool:
    """Whether saying "no match" to everything would get a good accuracy."""
    if len(data.labels) != 2 or data.train.negatives:
        return False
    positive = data.labels.index(checked_positive_label(data.labels, settings.positive_label))
    label_ids = data.train.label_ids(data.labels)
    return bool(np.sum(label_ids == positive) < _RARE_MATCH_SHARE * np.sum(label_ids >= 0))


def learning_rate(settings: Settings, encoder_weights: int) -> float:
    """The peak learning rate: low for a pretrained backbone, and lower for a large one."""
    is_ranking = settings.monitor in RANKING_MONITORS
    if settings.matches_softly:
        return 3e-3 if is_ranking else 2e-3
    if not settings.is_transformer:
        return 2e-3 if is_ranking else 3e-3
    return 2e-5 if encoder_weights > _LARGE_BACKBONE_WEIGHTS else 1e-4

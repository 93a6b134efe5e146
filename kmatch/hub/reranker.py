"""Reads a trained cross-encoder with its classifier."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmatch import console
from kmatch.errors import InputError
from kmatch.hub.preset import Preset
from kmatch.hub.weights import Checkpoint

if TYPE_CHECKING:
    from kmatch.encoders.bert import BERT


@dataclass(frozen=True)
class TrainedHead:
    """A linear classifier of the pooled vector, with a column for each label."""

    labels: tuple[str, ...]
    kernel: np.ndarray
    bias: np.ndarray


def read_reranker(preset: str | os.PathLike[str]) -> tuple["BERT", tuple[str, ...]]:
    """An encoder that carries the preset's trained head, and that head's labels."""
    from kmatch.encoders.bert import BERT  # It imports this module.

    encoder = BERT.from_preset(preset)
    if encoder.trained_head is None:
        raise InputError(
            f"{preset} has no trained head that gives a pair one label, so it cannot score yet. "
            "Train it as a BERT or SBERT encoder, or name a reranker such as "
            "hf://cross-encoder/ms-marco-MiniLM-L6-v2."
        )
    return encoder, encoder.trained_head.labels


def is_classifier(preset: Preset) -> bool:
    """Whether the preset has a head that classifies or scores whole sequences."""
    kinds = preset.json("config.json").get("architectures") or ()
    return any(str(kind).endswith("ForSequenceClassification") for kind in kinds)


def read_head(checkpoint: Checkpoint) -> TrainedHead | None:
    """The checkpoint's classifier, if it has one that a softmax can stand for."""
    preset = checkpoint.preset
    if not is_classifier(preset):
        return None
    config = preset.json("config.json")
    kernel, bias = checkpoint["classifier.weight"].T, checkpoint["classifier.bias"]
    if len(bias) == 1:
        # The softmax of [-s/2, s/2] is the sigmoid of s.
        halves = np.array([-0.5, 0.5], np.float32)
        return TrainedHead(("0", "1"), kernel * halves, bias * halves)
    if config.get("problem_type") in ("regression", "multi_label_classification"):
        console.warn(f"The head of {preset.name} gives separate scores, so kmatch leaves it out.")
        return None
    names = config.get("id2label") or {}
    labels = (str(names.get(str(n), n)).removeprefix("LABEL_") for n in range(len(bias)))
    return TrainedHead(tuple(labels), kernel, bias)

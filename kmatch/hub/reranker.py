"""Reads a trained cross-encoder's classifier."""

from dataclasses import dataclass

import numpy as np

from kmatch import console
from kmatch.hub.preset import Preset
from kmatch.hub.settings import read_family
from kmatch.hub.weights import Checkpoint


@dataclass(frozen=True)
class TrainedHead:
    """A linear classifier of the pooled vector, with a column for each label."""

    labels: tuple[str, ...]
    kernel: np.ndarray
    bias: np.ndarray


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
    layer = read_family(preset).classifier
    kernel, bias = checkpoint[f"{layer}.weight"].T, checkpoint[f"{layer}.bias"]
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

"""Compares an ONNX export with its model, in a new process that has no TensorFlow."""

import itertools
import os
import sys
from pathlib import Path

import numpy as np

from kmatch import console
from kmatch.exporting.check import (
    AWKWARD_PAIRS,
    compare,
    failure,
    run_python,
    sample,
    tolerance_for,
)
from kmatch.inference import export as layout
from kmatch.model.matcher import Matcher

TOLERANCE = 1e-4
# Quantising moves a score near the boundary by a few hundredths. This much means that it broke.
_INT8_TOLERANCE = 0.5
_SENTENCES = (
    "How do I reset my password?",
    "To reset a forgotten password, open Settings and choose Security.",
    "I cannot log in to my account.",
    "A man is playing a guitar on the stage.",
    "Nobody is playing an instrument.",
    "A musician performs for 300 people.",
    "Acme KX-670 cordless phone, black, $49.99",
    "Acme cordless telephone KX670B",
)
_PROGRAM = """
import json, sys
sys.modules["tensorflow"] = sys.modules["keras"] = None
from kmatch.inference.model import load
model = load(".")
predictions = model.answer(*json.load(sys.stdin)).predictions
print(json.dumps([predictions.tolist(), model.labels and model.decide(predictions)]))
"""


def check_export(model: Matcher, folder: Path) -> None:
    """Raises `KmatchError` unless kmatch-lite loads `folder` and answers as `model` does."""
    samples = [*AWKWARD_PAIRS, *itertools.permutations(_SENTENCES, 2)]
    texts1, texts2, expected = sample(model, folder, samples)
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    served, labels = run_python(["-c", _PROGRAM], folder, [texts1, texts2], PYTHONPATH=path)
    is_int8 = layout.read_metadata(folder).get("int8")
    tolerance = tolerance_for(model, TOLERANCE)
    what = "probabilities" if model.labels else "scores"
    gap = compare(what, served, expected, _INT8_TOLERANCE if is_int8 else tolerance, model.scale)
    if model.labels and labels != model.decide(np.array(served)):
        raise failure("its labels are not the model's")
    if is_int8:
        moved = np.abs(served - expected).reshape(len(texts1), -1).max(1)
        found = (
            f"int8 moved its {what} by {moved.mean():.2g} on average and {moved.max():.2g} at most"
        )
        if model.labels:
            found += f", and changed {np.sum(np.array(labels) != model.decide(expected))} labels"
    else:
        found = f"its {what} are within {gap:.0e} of the model's (limit {tolerance:.0e})"
    console.note(f"Checked the export in a new process: on {len(texts1)} sample pairs {found}.")

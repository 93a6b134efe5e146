"""Compares an ONNX export with its model, in a new process that has no TensorFlow."""

import itertools
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch import console
from kmatch.errors import KmatchWarning
from kmatch.exporting import metadata
from kmatch.exporting.check import AWKWARD_PAIRS, compare, failure, is_exact, why_it_failed

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

_TOLERANCE, _LOW_PRECISION_TOLERANCE = 1e-4, 1e-2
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
model = load(sys.argv[1])
predictions = model.answer(*json.load(sys.stdin)).predictions
print(json.dumps([predictions.tolist(), model.labels and model.decide(predictions)]))
"""


def check_export(model: "Matcher", folder: Path) -> None:
    """Raises `KmatchError` unless kmatch-lite loads `folder` and answers as `model` does."""
    samples = [*AWKWARD_PAIRS, *itertools.permutations(_SENTENCES, 2)]
    pairs = metadata.limits(folder).untouched(samples)
    texts = tuple(list(side) for side in zip(*pairs, strict=True))
    served, labels = _run(folder, texts)
    with warnings.catch_warnings(action="ignore", category=KmatchWarning):  # Of the long text.
        expected = model.predict(texts, verbose=0)
    is_int8 = metadata.read(folder).get("int8")
    tolerance = _TOLERANCE if is_exact(model) else _LOW_PRECISION_TOLERANCE
    what = "probabilities" if model.labels else "scores"
    gap = compare(what, served, expected, _INT8_TOLERANCE if is_int8 else tolerance, model.scale)
    if model.labels and labels != model.decide(np.array(served)):
        raise failure("its labels are not the model's")
    if is_int8:
        moved = np.abs(served - expected).reshape(len(pairs), -1).max(1)
        found = (
            f"int8 moved its {what} by {moved.mean():.2g} on average and {moved.max():.2g} at most"
        )
        if model.labels:
            found += f", and changed {np.sum(np.array(labels) != model.decide(expected))} labels"
    else:
        found = f"its {what} are within {gap:.0e} of the model's (limit {tolerance:.0e})"
    console.note(f"Checked the export in a new process: on {len(pairs)} sample pairs {found}.")


def _run(folder: Path, texts: Any) -> list[Any]:
    done = subprocess.run(
        [sys.executable, "-P", "-c", _PROGRAM, str(folder)],
        input=json.dumps(texts),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode:
        raise failure(why_it_failed(done))
    return json.loads(done.stdout.splitlines()[-1])

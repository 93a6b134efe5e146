"""Compares an export with its model, in a new process."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.errors import KmatchError, KmatchWarning
from kmatch.exporting import joined_pair, metadata, ops, session

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

Request = tuple[str, Mapping[str, Sequence[str]]]

_TOLERANCE = 1e-5
# A GPU multiplies float32 with 10 bits of precision, as float16 does, and the check uses the CPU.
_LOW_PRECISION_TOLERANCE = 1e-2
AWKWARD_PAIRS = [
    ("A dog runs across the park.", "An animal is moving."),
    ("", "hello"),
    ("", ""),
    ("???", "🙂"),
    ("before\x00after", "Before after"),
    ("  Café\u00a0ÜBER\tΟΔΟΣ\n", "cafe uber"),
    ("東京は日本の首都です。", "กรุงเทพเป็นเมืองหลวง"),
    ("the man plays", " ".join(f"the man plays piece {number}." for number in range(150))),
    ("x" * 300, "order AB-1234"),
]


def check_export(model: "Matcher", folder: Path) -> None:
    """Raises `KmatchError` unless a stock server could load `folder` and answer as `model` does."""
    if missing := ops.unservable(folder):
        raise failure(f"it uses {', '.join(sorted(missing))}, which the stock TF Serving lacks")
    pairs = metadata.limits(folder).untouched(AWKWARD_PAIRS)
    texts1, texts2 = (list(side) for side in zip(*pairs, strict=True))
    requests: list[Request] = [("serving_default", {"text1": texts1, "text2": texts2})]
    if encodes := hasattr(model.encoder, "encode_strings"):
        requests.append(("encode", {"text": texts2}))
    if model.labels:
        requests.append(("labels", {}))
    alone = pairs if joined_pair.suits(model) else []
    requests += [("serving_default", {"text1": [one], "text2": [other]}) for one, other in alone]
    answers = run_in_session(folder, requests)
    singles = [answers.pop() for _ in alone][::-1]
    served, *others = answers

    tolerance = _TOLERANCE if is_exact(model) else _LOW_PRECISION_TOLERANCE
    with warnings.catch_warnings(action="ignore", category=KmatchWarning):  # Of the long text.
        expected = model.predict((texts1, texts2), verbose=0)
        output = model.task.outputs[-1]
        what = "scores" if output == "score" else output
        gap = compare(what, served[output], expected, tolerance, model.task.scale)
        if singles:
            one_by_one = [answer[output][0] for answer in singles]
            gap = max(gap, compare(what, one_by_one, expected, tolerance, model.task.scale))
        if encodes:
            compare("vectors", others[0]["vector"], model.encode(texts2), tolerance)
    if model.labels and (
        served["label"] != model.decide(np.array(served["probabilities"]))
        or tuple(others[-1]["labels"]) != model.labels
    ):
        raise failure("its labels are not the model's")
    console.note(
        f"Checked the export in a new process: on {len(pairs)} awkward pairs its {what} "
        f"are within {gap:.0e} of the model's (limit {tolerance:.0e})."
    )


def run_in_session(folder: Path, requests: Sequence[Request]) -> list[dict[str, Any]]:
    """Answers `(signature, inputs)` requests on the CPU, in a process with no Keras or kmatch."""
    job = {"libraries": ops.text_libraries(folder), "requests": requests}
    done = subprocess.run(
        [sys.executable, "-P", session.__file__],
        input=json.dumps(job),
        cwd=folder,  # TensorFlow would read a `[` or `*` in the path as a pattern.
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "-1"},
    )
    if done.returncode:
        raise failure(why_it_failed(done))
    reply = json.loads(done.stdout.splitlines()[-1])
    if imported := set(reply["imported"]).intersection(session.BLOCKED):
        raise failure(f"running it imported {', '.join(sorted(imported))}")
    return reply["answers"]


def is_exact(model: "Matcher") -> bool:
    """Whether the model computes in full float32, as its export will."""
    return model.compute_dtype == "float32" and not tf.config.get_visible_devices("GPU")


def why_it_failed(done: "subprocess.CompletedProcess[str]") -> str:
    """The error that ended a new process, in one line."""
    lines = done.stderr.strip().splitlines()
    # TensorFlow follows its error with the traceback of where the op was made.
    errors = [line for line in lines if line.partition(":")[0].endswith("Error")] or lines[-1:]
    cause = errors[0][:300] if errors and done.returncode > 0 else f"status {done.returncode}"
    return f"a new process could not run it ({cause})"


def compare(
    what: str,
    served: Any,
    expected: np.ndarray,
    tolerance: float,
    scale: tuple[float, float] | None = None,
) -> float:
    """The largest gap between an export's answers and the model's, if it is within `tolerance`."""
    if np.shape(served) != expected.shape:
        raise failure(f"its {what} have shape {np.shape(served)}, not {expected.shape}")
    if not np.isfinite(served).all():
        raise failure(f"its {what} are not finite")
    error, largest = float(np.max(np.abs(served - expected))), float(np.max(np.abs(expected)))
    if scale is None:
        # Rounding errors grow with the numbers, and vectors may hold large ones.
        gap = error / max(1, largest)
    else:
        # On a narrow scale far from zero, float32's own last digit may pass the tolerance.
        gap = max(0, error - float(np.spacing(np.float32(largest)))) / (scale[1] - scale[0])
    if not gap <= tolerance:
        raise failure(f"its {what} differ from the model's by {gap:.1e}, over {tolerance:.0e}")
    return gap


def failure(cause: str) -> KmatchError:
    """The error for an export that is not kept."""
    return KmatchError(f"The export failed its check, and was not kept: {cause}.")

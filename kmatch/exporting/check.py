"""Compares an export with its model, in a new process."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.errors import KmatchError
from kmatch.exporting import joined_pair, ops, session
from kmatch.inference import export as layout
from kmatch.inference.limits import Limits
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


def check_export(model: Matcher, folder: Path) -> None:
    """Raises `KmatchError` unless a stock server could load `folder` and answer as `model` does."""
    if missing := ops.unservable(folder):
        raise failure(f"it uses {', '.join(sorted(missing))}, which the stock TF Serving lacks")
    texts1, texts2, expected = sample(model, folder, AWKWARD_PAIRS)
    requests: list[Request] = [("serving_default", {"text1": texts1, "text2": texts2})]
    if encodes := hasattr(model.encoder, "encode_strings"):
        requests.append(("encode", {"text": texts2}))
    if model.labels:
        requests.append(("labels", {}))
    alone = list(zip(texts1, texts2, strict=True)) if joined_pair.suits(model) else []
    requests += [("serving_default", {"text1": [one], "text2": [other]}) for one, other in alone]
    answers = run_in_session(folder, requests)
    singles = [answers.pop() for _ in alone][::-1]
    served, *others = answers

    tolerance, output = tolerance_for(model, _TOLERANCE), model.task.outputs[-1]
    what = "scores" if output == "score" else output
    gap = compare(what, served[output], expected, tolerance, model.scale)
    if singles:
        one_by_one = [answer[output][0] for answer in singles]
        gap = max(gap, compare(what, one_by_one, expected, tolerance, model.scale))
    if encodes:
        with console.silenced():  # It warns of the long text.
            compare("vectors", others[0]["vector"], model.encode(texts2), tolerance)
    if model.labels and (
        served["label"] != model.decide(np.array(served["probabilities"]))
        or tuple(others[-1]["labels"]) != model.labels
    ):
        raise failure("its labels are not the model's")
    console.note(
        f"Checked the export in a new process: on {len(texts1)} awkward pairs its {what} "
        f"are within {gap:.0e} of the model's (limit {tolerance:.0e})."
    )


def sample(
    model: Matcher, folder: Path, pairs: Sequence[Sequence[str]]
) -> tuple[list[str], list[str], np.ndarray]:
    """Both texts of the pairs that are within an export's limits, and the model's answers."""
    limits = Limits(**layout.read_metadata(folder).get("limits", {}))
    texts1, texts2 = map(list, zip(*limits.untouched(pairs), strict=True))
    with console.silenced():  # It warns of the long text.
        return texts1, texts2, model.predict((texts1, texts2), verbose=0)


def run_in_session(folder: Path, requests: Sequence[Request]) -> list[dict[str, Any]]:
    """Answers `(signature, inputs)` requests on the CPU, in a process with no Keras or kmatch."""
    job = {"libraries": ops.text_libraries(folder), "requests": requests}
    return run_python([session.__file__], folder, job, CUDA_VISIBLE_DEVICES="-1")


def run_python(arguments: Sequence[str], folder: Path, job: Any, **variables: str) -> Any:
    """Runs a program in `folder`. It reads `job` as JSON, and its last line is its answer."""
    done = subprocess.run(
        [sys.executable, "-P", *arguments],
        input=json.dumps(job),
        cwd=folder,  # TensorFlow would read a `[` or `*` in the path as a pattern.
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | variables,
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        # TensorFlow follows its error with the traceback of where the op was made.
        errors = [line for line in lines if line.partition(":")[0].endswith("Error")] or lines[-1:]
        cause = errors[0][:300] if errors and done.returncode > 0 else f"status {done.returncode}"
        raise failure(f"a new process could not run it ({cause})")
    return json.loads(done.stdout.splitlines()[-1])


def tolerance_for(model: Matcher, in_float32: float) -> float:
    """How far an export's answers may be from the model's, if that computes `in_float32` or not."""
    is_exact = model.compute_dtype == "float32" and not tf.config.get_visible_devices("GPU")
    return in_float32 if is_exact else _LOW_PRECISION_TOLERANCE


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

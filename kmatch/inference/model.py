"""A loaded export: strings in, kmatch's answers out."""

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kmatch.errors import InputError, positive, warn
from kmatch.inference import export, inputs
from kmatch.inference.assisted import SecondStage
from kmatch.inference.cores import cores
from kmatch.inference.gate import FIRST_STAGE, SECOND_STAGE
from kmatch.inference.limits import Limits
from kmatch.inference.network import OnnxNetwork
from kmatch.inference.request import RequestReader
from kmatch.inference.tokenizers import tokenizer_of
from kmatch.tables.field_names import FieldNames


class _Unpacked(NamedTuple):
    predictions: np.ndarray
    truncated: np.ndarray


class Answer(_Unpacked):
    """A model's answers. It unpacks as `predictions, truncated`.

    Attributes:
        predictions: What `predict` returns.
        truncated: For each pair, whether a text was cut to fit a limit.
        stages: For each pair, 1 if the small model answered and 2 if its assistant joined in.
            `None` if the model has no second stage.
    """

    stages: np.ndarray | None = None

    def __repr__(self) -> str:
        stages = "" if self.stages is None else f", stages={self.stages!r}"
        return f"{super().__repr__()[:-1]}{stages})"

    def take(self, rows: slice) -> "Answer":
        """The answers to some of the pairs."""
        part = Answer(self.predictions[rows], self.truncated[rows])
        part.stages = None if self.stages is None else self.stages[rows]
        return part


class Model:
    """An exported model. Get one from `load`. Threads may share it, and it works after a fork.

    It is pickled as its folder's path, and each process that unpickles it loads it once.

    Attributes:
        labels: The classes, in the order of the probabilities' columns. Empty for scores.
        positive_label: Which of two classes means a match.
        threshold: The probability from which `decide` gives `positive_label`.
        scale: The lowest and the highest score, or `None` for classes.
        fields: The columns that it was trained on, as `fields.text1` and `fields.text2`, or `None`.
        limits: What one request may cost.
        assistant: The name of the transformer that is its second stage, or `None`.
    """

    def __init__(
        self,
        about: Mapping[str, Any],
        files: Mapping[str, bytes],
        threads: int,
        version: Path | None = None,
    ) -> None:
        self._origin = version and str(version.resolve()), threads, about["fingerprint"]
        self.labels: tuple[str, ...] = tuple(about["labels"])
        self.positive_label: str | None = about["positive_label"]
        self.fields = FieldNames.from_json(about.get("fields"))
        self.threshold: float | None = None
        self.scale: tuple[float, float] | None = None
        if self.positive_label is not None:
            self._positive = self.labels.index(self.positive_label)
            self.threshold = float(about["threshold"])
            if not 0 <= self.threshold <= 1:
                raise ValueError("the threshold is not a probability")
        if not self.labels:
            low, high = map(float, about["scale"])
            self.scale = low, high
        text = json.loads(files[export.TEXT])
        if text["network"]["width"] != (len(self.labels) or 2):
            raise ValueError("the labels are not the model's")
        self.limits = Limits.from_metadata(about["limits"])
        self._reader = RequestReader(
            self.limits,
            matches_softly=text["network"]["words"] is not None,
            **text["limits"],
        )
        self._tokenizer = tokenizer_of(**text["tokenizer"])
        tokens, prompt = self._tokenizer.tokens, text.get("prompt")
        self._tokens = (lambda each: tokens(prompt + each)) if prompt else tokens
        self._network = OnnxNetwork(files, threads, is_int8="int8" in about, **text["network"])
        self.assistant: str | None = about.get("assistant")
        self._second = None
        if self.assistant is not None:
            prefix, stage = export.ASSISTANT, text["second_stage"]
            own = {k.removeprefix(prefix): v for k, v in files.items() if k.startswith(prefix)}
            second = Model({**about, **stage["assistant"], "assistant": None}, own, threads)
            self._second = SecondStage(stage["gate"], about["temperature"], second._probabilities)

    def predict(self, texts1: Any, texts2: Any = None) -> np.ndarray:
        """Returns `[pairs, classes]` probabilities or `[pairs]` scores, in the order given.

        It warns if any text is cut, and raises `InputError` if the request passes a limit.

        Args:
            texts1: Each pair's first text or record: a list, array or column of texts, a list of
                dicts, or a DataFrame. Without `texts2`, the pairs: `(texts1, texts2)`, a list or
                array of pairs, or a table with the model's `fields`, or with `text1` and `text2`.
            texts2: Each pair's second text or record.
        """
        predictions, cut, _ = self._run(texts1, texts2)
        if cut:
            warn(
                f"{len(set(cut)):,} of {len(predictions):,} pairs pass a limit on length and are "
                "cut. `answer` says which.",
                stacklevel=2,
            )
        return predictions

    def answer(self, texts1: Any, texts2: Any = None) -> Answer:
        """As `predict`, with a flag for each pair in place of the warning that some are cut."""
        predictions, cut, unsure = self._run(texts1, texts2)
        answer = Answer(predictions, np.zeros(len(predictions), bool))
        answer.truncated[cut] = True
        if self._second:
            answer.stages = np.full(len(predictions), FIRST_STAGE)
            answer.stages[unsure] = SECOND_STAGE
        return answer

    def decide(self, probabilities: np.ndarray) -> list[str]:
        """The label of each row of probabilities, by the model's threshold if it has two."""
        if not self.labels:
            raise InputError(
                "A score model has no labels to decide on: `predict` gives its scores."
            )
        rows = np.asarray(probabilities, np.float32)
        if rows.shape[1:] != (len(self.labels),):
            wanted = f"[pairs, {len(self.labels)}]"
            raise InputError(f"probabilities must have shape {wanted}, not {list(rows.shape)}.")
        if self.threshold is None:
            ids = rows.argmax(1)
        else:
            is_match = rows[:, self._positive] >= np.float32(self.threshold)
            ids = np.where(is_match, self._positive, 1 - self._positive)
        return [self.labels[index] for index in ids.tolist()]

    def rehearse(self, texts1: list[str], texts2: list[str]) -> None:
        """Runs every stage on all of some pairs, which is the most that they could cost."""
        self._probabilities(texts1, texts2)
        if self._second:
            self._second.read(texts1, texts2)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, self._origin

    def _run(self, texts1: Any, texts2: Any) -> tuple[np.ndarray, list[int], list[int]]:
        """The predictions, the rows that were cut, and those that a second stage read."""
        sides = inputs.two_lists(texts1, texts2, self.fields)
        probabilities, cut = self._probabilities(*sides)
        unsure, more = self._second.revise(*sides, probabilities) if self._second else ([], [])
        if self.scale is None:
            return probabilities, cut + more, unsure
        low, high = self.scale
        return low + (high - low) * probabilities[:, 1], cut + more, unsure

    def _probabilities(self, texts1: list[str], texts2: list[str]) -> tuple[np.ndarray, list[int]]:
        request = self._reader.read(texts1, texts2, self._tokens)
        return self._network(request), request.cut


def load(path: str | os.PathLike[str], threads: int | None = None) -> Model:
    """Loads an ONNX export of kmatch.

    Args:
        path: A folder of versions, for the newest, or one version's folder.
        threads: The most cores that one call may use. By default, all that the process may.

    Example:
        >>> model = kmatch_lite.load("exported/mine")
        >>> model.decide(model.predict(["A dog runs."], ["An animal moves."]))
    """
    threads = cores() if threads is None else positive("threads", threads)
    return opened(export.newest_version(path), threads)


def opened(version: Path, threads: int, **limits: int) -> Model:
    """The model of one version, with `limits` in place of its own."""
    about, files = export.read(version)
    try:
        return Model(about | {"limits": about["limits"] | limits}, files, threads, version)
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise export.damaged(version, f"in its settings, {cause}") from None


@functools.lru_cache(4)
def _unpickled(version: str, threads: int, fingerprint: str) -> Model:
    model = load(version, threads)
    if model._origin[2] != fingerprint:
        raise InputError(f"{version} holds another model here than where it was first loaded.")
    return model

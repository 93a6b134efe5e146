"""A model as the jobs on collections use it: a first stage, and what scores its candidates."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch import console
from kmatch.errors import InputError
from kmatch.matching import finder_file
from kmatch.matching.candidates import NEIGHBOURS, Candidates
from kmatch.matching.finder_file import Columns, Learned
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.judge import Job
from kmatch.matching.reranker import Reranker
from kmatch.matching.spelling import Spelling
from kmatch.matching.terms import Reader
from kmatch.model import loading
from kmatch.model.saved import Saved
from kmatch.text.rules import TextRules
from kmatch.text.vectors import AUTO

if TYPE_CHECKING:
    from kmatch.hub.pretrained import Pieces
    from kmatch.model.matcher import Matcher

SEARCH_DEPTH = 30

_MODEL = "model.keras"
_UNTRAINED_SPELLING_SHARE = 0.4
_UNTRAINED_WIDTH = 128


class Finder:
    """Finds candidates and scores them. `reranker` is None if no job needs it."""

    def __init__(self, learned: Learned, reranker: Reranker | None) -> None:
        self._learned, self._reranker = learned, reranker
        self.columns = learned.columns
        # A reranker that was never trained on near misses gains errors from more of them.
        self.depth = SEARCH_DEPTH if learned.judges else NEIGHBOURS

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """The first stage's vectors."""
        return self._learned.first_stage.encode(texts)

    def probabilities(self, found: Candidates, job: Job) -> np.ndarray:
        """Each candidate's probability of being a match."""
        if not self._learned.judges:
            return self._rerank(*found.texts(np.arange(len(found))))
        spelling = self._learned.first_stage.spelling
        alike = spelling.similarities(found.texts1, found.texts2, found.rows, found.columns)
        return self._learned.judges[job].probabilities(found, job, alike, self._rerank)

    def threshold(self, job: Job) -> float:
        """The probability from which a candidate is a match."""
        if self._learned.judges:
            return self._learned.judges[job].threshold
        assert self._reranker
        return self._reranker.threshold

    def save(self, folder: Path) -> None:
        """Writes all that `load_finder` needs."""
        finder_file.write(folder, self._learned)
        if self._reranker:
            self._reranker.model.save(folder / _MODEL)

    def _rerank(self, texts1: list[str], texts2: list[str]) -> np.ndarray:
        assert self._reranker
        return self._reranker(texts1, texts2)


def open_finder(model: "str | os.PathLike[str] | Matcher", texts: Sequence[str]) -> Finder:
    """Prepares any model for a collection, whose `texts` tell which terms are rare."""
    if run := _trained_run(model):
        learned = finder_file.read(run)
        reranker = _needed_reranker(learned, run)
    else:
        is_stored = isinstance(model, str | os.PathLike)
        reranker = Reranker(loading.load(model, compile=False) if is_stored else model)  # type: ignore[arg-type]
        learned = Learned(_untrained_stage(reranker.model, texts), {})
        console.note(
            "This model was trained on pairs, so an untrained first stage finds its candidates. "
            "Training with --left and --right, or --clusters, is usually more accurate."
        )
    stage = learned.first_stage
    stage = dataclasses.replace(stage, spelling=stage.spelling.counting(texts))
    return Finder(dataclasses.replace(learned, first_stage=stage), reranker)


def load_finder(folder: Path) -> Finder:
    """Reads what `Finder.save` wrote."""
    learned = finder_file.read(folder)
    return Finder(learned, _needed_reranker(learned, folder))


def trained_columns(model: "str | os.PathLike[str] | Matcher") -> Columns | None:
    """The fields of the tables that a run was trained on. Refuses what is not a model."""
    run = _trained_run(model)
    return finder_file.read(run).columns if run else None


def stage_of_pieces(rules: TextRules, pieces: "Pieces | None") -> FirstStage:
    """An untrained first stage that has counted no texts. With no `pieces`, it reads spelling."""
    names, subwords = (pieces.names, pieces.subwords) if pieces else ([], False)
    table = pieces.vectors if pieces else np.zeros((0, _UNTRAINED_WIDTH), np.float16)
    spelling, nothing = Spelling(Reader(rules)), np.zeros(0, np.int32)
    return FirstStage(spelling, names, subwords, nothing, table, _UNTRAINED_SPELLING_SHARE)


def _trained_run(model: Any) -> Path | None:
    """The folder of a run that was trained on a collection."""
    if not isinstance(model, str | os.PathLike):
        if not hasattr(model, "task"):
            raise InputError(
                "The model is a run folder, a .keras file, an hf://NAME reranker or a Matcher, "
                f"not a {type(model).__name__}."
            )
        return None
    saved = Saved(model)
    if saved.folder is None or "collection" not in saved.record.get("data", {}):
        return None
    if not (saved.folder / finder_file.NAME).exists():
        raise InputError(
            f"{saved.folder} has no {finder_file.NAME} yet. Run its training command again."
        )
    return saved.folder


def _needed_reranker(learned: Learned, folder: Path) -> Reranker | None:
    if learned.judges and not any(judge.reranked for judge in learned.judges.values()):
        return None
    return Reranker(loading.load(folder / _MODEL, compile=False))


def _untrained_stage(model: "Matcher", texts: Sequence[str]) -> FirstStage:
    """On the model's own word vectors if it matches softly, and otherwise on those for `texts`."""
    from kmatch.hub.pretrained import Pieces, subwords_for

    if not getattr(model.encoder, "soft_match", False):
        _, rules, pieces = subwords_for(texts, AUTO)
        return stage_of_pieces(rules, pieces)
    tokenizer: Any = model.encoder.preprocessor.tokenizer
    vectors = model.encoder.table.vectors.numpy()[1:]
    return stage_of_pieces(tokenizer.rules, Pieces(tokenizer.pieces, vectors, tokenizer.subwords))

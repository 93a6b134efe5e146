"""Opens any model for link, dedupe and search. Only one with no ONNX form loads TensorFlow."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from kmatch.errors import InputError
from kmatch.matching.reranker import OnnxScorer, PairScorer
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import first_stage, names, runs

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

ModelSource: TypeAlias = "str | os.PathLike[str] | Matcher"


def is_model(source: object) -> bool:
    """Whether `source` is meant as a model, and not as a table."""
    if not isinstance(source, str | os.PathLike):
        return hasattr(source, "run_on_known_matches")
    path = Path(source).expanduser()
    is_named = os.fspath(source).startswith("hf://") or path.suffix == ".keras"
    return is_named or (path / names.RECORD).is_file()


def open_model(source: ModelSource) -> TrainedModel:
    """Opens a run folder, a `.keras` file, an `hf://NAME` reranker or a loaded model."""
    if isinstance(source, str | os.PathLike):
        return _open_stored(source)
    if not hasattr(source, "task"):
        raise InputError(
            "The model is a run folder, a .keras file, an hf://NAME reranker or a Matcher, "
            f"not a {type(source).__name__}."
        )
    from kmatch.api import keras_models

    if run := source.run_on_known_matches:
        load_reranker = functools.partial(keras_models.pair_scorer, source)
        return TrainedModel.from_stored(first_stage.read(run), load_reranker, run)
    return keras_models.trained_on_pairs(source)


def _open_stored(source: str | os.PathLike[str]) -> TrainedModel:
    if run := runs.run_on_known_matches(source):
        load_reranker = functools.partial(_reranker_of_run, run)
        return TrainedModel.from_stored(first_stage.read(run), load_reranker, run)
    from kmatch.api import keras_models

    return keras_models.saved_from_pairs(source)


def _reranker_of_run(run: Path) -> PairScorer:
    if (path := run / names.RERANKER).exists():
        return OnnxScorer(path.read_bytes(), path)
    from kmatch.api import keras_models

    return keras_models.saved_pair_scorer(run)


def reranker_of_index(files: dict[str, bytes], path: Path) -> PairScorer:
    """The reverse of `PairScorer.files`, for the index at `path`."""
    if names.RERANKER in files:
        return OnnxScorer(files[names.RERANKER], path)
    if names.MODEL not in files:
        raise InputError(f"{path}: is damaged (it has no reranker). Make it again.")
    from kmatch.api import keras_models

    return keras_models.packed_pair_scorer(files[names.MODEL], path)

"""The models that need Keras: those trained on pairs, those in memory, and those stored earlier."""

import functools
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kmatch import console
from kmatch.errors import InputError, KmatchError
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.reranker import PairScorer
from kmatch.matching.trained_model import TrainedModel
from kmatch.model.saved import Saved
from kmatch.store import names
from kmatch.tables.field_names import FieldNames
from kmatch.text.vectors import AUTO

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher


def trained_on_pairs(model: "Matcher") -> TrainedModel:
    """A loaded model, with an untrained first stage."""
    return _with_untrained_stage(lambda: model, model.fields, None)


def saved_from_pairs(source: str | os.PathLike[str]) -> TrainedModel:
    """Likewise a saved one, which is checked now and loaded on first use."""
    saved = Saved(source)
    return _with_untrained_stage(lambda: saved.model, saved.fields, saved.folder)


def pair_scorer(model: "Matcher") -> PairScorer:
    """A loaded model as a reranker."""
    from kmatch.exporting import reranker  # It imports TensorFlow.

    return reranker.pair_scorer(model)


def saved_pair_scorer(source: Path) -> PairScorer:
    """A saved model as a reranker."""
    return pair_scorer(Saved(source).model)


def packed_pair_scorer(content: bytes, index: Path) -> PairScorer:
    """The `.keras` file in an index as a reranker. Keras reads only from a path."""
    with tempfile.TemporaryDirectory(prefix="kmatch-") as folder:
        path = Path(folder, names.MODEL)
        try:
            path.write_bytes(content)
            return saved_pair_scorer(path)
        except OSError as error:
            raise KmatchError(
                f"{index}: its model cannot be unpacked in {path.parent.parent}: {error.strerror}."
            ) from None
        except InputError as error:
            raise InputError(str(error).replace(folder, str(index))) from None


def _with_untrained_stage(
    load: Callable[[], "Matcher"], fields: FieldNames | None, folder: Path | None
) -> TrainedModel:
    load_reranker = functools.cache(lambda: pair_scorer(load()))

    def load_first_stage(texts: Sequence[str]) -> FirstStage:
        load_reranker()  # A model that cannot rerank is refused before any text is encoded.
        console.note(
            "This model was trained on pairs, so an untrained first stage finds its candidates. "
            "Training with --left and --right, or --clusters, is usually more accurate."
        )
        return _untrained_stage(load(), texts)

    # Names such as text1 and text2 say nothing of another table's columns.
    sides = () if fields is None or fields.are_whole_texts else fields.unmarked
    return TrainedModel(load_first_stage, load_reranker, fields=sides, folder=folder)


def _untrained_stage(model: "Matcher", texts: Sequence[str]) -> FirstStage:
    """On the model's own word vectors if it matches softly, and otherwise on those for `texts`."""
    from kmatch.hub.pretrained import Pieces, subwords_for

    if not getattr(model.encoder, "soft_match", False):
        _, rules, pieces = subwords_for(texts, AUTO)
        return FirstStage.untrained(rules, pieces)
    tokenizer: Any = model.encoder.preprocessor.tokenizer
    vectors = model.encoder.table.vectors.numpy()[1:]
    pieces = Pieces(tokenizer.pieces, vectors, tokenizer.subwords)
    return FirstStage.untrained(tokenizer.rules, pieces)

"""What the encoders that read word vectors share."""

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from keras import ops

from kmatch.data.in_memory import all_texts
from kmatch.encoders.encoder import Encoder
from kmatch.encoders.soft_vocabulary import build_soft_vocabulary
from kmatch.encoders.word_vocabulary import build_vocabulary
from kmatch.errors import InputError, fraction, positive
from kmatch.layers.dense import PlainDense
from kmatch.layers.input_table import WordInputs
from kmatch.layers.layouts import Features
from kmatch.layers.rows import TokenDropout
from kmatch.layers.soft_match import PieceTable
from kmatch.layers.word_table import POSITION_FEATURES, WordTable, position_features
from kmatch.match import Batch, Side, Tensor
from kmatch.tokenizers.preprocessor import Preprocessor
from kmatch.tokenizers.soft_preprocessor import SoftMatchPreprocessor
from kmatch.tokenizers.word_preprocessor import WordPreprocessor


class WordEncoder(Encoder):
    """An encoder over frozen word vectors. Make one with `from_pairs`.

    Args:
        preprocessor: Made by `from_pairs`. It decides whether matches are soft.
        vector_width: The width of the word vectors.
        exact_match: Whether each token also says how well the other text matches it, and how rare
            it is. The papers have no such features.
        positions: Whether each token also says how early it stands, and how long its text is.
            That helps in ranking answers.
        dropout: The rate, for the word vectors and throughout. The papers have 0.2.
        word_dropout: Another rate for the word vectors.
        projected_width: If given, the word vectors reach the other layers only through a trained
            projection to this width, which leaves little room to memorise words.

    Attributes:
        soft_options: What `from_pairs` passes to the class, unless told otherwise, along with soft
            matches.
    """

    soft_options: ClassVar[Mapping[str, Any]] = {}

    def __init__(
        self,
        preprocessor: Preprocessor,
        *,
        vector_width: int,
        exact_match: bool = True,
        positions: bool = False,
        dropout: float = 0.1,
        word_dropout: float | None = None,
        projected_width: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(preprocessor, **kwargs)
        self.vector_width = vector_width
        self.exact_match = exact_match
        self.positions = positions
        tokenizer: Any = preprocessor.tokenizer
        self.soft_match = hasattr(tokenizer, "pieces")
        self.table: Any
        if self.soft_match:
            self.table = PieceTable(tokenizer.size, len(tokenizer.pieces), vector_width)
        else:
            self.table = WordTable(tokenizer.size, vector_width)
        self.dropout = TokenDropout(fraction("dropout", dropout))
        self.word_dropout = self.word_projection = None
        if word_dropout is not None:
            self.word_dropout = TokenDropout(fraction("word_dropout", word_dropout))
        if projected_width is not None:
            units = positive("projected_width", projected_width)
            self.word_projection = PlainDense.between(vector_width, units)

    @classmethod
    def from_pairs(
        cls,
        pairs: Any,
        vectors: str | os.PathLike[str] | None = "auto",
        *,
        soft_match: bool | None = None,
        max_words: int = 100_000,
        max_length: int = 65_536,
        filter_symbols: bool | None = None,
        vector_width: int | None = None,
        **options: Any,
    ) -> Self:
        """Makes an encoder from word vectors, and from how rare each word is in training pairs.

        Args:
            pairs: The training pairs, in any form that `Matcher.fit` takes. Never pass test pairs.
            vectors: `hf://NAME` or a model's folder, for its subwords; a GloVe, word2vec or
                fastText text file; or `"glove.840B.300d"`. `"auto"` is an English or a multilingual
                MiniLM's subwords, as the text needs, if matches are soft and the hub can be
                reached. `"none"` or `None` never goes online.
            soft_match: Whether tokens match by spelling and meaning too, and text is normalised.
                That is the default, unless `exact_match` is off, as in the papers.
            max_words: The most words to take from a file of vectors, and the most hashed buckets.
            max_length: The limit on each text, in tokens.
            filter_symbols: `True` drops punctuation, symbols and emoji, and `False` keeps them.
                By default, soft matching keeps symbols and signs, as in `C++`, `-5` and `x > 5`.
            vector_width: Narrows the vectors to this many principal components. With soft matches
                the default is 128.
            **options: Arguments of the encoder's class.
        """
        makers = [vars(kind)["__init__"] for kind in cls.__mro__ if "__init__" in vars(kind)]
        known = {name for maker in makers for name in inspect.signature(maker).parameters}
        if unknown := sorted(set(options) - known):
            raise InputError(f"{cls.__name__} has no option named {', '.join(unknown)}.")
        texts = list(dict.fromkeys(all_texts(pairs)))
        positive("max_words", max_words)
        if vector_width is not None:
            positive("vector_width", vector_width)
        if soft_match is None:
            soft_match = options.get("exact_match", True)
        if vectors == "none" or (vectors == "auto" and not soft_match):
            vectors = None
        preprocessor: Preprocessor
        if soft_match:
            words = build_soft_vocabulary(texts, vectors, max_words, filter_symbols, vector_width)
            preprocessor = SoftMatchPreprocessor(words.tokenizer, max_length)
            options = _with_defaults(options, cls.soft_options)
        else:
            words = build_vocabulary(texts, vectors, max_words, filter_symbols is not False)
            words = words.narrowed(vector_width or words.vectors.shape[1])
            preprocessor = WordPreprocessor(words.tokenizer, max_length)
        encoder = cls(preprocessor, vector_width=words.vectors.shape[1], **options)
        encoder.table.vectors.assign(words.vectors)
        encoder.table.idf.assign(words.idf)
        return encoder

    @property
    def feature_width(self) -> int:
        """The width of what `embed` gives."""
        words = self.word_projection.units if self.word_projection else self.vector_width
        return (
            words + self.table.match_width * self.exact_match + POSITION_FEATURES * self.positions
        )

    def embed(
        self, batch: Batch, side: int, training: bool = False, packed: bool = False
    ) -> Features:
        """Side 1 or 2 as `[batch, length, ...]`: word vectors after dropout, and the features.

        With soft matches, memory is linear in the texts' lengths only if `packed`.
        """
        reading = self.read(batch, packed)
        features = reading.features and reading.features[side - 1]
        return self.inputs(reading.vectors[side - 1], features, training)

    def token_features(self, batch: Batch, side: int) -> Tensor | None:
        """What each token of side 1 or 2 has besides its word vector, if anything."""
        features = self.read(batch).features
        return features and features[side - 1]

    def read(self, batch: Batch, packed: bool = False) -> WordInputs:
        """All that needs no trained weight."""
        found = self.table.read(batch, packed, self.exact_match)
        kinds = [found.features] if found.features else []
        if self.positions:
            scale = self.table.feature_scale
            kinds.append([position_features(batch[f"mask{n}"], scale) for n in "12"])
        features = tuple(
            ops.concatenate([ops.cast(part, self.compute_dtype) for part in side], -1)
            for side in zip(*kinds, strict=True)
        )
        return found._replace(features=features or None)

    def inputs(self, vectors: Tensor, features: Tensor | None, training: bool) -> Features:
        """What the first layer gets, from some tokens' part of what `read` gives."""
        vectors = (self.word_dropout or self.dropout)(vectors, training=training) * self.table.gain
        if not self.word_projection:
            return Features(vectors, features)
        return Features(None, Features(self.word_projection(vectors), features).joined)

    def sides(
        self, batch: Batch, vectors: Sequence[Tensor], reading: WordInputs | None = None
    ) -> tuple[Side, Side]:
        """The record for each side, given its `[batch, width]` vector."""
        embeddings = (reading or self.table.read(batch, packed=False, matches=False)).vectors
        side1, side2 = (
            Side(batch[f"ids{n}"], batch[f"mask{n}"], words * self.table.gain, vector)
            for n, words, vector in zip("12", embeddings, vectors, strict=True)
        )
        return side1, side2

    def get_config(self) -> dict[str, Any]:
        config = {
            **super().get_config(),
            "vector_width": self.vector_width,
            "exact_match": self.exact_match,
            "positions": self.positions,
            "dropout": self.dropout.rate,
        }
        # Only if set, since a subclass of your own need not take them.
        if self.word_dropout:
            config["word_dropout"] = self.word_dropout.rate
        if self.word_projection:
            config["projected_width"] = self.word_projection.units
        return config


def _with_defaults(options: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A `dropout` that is asked for holds throughout, so no default rate of one part stays."""
    is_overruled = "dropout" in options
    kept = {k: v for k, v in defaults.items() if not (is_overruled and k.endswith("_dropout"))}
    return kept | options

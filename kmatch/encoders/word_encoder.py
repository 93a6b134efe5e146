"""What the encoders that read word vectors share."""

import inspect
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from keras import ops

from kmatch.encoders.encoder import Encoder
from kmatch.errors import InputError, fraction, positive
from kmatch.layers.layouts import Features
from kmatch.layers.rows import TokenDropout
from kmatch.layers.word_table import MATCH_FEATURES, POSITION_FEATURES, WordTable, position_features
from kmatch.match import Batch, Side, Tensor

if TYPE_CHECKING:
    from kmatch.data import Pairs
    from kmatch.text.preprocessor import Preprocessor


class WordEncoder(Encoder):
    """An encoder over frozen word vectors. Make one with `from_pairs`.

    Args:
        preprocessor: A `WordPreprocessor`.
        vector_width: The width of the word vectors.
        exact_match: Whether each token also says if the other text has its word or stem, and how
            rare it is. The papers have no such features.
        positions: Whether each token also says how early it stands, and how long its text is.
            That helps in ranking answers.
        dropout: The rate, for the word vectors and throughout. The papers have 0.2.
    """

    def __init__(
        self,
        preprocessor: "Preprocessor",
        *,
        vector_width: int,
        exact_match: bool = True,
        positions: bool = False,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(preprocessor, **kwargs)
        self.vector_width = vector_width
        self.exact_match = exact_match
        self.positions = positions
        self.table = WordTable(preprocessor.tokenizer.size, vector_width)
        self.dropout = TokenDropout(fraction("dropout", dropout))

    @classmethod
    def from_pairs(
        cls,
        pairs: "Pairs",
        vectors: str | os.PathLike[str] | None = None,
        *,
        max_words: int = 100_000,
        max_length: int = 65_536,
        filter_symbols: bool = True,
        vector_width: int | None = None,
        **options: Any,
    ) -> Self:
        """Makes an encoder whose vocabulary comes from training pairs and word vectors.

        Args:
            pairs: The training pairs. Never pass test pairs.
            vectors: A GloVe, word2vec or fastText text file, `"glove.840B.300d"`, or `hf://NAME`
                for a hub model's subwords. Words with no vector get a hashed one.
            max_words: The cap on the vocabulary: training words first, then the vectors' own.
            max_length: The limit on each text, in tokens.
            filter_symbols: Whether to drop punctuation, symbols and emoji.
            vector_width: Narrows the vectors to this many principal components, for speed.
            **options: Arguments of the encoder's class.
        """
        # Imported here so that the encoders themselves need no TensorFlow.
        from kmatch.text.vocabulary import build_vocabulary
        from kmatch.text.word_preprocessor import WordPreprocessor

        makers = [vars(kind)["__init__"] for kind in cls.__mro__ if "__init__" in vars(kind)]
        known = {name for maker in makers for name in inspect.signature(maker).parameters}
        if unknown := sorted(set(options) - known):
            raise InputError(f"{cls.__name__} has no option named {', '.join(unknown)}.")
        texts = list(dict.fromkeys([*pairs.texts1, *pairs.texts2]))
        words = build_vocabulary(texts, vectors, positive("max_words", max_words), filter_symbols)
        if vector_width is not None:
            words = words.narrowed(positive("vector_width", vector_width))
        preprocessor = WordPreprocessor(words.tokenizer, max_length)
        encoder = cls(preprocessor, vector_width=words.vectors.shape[1], **options)
        encoder.table.vectors.assign(words.vectors)
        encoder.table.idf.assign(words.idf)
        return encoder

    @property
    def feature_width(self) -> int:
        """The width of what `embed` gives."""
        extra = MATCH_FEATURES * self.exact_match + POSITION_FEATURES * self.positions
        return self.vector_width + extra

    def embed(self, batch: Batch, side: int, training: bool = False) -> Features:
        """Side 1 or 2 as `[batch, length, ...]`: word vectors after dropout, and the features."""
        vectors = self.dropout(self.table(batch[f"ids{side}"]), training=training)
        return Features(vectors, self.token_features(batch, side))

    def token_features(self, batch: Batch, side: int) -> Tensor | None:
        """What each token has besides its word vector, if anything."""
        features = []
        if self.exact_match:
            features.append(self.table.match_features(batch[f"ids{side}"], batch[f"shared{side}"]))
        if self.positions:
            features.append(ops.cast(position_features(batch[f"mask{side}"]), self.compute_dtype))
        return ops.concatenate(features, -1) if features else None

    def sides(self, batch: Batch, vectors: Sequence[Tensor]) -> tuple[Side, Side]:
        """The record for each side, given its `[batch, width]` vector."""
        side1, side2 = (
            Side(batch[f"ids{n}"], batch[f"mask{n}"], self.table(batch[f"ids{n}"]), vector)
            for n, vector in zip("12", vectors, strict=True)
        )
        return side1, side2

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "vector_width": self.vector_width,
            "exact_match": self.exact_match,
            "positions": self.positions,
            "dropout": self.dropout.rate,
        }

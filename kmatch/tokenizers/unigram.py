"""XLM-RoBERTa's subwords, split as Hugging Face splits them."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from kmatch.tokenizers.scored_pieces import (
    NOT_TEXT,
    SPACES,
    ScoredPieceTokenizer,
    isolate,
    split_at,
)
from kmatch.tokenizers.tokenizer import lookup_table

WORD_START = "▁"
# A character with the marks that join it is a cluster. A control character takes no marks.
CONTROLS = r"\p{Cc}\p{Cf}\p{Zl}\p{Zp}"
JOINING = (
    r"[\p{M}\x{E33}\x{EB3}\x{200C}\x{200D}\x{FF9E}\x{FF9F}\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]"
)
LONGEST_FOLDED_BYTES = 5
_LONGEST_FOLDED_CHARACTERS = 3
# SentencePiece adds scores in float32. Multiples of this add exactly, so that it settles a tie,
# as between "11" "1" and "1" "11", as Hugging Face does.
_SCORE_STEP = 2**-14


@keras.saving.register_keras_serializable(package="kmatch")
class UnigramTokenizer(ScoredPieceTokenizer):
    """Cuts each word into the pieces whose log-probabilities have the highest sum.

    Args:
        vocabulary: The pieces, in the order of their ids. One that starts a word starts with `▁`.
        scores: Their log-probabilities.
        folds: What characters become before that. A cluster of up to five bytes becomes the fold
            of its shortest start that has one. All else is folded a character at a time.
        **kwargs: As in `ScoredPieceTokenizer`.
    """

    algorithm = "UNIGRAM"

    def __init__(
        self,
        vocabulary: Sequence[str],
        scores: Sequence[float | None],
        folds: Mapping[str, str],
        **kwargs: Any,
    ) -> None:
        rounded = [score and round(score / _SCORE_STEP) * _SCORE_STEP for score in scores]
        super().__init__(vocabulary, rounded, **kwargs)
        self.folds = dict(folds)
        if self.folds:
            self._folds = lookup_table(self.folds, tf.string, NOT_TEXT)
            self.tables += (self._folds,)

    def words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        replace = tf.strings.regex_replace
        texts = replace(self._folded(texts) if self.folds else texts, WORD_START, f" {WORD_START}")
        words = split_at(replace(texts, f"[{SPACES}]+", " "), b" ")
        return words.with_values(replace(words.values, f"^{WORD_START}?", WORD_START))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "folds": self.folds}

    def _folded(self, texts: tf.Tensor) -> tf.Tensor:
        cluster = f"(?:[^{CONTROLS}]|{JOINING}){JOINING}+"
        parts = isolate(texts, cluster)
        changing = "".join(rf"\x{{{ord(key):X}}}" for key in self.folds if len(key) == 1)
        characters = isolate(parts.values, f"[{changing}]")
        folds = self._folds.lookup(characters.values)
        stays = (folds == NOT_TEXT) | (tf.strings.length(characters.values, unit="UTF8_CHAR") > 1)
        folds = characters.with_values(tf.where(stays, characters.values, folds))
        folded = tf.strings.reduce_join(folds, axis=1)
        is_short = tf.strings.length(parts.values) <= LONGEST_FOLDED_BYTES
        is_short &= tf.strings.regex_full_match(parts.values, cluster)
        for length in range(_LONGEST_FOLDED_CHARACTERS, 0, -1):
            fold = self._folds.lookup(tf.strings.substr(parts.values, 0, length, unit="UTF8_CHAR"))
            folded = tf.where(is_short & (fold != NOT_TEXT), fold, folded)
        return tf.strings.reduce_join(parts.with_values(folded), axis=1)

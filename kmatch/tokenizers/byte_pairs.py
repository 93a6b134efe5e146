"""RoBERTa's subwords, split as Hugging Face splits them."""

import itertools
from typing import Any

import keras
import tensorflow as tf

from kmatch.tokenizers.scored_pieces import SPACES, ScoredPieceTokenizer, isolate, regrouped

CONTRACTIONS = "'s|'t|'re|'ve|'m|'ll|'d"
WORD_CLASSES = r"\p{L}", r"\p{N}", rf"[^{SPACES}\p{{L}}\p{{N}}]"


def _byte_letters() -> str:
    visible = {*range(0x21, 0x7F), *range(0xA1, 0x100)} - {0xAD}
    spare = itertools.count(0x100)
    return "".join(chr(byte if byte in visible else next(spare)) for byte in range(256))


BYTE_LETTERS = _byte_letters()
"""The character that stands for each byte in the vocabulary."""


@keras.saving.register_keras_serializable(package="kmatch")
class BytePairTokenizer(ScoredPieceTokenizer):
    """Starts from a word's bytes, and again and again joins the two that make the best piece.

    A piece's score is minus the rank of the merge that makes it. A word includes the space before
    it, so white space changes the tokens.

    Args:
        prefix_space: Whether a text that does not start with a space gets one.
        **kwargs: As in `ScoredPieceTokenizer`.
    """

    algorithm = "BPE"

    def __init__(self, *, prefix_space: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.prefix_space = prefix_space

    def words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self.prefix_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        # The last space of a run goes with what follows. RE2 cannot look ahead, so it splits twice.
        parts = isolate(texts, f"[{SPACES}][^{SPACES}]+")
        word = "|".join([CONTRACTIONS, *(f" ?{kind}+" for kind in WORD_CLASSES), f"[{SPACES}]+"])
        words = regrouped(parts, isolate(parts.values, word))
        codes = tf.strings.unicode_decode(words.values, "ISO-8859-1")  # Each byte's own number.
        letters = tf.gather([ord(letter) for letter in BYTE_LETTERS], codes)
        return words.with_values(tf.strings.unicode_encode(letters, "UTF-8"))

    def split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """The pieces as text, with `▁` for a space and `\\xNN` for a part of a character."""
        pieces = super().split(texts)
        shown = [_readable(piece.decode()) for piece in pieces.values.numpy()]
        return pieces.with_values(tf.constant(shown, tf.string))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "prefix_space": self.prefix_space}


def _readable(piece: str) -> str:
    if not set(piece) <= set(BYTE_LETTERS):  # An added token, which is text already.
        return piece
    return bytes(map(BYTE_LETTERS.index, piece)).decode(errors="backslashreplace").replace(" ", "▁")

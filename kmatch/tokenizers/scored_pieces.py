"""Tokenizers that cut words into pieces by their scores, with SentencePiece's op."""

import re
import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from kmatch.tokenizers.subword_tokenizer import SubwordTokenizer, text_ops
from kmatch.tokenizers.tokenizer import lookup_table

SPACES = r"\t-\r\x{85}\p{Z}"
"""Unicode's white space, for the inside of a class of RE2."""
NOT_TEXT = b"\xff"
"""A byte that UTF-8 never has."""
# A trie of one block with no keys. Given no map at all, SentencePiece says so on standard error.
_EMPTY_CHARACTER_MAP = struct.pack("<257Ix", 1024, 1 << 10, *[1 << 31] * 255)


class AddedToken(NamedTuple):
    """A token such as `<mask>`, which is found in the raw text and may swallow spaces beside it."""

    content: str
    id: int
    strips_left: bool
    strips_right: bool

    def pattern(self, before: str, after: str) -> str:
        """What finds it, given patterns for the spaces on each side."""
        return before * self.strips_left + re.escape(self.content) + after * self.strips_right


class ScoredPieceTokenizer(SubwordTokenizer):
    """Finds the added tokens, splits the text between them into words, and cuts each word.

    A subclass names its `algorithm` and writes `words`.

    Args:
        vocabulary: The pieces, in the order of their ids.
        scores: One for each piece, or `None` if no word is ever cut into it.
        special_ids: The id of each of `unk`, `cls` and `sep`.
        added_tokens: The fields of each `AddedToken`.
    """

    algorithm: str

    def __init__(
        self,
        vocabulary: Sequence[str],
        scores: Sequence[float | None],
        special_ids: Mapping[str, int],
        added_tokens: Sequence[Sequence[Any]],
    ) -> None:
        super().__init__(vocabulary)
        self.scores = list(scores)
        self.unk_id, self.cls_id, self.sep_id = (special_ids[r] for r in ("unk", "cls", "sep"))
        added = (AddedToken(*fields) for fields in added_tokens)
        self.added_tokens = sorted(added, key=lambda token: -len(token.content))
        self._added_ids = lookup_table({t.content: t.id for t in self.added_tokens}, tf.int64, -1)
        self._pieces = text_ops().SentencepieceTokenizer(self._sentencepiece_model())
        self.tables = (self._added_ids, self._pieces)

    def words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """`[batch]` strings to `[batch, (words)]`, spelled as the vocabulary spells them."""
        raise NotImplementedError

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
        spaces = f"[{SPACES}]*"
        parts = isolate(texts, "|".join(t.pattern(spaces, spaces) for t in self.added_tokens))
        bare = tf.strings.regex_replace(parts.values, f"^[{SPACES}]+|[{SPACES}]+$", "")
        added = tf.maximum(self._added_ids.lookup(parts.values), self._added_ids.lookup(bare))
        is_added = added >= 0
        words = self.words(tf.where(is_added, "", parts.values))
        pieces = regrouped(words, tf.cast(self._pieces.tokenize(words.values), tf.int64))
        whole = tf.RaggedTensor.from_row_lengths(
            added[is_added], tf.cast(is_added, tf.int64), validate=False
        )
        return regrouped(parts, tf.concat([pieces, whole], axis=1))

    def scored_pieces(self) -> dict[str, tuple[int, float]]:
        """The id and the score of each piece that words are cut into."""
        rows = enumerate(zip(self.vocabulary, self.scores, strict=True))
        return {
            piece: (number, score)
            for number, (piece, score) in rows
            if piece and score is not None and number != self.unk_id
        }

    def get_config(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary,
            "scores": self.scores,
            "special_ids": {"unk": self.unk_id, "cls": self.cls_id, "sep": self.sep_id},
            "added_tokens": [list(token) for token in self.added_tokens],
        }

    def _sentencepiece_model(self) -> bytes:
        """A model that has these ids and changes no character."""
        from sentencepiece.sentencepiece_model_pb2 import ModelProto

        model = ModelProto(
            trainer_spec={"model_type": self.algorithm},
            normalizer_spec={
                "precompiled_charsmap": _EMPTY_CHARACTER_MAP,
                "add_dummy_prefix": False,
                "remove_extra_whitespaces": False,
                "escape_whitespaces": False,
            },
        )
        scored = {number: (piece, score) for piece, (number, score) in self.scored_pieces().items()}
        for number in range(self.size):
            if number in scored:
                model.pieces.add(piece=scored[number][0], score=scored[number][1])
            else:  # It holds the id's place, under a name that no word has.
                kind = "UNKNOWN" if number == self.unk_id else "CONTROL"
                model.pieces.add(piece=f"id {number}", type=kind)
        return model.SerializeToString()


def isolate(texts: tf.Tensor, pattern: str) -> tf.RaggedTensor:
    """Each text as the pattern's matches and the stretches between them."""
    # tensorflow-text's `regex_split` would end a text at its first NUL.
    marked = tf.strings.regex_replace(texts, pattern, NOT_TEXT + rb"\0" + NOT_TEXT)
    return split_at(marked, NOT_TEXT)


def split_at(texts: tf.Tensor, byte: bytes) -> tf.RaggedTensor:
    """The stretches of each text between occurrences of `byte`, less empty ones."""
    found = tf.raw_ops.StringSplit(input=texts, delimiter=byte, skip_empty=True)
    splits = tf.searchsorted(found.indices[:, 0], tf.range(found.shape[0] + 1), out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(found.values, splits, validate=False)


def regrouped(parts: tf.RaggedTensor, items: tf.RaggedTensor) -> tf.RaggedTensor:
    """`[rows, (items)]`, given `[rows, (parts)]` and `[parts, (items)]`."""
    splits = tf.gather(items.row_splits, parts.row_splits)
    return tf.RaggedTensor.from_row_splits(items.values, splits, validate=False)

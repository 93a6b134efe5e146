"""BERT's subwords, split as Hugging Face splits them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from kmatch.errors import InputError
from kmatch.tokenizers.scored_pieces import regrouped
from kmatch.tokenizers.subword_tokenizer import SubwordTokenizer, text_ops
from kmatch.tokenizers.tokenizer import lookup_table, split_at_spaces

SPECIAL_TOKENS = {"unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "pad": "[PAD]", "mask": "[MASK]"}

LONGEST_WORD = 100
DROPPED = r"[\x00-\x08\x0B\x0C\x0E-\x1F\x7F-\x{9F}\p{Cf}\p{Co}\x{FFFD}]"
PUNCTUATION = r"!-/:-@\[-`{-~\p{P}"
CHINESE = (
    r"\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF}"
    r"\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}"
)
# Stands for a special token's brackets, which would be split off. Clean text never has it.
MARK = "\x01"


@keras.saving.register_keras_serializable(package="kmatch")
class WordPieceTokenizer(SubwordTokenizer):
    """Splits text into the longest pieces that the vocabulary has.

    Args:
        vocabulary: The pieces, in the order of their ids.
        lowercase: Whether to lower-case text.
        strip_accents: Whether to decompose letters and drop their accents.
        split_chinese: Whether each Chinese character is a word.
        special_tokens: The piece for each of `unk`, `cls`, `sep`, `pad` and `mask`.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        lowercase: bool = True,
        strip_accents: bool = True,
        split_chinese: bool = True,
        special_tokens: Mapping[str, str] = SPECIAL_TOKENS,
    ) -> None:
        super().__init__(vocabulary)
        tensorflow_text = text_ops()
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.split_chinese = split_chinese
        self.special_tokens = dict(special_tokens)
        ids = {piece: index for index, piece in enumerate(self.vocabulary)}
        for role in ("unk", "cls", "sep"):
            if special_tokens[role] not in ids:
                raise InputError(f'The vocabulary lacks the token "{special_tokens[role]}".')
        self.unk_id, self.cls_id, self.sep_id = (
            ids[special_tokens[role]] for role in ("unk", "cls", "sep")
        )
        self.spelled = [
            piece[1:-1]
            for piece in special_tokens.values()
            if piece in ids and re.fullmatch(r"\[[A-Za-z]+\]", piece)
        ]
        for name in self.spelled:
            ids[MARK + (name.lower() if lowercase else name)] = ids[f"[{name}]"]
        self.tables = (lookup_table(ids, tf.int64, -1),)
        self._decompose = tensorflow_text.normalize_utf8
        self._pieces = tensorflow_text.WordpieceTokenizer(
            self.tables[0],
            max_bytes_per_word=4 * LONGEST_WORD,
            unknown_token=special_tokens["unk"],
        )

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        words = split_at_spaces(self._normalize(texts))
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > LONGEST_WORD
        ids = self._pieces.tokenize(tf.where(too_long, self.special_tokens["unk"], words.values))
        return regrouped(words, ids)

    def get_config(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary,
            "lowercase": self.lowercase,
            "strip_accents": self.strip_accents,
            "split_chinese": self.split_chinese,
            "special_tokens": self.special_tokens,
        }

    def _normalize(self, texts: tf.Tensor) -> tf.Tensor:
        """Cleans texts and leaves ASCII white space between their words."""
        replace = tf.strings.regex_replace
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
        texts = replace(replace(texts, DROPPED, ""), r"[^\P{Z} ]", " ")
        if self.spelled:
            texts = replace(texts, rf"\[({'|'.join(self.spelled)})\]", rf" {MARK}\1 ")
        if self.strip_accents:
            texts = replace(self._decompose(texts, "NFD"), r"\p{Mn}", "")
        if self.lowercase:
            # Hugging Face lowers letter by letter, so it never makes a final sigma.
            texts = tf.strings.lower(replace(texts, "Σ", "σ"), "utf-8")
        alone = PUNCTUATION + (CHINESE if self.split_chinese else "")
        return replace(texts, f"[{alone}]", r" \0 ")

"""Words, for whatever reads text without a model's own tokenizer."""

import re
import unicodedata

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: no spaces, so each character stands alone.
_UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af"
)
# `\w` would end a word at every accent or vowel sign that is a character of its own.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_UNSPACED_MARKS = "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd\u3099\u309a"

UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(f"[{_UNSPACED}][{_UNSPACED_MARKS}]*|(?:[^\\W{_UNSPACED}]+|[{_MARKS}])+")


def text_key(text: str) -> str:
    """What two texts share if they are the same but for letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

"""What a cell's text stands for: a number, no value, yes or no, or a usual label."""

import re
import unicodedata
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?(?:\d{1,30}(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d\d)?")
_MISSING = frozenset({"", "-", "–", "—", "?", "na", "n/a", "nan", "null", "<na>", "\\n"})
_SPREADSHEET_ERROR = re.compile(r"#(?:n/a|name\?|(?:div/0|value|ref|num|null)!)")
_JOINERS = re.compile(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])")
# fmt: off
_YES = frozenset({
    "1", "true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "verdadeiro", "vero",
    "waar", "sí", "si", "sim", "да", "истина", "是", "はい", "✓", "✔", "✅",
})
_NO = frozenset({
    "0", "false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso", "onwaar", "nee", "não",
    "нет", "ложь", "否", "いいえ", "✗", "✘", "❌",
})
MATCH_WORDS = _YES | {
    "+", "positive", "pos", "entailment", "entails", "entailed", "duplicate", "is_duplicate", "dup",
    "match", "matches", "matched", "paraphrase", "equivalent", "same", "similar", "relevant",
    "related", "correct", "answer", "supports", "good", "dupe", "confirmed", "accept", "accepted",
    "approved", "alike", "identical", "equal", "agree", "agrees", "consistent",
}
NO_MATCH_WORDS = _NO | {
    "-1", "-", "negative", "neg", "neutral", "contradiction", "none", "different", "mismatch",
    "irrelevant", "incorrect", "wrong", "bad", "other", "distinct", "unique", "reject", "rejected",
    "unlike", "conflict", "conflicts", "contradicts", "refutes",
}
# fmt: on
_NEGATIONS = ("not_", "non_", "no_", "not", "non", "un", "in", "dis")


def label_key(name: str) -> str:
    """What all spellings of a label share: `Yes` and `yes`, `1` and `1.0`, `no-go` and `no go`."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    # Plain digits stay as they are: the codes 01 and 1 may differ.
    if is_number(name) and not name.isdigit() and (value := number(name)).is_integer():
        return str(int(value))
    return _JOINERS.sub("_", name)


def truth(name: str) -> bool | None:
    """Whether a label is a way to say yes or no; None if it is neither."""
    key = label_key(name).rstrip(".!")
    return True if key in _YES else False if key in _NO else None


def is_number(name: str) -> bool:
    """Whether a cell is a plain number, with a decimal point or comma."""
    return _NUMBER.fullmatch(name) is not None


def is_missing(name: str) -> bool:
    """Whether a label's cell says that there is none."""
    name = name.casefold()
    return name in _MISSING or _SPREADSHEET_ERROR.fullmatch(name) is not None


def is_known_label(name: str) -> bool:
    """Whether a word commonly names a class."""
    key = label_key(name)
    return (
        truth(key) is not None
        or key in MATCH_WORDS
        or key in NO_MATCH_WORDS
        or negates(key, MATCH_WORDS)
    )


def number(cell: str) -> float:
    """The value of a cell that `is_number`."""
    return float(cell.replace(",", "."))


def negates(key: str, others: Iterable[str]) -> bool:
    """Whether a `label_key` is one of `others` with "not" or the like before it."""
    return any(key.startswith(no) and key[len(no) :] in others for no in _NEGATIONS)

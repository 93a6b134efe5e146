"""Label names: their spellings, their order and which one means a match."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from kmatch.errors import InputError

MATCH, NO_MATCH = "1", "0"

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
_POSITIVE = _YES | {
    "+", "positive", "pos", "entailment", "entails", "entailed", "duplicate", "is_duplicate", "dup",
    "match", "matches", "matched", "paraphrase", "equivalent", "same", "similar", "relevant",
    "related", "correct", "answer", "supports", "good",
}
_NEGATIVE = _NO | {
    "-1", "-", "negative", "neg", "neutral", "contradiction", "none", "different", "mismatch",
    "irrelevant", "incorrect", "wrong", "bad", "other",
}
# fmt: on
_TICKS = frozenset({"x", "X", "✓", "✔", "✅", "☑", "+"})
_NEGATIONS = ("not_", "non_", "no_", "not", "non", "un", "in", "dis")


def label_key(name: str) -> str:
    """What all spellings of a label share: `Yes` and `yes`, `1` and `1.0`, `no-go` and `no go`."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    # Plain digits stay as they are: the codes 01 and 1 may differ.
    if is_number(name) and not name.isdigit() and (value := number(name)).is_integer():
        return str(int(value))
    return _JOINERS.sub("_", name)


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Maps each spelling to its class's name: the commonest spelling, and `1` for `1.0`."""
    counts = Counter(names)
    chosen: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name != name.lower(), name)):
        key = label_key(name)
        chosen.setdefault(key, key if is_number(key) else name.strip())
    named = {name: chosen[label_key(name)] for name in counts}
    # Where a file has no one habit, its classes should not look as if they had several.
    if any(name != name.lower() and final.islower() for name, final in named.items()):
        return {name: final.lower() for name, final in named.items()}
    return named


def class_names(cells: Iterable[str], keep: Iterable[str] = ()) -> dict[str, str]:
    """Maps each cell of a label column to its class. Those that mean "no label" are left out.

    `keep` names the classes that only look like no label, such as `NA`.
    """
    counts, kept = Counter(cells), set(map(label_key, keep))
    if counts.keys() - {""} == {"+", "-"}:
        kept.add("-")
    elif 0 < len(ticks := counts.keys() - ({"", "-"} - kept)) < len(counts) and ticks <= _TICKS:
        return {cell: MATCH if cell in ticks else NO_MATCH for cell in counts}
    names = {
        cell: name
        for cell, name in spellings(counts).items()
        if not is_missing(cell) or (cell and label_key(cell) in kept)
    }
    if None not in map(truth, names) and len(set(map(truth, names))) == 2:
        classes: Counter[str] = Counter()
        for cell, name in names.items():
            classes[name.rstrip(".!")] += counts[cell]
        # The commonest word for each, and of two that are as common, the same in any row order.
        chosen = {truth(name): name for name in sorted(classes, key=lambda n: (classes[n], n))}
        return {cell: chosen[truth(cell)] for cell in names}
    return names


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
        truth(key) is not None or key in _POSITIVE or key in _NEGATIVE or _negates(key, _POSITIVE)
    )


def ordered(names: Iterable[str]) -> tuple[str, ...]:
    """Sorts numbers by value, then words alphabetically."""
    return tuple(
        sorted(
            names,
            key=lambda name: (
                number(name) if is_number(name) else float("inf"),
                name.casefold(),
            ),
        )
    )


def guess_positive_label(labels: Sequence[str]) -> str | None:
    """Which of two classes means a match, or None when their names do not tell."""
    if len(labels) != 2:
        return None
    keys = [label_key(label) for label in labels]
    if all(map(is_number, keys)) and not _NEGATIVE.intersection(keys):
        return None  # In 1 and 2, either may be the match.
    for means_match in (
        lambda key, other: _negates(other, [key]),
        lambda key, other: key in _POSITIVE,
        lambda key, other: other in _NEGATIVE,
    ):
        first, second = means_match(*keys), means_match(*reversed(keys))
        if first != second:
            return labels[0] if first else labels[1]
    return None


def number(cell: str) -> float:
    """The value of a cell that `is_number`."""
    return float(cell.replace(",", "."))


def checked_positive_label(labels: Sequence[str], name: str | None) -> str | None:
    """Which of two classes means a match: the one named, the one guessed, or else the second."""
    if name is None:
        return (guess_positive_label(labels) or labels[1]) if len(labels) == 2 else None
    if len(labels) != 2:
        raise InputError(f"A positive label needs two classes, and there are {len(labels)}.")
    return named_positive_label(labels, name)


def named_positive_label(labels: Sequence[str], name: str) -> str:
    """The class that `name` stands for, however it is spelled."""
    for label in labels:
        if label_key(label) == label_key(str(name)):
            return label
    raise InputError(f'The positive label "{name}" is not one of {", ".join(labels)}.')


def _negates(key: str, others: Iterable[str]) -> bool:
    return any(key.startswith(no) and key[len(no) :] in others for no in _NEGATIONS)

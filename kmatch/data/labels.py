"""Label names: their spellings, their order and which one means a match."""

from collections import Counter
from collections.abc import Iterable, Sequence

from kmatch.errors import InputError
from kmatch.tables.cell_values import (
    MATCH_WORDS,
    NO_MATCH_WORDS,
    is_known_label,
    is_missing,
    is_number,
    label_key,
    negates,
    number,
    truth,
)

MATCH, NO_MATCH = "1", "0"

_ROWS_PER_SLIP = 2000
_CROSSES, _TICKS = frozenset("xX"), frozenset("✓✔✅☑+")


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
    elif 0 < len(ticks := counts.keys() - ({"", "-"} - kept)) < len(counts) and _are_ticks(ticks):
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


def slips(cells: Sequence[str], names: dict[str, str], keep: Iterable[str] = ()) -> list[str]:
    """The rare words among the usual ones for classes, such as "yse" among yes and no.

    `names` are the `class_names` of `cells`, and `keep` those that the user says are classes.
    """
    counts, kept = Counter(filter(None, map(names.get, cells))), set(map(label_key, keep))
    odd = {name for name in counts if not (is_known_label(name) or label_key(name) in kept)}
    usual = counts.keys() - odd
    are_rare = all(counts[name] <= max(1, len(cells) / _ROWS_PER_SLIP) for name in odd)
    is_settled = len(usual) > 1 and counts.total() > 3 * sum(counts[name] for name in odd)
    if not (are_rare and is_settled) or any(map(is_number, odd)):
        return []
    return [cell for cell, name in names.items() if name in odd]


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
    if all(map(is_number, keys)) and not NO_MATCH_WORDS.intersection(keys):
        return None  # In 1 and 2, either may be the match.
    for means_match in (
        lambda key, other: negates(other, [key]),
        lambda key, other: key in MATCH_WORDS,
        lambda key, other: other in NO_MATCH_WORDS,
    ):
        first, second = means_match(*keys), means_match(*reversed(keys))
        if first != second:
            return labels[0] if first else labels[1]
    return None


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


def _are_ticks(marks: set[str]) -> bool:
    """Beside a tick, an x is its opposite."""
    return marks <= _CROSSES or marks <= _TICKS

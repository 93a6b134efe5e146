"""Finds a table's header, which is at the top or under a title."""

import itertools
import statistics
from collections.abc import Callable, Sequence

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_known_label, is_number, label_key
from kmatch.tables.column_names import (
    TEXT_STEMS,
    count_fields,
    count_known,
    looks_like_name,
    name_key,
    twins,
)

_MOST_TITLE_ROWS = 30


def find_start(
    rows: list[list[str]],
    lines: list[int],
    where: Callable[[int], str],
    header: bool | None,
    wanted: Sequence[str],
) -> tuple[int, bool]:
    """Which of `rows` starts the table, below any titles, and whether it is a header.

    `header` and the `wanted` columns are what the user said.
    """
    filled = [sum(map(bool, row)) for row in rows]
    usual, top = statistics.median_high(filled), range(min(len(rows), _MOST_TITLE_ROWS))
    first = next((place for place in top if filled[place] >= min(usual, 2)), 0)
    full = next((place for place in top if filled[place] >= usual), first)
    # With no header below it, a row as wide as the rest is data, however many cells are empty.
    width = statistics.median_low(map(len, rows))
    first_data = next((place for place in range(first) if len(rows[place]) >= width), first)
    if header is False:
        return first_data, False
    names = [name for name in wanted if name and not name.replace("+", "").isdigit()]
    for place, row in zip(top, rows, strict=False):
        if names and all(_is_named_in(row, name) for name in names):
            return place, True
        if place <= first and _names_all_but_an_index(row, rows[place + 1 :]):
            return place, True
        if count_known(row) < 2 or filled[place] < usual - 1 or any(map(is_number, row)):
            continue
        above = sum(count >= usual for count in filled[:place])
        if header or not above:
            return place, True
        # Below full rows, familiar names may be someone's data, as in a list of synonyms.
        is_numbered = any(stem and stem in TEXT_STEMS for stem, *_ in twins([*map(name_key, row)]))
        if is_numbered or _differs_in_kind(row, rows[place + 1 :]):
            if above == 1 or (lines[place] > lines[place - 1] + 1 and above < len(rows) / 2):
                return place, True
            raise InputError(
                f"{where(lines[place])}: looks like a header, but {above} full rows stand above "
                "it. --header leaves those out, and --no-header reads every row as data."
            )
    # A header that leaves a column unnamed is not a full row.
    if header:
        has_gap = full > first and filled[full - 1] == usual - 1 > 1
        has_gap = has_gap and len(rows[full - 1]) == len(rows[full])
        is_data = any(map(is_number, rows[full])) and not is_counting(rows[full])
        return full - (has_gap and (is_data or not rows[full - 1][0])), True
    for place in dict.fromkeys((full, first)):
        if is_counting(rows[place]) or _is_header(rows[place], rows[place + 1 :]):
            console.caution(f"{where(lines[place])}: read as a header. If it is data: --no-header.")
            return place, True
    return first_data, False


def is_counting(row: list[str]) -> bool:
    """Whether a header is pandas's 0, 1, 2, which names nothing."""
    cells = row[1:] if row and not row[0] else row
    return len(cells) > 1 and cells == list(map(str, range(len(cells))))


def _names_all_but_an_index(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is the header that `to_csv` writes, with no name over the row numbers."""
    width = max(place + 1 for cells in (row, *below) for place, cell in enumerate(cells) if cell)
    if row[0] or len(row) < width or not all(row[1:width]) or is_counting(row):
        return False
    numbers = sum(is_number(cells[0]) for cells in below)
    return numbers > 0 and numbers >= len(below) - 1  # One row may hold units, or a total.


def _is_named_in(row: list[str], name: str) -> bool:
    """Whether a row holds a column's name, or each name of `name+brand`."""
    keys = set(map(name_key, row))
    fields = [field for field in name.split("+") if not field.strip().isdigit()]
    return name_key(name) in keys or keys.issuperset(map(name_key, fields))


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row of mostly unfamiliar cells names the columns."""
    cells = [cell for cell in row if cell]
    if any(map(is_number, cells)):
        return False
    if any(len(cell) > 60 or cell.count(" ") > 4 or cell[-1] in ".!。" for cell in cells):
        return count_fields(cells) > 1  # A form's export has whole questions beside `name`.
    if (differs := _differs_in_kind(row, below)) is not None:
        return differs
    are_names = [all(map(looks_like_name, filter(None, each))) for each in (row, *below[:3])]
    return count_known(cells) > 0 or (are_names[0] and not any(are_names[1:]))


def _differs_in_kind(row: list[str], below: list[list[str]]) -> bool | None:
    """Whether a row stands over numbers, classes or far longer texts; None if nothing tells."""
    shorter = []
    for cell, column in zip(row, itertools.zip_longest(*below, fillvalue=""), strict=False):
        if not cell or not (values := [value for value in column if value]):
            continue
        keys = {label_key(value[:60]) for value in values}
        if label_key(cell) in keys:
            return False
        if sum(map(is_number, values)) > 0.8 * len(values):
            return True
        if all(map(is_known_label, keys)):
            return not is_known_label(cell) or label_key(cell).startswith("is_")
        if len(keys) <= len(values) / 4 and max(map(len, keys)) < 30 and len(row) > 2:
            return True
        words = statistics.median(len(value.split()) for value in values)
        size = statistics.median(map(len, values))
        shorter.append(len(cell.split()) <= min(2, words - 2) or len(cell) <= size / 3)
    return (len(shorter) > 1 and all(shorter)) or None

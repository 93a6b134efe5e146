"""Tells a row of totals from a record that happens to be called "Total"."""

import math
from collections.abc import Sequence

from kmatch.tables.cell_values import is_number, number
from kmatch.tables.cells import Cells
from kmatch.tables.record_text import plain_number

_WORDS = ("total", "totals", "sum", "grand total", "summe", "gesamt")
# Small whole numbers add up by chance, as 1, 2 and 3 do.
_TELLING_SUM = 100


def says_total(cells: Sequence[str]) -> bool:
    """Whether a row is the word "Total", and after it only numbers or formulas."""
    first, *others = [cell for cell in map(str.strip, cells) if cell] or [""]
    return first.casefold().rstrip(":") in _WORDS and all(
        cell.startswith("=") or is_number(plain_number(cell).removesuffix("%")) for cell in others
    )


def ends_in_totals(rows: Cells) -> bool:
    """Whether the last row says "Total", and has the sum of a column above it."""
    if len(rows) < 2 or not says_total(rows[-1]):
        return False
    return any(
        _is_sum(cell.strip(), rows.column(place)[:-1]) for place, cell in enumerate(rows[-1])
    )


def _is_sum(cell: str, above: list[str]) -> bool:
    if cell.upper().startswith(("=SUM(", "=SUBTOTAL(")):
        return True
    # 1,299 may have decimals or thousands, so both are tried.
    for read in (plain_number, lambda text: plain_number(text).replace(",", "").replace(".", "")):
        terms = [number(term) for term in map(read, above) if is_number(term)]
        total = number(read(cell)) if terms and is_number(read(cell)) else math.nan
        is_telling = abs(total) >= _TELLING_SUM or not total.is_integer()
        if is_telling and math.isclose(math.fsum(terms), total, rel_tol=1e-4):
            return True
    return False

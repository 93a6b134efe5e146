"""Finds the row of totals under a table."""

_TOTALS = ("total", "totals", "sum", "grand total", "summe", "gesamt")


def is_totals(cells: list[str], is_whole: bool) -> bool:
    """Whether a row starts with "Total". If it could be a pair, that must be its only word."""
    if next(filter(None, map(str.strip, cells))).casefold().rstrip(":") not in _TOTALS:
        return False
    return not is_whole or sum(any(map(str.isalpha, cell)) for cell in cells) == 1

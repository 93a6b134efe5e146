"""Keeps a spreadsheet from running a CSV file's cell, in a way that reading undoes."""

import re

SIGNS = "=+\\-@＝＋－＠"
_FORMULA = re.compile(rf"\s*[{SIGNS}]\s*\S")
_AFTER_SEPARATOR = re.compile(rf"[,;\t]\s*[{SIGNS}]")
# A function needs a name before a bracket, and a call to another program needs "|" or "!".
_HARMLESS = re.compile(
    r"\s*[+-][\d\s().,/+$€£¥₹%-]+(?:(?:x|ext\.?) ?\d+)?"  # An amount or a phone number.
    r"|\s*[+\-@][\w.+/=-]+\s*"  # One word, such as an id or a handle.
)


def escaped(cell: str) -> str:
    """The cell, after an apostrophe if a spreadsheet would run it."""
    return f"'{cell}" if _is_formula(cell) else cell


def unescaped(cell: str) -> str:
    """The cell as it was before `escaped`."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell) else cell


def follows_a_separator(cell: str) -> bool:
    """Whether a formula would start inside the cell, if it were split at a usual separator."""
    return _AFTER_SEPARATOR.search(cell) is not None


def _is_formula(cell: str) -> bool:
    # A formula behind the user's own apostrophe gets another, so that theirs is not taken off.
    bare = cell.lstrip("'")
    return _FORMULA.match(bare) is not None and _HARMLESS.fullmatch(bare) is None

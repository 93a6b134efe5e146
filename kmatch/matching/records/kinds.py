"""What kind of value a field holds, and each value's standard spelling."""

import contextlib
import datetime
import enum
import re
import statistics
from collections.abc import Callable, Sequence

from dateutil import parser

from kmatch.matching.records.cleaning import plain


class Kind(enum.StrEnum):
    """Each kind is compared in its own way."""

    NAME = "name"
    TEXT = "text"
    LONG_TEXT = "long text"
    CODE = "code"
    NUMBER = "number"
    DATE = "date"
    PHONE = "phone number"

    @property
    def has_words(self) -> bool:
        """Whether values are words, and not one token."""
        return self in (Kind.NAME, Kind.TEXT, Kind.LONG_TEXT)


_SAMPLE = 400
_MOST_VALUES = 0.7
_WORDS_OF_A_NAME, _WORDS_OF_A_TEXT = 2.5, 20

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d)\2(\d\d)(?:[T ]\d\d?:.*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)(?: \d\d?:.*)?")
_OTHER_DATE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|(?=.*\d\D+\d)[\w,./ -]{0,16}"
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[\w,./ -]{0,18}",
    re.IGNORECASE,
)
# Where databases and spreadsheets begin and end their calendars.
_FILLER_DATES = frozenset(
    {"00000000", "00010101", "17530101", "18991230", "18991231", "19000101", "19700101", "99991231"}
)
_PHONE = re.compile(r"(\+?[\d\s()./-]{7,22}?)\s*(?:(?:x|ext)\.?\s*\d+)?", re.IGNORECASE)
_PHONE_NAME = re.compile(r"phone|mobile|fax|telef|(?<![a-z])(?:tel|cell)(?![a-z])", re.IGNORECASE)
_AMOUNT = re.compile(r"(?:[A-Z]{3}|\W{1,2}?)??\s*(-?\d[\d.,'\s]*?)\s*(?:[A-Z]{3}|[^\w\s])?")
_AMOUNT_NAME = re.compile(r"price|amount|cost|total|salary|weight|height|length", re.IGNORECASE)
_DECIMALS = re.compile(r"[.,](\d{1,2}|\d{4,})$|(?<=\b0)[.,](\d+)$|(?<=,\d{3})\.(\d+)$")


def kind_of(name: str, cells: Sequence[str]) -> Kind:
    """The kind of a field, from its name and its distinct cells."""
    spread = cells[:: len(cells) // _SAMPLE + 1]
    sample = [cell.strip() for cell in spread if plain(cell)]
    if not sample:
        return Kind.NAME

    def mostly(test: Callable[[str], object]) -> bool:
        return sum(bool(test(cell)) for cell in sample) >= _MOST_VALUES * len(sample)

    if mostly(lambda cell: _date(cell, day_first=False)):
        return Kind.DATE
    has_decimals = sum(bool(_DECIMALS.search(cell)) for cell in sample) >= 0.3 * len(sample)
    if mostly(_PHONE.fullmatch) and (_PHONE_NAME.search(name) or mostly(_is_spaced_phone)):
        return Kind.PHONE
    if mostly(_number) and (has_decimals or _AMOUNT_NAME.search(name)):
        return Kind.NUMBER
    if mostly(_is_code):
        return Kind.CODE
    words = statistics.fmean(_word_count(cell) for cell in sample)
    if words <= _WORDS_OF_A_NAME:
        return Kind.NAME
    return Kind.TEXT if words <= _WORDS_OF_A_TEXT else Kind.LONG_TEXT


def standard_forms(kind: Kind, cells: Sequence[str]) -> list[str]:
    """One spelling for each of a column's cells. A missing value or a filler becomes empty."""
    forms = [plain(cell) for cell in cells]
    if kind.has_words:
        return forms
    day_first = kind == Kind.DATE and _is_day_first(cells)
    for place, cell in enumerate(cells):
        form = forms[place].replace(" ", "")
        if form and kind == Kind.DATE:
            form = _date(cell.strip(), day_first) or form
            form = "" if form in _FILLER_DATES else form
        elif form and kind == Kind.PHONE:
            form = _phone(cell.strip()) or form
        elif form and kind == Kind.NUMBER:
            form = _number(cell.strip())
            form = "" if form == "0.0" else form  # A price or a size of nothing is unknown.
        elif kind == Kind.CODE and cell.endswith(".0"):
            form = form[:-1]  # A column of whole numbers that went through floats.
        forms[place] = form
    return forms


def _word_count(cell: str) -> float:
    """Scripts with no spaces have about a word for two characters."""
    return len(cell.split()) + len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", cell)) / 2


def _is_code(cell: str) -> bool:
    parts = cell.split()
    has_digits = all(re.search(r"\d", part) or len(part) <= 2 for part in parts)
    return has_digits and len(parts) <= 4 and "@" not in cell and bool(re.search(r"\d", cell))


def _date(cell: str, day_first: bool) -> str:
    """`YYYYMMDD`, or empty if the cell is no date."""
    if found := _YEAR_FIRST.fullmatch(cell):
        year, _, month, day = found.groups()
        is_date = found[2] or ("1500" <= year <= "2199" and month <= "12" and day <= "31")
        return year + month + day if is_date else ""
    is_year_last = _YEAR_LAST.fullmatch(cell) is not None
    if is_year_last or _OTHER_DATE.fullmatch(cell):
        with contextlib.suppress(ValueError, OverflowError):
            start = datetime.datetime(2000, 1, 1)
            date = parser.parse(cell, default=start, dayfirst=day_first and is_year_last)
            return f"{date.year:04}{date.month:02}{date.day:02}"
    return ""


def _is_day_first(cells: Sequence[str]) -> bool:
    """By the dates that can be read only one way. The comparison forgives a wrong guess."""
    dates = [found for cell in cells if (found := _YEAR_LAST.fullmatch(cell.strip()))]
    return sum(int(date[1]) > 12 for date in dates) >= sum(int(date[3]) > 12 for date in dates)


def _is_spaced_phone(cell: str) -> bool:
    digits = len(re.findall(r"\d", cell))
    return 10 <= digits <= 15 and (cell[0] in "+(" or 2 <= len(re.findall(r"\d+", cell)) <= 5)


def _phone(cell: str) -> str:
    """The last nine digits, which leave out a country's code and a trunk prefix."""
    found = _PHONE.fullmatch(cell.replace("(0)", ""))
    return re.sub(r"\D", "", found[1]).lstrip("0")[-9:] if found else ""


def _number(cell: str) -> str:
    """The value of `$1,299.50` or `1 299,50 €` as Python writes it, or empty."""
    if not (found := _AMOUNT.fullmatch(cell)):
        return ""
    decimals = _DECIMALS.search(found[1])
    whole = found[1][: decimals.start()] if decimals else found[1]
    fraction = decimals[0][1:] if decimals else "0"
    return repr(float(re.sub(r"[^\d-]", "", whole) + "." + fraction))

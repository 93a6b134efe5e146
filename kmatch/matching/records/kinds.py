"""What kind of value a field holds, and each value's standard spelling."""

import contextlib
import datetime
import enum
import re
import statistics
from collections import Counter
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


_SAMPLE, _SAMPLE_CHARACTERS = 400, 500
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
# A price or a size of nothing is unknown.
_FILLERS = {Kind.DATE: _FILLER_DATES, Kind.NUMBER: {"0.0"}}
_FULL_YEAR = re.compile(r"(?<![\d:])(?:1[5-9]|2[01])\d\d")
_TIME = re.compile(r"(\d\d?)(:\d\d(?::\d\d)?(?:\s?[ap]m)?)", re.IGNORECASE)
_PHONE = re.compile(r"(\+?[\d\s()./-]{7,22}?)\s*(?:(?:x|ext)\.?\s*\d+)?", re.IGNORECASE)
_PHONE_NAME = re.compile(r"phone|mobile|fax|telef|(?<![a-z])(?:tel|cell)(?![a-z])", re.IGNORECASE)
_AMOUNT = re.compile(r"(?:[A-Z]{3}|\W{1,2}?)??\s*(-?\d[\d.,'\s]*?)\s*(?:[A-Z]{3}|[^\w\s])?")
_DIGITS = re.compile(r"-?\d(?:[\d.,']*\d)?")
_NOT_DIGITS = re.compile(r"\D+")
_NEGATIVE = re.compile(r"[-−]\D{0,4}\d.*|\(.*\)|.*\d-")
_LONGEST_AMOUNT = 40
_AMOUNT_NAME = re.compile(r"price|amount|cost|total|salary|weight|height|length", re.IGNORECASE)
_DECIMALS = re.compile(r"[.,](\d{1,2}|\d{4,})$|(?<=\b0)[.,](\d+)$|(?<=,\d{3})\.(\d+)$")


def kind_of(name: str, cells: Sequence[str]) -> Kind:
    """The kind of a field, from its name and its distinct cells."""
    spread = cells[:: len(cells) // _SAMPLE + 1]
    sample = [cell.strip()[:_SAMPLE_CHARACTERS] for cell in spread if plain(cell)]
    if not sample:
        return Kind.NAME

    def mostly(test: Callable[[str], object]) -> bool:
        return sum(bool(test(cell)) for cell in sample) >= _MOST_VALUES * len(sample)

    if mostly(_date):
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


def standard_forms(
    kind: Kind,
    cells: Sequence[str],
    usual_year: int = 2000,
    keeps_fillers: bool = False,
    day_first: str | None = None,
) -> list[str]:
    """One spelling for each of a column's cells. A missing value or a filler becomes empty.

    Args:
        usual_year: A year of two digits is put in the century that brings it nearest to this.
        keeps_fillers: Whether a filler that may also be a real value, such as 0 or `NA`, stays.
        day_first: The whole column's `day_first_marks`, if these cells are only a part of it.
    """
    forms = [plain(cell) for cell in cells]
    has_words, fillers = kind.has_words, () if keeps_fillers else _FILLERS.get(kind, ())
    if has_words and not keeps_fillers:
        return forms
    if day_first is None:
        day_first = day_first_marks(cells if kind == Kind.DATE else [])
    for place, cell in enumerate(map(str.strip, cells)):
        form = forms[place]
        if keeps_fillers and not form and (cell == "NA" or re.search(r"\d", cell)):
            form = re.sub(r"\W", "", cell).lower()
        if form and not has_words:
            form = form.replace(" ", "")
            if kind == Kind.DATE:
                form = _date(cell, day_first, usual_year) or form
            elif kind == Kind.PHONE:
                form = _phone(cell) or form
            else:
                form = _amount(cell) if kind == Kind.NUMBER else _code(cell, form)
            form = "" if form in fillers else form
        forms[place] = form
    return forms


def detail(kind: Kind, cell: str) -> str:
    """What a standard form leaves out, and yet tells two values apart: a time of day, or a unit."""
    if kind == Kind.DATE and (time := _TIME.search(cell)):
        return (time[1].zfill(2) + re.sub(r"[:\s]", "", time[2].lower())).rstrip("0")
    return plain(_DIGITS.sub("", cell)) if kind == Kind.NUMBER and not _number(cell) else ""


def usual_year(cells: Sequence[str]) -> int:
    """The median of the dates whose years have four digits."""
    years = [int(found[0]) for cell in cells if (found := _FULL_YEAR.search(cell))]
    return statistics.median_low(years or [2000])


def _word_count(cell: str) -> float:
    """Scripts with no spaces have about a word for two characters."""
    return len(cell.split()) + len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", cell)) / 2


def _is_code(cell: str) -> bool:
    parts = cell.split()
    has_digits = all(re.search(r"\d", part) or len(part) <= 2 for part in parts)
    return has_digits and len(parts) <= 4 and "@" not in cell and bool(re.search(r"\d", cell))


def _date(cell: str, day_first: str = "", usual_year: int = 2000) -> str:
    """`YYYYMMDD`, or empty if the cell is no date."""
    if found := _YEAR_FIRST.fullmatch(cell):
        year, _, month, day = found.groups()
        is_date = found[2] or ("1500" <= year <= "2199" and month <= "12" and day <= "31")
        return year + month + day if is_date else ""
    year_last = _YEAR_LAST.fullmatch(cell)
    if year_last or _OTHER_DATE.fullmatch(cell):
        with contextlib.suppress(ValueError, OverflowError):
            start = datetime.datetime(2000, 1, 1)
            is_day_first = year_last is not None and year_last[2] in day_first
            date = parser.parse(cell, default=start, dayfirst=is_day_first)
            year = date.year
            if not re.search(r"\d{4}", cell):
                year = usual_year + (year - usual_year + 50) % 100 - 50
            return f"{year:04}{date.month:02}{date.day:02}"
    return ""


def day_first_marks(cells: Sequence[str]) -> str:
    """The separators with which the day comes first, by the dates that can be read only one way.

    One column may hold both `22.02.1954` and `12/21/06`. The comparison forgives a wrong guess.
    """
    votes: Counter[str] = Counter()
    for cell in cells:
        if date := _YEAR_LAST.fullmatch(cell.strip()):
            votes[date[2]] += (int(date[1]) > 12) - (int(date[3]) > 12)
    return "".join(mark for mark in "-/." if (votes[mark] or votes.total()) >= 0)


def _is_spaced_phone(cell: str) -> bool:
    digits = len(re.findall(r"\d", cell))
    # A longer number that starts like any other is an account's, whose first digits matter.
    is_grouped = 2 <= len(re.findall(r"\d+", cell)) <= 5 and (digits <= 11 or cell[0] == "0")
    return 10 <= digits <= 15 and (cell[0] in "+(" or is_grouped)


def _phone(cell: str) -> str:
    """The last nine digits, which leave out a country's code and a trunk prefix."""
    found = _PHONE.fullmatch(cell.replace("(0)", ""))
    return _NOT_DIGITS.sub("", found[1]).lstrip("0")[-9:] if found else ""


def _code(cell: str, form: str) -> str:
    """A spreadsheet drops a number's leading zeros, and may add `.0`. A true fraction counts."""
    if number := re.fullmatch(r"(\d+)(?:[.,](\d\d?))?", cell):
        fraction = (number[2] or "").rstrip("0")
        return (number[1].lstrip("0") or "0") + f".{fraction}" * bool(fraction)
    return form


def _amount(cell: str) -> str:
    """The cell's value, or else that of its first number, as in `5 kg`."""
    return _number(cell) or ((digits := _DIGITS.search(cell)) and _number(digits[0])) or ""


def _number(cell: str) -> str:
    """The value of `$1,299.50` or `1 299,50 €` as Python writes it, or empty."""
    if len(cell) > _LONGEST_AMOUNT or not (found := _AMOUNT.fullmatch(cell)):
        return ""
    decimals = _DECIMALS.search(found[1])
    whole = found[1][: decimals.start()] if decimals else found[1]
    fraction = decimals[0][1:] if decimals else "0"
    value = float(re.sub(r"\D", "", whole) + "." + fraction)
    return repr(-value if value and ("-" in whole or _NEGATIVE.fullmatch(cell)) else value)

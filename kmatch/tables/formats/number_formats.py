"""Writes a spreadsheet's number as its format shows it: `007`, `15%` or `$1,299.50`."""

import decimal
import functools
import re
from typing import NamedTuple

from kmatch.tables.cell_text import cell_text

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)
_DIGITS = ("0", "#", "?")
# "General", text, exponents and fractions: the number itself says as much.
_PLAIN = frozenset("Gg@Ee/")
_SHOWN = re.compile(r"(-?(?:\d{1,3}(?:,\d{3})+|\d+(?=[\d.]*%))(?:\.\d+)?)(%?)")
_CONDITION = re.compile(r"\[<=(\d+)\]")


class _Section(NamedTuple):
    """The tokens of one part of a format, before and after its decimal point."""

    whole: list[str]
    fraction: list[str]


def shown(value: float, number_format: str) -> str:
    """A number with its format's zeros, signs and separators. No digit is rounded away."""
    sections, limit = _parsed(number_format)
    if not sections or (number := decimal.Decimal(f"{value:.15g}")).adjusted() > 14:
        return cell_text(value)
    # Phone numbers have one form up to a limit, and another with an area code.
    whole, fraction = sections[-1 if limit is not None and value > limit else 0]
    number = abs(number).scaleb(2 * (whole + fraction).count("%")).normalize()
    digits, _, decimals = f"{number:f}".partition(".")
    digits = digits.zfill(whole.count("0"))
    decimals = decimals.ljust(fraction.count("0"), "0")
    if "," in whole:
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    after = "".join(_literal(token) for token in fraction if token not in _DIGITS)
    number_text = _filled(whole, digits, f".{decimals}" if decimals else "")
    return "-" * (value < 0) + (number_text + after).strip()


def unformatted(cell: str) -> str:
    """The number that `15%` or `1,200` shows. Any other text stays as it is."""
    if not (found := _SHOWN.fullmatch(cell)):
        return cell
    number = decimal.Decimal(found[1].replace(",", "")).scaleb(-2 if found[2] else 0)
    return f"{number.normalize():f}"


def _filled(tokens: list[str], digits: str, decimals: str) -> str:
    """Puts the digits in their places from the right. The first place takes all that are left."""
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    parts = ["" if token in _DIGITS else _literal(token) for token in tokens]
    for at in reversed(places[1:]):
        digits, parts[at] = digits[:-1], digits[-1:]
    parts[places[0]] = digits
    parts[places[-1]] += decimals
    return "".join(parts)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*,":  # Colours, padding, and the mark for thousands.
        return ""
    return token.strip('"') if token[0] == '"' else token[-1]


@functools.lru_cache(256)
def _parsed(number_format: str) -> tuple[list[_Section], int | None]:
    """A format's sections, or none if it adds nothing, and the limit that chooses among them."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    condition = _CONDITION.match(number_format)
    sections = []
    for tokens in parts[: 2 if condition else 1]:
        point = tokens.index(".") if "." in tokens else len(tokens)
        # Commas after the last digit show the number in thousands, which hides the rest.
        is_scaled = re.search(r"[0#?],+(?![0#?,])", "".join(tokens)) is not None
        if is_scaled or not _PLAIN.isdisjoint(tokens) or set(_DIGITS).isdisjoint(tokens[:point]):
            return [], None
        sections.append(_Section(tokens[:point], tokens[point + 1 :]))
    return sections, int(condition[1]) if condition else None

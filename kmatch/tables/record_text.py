"""Records: how the several fields of one side become its text."""

import re
from collections.abc import Iterable
from typing import Any

from kmatch.errors import InputError
from kmatch.tables.cell_text import cell_text

_LONGEST_NUMBER = 80
# Not with three digits after the point: in much of the world, 1.000 is a thousand.
_DECIMAL = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_PRICE = re.compile(r"(-?)(?:[$€£¥₹]\s?(-?[0-9][0-9.,\s']*)|([0-9][0-9.,\s']*?)\s?[$€£¥₹])")
# Thousands and decimals have different marks, so a number that has both can be read.
_GROUPED = re.compile(
    r"(?P<whole>-?[0-9]{1,3}(?P<mark>[.,'\s])(?:[0-9]{2,3}(?P=mark))*[0-9]{3})"
    r"(?!(?P=mark))[.,](?P<decimals>[0-9]{1,2})"
)
_MILLIONS = re.compile(r"-?[0-9]{1,3}(?:,[0-9]{3}){2,}")
_DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]{1,2}")


def record_text(fields: Iterable[Any]) -> str:
    """The text of one side of a pair: its non-empty fields, in order, joined by one space.

    Among several fields, a decimal number loses its trailing zeros. A file's `349.00` and a
    DataFrame's `349.0` then give the same text. So do `349,00` and `$349.00`. A number with three
    decimals stays as it is.

    Example:
        >>> record_text(["Sony turntable", None, "PS-LX350H", 349.0])
        'Sony turntable PS-LX350H 349'
    """
    if isinstance(fields, str | bytes | dict):
        raise InputError(
            f"A record is a list of its fields' values, not a {type(fields).__name__}."
        )
    cells = [cell_text(field).strip() for field in fields]
    if len(cells) == 1:
        return cells[0]
    return " ".join(plain_number(cell) for cell in cells if cell)


def plain_number(cell: str) -> str:
    """One spelling for a number or price: `$1,299.50` and `1 299,50` are `1299.5`.

    Any other text stays as it is. So does `1,299`, whose comma could mean either.
    """
    if len(cell) > _LONGEST_NUMBER:
        return cell
    if price := _PRICE.fullmatch(cell):
        cell = price[1] + (price[2] or price[3])
    if grouped := _GROUPED.fullmatch(cell):
        cell = f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['decimals']}"
    elif _MILLIONS.fullmatch(cell):
        cell = cell.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    return cell.rstrip("0").removesuffix(".") if _DECIMAL.fullmatch(cell) else cell

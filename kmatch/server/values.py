"""Checks the values in a request's JSON. An error names the place, as in `documents[3]`."""

import base64
import math
from typing import Any

from kmatch.errors import InputError

_MOST_FIELDS = 200
_KINDS = {dict: "an object", list: "a list", str: "a string", type(None): "missing or null"}


def wrong(place: str, wanted: str, value: Any) -> InputError:
    """The error for a value of another kind than was wanted."""
    found = _KINDS.get(type(value)) or f"{value!r:.40}".lower()
    return InputError(f"{place} must be {wanted}, and is {found}.")


def a_list(value: Any, place: str) -> list[Any]:
    """A list with something in it."""
    if not isinstance(value, list):
        raise wrong(place, "a list", value)
    if not value:
        raise InputError(f"{place} is empty.")
    return value


def a_count(value: Any, place: str) -> int | None:
    """A whole number from 1 up, if one was given."""
    if value is not None and (type(value) is not int or not 1 <= value < 2**31):
        raise wrong(place, "a whole number from 1 up", value)
    return value


def a_text(value: Any, place: str) -> str:
    """A string, or its UTF-8 as TF Serving's clients may send it: `{"b64": ...}`."""
    if not _is_base64(value) and not isinstance(value, str):
        raise wrong(place, "a string", value)
    try:
        if isinstance(value, str):
            value.encode()  # JSON can spell half of a surrogate pair.
            return value
        return base64.b64decode(value["b64"], validate=True).decode()
    except (TypeError, ValueError):
        raise InputError(f"{place} is not valid Unicode text.") from None


def a_field(value: Any, place: str) -> Any:
    """A text, a number, a boolean or null, or a list of those."""
    if isinstance(value, list):
        return [_a_scalar(each, place) for each in value]
    return _a_scalar(value, place)


def a_record(value: Any, place: str) -> dict[str, Any]:
    """An object of named fields."""
    names = names_of(value, place)
    return {name: a_field(value[name], f"{place}.{name:.40}") for name in names}


def a_text_or_record(value: Any, place: str) -> str | dict[str, Any]:
    """One side of a pair, or a query."""
    is_record = isinstance(value, dict) and not _is_base64(value)
    return a_record(value, place) if is_record else a_text(value, place)


def names_of(value: Any, place: str) -> list[str]:
    """The keys of an object."""
    if not isinstance(value, dict):
        raise wrong(place, "an object", value)
    if not 1 <= len(value) <= _MOST_FIELDS:
        raise InputError(f"{place} must have 1 to {_MOST_FIELDS} fields, not {len(value):,}.")
    return list(value)


def _a_scalar(value: Any, place: str) -> Any:
    if isinstance(value, str) or _is_base64(value):
        return a_text(value, place)
    if isinstance(value, dict | list) or (isinstance(value, float) and not math.isfinite(value)):
        raise wrong(place, "a string, a finite number or null", value)
    return value


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"b64"}

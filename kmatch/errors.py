"""The errors and warnings that kmatch addresses to its users."""

import warnings
from collections.abc import Collection
from contextvars import ContextVar
from typing import Any

from kmatch import flags

is_silenced = ContextVar("is_silenced", default=False)
"""Whether this thread drops its notes and warnings."""


class KmatchError(Exception):
    """A failure that the message alone explains, so commands print it with no traceback."""

    def __str__(self) -> str:
        return flags.for_reader(super().__str__())


class InputError(KmatchError, ValueError):
    """A file, text or setting that cannot be used. Says where, why and what to do."""


class KmatchWarning(UserWarning):
    """Something that works, but probably not as the user hopes."""


def warn(message: str, stacklevel: int) -> None:
    """Gives a `KmatchWarning`. `stacklevel` counts from the caller, as in `warnings.warn`."""
    if not is_silenced.get():
        warnings.warn(message, KmatchWarning, stacklevel=stacklevel + 1)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Returns `value`, having checked that it is among `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def positive(name: str, value: int) -> int:
    """Returns `value`, having checked that it is a whole number above zero."""
    if not isinstance(value, int) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return value


def fraction(name: str, value: float) -> float:
    """Returns `value` if it is from 0 to just under 1."""
    if not 0 <= value < 1:
        raise InputError(f"{name} must be from 0 to just under 1, not {value!r}.")
    return value

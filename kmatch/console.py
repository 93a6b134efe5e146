"""Progress and notes for people. They go to standard error; results go to standard output."""

import contextlib
import logging
import sys
import warnings
from collections.abc import Iterator

from rich.console import Console

from kmatch.errors import KmatchError, KmatchWarning

# Users' text passes through here, so none of it may be read as markup.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"
}


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would otherwise obey."""
    return text.translate(_CONTROLS)


def note(message: str) -> None:
    """Tells the user what was read, chosen or left out. Logger `kmatch` can silence it."""
    if logging.getLogger("kmatch").level <= logging.INFO:
        stderr.print(printable(message))


def warn(message: str) -> None:
    """Warns with a `KmatchWarning`."""
    warnings.warn(printable(message), KmatchWarning, stacklevel=3)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Wraps a program: warnings take one line, and expected failures exit with no traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: stderr.print(f"Warning: {message}")
        try:
            yield
        except (KmatchError, OSError) as error:
            stderr.print(f"Error: {printable(_describe(error))}")
            sys.exit(1)
        except KeyboardInterrupt:
            stderr.print("Interrupted.")
            sys.exit(130)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)

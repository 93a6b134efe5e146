"""Results on standard output."""

import io
import sys
from typing import Any, TextIO

from kmatch.console import counted as counted
from kmatch.report.printing import shown


def utf8_stdout() -> TextIO:
    """Standard output for data, which is UTF-8 whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    return sys.stdout


def print_json(value: Any) -> None:
    """Prints a value as one line of JSON."""
    from kmatch.tables.writing import json_line

    utf8_stdout().write(json_line(value))


def say(text: str) -> None:
    """Prints a result for people, spelling out what the terminal would obey or cannot show."""
    print(shown(text))

"""Results on standard output."""

import io
import json
import sys
from typing import Any, TextIO

from kmatch import console

# JSON allows these raw, but terminals obey some and readers of lines split at others.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def utf8_stdout() -> TextIO:
    """Standard output for data, which is UTF-8 whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    return sys.stdout


def json_line(value: Any) -> str:
    """A value as one line of JSON, line end included."""
    line = json.dumps(value, ensure_ascii=False)
    return (line if line.isascii() else line.translate(_ESCAPES)) + "\n"


def print_json(value: Any) -> None:
    """Prints a value as one line of JSON."""
    utf8_stdout().write(json_line(value))


def say(text: str) -> None:
    """Prints a result for people, spelling out what the terminal would obey or cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    print(console.printable(text).encode(encoding, "backslashreplace").decode(encoding))


def counted(number: int, noun: str) -> str:
    """`1 pair`, `1,200 pairs`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"

"""Tables and lines on standard output, in which users' text stays text."""

import sys

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kmatch.console import printable

COLOURS = {"better": "green", "unclear": "yellow", "worse": "red"}


def screen() -> Console:
    """Standard output."""
    # Users' text passes through here, so none of it may be read as markup.
    return Console(markup=False, highlight=False, emoji=False)


def new_table(first: str, *others: str) -> Table:
    """A table with these headings, and figures to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(first, overflow="fold")
    for name in others:
        table.add_column(name, justify="right", overflow="fold")
    return table


def shown(text: str) -> str:
    """The text with whatever the terminal would obey, or could not encode, spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def cell(text: str) -> Text:
    """The text, short enough for a table."""
    return Text(shown(text if len(text) <= 48 else f"{text[:45]}..."))


def say(console: Console, text: str, style: str = "") -> None:
    """Prints a line."""
    console.print(Text(shown(text), style), soft_wrap=True)

"""Messages are written with the command line's flags. In Python they name the arguments.

`--max-length` becomes `max_length`, so a new flag needs nothing here unless it is irregular.
"""

import contextlib
import re
from collections.abc import Iterator

_IRREGULAR = {
    "--header": "header=True",
    "--no-header": "header=False",
    "--skip-bad-rows": "skip_bad_rows=True",
    "--symmetric": "symmetric=True",
    "--int8": "int8=True",
    "--objective": "`objectives`",
}
_MENTION = re.compile(
    r"""
    # Left alone: the file that a message opens with, users' text in quotes, and commands.
    ^(?:(?![.:]\ ).)*?\.[a-zA-Z]+(?=[:,]\ ) | "[^"]*" | (?<!\w)'[^']*' | `[^`]*`
    | (?<![^\s(]) (?P<flag>--[a-z][a-z0-9]*(?:-[a-z]+)*) \b
      # A placeholder such as TEXT1,TEXT2, one of the values that messages advise, or any in quotes.
      (?:\ (?P<value>
        [A-Z]{3}[A-Z0-9,\[\]]*[A-Z0-9\]] | (?:balanced|classes|score|hard|none)\b | "[^"]*"
      ))?
    """,
    re.VERBOSE,
)

_on_command_line = False


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Leaves the flags in messages as they are written."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def for_reader(message: str) -> str:
    """The message with arguments in place of flags, unless this is the command line."""
    return message if _on_command_line else _MENTION.sub(_as_argument, message)


def _as_argument(mention: re.Match[str]) -> str:
    flag, value = mention["flag"], mention["value"]
    if flag is None:
        return mention[0]
    if flag in _IRREGULAR:
        return _IRREGULAR[flag] + mention[0].removeprefix(flag)
    name = flag.removeprefix("--").replace("-", "_")
    return name + '="' + value.strip('"') + '"' if value else f"`{name}`"

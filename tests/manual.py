"""Reads the code blocks of a page of the manual, and runs them as a reader would.

| Block | What happens |
|---|---|
| `sh` | Each `kmatch` line is run, unless it starts a server or names a model on the hub. |
| `python` | It is run, with the names that the page's earlier blocks made. |
| `text`, straight after either | Its lines must have been printed, in that order. |
| `csv`, after a line that ends in "`NAME`:" | The file must have these lines, or else it is made. |

A block is passed over if a comment `<!-- Not run: why. -->` stands before it.
"""

import contextlib
import io
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest

from kmatch import cli

_BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```\n", re.S | re.M)
_DECIMAL = re.compile(r"(-?\d+\.\d+%?)")
_SERVERS = ("serve", "review")


class Block(NamedTuple):
    before: str  # The text since the last block.
    language: str
    code: str

    @property
    def is_output(self):
        return self.language == "text" and not self.before.strip()

    @property
    def commands(self):
        """The arguments of each `kmatch` line."""
        lines = self.code.replace("\\\n", "").splitlines() if self.language == "sh" else []
        return [shlex.split(x, comments=True)[1:] for x in lines if x.startswith("kmatch ")]


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text("utf-8"))]


def run_page(page):
    """Runs a page from top to bottom, in the working directory."""
    names, printed = {"__name__": "example"}, None
    for block in blocks(page):
        if block.is_output:
            if printed is not None:
                assert_shows(block.code, printed)
        elif "<!-- Not run:" in block.before:
            printed = None
        elif block.language == "csv":
            _check_or_write(block)
        else:
            printed = _run(block, names)


def assert_shows(shown, real):
    """Each line but `...` must come in `real`, in order."""
    remaining = iter(real.splitlines())
    for line in shown.splitlines():
        if line.strip() not in ("", "..."):
            is_found = any(_agree(line, other) for other in remaining)
            assert is_found, f"The manual shows\n{line}\nbut there is only\n{real}"


def _agree(shown, real):
    """Decimals may differ by 0.05, or 5 points, since training does from one CPU to another."""
    ours, theirs = (_DECIMAL.split(" ".join(line.split())) for line in (shown, real))
    return ours[::2] == theirs[::2] and all(
        _number(a) == pytest.approx(_number(b), abs=0.05)
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def _number(text):
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _check_or_write(block):
    if named := re.search(r"`([^`]+)`:\s*$", block.before):
        path = Path(named[1])
        if path.exists():
            assert_shows(block.code, path.read_text("utf-8-sig"))
        else:
            path.write_text(block.code, "utf-8")


def _run(block, names):
    """What the block prints, or None if none of it can be run here."""
    commands = [x for x in block.commands if x[0] not in _SERVERS and "hf://" not in " ".join(x)]
    is_program = block.language == "python" and "hf://" not in block.code
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        for command in commands:
            with pytest.raises(SystemExit) as stop:
                cli.main(command)
            assert not stop.value.code, f"{shlex.join(command)}\n{printed.getvalue()}"
        if is_program:
            exec(block.code, names)
    return printed.getvalue() if commands or is_program else None

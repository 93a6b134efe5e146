"""Writes a web page where the user asks for one."""

import os
from pathlib import Path

from kmatch import atomic, console
from kmatch.errors import InputError
from kmatch.training.own_files import check_file, refuse_foreign


def check_page(name: str | os.PathLike[str], flag: str) -> None:
    """Refuses to replace any file but an earlier page."""
    path = Path(name).expanduser()
    check_file(path)
    if path.suffix != ".html":
        raise InputError(f"{name}: {flag} writes a web page, so end its name in .html.")
    refuse_foreign(path.parent, [path.name])


def write_page(name: str | os.PathLike[str], page: str) -> None:
    """Writes it whole or not at all."""
    atomic.write_text(Path(name).expanduser(), page)
    console.note(f"Wrote {name}.")

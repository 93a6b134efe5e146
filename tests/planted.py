"""A name and a card number to plant in training text, and a search of files for them."""

import io
import zipfile
from pathlib import Path

from tests.made_up import pairs_of

NAME, CARD = "Quenthrazol", "4929158370264418"
_ENCODINGS = "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"


def planted_pairs(rows=48):
    """Made-up pairs. Eight of their first texts hold the name and the number."""
    pairs = pairs_of(rows)
    marked = [f"{text} {NAME} {CARD}" for text in pairs.texts1[:8]]
    return pairs.replace(texts1=[*marked, *pairs.texts1[8:]])


def files_holding(path, words=(NAME, CARD)):
    """The files at or under `path`, and the members of archives, with any of `words` in them."""
    spellings = {word.lower().encode(encoding) for word in words for encoding in _ENCODINGS}
    files = [each for each in (Path(path), *Path(path).rglob("*")) if each.is_file()]
    assert files, f"{path} has no file to search."
    return [
        name
        for file in files
        for name, content in _unpacked(file.name, file.read_bytes())
        if any(map(content.lower().__contains__, spellings))
    ]


def _unpacked(name, content):
    yield name, content
    if content.startswith(b"PK\x03\x04"):  # A .keras or an .npz file, among others.
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from _unpacked(f"{name}/{member}", archive.read(member))

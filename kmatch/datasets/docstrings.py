"""A title-to-body corpus that needs no download: the docstrings of Python's standard library."""

import ast
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

from kmatch.errors import KmatchError

_FEWEST_TITLE_WORDS = 3
_FEWEST_BODY_WORDS = 15
_FEWEST_PAIRS = 100
# Tests, and packages that some distributions leave out, which would make the corpus vary more.
_SKIPPED = frozenset({"test", "tests", "idlelib", "lib2to3", "turtledemo", "ensurepip"})
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def read() -> tuple[list[str], list[str]]:
    """The first paragraph of each docstring, and the rest of each: about 2,000 matches.

    The modules are parsed, never imported. The pairs vary a little with Python's version.
    """
    folder = Path(sysconfig.get_path("stdlib"))
    titles: dict[str, str] = {}
    bodies: dict[str, str] = {}
    for path in _source_files(folder):
        for docstring in _docstrings(path):
            first, *rest = re.split(r"\n\s*\n", docstring, maxsplit=1)
            title, body = first.split(), "".join(rest).split()
            if len(title) < _FEWEST_TITLE_WORDS or len(body) < _FEWEST_BODY_WORDS:
                continue
            if _key(title) not in titles and _key(body) not in bodies:
                titles[_key(title)], bodies[_key(body)] = " ".join(title), " ".join(body)
    if len(titles) < _FEWEST_PAIRS:
        raise KmatchError(
            f"{folder}: this Python comes without the source of its standard library, "
            "whose docstrings are the built-in corpus. Name a data set or a file instead."
        )
    return list(titles.values()), list(bodies.values())


def _key(words: list[str]) -> str:
    """Equal for texts that differ only in case and punctuation."""
    return " ".join(re.findall(r"\w+", " ".join(words).lower()))


def _source_files(folder: Path) -> Iterator[Path]:
    for name in sorted(sys.stdlib_module_names - _SKIPPED):
        for path in [*folder.glob(f"{name}.py"), *sorted((folder / name).rglob("*.py"))]:
            if _SKIPPED.isdisjoint(path.relative_to(folder).parts):
                yield path


def _docstrings(path: Path) -> Iterator[str]:
    source = path.read_bytes()
    if b'"""' not in source and b"'''" not in source:
        return
    with warnings.catch_warnings(action="ignore"):
        module = ast.parse(source)
    for node in _statements(module):
        if isinstance(node, _DOCUMENTED) and (docstring := ast.get_docstring(node)):
            # A docstring may spell a lone surrogate, which no tokeniser takes.
            yield docstring.encode(errors="replace").decode()


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but in source order and much quicker, as it skips expressions."""
    yield node
    for field in ("body", "handlers", "orelse", "finalbody"):
        for child in getattr(node, field, ()):
            yield from _statements(child)

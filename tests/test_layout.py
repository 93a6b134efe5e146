"""Imports run one way: a package imports only from the lines below its own."""

import ast
import graphlib
from pathlib import Path

import kmatch

PACKAGE = Path(kmatch.__file__).parent
LINES = [
    ["cli"],
    ["server"],
    ["api"],
    ["comparison"],
    ["training"],
    ["exporting"],
    ["model"],
    ["encoders", "objectives"],
    ["hub"],
    ["layers", "tokenizers"],
    ["matching"],
    ["report"],
    ["inference", "evaluation"],
    ["store"],
    ["data", "datasets"],
    ["tables", "text"],
    ["errors", "console", "atomic", "download", "runtime", "match", "flags"],
]
DEPTHS = {room: depth for depth, line in enumerate(LINES) for room in line}
# The package's entrances stand above every room.
ENTRANCES = {"__init__", "__main__"}
EXCEPTIONS = {("model", "Matcher.export", "exporting")}


def room_of(name):
    """The room of `kmatch.NAME`, which may be a public name such as `load`."""
    if name in kmatch._HOMES:
        return kmatch._HOMES[name].split(".")[1]
    return "errors" if name in ("InputError", "KmatchError", "KmatchWarning") else name


def paths_used(node, scope=()):
    """Each dotted path that is imported or read off `kmatch`, with the function that does so."""
    if isinstance(node, ast.ClassDef | ast.FunctionDef):
        scope = (*scope, node.name)
    elif isinstance(node, ast.Import):
        yield from ((scope, alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "A relative import would escape this check."
        yield from ((scope, f"{node.module}.{alias.name}") for alias in node.names)
    elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "kmatch":
        yield scope, f"kmatch.{node.attr}"
    for child in ast.iter_child_nodes(node):
        yield from paths_used(child, scope)


def uses():
    """`(file, room, function, path)` for each use of kmatch in its own rooms."""
    for file in sorted(PACKAGE.rglob("*.py")):
        relative = file.relative_to(PACKAGE)
        room = relative.parts[0].removesuffix(".py")
        if room not in ENTRANCES:
            for scope, path in paths_used(ast.parse(file.read_bytes())):
                if path.startswith("kmatch.") and path != "kmatch.__version__":
                    yield relative.as_posix(), room, ".".join(scope), path


def crossings():
    """`(file, room, other room)` for each import between rooms that is not an exception."""
    for file, room, function, path in uses():
        other = room_of(path.split(".")[1])
        if other != room and (room, function, other) not in EXCEPTIONS:
            yield file, room, other


def test_every_module_is_in_a_room():
    rooms = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py")}
    assert {room.removesuffix(".py") for room in rooms} <= DEPTHS.keys() | ENTRANCES


def test_no_import_goes_up():
    assert [(file, to) for file, room, to in crossings() if DEPTHS[to] < DEPTHS[room]] == []


def test_rooms_on_one_line_form_no_circle():
    order = graphlib.TopologicalSorter()
    for _, room, other in crossings():
        order.add(room, other)
    order.prepare()

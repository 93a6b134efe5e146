"""Imports run one way: a room imports only from the lines below its own, and never in a circle."""

import ast
import functools
import graphlib
import re
from pathlib import Path

import kmatch
from kmatch.store import names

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
ENTRANCES = {"kmatch", "kmatch.__main__"}
# The two conveniences that import against the flow, each inside its own body.
EXCEPTIONS = {"Matcher.export", "Pairs.from_dataframe"}
LIGHT_ROOMS = {room for room in DEPTHS if DEPTHS[room] >= DEPTHS["matching"]}
HEAVY_LIBRARIES = {"keras", "keras_hub", "tensorflow", "tensorflow_text", "tensorboard", "tf2onnx"}


def module_name(file):
    parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


FILES = {module_name(file): file for file in sorted(PACKAGE.rglob("*.py"))}


@functools.cache
def tree_of(module):
    return ast.parse(FILES[module].read_bytes())


def room_of(module):
    return module.split(".")[1]


def module_of(path):
    """The module that holds a dotted path, which may be a public name such as `kmatch.load`."""
    while path not in FILES:
        parent, _, name = path.rpartition(".")
        if parent == "kmatch":
            return kmatch._HOMES.get(name) or getattr(kmatch, name).__module__
        path = parent
    return path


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
    """`(module, path)` for each thing that a room's module imports, but for the exceptions."""
    for module in FILES.keys() - ENTRANCES:
        for scope, path in paths_used(tree_of(module)):
            if ".".join(scope) not in EXCEPTIONS:
                yield module, path


@functools.cache
def imports():
    """`(module, other module)` for each import within kmatch, late or only for types as well."""
    own = (use for use in uses() if use[1].startswith("kmatch.") and use[1] != "kmatch.__version__")
    return sorted({(module, module_of(path)) for module, path in own})


def assert_no_circle(edges):
    order = graphlib.TopologicalSorter()
    for importer, imported in edges:
        if importer != imported:
            order.add(importer, imported)
    order.prepare()


def test_every_module_is_in_a_room():
    assert {room_of(module) for module in FILES.keys() - ENTRANCES} <= DEPTHS.keys()


def test_no_import_goes_up():
    assert [(a, b) for a, b in imports() if DEPTHS[room_of(b)] < DEPTHS[room_of(a)]] == []


def test_rooms_form_no_circle():
    assert_no_circle((room_of(a), room_of(b)) for a, b in imports())


def test_files_form_no_circle():
    assert_no_circle(imports())


def test_nothing_below_the_keras_line_imports_keras_or_tensorflow():
    heavy = {module for module, path in uses() if path.split(".")[0] in HEAVY_LIBRARIES}
    # `runtime` imports TensorFlow for the rooms above the line, when they ask.
    assert {module for module in heavy if room_of(module) in LIGHT_ROOMS} == {"kmatch.runtime"}


def outside_store():
    for module in FILES.keys() - ENTRANCES:
        if room_of(module) != "store":
            yield from ((module, node) for node in ast.walk(tree_of(module)))


def test_only_the_store_reads_a_format_version():
    """Other rooms write one, ask whether there is one, or hand it to `refuse_newer`."""

    def reads_version(node):
        match node:
            case ast.Subscript(slice=ast.Constant("format_version")):
                return True
            case ast.Call(ast.Attribute(attr="get" | "pop"), [ast.Constant("format_version"), *_]):
                return True
            case ast.Compare():
                return bool(re.search(r"\bversions\.[A-Z]|\.format_version", ast.unparse(node)))
        return False

    assert [(at, node.lineno) for at, node in outside_store() if reads_version(node)] == []


def test_only_the_store_spells_the_names_of_stored_files():
    stored = {*names.RUN_FILES, *names.COMPARISON_FILES, names.EXPORT_METADATA}
    constants = ((at, node) for at, node in outside_store() if isinstance(node, ast.Constant))
    assert [(at, node.value) for at, node in constants if node.value in stored] == []


def test_no_two_public_classes_share_a_name():
    homes = {}
    for module in FILES:
        for node in tree_of(module).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes.setdefault(node.name, []).append(module)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}

"""The public names are a promise: adding or removing one changes this list."""

import ast
import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
REFERENCE = runpy.run_path(str(ROOT / "tools/api_reference.py"))
PUBLIC = {
    "kmatch": "Head InputError KmatchError KmatchWarning Matcher Settings best_on_dev command_line "
    "calibrate compare evaluate export is_chief load print_report train "
    "Explanation Prediction RankedCandidate explain inspect predict rank "
    "RecordExplanation review Index SearchFigures SearchResult "
    "add dedupe index link load_index remove search serve",
    "kmatch.data": "KnownMatches Pairs Splits load read read_known_matches record_text",
    "kmatch.encoders": "BERT ESIM Encoder Encoding RE2 SBERT Side WordEncoder",
    "kmatch.layers": "DIMDiscriminator ESIMAttention RE2Block",
    "kmatch.objectives": "Compression Contrastive DDRMatch Distillation Estimate Inadequacy "
    "Interaction Match Objective RMIB TIM",
}
PATHS = {f"{package}.{name}" for package, names in PUBLIC.items() for name in names.split()}


def test_the_public_names_are_these_and_each_is_documented():
    found = REFERENCE["public_names"]()
    assert found.keys() == PATHS
    assert [path for path, value in found.items() if not value.__doc__] == []


def test_the_reference_is_current():
    pages = {page: (ROOT / "docs" / page).read_text("utf-8") for page in REFERENCE["SECTIONS"]}
    is_current = all(text == REFERENCE["render"](page) for page, text in pages.items())
    assert is_current, "Run: python tools/api_reference.py"
    listed = re.findall(r"^### (.*)", "".join(pages.values()), re.M)
    assert sorted(listed) == sorted(PATHS), "Give each name a section in tools/api_reference.py."


def test_the_recipes_use_only_public_names():
    used = set()
    for file in (ROOT / "recipes").glob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                used |= {home + alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute):
                used.add(ast.unparse(node))
    ours = {path for path in used if path.startswith("kmatch.")}
    assert "kmatch.train" in ours and ours <= PATHS | PUBLIC.keys()

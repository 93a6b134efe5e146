"""Runs the manual's examples, in a folder that holds the files they name."""

import re
import shlex
from pathlib import Path

import pytest

from kmatch.cli import main
from tests.evaluation.made_up import graded
from tests.made_up import pairs_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, pairs in (("pairs.csv", pairs_of(80)), ("test.csv", pairs_of(20, 1))):
        rows = map(",".join, zip(pairs.texts1, pairs.texts2, pairs.labels, strict=True))
        (tmp_path / name).write_text("text1,text2,label\n" + "\n".join(rows))
    scored = graded(60, 0)
    rows = map(",".join, zip(scored.texts1, scored.texts2, scored.labels, strict=True))
    (tmp_path / "scores.csv").write_text("text1,text2,score\n" + "\n".join(rows))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readmes_commands_lead_to_an_export(folder):
    lines = "".join(blocks(ROOT / "README.md", "sh")).splitlines()
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("kmatch ")
    ]
    for command in commands:
        with pytest.raises(SystemExit) as stop:
            main(command)
        assert not stop.value.code
    assert (folder / "exported/mine/1/saved_model.pb").exists()


@pytest.mark.parametrize(
    ("page", "leaves"),
    [
        ("README.md", "mine.keras"),
        ("docs/keras.md", "mine.keras"),
        ("docs/training.md", "runs/mine/report.html"),
        ("docs/distillation.md", "student.keras"),
        ("docs/layers.md", "pair_model.keras"),
        ("docs/scores.md", "similarity.keras"),
        ("docs/extending.md", "runs/bag/model.keras"),
    ],
)
def test_python_examples_run(page, leaves, folder):
    exec("\n".join(blocks(ROOT / page, "python")), {"__name__": "example"})
    assert (folder / leaves).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]

import dataclasses
import importlib
import json
import shutil
from pathlib import Path

import pytest

import kmatch
from kmatch import Settings
from kmatch.comparison.arms import plan
from kmatch.training.folder import as_json
from tests.comparison.made_up import DATA, stand_in
from tests.test_docs import blocks


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools")
    return importlib.import_module("results")


@pytest.fixture
def studies(tool):
    return importlib.import_module("results_studies")


def test_the_page_is_what_the_result_files_give(tool):
    page = tool.PAGE.read_text("utf-8")
    assert page == tool.render(), "Run `python tools/results.py page`."
    assert {path.stem for path in tool.RESULTS.glob("*.json")} <= set(tool.STUDIES)


def test_studies_list_their_controls_and_share_only_equal_runs(studies):
    for study in studies.STUDIES.values():
        arms = {arm: study.settings(arm, Path("vectors.txt")) for arm in study.arms}
        assert list(plan(arms)) == list(arms)
        for arm in (arm for arm in arms if study.arms[arm].same_as):
            name, original = study.arms[arm].same_as.split("/")
            other = studies.STUDIES[name]
            assert other.load is study.load
            assert other.settings(original, Path("vectors.txt")) == arms[arm]
    folders = [run.folder for run in studies.runs()]
    assert len(folders) == len(set(folders))


def test_runs_become_result_files_and_tables(tool, studies, monkeypatch, tmp_path):
    trainer, arm, page = stand_in(monkeypatch), studies.arm, importlib.import_module("results_page")
    trainer.skill = {("tim", "test"): 1.0}
    big = studies.Study(lambda: DATA, {"plain": arm(), "tim": arm("tim-word", published=94.14)})
    small = {"base": arm(same_as="made-big/plain"), "short": arm(epochs=1)}
    monkeypatch.setitem(studies.STUDIES, "made-big", big)
    monkeypatch.setitem(
        studies.STUDIES, "made-small", dataclasses.replace(big, arms=small, seeds=1)
    )
    for module in (tool, page):
        monkeypatch.setattr(module, "RESULTS", tmp_path / "results")
    vectors, root = tmp_path / "words.txt", tmp_path / "runs"
    vectors.write_text("a 1 2\n")
    assert "| tim | not run yet | 94.14% |" in page.table("made-big")

    tool.run("made-*", vectors, root)
    assert len(trainer.calls) == 7 and trainer.settings == Settings(
        objectives=[], epochs=1, vectors=str(vectors)
    )
    text = (tmp_path / "results/made-big.json").read_text()
    assert str(tmp_path) not in text and DATA.test.texts1[0] not in text
    assert json.loads(text)["arms"]["tim"]["test"]["accuracy"]["runs"] == [1, 1, 1]
    table = page.table("made-big")
    assert "| 100.0% ± 0.0 | 94.14% | plain | +" in table and "better | 0.50 |" in table
    assert "TF-IDF" in table and "missing" not in table
    assert "| base | **one** |" in page.table("made-small")

    shutil.rmtree(root / "made-big/plain/seed1")
    tool.collect("made-big", vectors, root)
    assert "| plain | 3 |" in page.table("made-big"), "a fuller record is kept"
    (tool.RESULTS / "made-big.json").unlink()
    tool.collect("made-big", vectors, root)
    table = page.table("made-big")
    assert "| plain | 2 of 3 |" in table and ", on 2 seeds |" in table
    assert "run --only made-big" in table and len(trainer.calls) == 7


def test_the_manuals_recipe_for_ranking_is_what_was_measured(studies, monkeypatch):
    asked = []
    monkeypatch.setattr(kmatch.data, "load", lambda name: name)
    monkeypatch.setattr(kmatch, "train", lambda data, out, settings: asked.append(settings))
    (recipe,) = blocks(studies.ROOT / "docs/distillation.md", "py")
    exec(recipe, {"kmatch": kmatch})
    arms = [("wikiqa-teacher", "tuned"), ("wikiqa-distilled", "teacher-mine4")]
    for given, (study, arm) in zip(asked, arms, strict=True):
        measured = studies.STUDIES[study].settings(arm, Path("unused"))
        assert as_json(given) | {"teacher": None} == as_json(measured) | {"teacher": None}

import dataclasses
import json
import shutil

import numpy as np
import pytest
from pytest import approx

import kmatch
from kmatch import Settings
from kmatch.comparison.arms import plan
from kmatch.training.folder import as_json
from tests.comparison.made_up import DATA, stand_in
from tests.evaluation.made_up import overlapping
from tools.results import __main__ as tool
from tools.results import conditions, page, studies
from tools.results import data as sets


@pytest.mark.parametrize("path", page.PAGES, ids=lambda path: path.name)
def test_the_pages_are_what_the_records_give(path):
    assert path.read_text("utf-8") == page.render(path), "Run `python -m tools.results page`."
    assert {record.stem for record in studies.RECORDS.glob("*.json")} <= set(studies.STUDIES)


def test_studies_list_their_controls_and_share_only_equal_runs():
    for study in studies.STUDIES.values():
        arms = {arm: study.settings(arm) for arm in study.arms}
        assert study.against_first or list(plan(arms)) == list(arms)
        for arm in (arm for arm in arms if study.arms[arm].same_as):
            name, original = study.arms[arm].same_as.split("/")
            other = studies.STUDIES[name]
            assert other.load is study.load
            assert as_json(other.settings(original)) == as_json(arms[arm])
    folders = [run.folder for run in studies.runs()]
    assert len(folders) == len(set(folders))


def test_runs_become_result_files_and_tables(monkeypatch, tmp_path):
    trainer, arm = stand_in(monkeypatch), studies.arm
    trainer.skill = {("tim", "test"): 1.0}
    big = studies.Study(lambda: DATA, {"plain": arm(), "tim": arm("tim-word")})
    small = {"base": arm(same_as="made-big/plain"), "short": arm(epochs=1)}
    monkeypatch.setitem(studies.STUDIES, "made-big", big)
    monkeypatch.setitem(
        studies.STUDIES, "made-small", dataclasses.replace(big, arms=small, seeds=1)
    )
    for module in (tool, page):
        monkeypatch.setattr(module, "RECORDS", tmp_path / "results")
    root = tmp_path / "runs"
    assert "run --only made-big" in page.table("made-big")

    tool.run("made-*", root)
    assert len(trainer.calls) == 7 and trainer.settings == Settings(objectives=[], epochs=1)
    text = (tmp_path / "results/made-big.json").read_text()
    assert str(tmp_path) not in text and DATA.test.texts1[0] not in text
    assert json.loads(text)["arms"]["tim"]["test"]["accuracy"]["runs"] == [1, 1, 1]
    table = page.table("made-big")
    assert "| tim | plain | 3 |" in table and "better | 0.50 |" in table
    assert page.figure("made-big", "tim") == "100.0% ± 0.0" and "missing" not in table
    assert "| short | base | 1 |" in page.table("made-small")

    shutil.rmtree(root / "made-big/plain/seed1")
    tool.collect("made-big", root)
    assert "| plain | 3 |" in page.table("made-big"), "a fuller record is kept"
    (tool.RECORDS / "made-big.json").unlink()
    tool.collect("made-big", root)
    table = page.table("made-big")
    assert "| tim | plain | 2 |" in table
    assert "run --only made-big" in table and len(trainer.calls) == 7


def test_claims_name_arms_that_the_studies_have():
    for claim in tool.CLAIMS:
        assert {claim.arm, claim.against} <= set(tool.PAPER_STUDIES[claim.study].arms)


def test_a_claim_is_judged_against_the_arm_that_it_names(monkeypatch, tmp_path):
    trainer = stand_in(monkeypatch)
    trainer.skill = {("plain", "test"): 0.0, ("control", "test"): 1.0, ("ib", "test"): 1.0}
    arms = {"plain": studies.arm(), "control": studies.arm("control"), "ib": studies.arm("ib")}
    monkeypatch.setitem(studies.STUDIES, "made", studies.Study(lambda: DATA, arms, seeds=2))
    claims = [page.Claim("It helps", "made", "ib", other, 0.05) for other in ("plain", "control")]
    for module in (tool, page):
        monkeypatch.setattr(module, "RECORDS", tmp_path)
        monkeypatch.setattr(module, "CLAIMS", claims)
    assert page.claims().count("| +5.0 | not run yet |") == 2

    tool.run("made", tmp_path / "runs")
    over_plain, over_control = page.claims().splitlines()[2:]
    assert "| +5.0 | +100.0 (" in over_plain and "| holds |" in over_plain
    assert "| +0.0 (" in over_control and "| undecided |" in over_control


@pytest.mark.parametrize(
    ("published", "interval", "fragile", "verdict"),
    [
        (2, [1, 3], False, "holds"),
        (2, [1, 3], True, "undecided"),
        (2, [-1, 3], False, "undecided"),
        (2, [-1, 1], False, "does not hold"),
        (-2, [-3, -1], False, "holds"),
        (-2, [1, 3], False, "does not hold"),
    ],
)
def test_a_claim_has_one_verdict(published, interval, fragile, verdict):
    claim = page.Claim("It differs.", "made", "ib", "plain", published)
    assert claim.verdict({"interval": interval, "fragile": fragile}) == verdict


def test_a_study_can_compare_every_arm_with_its_first(monkeypatch, tmp_path):
    trainer = stand_in(monkeypatch)
    arms = {"plain": studies.arm(), "rmib": studies.arm("rmib")}
    study = studies.Study(lambda: DATA, arms, seeds=1, against_first=True)
    monkeypatch.setitem(studies.STUDIES, "made", study)
    monkeypatch.setattr(kmatch, "train", trainer)
    for module in (tool, page):
        monkeypatch.setattr(module, "RECORDS", tmp_path)
    tool.run("made", tmp_path / "runs")
    assert trainer.calls == [("plain", 0), ("rmib", 0)]
    assert "| rmib | plain | 1 |" in page.table("made")


def test_a_study_that_adds_seeds_to_another_is_a_second_look(monkeypatch, tmp_path):
    trainer, arm = stand_in(monkeypatch), studies.arm
    first = studies.Study(lambda: DATA, {"plain": arm(), "a": arm("tim-word")}, seeds=2)
    arms = {"plain": arm(same_as="made/plain"), "a": arm("tim-word", same_as="made/a")}
    monkeypatch.setitem(studies.STUDIES, "made", first)
    more = dataclasses.replace(first, arms=arms, seeds=3, earlier_looks=(2,))
    monkeypatch.setitem(studies.STUDIES, "made-more", more)
    monkeypatch.setattr(tool, "RECORDS", tmp_path)
    tool.run("made*", tmp_path / "runs")
    record = json.loads((tmp_path / "made-more.json").read_bytes())
    assert len(trainer.calls) == 6
    assert (record["looks"], record["confidence"]) == ([2, 3], 1 - 0.05 / 4)


@pytest.mark.parametrize(("tuned_skill", "helps"), [(0.7, "**yes**"), (1.0, "no")])
def test_a_condition_chooses_on_dev_and_confirms_on_new_seeds(
    monkeypatch, tmp_path, tuned_skill, helps
):
    trainer = stand_in(monkeypatch)
    plan, seen = conditions, []

    def train(data, out, settings):
        seen.append((out.parent.name, settings.seed, len(data.train), data.test is not None))
        trainer(data, out, settings)

    monkeypatch.setattr(kmatch, "train", train)
    monkeypatch.setattr("tools.results.search.gc.collect", lambda: None)
    monkeypatch.setitem(plan.SETTINGS, "TIM", dict.fromkeys(["word-0.01", "segment-0.1"]))
    condition = plan.Condition("", lambda: plan.sets.partly_labelled(DATA, 30), ("TIM",), seeds=3)
    monkeypatch.setitem(plan.CONDITIONS, "made", condition)
    for module in (tool, page):
        monkeypatch.setattr(module, "RECORDS", tmp_path)
    trainer.skill = {("segment-0.1", "dev"): 1.0, ("segment-0.1", "test"): 1.0}
    trainer.skill |= {("decay", "dev"): 1.0, ("decay", "test"): tuned_skill}

    tool.train_conditions("made", tmp_path / "runs")
    assert {seed for _, seed, _, has_test in seen if not has_test} == {plan.SEARCH_SEED}
    rows = {"segment-0.1": 40, "plain": 40, "decay": 30}
    assert {each[:3] for each in seen if each[3]} == {
        (arm, seed, count) for arm, count in rows.items() for seed in range(3)
    }
    row = page.conditions().splitlines()[-1]
    assert row.startswith("| made | TIM segment-0.1 | 100.0% ± 0.0 | +") and "| decay |" in row
    assert row.endswith(f"| {helps} |")


def test_harder_data_is_harder_in_the_way_that_it_says():
    data = dataclasses.replace(DATA, train=overlapping(2000, 3), test=overlapping(2000, 4))
    noisy = sets.with_wrong_labels(data, 0.3)
    assert np.mean(np.not_equal(noisy.train.labels, data.train.labels)) == approx(0.3, abs=0.03)
    assert noisy.test is data.test and noisy.dev is data.dev

    cued = sets.with_cue(data, 0.1)
    for pairs, share in ((cued.train, 0.9), (cued.test, 0.5)):
        named = [text.endswith(" indigo") for text in pairs.texts2]
        assert np.mean(named == pairs.label_ids(data.labels)) == approx(share, abs=0.03)

"""One small run on known matches, and the jobs that it then does."""

import json
import shutil

import pytest

import kmatch
from kmatch import InputError, Settings
from kmatch.training.from_matches import run as from_matches
from tests.matching.capped import needs_posix, run_capped
from tests.speed import eagerly
from tests.training.from_matches.shops import catalogues, known_matches

SETTINGS = Settings(epochs=1, batch_size=256, encoder_options={"hidden": 8, "blocks": 1})
LEFT, RIGHT, MATCHES = catalogues(60, seed=1)


@pytest.fixture(autouse=True, scope="module")
def without_tracing():
    with eagerly():
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("shops")
    kmatch.train(known_matches(80), out, SETTINGS)
    return out


def test_it_links_deduplicates_and_searches_new_tables(run):
    links = kmatch.link(run, LEFT, RIGHT, one_to_one=True)
    assert len({(each["left_id"], each["right_id"]) for each in links} ^ set(MATCHES)) <= 2
    both = LEFT + [{"id": row["id"], "name": row["title"]} for row in RIGHT]
    clusters = {row["id"]: row["cluster"] for row in kmatch.dedupe(run, both)}
    assert sum(clusters[one] == clusters[other] for one, other in MATCHES) >= 46
    assert len(set(clusters.values())) == pytest.approx(60, abs=3)
    assert kmatch.index(run, RIGHT).search(LEFT[0]["name"])[0]["id"] == "b1"


_WITHOUT_TENSORFLOW = """
import json
run, (left, right) = sys.argv[1], json.loads(sys.argv[2])
found = kmatch.index(run, right).search(left)
print(json.dumps([kmatch.link(run, left, right), kmatch.dedupe(run, right), found]))
"""


@needs_posix
def test_a_loaded_run_gives_what_its_path_gives_without_tensorflow(run):
    model = kmatch.load(run)
    found = kmatch.index(model, RIGHT).search(LEFT)
    expected = [kmatch.link(model, LEFT, RIGHT), kmatch.dedupe(model, RIGHT), found]
    assert json.loads(run_capped(_WITHOUT_TENSORFLOW, run, json.dumps([LEFT, RIGHT]))) == expected


def test_it_remembers_its_matches(run):
    left, right, matches = catalogues(80)
    links = kmatch.link(run, left, right, threshold=1)
    assert [(each["left_id"], each["right_id"]) for each in links] == matches


def test_a_row_may_have_several_duplicates(run):
    copies = [row["name"] + more for more in ("", " new", " used") for row in LEFT[:10]]
    found = [row["cluster"] for row in kmatch.dedupe(run, copies + [x["name"] for x in LEFT[10:]])]
    assert found[:10] == found[10:20] == found[20:30] and len(set(found[:10])) == 10


def test_the_report_has_each_job_and_its_choice_is_no_worse_on_dev(run, capsys):
    report = json.loads((run / "report.json").read_bytes())
    jobs = report["collection"]["jobs"]
    assert list(jobs) == ["search"]
    for job in jobs.values():
        assert job["dev_choices"][job["chosen"]] >= job["dev_choices"]["first_stage"]
    low, high = report["collection"]["records"]["trained"]["f1"]["interval"]
    assert 0.8 < low < high == 1
    kmatch.print_report(report)
    assert "link one to one" in capsys.readouterr().out
    assert "link one to one" in (run / "report.html").read_text("utf-8")


def test_a_run_that_stopped_after_its_reranker_is_refused_and_then_finished_alike(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    (copy / "first_stage.npz").unlink()
    with pytest.raises(InputError, match="training command again"):
        kmatch.link(copy, LEFT, RIGHT)
    from_matches.train_on_matches(known_matches(80), copy, SETTINGS, pytest.fail)
    assert kmatch.link(copy, LEFT, RIGHT) == kmatch.link(run, LEFT, RIGHT)


def test_other_matches_do_not_overwrite_a_run(run):
    with pytest.raises(InputError, match="collection"):
        kmatch.train(known_matches(90), run, SETTINGS)


@pytest.mark.parametrize("requirement", [{"min_recall": 0.9}, {}])
def test_calibrating_changes_only_the_threshold(run, tmp_path, requirement):
    texts = {row["id"]: row.get("name") or row["title"] for row in LEFT + RIGHT}
    pairs = [(texts[a], texts[b], "1") for a, b in MATCHES]
    pairs += [(texts[a], texts["b0"], "0") for a, _ in MATCHES]
    new = kmatch.calibrate(run, pairs, tmp_path / "new", **requirement)["training"]
    old = json.loads((run / "report.json").read_bytes())["training"]
    assert new["temperature"] == old["temperature"] and new["threshold"] != old["threshold"]
    assert (tmp_path / "new/labels.npz").read_bytes() == (run / "labels.npz").read_bytes()
    assert kmatch.link(tmp_path / "new", LEFT, RIGHT) == kmatch.link(run, LEFT, RIGHT)
    assert kmatch.dedupe(tmp_path / "new", list(texts.values())) == kmatch.dedupe(
        run, list(texts.values())
    )

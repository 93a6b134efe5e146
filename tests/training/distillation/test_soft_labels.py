import dataclasses
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special

import kmatch
from kmatch import InputError, KmatchError, Settings
from kmatch.data import Pairs, Splits
from kmatch.model.tasks import task_for
from kmatch.report.terminal import print_report
from kmatch.training.distillation import soft_labels, teacher_model
from kmatch.training.distillation.score_cache import ScoreCache, pair_keys
from kmatch.training.distillation.unseen import unseen_by_teachers
from kmatch.training.folder import RunFolder
from tests.made_up import pairs_of
from tests.speed import eagerly
from tests.tiny_backbone import write_tiny_backbone

DATA = Splits(pairs_of(64), pairs_of(30, 1), pairs_of(30, 2), ("no", "yes"), "made up")
TINY = {"hidden": 8, "blocks": 1, "convs": 1}

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    return write_tiny_backbone(tmp_path_factory.mktemp("reranker"), "reranker")


@pytest.fixture(scope="module")
def run(reranker, tmp_path_factory):
    out = tmp_path_factory.mktemp("student")
    transfer = Pairs(["a zebra runs"], ["zebra"])
    settings = Settings(
        encoder_options=TINY, epochs=2, batch_size=64, teacher=reranker, transfer=transfer, mine=1
    )
    with pytest.MonkeyPatch.context() as patch, eagerly():
        patch.setattr(kmatch.console, "warn", lambda _: None)  # The reranker is random.
        return out, settings, kmatch.train(DATA, out, settings)


def taught(data, source, out):
    settings = Settings(teacher=source)
    return soft_labels.teach(data.train, data, settings, RunFolder(out, settings, data))


def test_a_student_is_trained_on_all_pairs_and_reported_beside_its_teacher(run, reranker, capsys):
    out, _, report = run
    assert report["training"]["rows"] == 64 + report["teacher"]["transfer_rows"] > 120
    assert report["training"]["history"][0]["distillation"] > 0
    model = kmatch.load(out)
    assert [each.get_config()["temperature"] for each in model.objectives] == [2]
    zebra = model.encoder.preprocessor(["zebra"], [""])["ids1"][0, 0]
    assert model.encoder.table.idf[zebra] < 1
    assert "teacher" not in report["baselines"]
    print_report(report)
    line = next(line for line in capsys.readouterr().out.splitlines() if "teacher" in line)
    assert f"{report['teacher']['test']['accuracy']:.1%}" in line
    assert f"taught by <bdi>{reranker.name}" in (out / "report.html").read_text()


@eagerly()
def test_a_run_is_a_teacher_at_its_own_temperature_with_classes_matched_by_name(run, tmp_path):
    data = dataclasses.replace(DATA, labels=("YES", "No"))
    pairs, _ = taught(data, run[0], tmp_path)
    expected = kmatch.load(run[0]).predict(DATA.train, verbose=0)[:, ::-1]
    np.testing.assert_allclose(special.softmax(pairs.teacher_logits, axis=1), expected, atol=1e-5)
    with pytest.raises(InputError, match="classes are no, yes, and the data's are a, b, c"):
        unlabelled = Pairs(DATA.train.texts1, DATA.train.texts2)
        taught(Splits(unlabelled, DATA.dev, None, ("a", "b", "c"), ""), run[0], tmp_path)


def test_held_out_pairs_that_the_teacher_learned_from_are_left_out(run, tmp_path):
    resplit = dataclasses.replace(DATA, train=DATA.test, dev=DATA.train.take(range(9)) + DATA.dev)
    found = unseen_by_teachers(dataclasses.replace(resplit, test=DATA.train), run[:1], [tmp_path])
    assert (found.dev, found.test) == (DATA.dev, None)
    RunFolder(tmp_path / "begun", Settings(assist="auto"), resplit).begin({})
    assert unseen_by_teachers(resplit, run[:1], [tmp_path / "begun"]).dev == DATA.dev
    with pytest.raises(InputError, match=r"Every dev pair is one that .*student.* was trained on"):
        kmatch.train(
            dataclasses.replace(resplit, dev=DATA.train), tmp_path, Settings(teacher=run[0])
        )


def test_scores_outlast_a_stop_and_are_never_computed_twice(tmp_path, monkeypatch):
    source = write_tiny_backbone(tmp_path / "teacher", "reranker", hidden_act="relu")
    sizes, model = [], kmatch.load(source)
    pairs = Pairs([f"a dog {n}" for n in range(25)], ["dog"] * 25)
    expected = np.log(model.predict(pairs, verbose=0))

    def load(_, compile):
        def read(feed):
            sizes.append(len(feed))
            if len(sizes) == 2:
                raise KeyboardInterrupt
            return model.read(feed)

        shared = ("labels", "positive_label", "scale", "calibration", "feeder")
        return SimpleNamespace(read=read, **{n: getattr(model, n) for n in shared})

    monkeypatch.setattr(teacher_model, "_CHUNK_PAIRS", 10)
    monkeypatch.setattr(teacher_model.loading, "load", load)
    with pytest.raises(KeyboardInterrupt):
        teacher_model.Teacher(source).logits(pairs.take(range(20)))
    found = teacher_model.Teacher(source).logits(pairs + pairs)
    assert sizes == [10, 10, 10, 5]
    np.testing.assert_allclose(special.log_softmax(found[25:], axis=1), expected, atol=1e-5)
    monkeypatch.delattr(teacher_model.loading, "load")
    moved = teacher_model.Teacher(shutil.move(source, tmp_path / "moved"))
    np.testing.assert_array_equal(moved.logits(pairs), found[:25])


def test_a_stopped_run_holds_its_scores_itself(run, tmp_path, monkeypatch):
    first, _ = taught(DATA, run[0], tmp_path)
    monkeypatch.delattr(teacher_model.Teacher, "logits")
    assert taught(DATA, run[0], tmp_path)[0] == first


def test_writers_at_once_all_read_the_same_scores_and_damage_is_explained():
    keys = pair_keys(Pairs(map(str, range(600)), ["b"] * 600))

    def write(value):
        ScoreCache("shared").add(keys, np.full((600, 2), value))
        return ScoreCache("shared").logits(keys)

    with ThreadPoolExecutor(4) as pool:
        assert len(np.unique(list(pool.map(write, range(4))))) == 1
    ScoreCache("shared").path.write_text("not a database" * 100)
    with pytest.raises(KmatchError, match="is damaged"):
        write(0)


def test_a_rerankers_scores_are_fitted_to_the_labels_whichever_class_means_a_match():
    random = np.random.default_rng(0)
    scores = random.uniform(-11, 10, 20_000)
    matches = random.random(len(scores)) < special.expit(0.4 * scores - 2)
    fake = SimpleNamespace(is_preset=True, task=task_for(["0", "1"]))
    for positive in (0, 1):
        task = task_for(["0", "1"], str(positive))
        columns = soft_labels._columns(fake, task)
        logits = np.stack([-scores / 2, scores / 2], axis=1)[:, columns]
        fit = soft_labels._calibration(
            fake, task, logits, np.where(matches, positive, 1 - positive)
        )
        assert fit.scale == pytest.approx(0.4, abs=0.02)
        found = special.softmax(fit.apply(logits), axis=1)[:, positive]
        np.testing.assert_allclose(found, special.expit(0.4 * scores - 2), atol=0.02)
    assert 0 < soft_labels.platt(np.array([-3.0, 3.0]), np.array([False, True]))[0] < 1


def test_a_rerankers_scores_are_fitted_to_a_scale():
    scores = np.linspace(-11, 10, 5000)
    fake = SimpleNamespace(is_preset=True, task=task_for(["0", "1"]))
    task = task_for(scale=(1, 5))
    logits = np.stack([-scores / 2, scores / 2], axis=1)[:, soft_labels._columns(fake, task)]
    fit = soft_labels._calibration(fake, task, logits, special.expit(0.4 * scores - 2))
    assert (fit.scale, fit.bias) == pytest.approx((0.4, -2), abs=0.02)


def test_a_folder_knows_its_teacher_and_transfer_file_by_content(run, reranker, tmp_path):
    out, settings, report = run
    copy = shutil.copytree(reranker, tmp_path / "copy")
    assert kmatch.train(DATA, out, dataclasses.replace(settings, teacher=copy)) == report
    with pytest.raises(InputError, match="teacher was"):
        kmatch.train(DATA, out, dataclasses.replace(settings, teacher=out))

    file = tmp_path / "more.csv"
    file.write_text("a dog,a cat\n")
    settings = dataclasses.replace(settings, transfer=file)
    RunFolder(tmp_path, settings, DATA).begin({})
    (tmp_path / "model.keras").touch()
    file.write_text("a dog,a bat\n")
    with pytest.raises(InputError, match="transfer was"):
        kmatch.train(DATA, tmp_path, settings)


def test_a_folder_from_before_there_were_teachers_is_adopted(tmp_path):
    folder = RunFolder(tmp_path, Settings(), DATA)
    folder.begin({"epochs": 3})
    folder.model.touch()
    record = json.loads((tmp_path / "run.json").read_text())
    for name in ("teacher", "transfer", "mine"):
        del record["settings"][name]
    (tmp_path / "run.json").write_text(json.dumps(record))
    assert folder.earlier_choices() == {"epochs": 3}


@eagerly()
def test_a_preset_teaches_classes_that_it_does_not_have(reranker, tmp_path):
    scores = teacher_model.Teacher(reranker).logits(DATA.train)[:, 1]
    ids = np.searchsorted(np.quantile(scores, [1 / 3, 2 / 3]), scores)
    labels = ("low", "middle", "high")
    train = DATA.train.replace(labels=[labels[each] for each in ids])
    pairs, _ = taught(Splits(train, train, None, labels, ""), reranker, tmp_path)
    assert np.mean(pairs.teacher_logits.argmax(axis=1) == ids) > 0.8

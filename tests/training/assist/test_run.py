import csv
import dataclasses
import pickle
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from scipy import special

import kmatch
import kmatch_lite
from kmatch import InputError, Settings
from kmatch.data import Pairs, Splits
from kmatch.model.tasks import task_for
from kmatch.server import tf_serving
from kmatch.server.servables import ServedModel
from kmatch.training.assist import run as assisted_run
from kmatch.training.assist import teaching
from kmatch.training.assist.candidates import assistant_logits
from kmatch.training.distillation.teacher_model import Teacher
from tests.exporting.tiny import served
from tests.made_up import pairs_of
from tests.speed import eagerly
from tests.tiny_backbone import write_tiny_backbone

TINY = Settings(encoder_options={"hidden": 8, "blocks": 1, "convs": 1}, epochs=1, batch_size=512)

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    return write_tiny_backbone(tmp_path_factory.mktemp("models") / "oracle", "reranker")


@pytest.fixture(scope="module")
def data(reranker):
    """Labels that the reranker knows, and that a small model cannot learn in a step."""
    pairs = pairs_of(260)
    scores = Teacher(reranker).logits(pairs)[:, 1]
    pairs = pairs.replace(labels=np.where(scores > np.median(scores), "yes", "no").tolist())
    parts = (pairs.take(slice(*ends)) for ends in ((0, 60), (60, 200), (200, 260)))
    return Splits(*parts, ("no", "yes"), "made up")


@pytest.fixture(scope="module")
def run(data, reranker, tmp_path_factory):
    """It is stopped once as it ends, so this is a resumed run too."""
    out = tmp_path_factory.mktemp("assisted")
    settings = dataclasses.replace(TINY, assist="auto", assist_share=0.5)
    with pytest.MonkeyPatch.context() as patch, eagerly():
        patch.setattr(assisted_run, "candidates_for", lambda _: [str(out / "gone"), str(reranker)])
        with pytest.MonkeyPatch.context() as stop, pytest.warns(match="gone does not exist"):
            stop.setattr(assisted_run, "write_report", lambda *_: exit())
            with pytest.raises(SystemExit):
                kmatch.train(data, out, settings)
        with pytest.warns(match="gone does not exist"):
            return out, kmatch.train(data, out, settings)


@pytest.fixture(scope="module")
def model(run):
    return kmatch.load(run[0])


@pytest.fixture(scope="module")
def answers(model, data):
    found = kmatch.predict(model, data.test)
    return np.array([list(a.probabilities.values()) for a in found]), [a.stage for a in found]


def test_the_report_says_what_was_taken_and_what_it_gave(run, capsys):
    out, report = run
    about = report["assist"]
    assert (about["name"], about["share"], "taught" in about) == ("oracle", 0.5, True)
    assert report["dev"]["second_stage_share"] == pytest.approx(0.5, abs=0.02)
    assert report["test"]["accuracy"] > about["unassisted"]["test"]["accuracy"] + 0.1
    point = next(point for point in about["curve"] if point["share"] == 0.5)
    assert point["figure"] == pytest.approx(report["dev"]["accuracy"])
    assert about["curve"][-1]["figure"] > 0.9
    kmatch.print_report(report)
    assert "The assistant is oracle." in capsys.readouterr().out
    assert 'aria-label="Dev accuracy against speed"' in (out / "report.html").read_text()
    left = {path.name for path in out.iterdir()} - {".lock", "logs", "run.json", "scores.npz"}
    assert left == {"model.keras", "report.html", "report.json"}


def test_sure_pairs_get_the_small_models_answer_and_the_others_a_joined_one(
    model, data, reranker, answers
):
    small = kmatch.Matcher(model.encoder, model.labels, head=model.head)
    own = np.log(small.predict(data.test, verbose=0))
    own, gate = own - own.mean(1, keepdims=True), model.gate
    is_unsure = np.abs(own[:, 1] - own[:, 0]) < gate.cutoff
    joined = gate.own_weight * own + Teacher(reranker).logits(data.test) @ gate.kernel + gate.bias
    logits = np.where(is_unsure[:, None], joined, own) / model.calibration.temperature
    assert 0.2 < is_unsure.mean() < 0.8
    assert answers[1] == (is_unsure + 1).tolist()
    np.testing.assert_allclose(answers[0], special.softmax(logits, axis=1), atol=1e-4)


def test_every_way_to_ask_a_keras_model_uses_both_stages(run, model, data, answers):
    texts = list(data.test.texts1), list(data.test.texts2)
    np.testing.assert_allclose(model(texts), answers[0], atol=1e-4)
    dataset = tf.data.Dataset.from_tensor_slices(texts).batch(7)
    np.testing.assert_allclose(model.predict(dataset, verbose=0), answers[0], atol=1e-4)
    found = model.evaluate(data.test, verbose=0, return_dict=True)
    assert found["accuracy"] == pytest.approx(run[1]["test"]["accuracy"])
    with pytest.raises(InputError, match="second stage cannot be trained"):
        model.fit(data.train)
    row = answers[1].index(2)
    explained = kmatch.explain(model, texts[0][row], texts[1][row])
    assert explained.probabilities["yes"] == pytest.approx(answers[0][row, 1], abs=1e-4)
    assert "Stage 2 gave this answer" in explained.notes[-1]


def test_the_onnx_export_agrees_whatever_the_request(model, data, answers, tmp_path):
    version = kmatch.export(model, tmp_path / "onnx", format="onnx")
    lite, texts = kmatch_lite.load(version), (list(data.test.texts1), list(data.test.texts2))
    predictions, _ = answer = pickle.loads(pickle.dumps(lite.answer(*texts)))
    np.testing.assert_allclose(predictions, answers[0], atol=1e-4)
    assert answer.stages.tolist() == answers[1]
    alone = [lite.predict([one], [other])[0] for one, other in zip(*texts, strict=True)]
    np.testing.assert_allclose(alone, predictions, atol=1e-4)
    assert (
        tf_serving._outputs(ServedModel(version), answer.take(slice(5)))["stage"] == answers[1][:5]
    )
    kmatch.predict(version, data.test, out=tmp_path / "scored.csv")
    with (tmp_path / "scored.csv").open() as file:
        assert [int(row["stage"]) for row in csv.DictReader(file)] == answers[1]
    (version / "assistant-model.onnx").unlink()
    with pytest.raises(InputError, match=r"assistant-model\.onnx is missing"):
        kmatch_lite.load(version)


def test_the_saved_model_agrees(model, data, answers, tmp_path):
    model.export(tmp_path / "1", check=False)
    with served(tmp_path / "1") as ask:
        found = ask(text1=data.test.texts1, text2=data.test.texts2)
        np.testing.assert_allclose(found["probabilities"], answers[0], atol=1e-4)
        assert found["stage"].tolist() == answers[1]
        for row in map(answers[1].index, (1, 2)):
            one = ask(text1=[data.test.texts1[row]], text2=[data.test.texts2[row]])
            np.testing.assert_allclose(one["probabilities"], answers[0][[row]], atol=1e-4)


@eagerly()
def test_when_nothing_helps_the_small_model_is_kept(reranker, tmp_path, capsys):
    data = Splits(pairs_of(200), pairs_of(60, 1), None, ("no", "yes"), "made up")
    settings = dataclasses.replace(TINY, epochs=3, batch_size=64, learning_rate=0.02)
    (tmp_path / ".trials").mkdir()
    (tmp_path / ".trials/mine.txt").touch()
    report = kmatch.train(data, tmp_path, settings, assist=reranker)
    assert [path.name for path in (tmp_path / ".trials").iterdir()] == ["mine.txt"]
    assert type(kmatch.load(tmp_path)) is kmatch.Matcher
    assert report["dev"]["accuracy"] == report["assist"]["plain"]
    kmatch.print_report(report)
    assert "This is the small model, unchanged." in " ".join(capsys.readouterr().out.split())


def test_a_reranker_is_tuned_under_its_own_labels_on_as_many_queries_as_there_is_time_for(
    reranker, monkeypatch
):
    pairs = pairs_of(400)
    pairs = pairs.replace(groups=[str(row // 8) for row in range(400)])
    data, model = Splits(pairs, pairs, pairs, ("no", "yes"), ""), Teacher(reranker).model()
    monkeypatch.setattr(teaching, "_WORK", 1.5 * teaching._work(model, pairs))
    task = task_for(data.labels, "no")
    splits, _ = teaching.tuning(str(reranker), model, data, task, Settings(positive_label="no"))
    assert splits.dev.labels == tuple("1" if each == "no" else "0" for each in pairs.labels)
    assert set(Counter(splits.train.groups).values()) == {8}
    assert 120 < len(splits.train) < 280 and splits.test is None
    assert teaching.can_be_tuned(Teacher(reranker), task)
    assert not teaching.can_be_tuned(Teacher(reranker), task_for(("0", "1"), "0"))
    given = Settings(assist="auto")
    assert teaching.student("a", model, data, given, None).mine == 0.5
    assert teaching.student("a", model, data, given, splits.train).mine == 0


def test_an_embedder_assists_by_its_cosine_in_both_orders(tmp_path):
    folder = write_tiny_backbone(tmp_path / "embedder")
    (folder / "modules.json").write_text("[]")
    pairs, encoder = pairs_of(6), kmatch.encoders.SBERT.from_preset(folder, normalize=True)
    cosines = np.sum(encoder.encode(pairs.texts1) * encoder.encode(pairs.texts2), axis=1)
    logits = assistant_logits(Teacher(folder), pairs, symmetric=True)
    np.testing.assert_allclose(logits[:, 1] - logits[:, 0], 4 * cosines, atol=1e-4)
    model = Teacher(folder).model()
    lite = kmatch_lite.load(kmatch.export(model, tmp_path / "onnx", format="onnx"))
    for texts in ([""], ["dog"]), (["dog"], [""]), ([""], [""]):
        np.testing.assert_allclose(lite.predict(*texts), model.predict(texts, verbose=0), atol=1e-4)


def test_what_cannot_work_is_refused_before_any_training(run, data, tmp_path):
    new = Splits(Pairs(["a"], ["b"], ["no"]), pairs_of(9, 7), None, data.labels, "")
    for keywords, message in [
        ({"assist_share": 0.2}, "needs"),
        ({"assist": "auto", "assist_share": 20}, "from 0 to 1"),
        ({"assist": tmp_path / "nowhere"}, "does not exist"),
        ({"assist": run[0]}, "has an assistant itself"),
    ]:
        with pytest.raises(InputError, match=message):
            kmatch.train(new, tmp_path / "run", **keywords)
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match=r"assist_share was 0\.5 and is now 0\.1"):
        kmatch.train(data, run[0], TINY, assist="auto", assist_share=0.1)

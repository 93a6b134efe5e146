import numpy as np
import pytest

import kmatch
from kmatch import InputError
from kmatch.data import Pairs, load


def pairs(labels):
    rows = range(len(labels))
    return Pairs([f"a{row}" for row in rows], [f"b{row}" for row in rows], labels)


def test_scores_are_floats_and_labels_stay_text():
    scored = pairs([0.25, "3,5", None, -2, ".5"])
    np.testing.assert_array_equal(scored.scores(), [0.25, 3.5, np.nan, -2, 0.5])
    assert scored.labels[0] == "0.25"


@pytest.mark.parametrize(("name", "scale"), [("soft-labels", (0, 1)), ("ratings", (5, 97))])
def test_fractions_and_ratings_are_scores(inputs, name, scale):
    path = inputs / f"shapes/{name}.csv"
    for source in (path, kmatch.data.read(path)):
        data = load(source, dev=path)
        assert (data.task, data.labels, data.scale) == ("score", (), scale)
    assert load(path, task="classes").task == "classes"


def test_grades_stay_classes_with_a_note_unless_scores_are_asked_for(inputs, capsys):
    path = inputs / "shapes/graded-relevance.csv"
    data = load(path)
    assert (data.task, data.labels, data.scale) == ("classes", ("0", "1", "2", "3"), None)
    assert "--task score" in capsys.readouterr().err
    assert kmatch.data.read(path).groups == tuple(f"q{row // 3}" for row in range(12))
    assert load(path, task="score").scale == (0, 3)


@pytest.mark.parametrize(
    "labels", [[0, 1, 2] * 9, [0, 0.5] * 9, [*range(77)] * 4, [101, 205, 330] * 9]
)
def test_numbered_classes_are_not_scores(labels):
    assert load(pairs(labels)).task == "classes"


def test_scores_are_split_80_10_10_and_the_scale_is_that_of_training():
    data = load(pairs([*np.linspace(1, 5, 500), None]))
    assert [len(part) for part in (data.train, data.dev, data.test)] == [401, 50, 50]
    assert data.scale == (np.nanmin(data.train.scores()), np.nanmax(data.train.scores()))
    assert abs(data.test.scores().mean() - 3) < 0.5


@pytest.mark.parametrize(
    ("labels", "how", "message"),
    [
        ([*np.linspace(0, 1, 20), "high"], {}, 'row 21: score "high" is not a number'),
        ([0.1, 0.2, 0.3], {"dev": pairs(["yes"])}, 'row 1: score "yes" is not a number'),
        ([2.5] * 5, {"task": "score"}, "two different scores"),
        ([0, 1], {"task": "regression"}, "task must be one of"),
    ],
)
def test_what_is_no_score_is_refused(labels, how, message):
    with pytest.raises(InputError, match=message):
        load(pairs(labels), **how)


def test_a_slip_among_ratings_is_named(inputs, write):
    text = (inputs / "shapes/ratings.csv").read_text().replace("88", "about 88")
    with pytest.warns(kmatch.KmatchWarning), pytest.raises(InputError, match="line 3: score"):
        load(write(text))


def test_training_on_scores_as_classes_is_refused_before_it_starts(inputs, tmp_path):
    settings = kmatch.Settings(class_weight="balanced")
    with pytest.raises(InputError, match="labels are scores"):
        kmatch.train(load(inputs / "shapes/ratings.csv"), tmp_path / "run", settings)
    assert not (tmp_path / "run").exists()


def test_stsb_is_scores_from_0_to_5(real_data):
    data = load(real_data / "stsb")
    assert (data.task, data.scale, len(data.train)) == ("score", (0, 5), 5749)

import pytest

import kmatch
from kmatch import InputError, Settings
from kmatch.comparison.arms import from_objectives, plan
from kmatch.data import Pairs


def against(arms, reference=None):
    if isinstance(arms, str):
        arms = from_objectives(arms.split(), Settings())
    return {name: arm.compared_with for name, arm in plan(arms, reference).items()}


@pytest.mark.parametrize(
    ("arms", "expected"),
    [
        ("rmib ib", {"control": None, "rmib": "control", "ib": "control"}),
        ("tim-word", {"plain": None, "tim-word": "plain"}),
        ("tim-word none", {"tim-word": "plain", "plain": None}),
        ("rmib none", {"control": "plain", "rmib": "control", "plain": None}),
        ("control", {"plain": None, "control": "plain"}),
        ("plain ddr-js", {"plain": None, "ddr-js": "plain"}),
        ("tim-word+ib", {"control": None, "tim-word+ib": "control"}),
        ("control ddr-js", {"plain": None, "control": "plain", "ddr-js": "plain"}),
    ],
)
def test_each_objective_meets_the_control_with_its_head(arms, expected):
    assert list(against(arms).items()) == list(expected.items())


def test_a_control_has_its_arms_other_settings():
    arms = plan({"a": Settings(objectives=["ib"], epochs=2), "b": Settings(objectives=["ib"])})
    assert arms["control"].settings == Settings(objectives=("control",), epochs=2)
    assert arms["b-control"].settings == Settings(objectives=("control",))
    assert (arms["a"].compared_with, arms["b"].compared_with) == ("control", "b-control")


def test_a_control_under_another_name_is_used():
    arms = {"tim": Settings(objectives=["tim-word"]), "mine": Settings(objectives=["none"], seed=4)}
    assert against(arms) == {"tim": "mine", "mine": None}


def test_other_settings_meet_the_reference():
    arms = {"a": Settings(), "b": Settings(epochs=2), "c": Settings(encoder="esim")}
    assert against(arms) == {"a": None, "b": "a", "c": "a"}
    assert against(arms, "c") == {"a": "c", "b": "c", "c": None}
    with pytest.raises(InputError, match="'a', 'b', 'c'"):
        against(arms, "d")


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\\b", ".a", "a.", "a\n", "comparison.json", 3])
def test_a_name_must_suit_a_folder(name):
    with pytest.raises(InputError, match=r"folder|Rename"):
        plan({name: Settings()})


@pytest.mark.parametrize(
    ("arms", "says"),
    [
        ({}, "nothing to compare"),
        ({"a": Settings(), "A": Settings()}, "one folder"),
        ({"a": {"epochs": 1}}, "must be a kmatch.Settings"),
        ("rmib rmib", "repeats"),
        ("none", "nothing to compare plain with"),
        ("rmib+tim-word tim-word+rmib", "repeats"),
        ("rmib+rmib", "repeats"),
        ("rmib+", "must be one of"),
    ],
)
def test_bad_arms_are_explained(arms, says):
    with pytest.raises(InputError, match=says):
        against(arms)


def test_a_teacher_is_compared_with_no_teacher():
    arms = from_objectives(["tim-word"], Settings(teacher="run", mine=2))
    assert against(arms) == {"no-teacher": None, "distilled": "no-teacher", "tim-word": "distilled"}
    assert arms["no-teacher"] == Settings()


def test_a_control_keeps_its_arms_distillation():
    tuned = kmatch.objectives.Distillation(4.0)
    arms = {
        "alone": Settings(),
        "taught": Settings(teacher="run", objectives=[tuned]),
        "both": Settings(teacher="run", objectives=["tim-word", tuned]),
    }
    assert against(arms) == {"alone": None, "taught": "alone", "both": "taught"}


def test_other_transfer_pairs_of_the_same_number_are_no_control():
    ours, theirs = (Pairs([text], ["b"]) for text in ("ours", "theirs"))
    arms = {
        "bare": Settings(teacher="any", transfer=theirs),
        "tim": Settings(teacher="any", transfer=ours, objectives=["tim-word"]),
    }
    planned = plan(arms)
    assert planned[planned["tim"].compared_with].settings.transfer == ours

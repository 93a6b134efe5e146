import pytest

import kmatch
from kmatch.data import Pairs, Splits
from kmatch.training.positive_label import label_of_alike_pairs


def splits(alike, unlike):
    rows = [(f"red kettle {n}", f"red kettle no {n}", alike) for n in range(10)]
    rows += [(f"red kettle {n}", f"blue mug {n % 3}", unlike) for n in range(10)]
    pairs = Pairs(*zip(*rows, strict=True))
    return Splits(pairs, pairs, None, tuple(sorted([alike, unlike])), "made up")


@pytest.mark.parametrize(
    ("alike", "unlike", "expected"),
    [("1", "2", "1"), ("2", "1", "2"), ("again", "fresh", "again"), ("no", "yes", None)],
)
def test_the_texts_decide_only_where_the_names_do_not(alike, unlike, expected):
    assert label_of_alike_pairs(splits(alike, unlike)) == expected


@pytest.mark.parametrize("rows", [2, 40])
def test_where_neither_names_nor_texts_tell_the_user_is_asked(rows, tmp_path):
    texts = [f"kettle {n}" for n in range(rows)]
    pairs = Pairs(texts, ["red kettle"] * rows, ["keep", "merge"] * (rows // 2))
    with pytest.raises(kmatch.InputError, match=r'"keep" and "merge".*positive.label'):
        kmatch.train(Splits(pairs, pairs, None, ("keep", "merge"), "made up"), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("given", "expected"), [(None, "again"), ("fresh", None)])
def test_a_run_records_the_choice_unless_it_was_told(tmp_path, monkeypatch, given, expected):
    def stop(data, pairs, settings, chosen, folder):
        assert chosen.get("positive_label") == expected
        raise kmatch.KmatchError(settings.positive_label)

    monkeypatch.setattr("kmatch.training.trainer.run_training", stop)
    with pytest.raises(kmatch.KmatchError, match=given or expected):
        kmatch.train(splits("again", "fresh"), tmp_path, positive_label=given)

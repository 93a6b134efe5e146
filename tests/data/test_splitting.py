import dataclasses
import json

import numpy as np
import pytest

from kmatch import InputError
from kmatch.data import Pairs, load
from kmatch.training.stored_split import with_stored_split


def distinct(labels, **options):
    rows = range(len(labels))
    return Pairs([f"a{row}" for row in rows], [f"b{row}" for row in rows], labels, **options)


def parts(splits):
    return [part for part in (splits.train, splits.dev, splits.test) if part is not None]


def assert_disjoint(sets):
    assert sum(map(len, sets)) == len(set().union(*sets))


@pytest.mark.parametrize("seed", range(40))
def test_no_pair_swapped_pair_or_group_is_on_two_sides_and_no_row_is_lost(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(8, 150)
    rows = rng.integers(60, size=(size, 2))
    rows = np.concatenate([rows, rows[:3], rows[3:6, ::-1]]).astype(str)
    groups = rng.integers(size, size=len(rows)) if seed % 2 else None
    labels = np.arange(len(rows)) % (2 + seed % 3)
    found = parts(load(Pairs(rows[:, 0], rows[:, 1], labels, groups), seed=seed))
    assert all(found)
    assert sorted(np.concatenate([part.lines for part in found])) == [*range(1, len(rows) + 1)]
    assert_disjoint([set(map(frozenset, zip(p.texts1, p.texts2, strict=True))) for p in found])
    assert_disjoint([set(part.groups or ()) for part in found])


def test_each_class_is_shared_out_80_10_10():
    splits = load(distinct(["rare"] * 30 + ["common"] * 970))
    assert splits.train.label_counts() == {"common": 776, "rare": 24}
    assert splits.dev.label_counts() == splits.test.label_counts() == {"common": 97, "rare": 3}


def test_the_seed_decides_the_split():
    pairs = distinct([0, 1] * 50)
    assert load(pairs, seed=1) == load(pairs, seed=1) != load(pairs, seed=2)


def test_a_repeated_query_stays_on_one_side():
    pairs = Pairs([f"q{row // 4}" for row in range(80)], map(str, range(80)), [1, 0, 0, 0] * 20)
    found = parts(load(pairs))
    assert [len(part) for part in found] == [64, 8, 8]
    assert_disjoint([set(part.texts1) for part in found])


@pytest.mark.parametrize("size", [4, 5, 6, 9, 10, 11, 20, 200])
def test_matches_share_no_text_and_held_out_negatives_are_fixed(size):
    # Each pair's text2 is also the text1 of another.
    texts1 = [f"{side}{row}" for row in range(size) for side in "ab"]
    texts2 = [f"{side}{row}" for row in range(size) for side in "bc"]
    train, *held_out = parts(load(Pairs(texts1, texts2), negatives="hard"))
    assert train.negatives == "hard"
    assert len(train.for_epoch(0, 0)) == 2 * len(train)
    for part in held_out:
        assert (part.negatives, part.labels) == (None, ("1", "0") * (len(part) // 2))
    assert_disjoint([{*part.texts1, *part.texts2} for part in [train, *held_out]])


def test_matches_with_a_few_stock_answers_are_split_by_question_and_say_so(capsys):
    splits = load(Pairs([f"q{row}" for row in range(90)], ["x", "y", "z"] * 30))
    assert [len(part) for part in parts(splits)] == [72, 18, 18]
    assert "the same text may be in several splits" in capsys.readouterr().err


def test_too_few_rows_are_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"at least 3 rows .* it has 2"):
        load(Pairs(["a", "b"], ["c", "d"]))
    with pytest.raises(InputError, match=r"at least 2 rows .* it has 1"):
        load(distinct([0, 1, 0], groups=[7, 7, 7]))


@pytest.mark.parametrize("kind", ["classes", "scores", "matches", "queries"])
@pytest.mark.parametrize("place", [0, 777, 2000])
def test_one_added_row_moves_hardly_any_other(kind, place):
    rows = np.arange(2001)
    labels = {"scores": rows % 97 / 10, "matches": None}.get(kind, rows % 2)
    queries = rows // 4 if kind == "queries" else rows
    pairs = Pairs([f"a{row}" for row in queries], [f"b{row}" for row in rows], labels)
    before, after = load(pairs.take(rows != place)), load(pairs)
    for old, new in zip(parts(before), parts(after), strict=True):
        assert len(set(old.texts1) - set(new.texts1)) < 0.05 * len(set(old.texts1))


def test_the_order_of_the_rows_makes_no_difference():
    pairs = distinct([0, 1, 2] * 50)
    assert set(load(pairs).test.texts1) == set(load(pairs.take(slice(None, None, -1))).test.texts1)


def test_a_thousand_classes_of_three_rows_give_usable_splits():
    splits = load(distinct([f"c{row // 3}" for row in range(3000)]))
    assert [len(part) for part in parts(splits)] == [2400, 300, 300]
    assert len(splits.train.label_counts()) == 1000


def test_a_very_large_group_trains(inputs):
    splits = load(inputs / "shapes/one-big-group.csv")
    assert splits.train.groups.count("big") == 1000
    assert (len(splits.dev), len(splits.test)) == (35, 35)


@pytest.mark.parametrize("labelled", [2, 3, 9, 10, 11])
def test_no_split_is_empty_however_few_rows_have_labels(labelled):
    found = parts(load(distinct([row % 2 for row in range(labelled)] + [None] * 30)))
    assert len(found) == 2 + (labelled >= 10)
    assert all(part.label_counts() for part in found)


def test_a_stored_run_keeps_its_split_and_other_data_does_not_get_it(inputs, tmp_path):
    stored = inputs.parent / "stored/1"
    data, run = load(stored / "pairs.csv"), stored / "run"
    recorded = json.loads((run / "run.json").read_bytes())["data"]
    assert data.test.fingerprint() != recorded["test"]
    assert with_stored_split(data, [run]).test.fingerprint() == recorded["test"]
    assert with_stored_split(data, [tmp_path]) is data
    changed = dataclasses.replace(data, train=data.train.take(slice(5)))
    assert with_stored_split(changed, [run]) is changed


def test_a_stored_run_keeps_classes_that_now_read_as_scores(write, tmp_path, capsys):
    rows = "".join(f"ask {n},tell {n},{('1.1', '1.2', '2.1')[n % 3]}\n" for n in range(60))
    path = write(f"text1,text2,label\n{rows}")
    then = load(path, task="classes").as_first_release()
    record = {name: getattr(then, name).fingerprint() for name in ("train", "dev", "test")}
    (tmp_path / "run.json").write_text(json.dumps({"data": record | {"labels": then.labels}}))
    assert with_stored_split(load(path), [tmp_path]).labels == ("1.1", "1.2", "2.1")
    assert "they stay classes" in capsys.readouterr().err

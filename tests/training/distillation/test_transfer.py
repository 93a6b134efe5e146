import pytest

import kmatch
from kmatch import InputError, Settings
from kmatch.data import Pairs, Splits
from kmatch.training import defaults
from kmatch.training.distillation.transfer import with_transfer

LABELS = ("0", "1")


def gathered(data, **options):
    settings = Settings(teacher="any", **options)
    return with_transfer(defaults.training_pairs(data, settings), data, settings)


def test_every_source_joins_the_labelled_rows_but_no_held_out_pair(tmp_path, capsys):
    rows = "q one,right,1,a\nq one,wrong,0,a\nq one,open,,a\nq two,wrong,0,b\n"
    (tmp_path / "train.csv").write_text("text1,text2,label,group\n" + rows)
    rows = "q new,fresh,1\nHeld,q  dev,0\nq test,held,1\nq one,right,0\nq new,,1\n"
    (tmp_path / "more.csv").write_text("text1,text2,label\n" + rows)
    dev, test = (Pairs([f"q {name}"], ["held"], [1], [name]) for name in ("dev", "test"))
    data = kmatch.data.load(tmp_path / "train.csv", dev=dev, test=test)
    pairs = gathered(data, transfer=tmp_path / "more.csv")
    assert list(zip(pairs.texts1, pairs.texts2, pairs.labels, strict=True)) == [
        *[("q one", "right", "1"), ("q one", "wrong", "0"), ("q one", "open", None)],
        *[("q two", "wrong", None), ("q new", "fresh", None)],
    ]
    said = capsys.readouterr().err
    assert "labels are ignored" in said
    assert "1 with an empty text" in said
    assert "Left out: 2 in dev or test data, in either order; 1 repeated." in said


def test_the_seed_changes_neither_negatives_nor_mined_pairs():
    matches = Pairs(*([f"{side} {n}" for n in range(30)] for side in "qa"), negatives="random")
    data = Splits(matches, Pairs(["x"], ["y"], [1]), None, LABELS, "matches")
    pairs = gathered(data, mine=1.5, seed=1)
    assert pairs == gathered(data, mine=1.5, seed=2)
    assert (pairs.negatives, pairs.label_counts()) == (None, {"0": 30, "1": 30})
    assert 35 < pairs.labels.count(None) <= 45


def test_transfer_pairs_change_the_schedule_and_not_the_model():
    own, every = (Pairs(["a"] * n, ["b"] * n, [0, 1] * (n // 2)) for n in (15_000, 60_000))
    data = Splits(own, own, None, LABELS, "made up")
    plain, taught = (defaults.for_data(Settings(), data, own, pairs) for pairs in (own, every))
    assert taught["encoder_options"] == plain["encoder_options"]
    assert (plain["epochs"], taught["epochs"], taught["warmup_pairs"]) == (16, 8, 24_000)


@pytest.mark.parametrize("options", [{"mine": 1}, {"transfer": "a.csv"}])
def test_transfer_pairs_need_a_teacher(options):
    with pytest.raises(InputError, match="need a --teacher"):
        Settings(**options)


@pytest.mark.parametrize(("held_out", "kept"), [(["new"], 0), (["new", "old"], 1)])
def test_held_out_queries_stay_unseen_where_the_split_keeps_them_apart(held_out, kept):
    dev = Pairs(held_out, ["dev"] * len(held_out), [1] * len(held_out))
    data = Splits(Pairs(["old"] * 2, ["a", "b"], [0, 1]), dev, None, LABELS, "made up")
    pairs = gathered(data, transfer=Pairs(["New", "other"], ["c", "c"]))
    assert (pairs.texts1.count("New"), pairs.texts1.count("other")) == (kept, 1)


def test_an_absurd_number_to_mine_is_refused():
    with pytest.raises(InputError, match="from 0 to 10,000"):
        Settings(teacher="any", mine=1e30)


@pytest.mark.parametrize(
    ("grouped", "candidates", "labels", "made_up"),
    [
        (True, 2, [0, 1], True),
        (False, 2, [0, 1], False),
        (True, 1, [0, 1], False),
        (True, 2, None, False),
    ],
)
def test_queries_are_made_up_only_where_they_have_candidates(grouped, candidates, labels, made_up):
    subjects = [n // candidates for n in range(40)]
    queries = [f"{'who' if n % 3 else 'when'} t{n}" for n in subjects]
    answers = [f"t{subject} a{n}" for n, subject in enumerate(subjects)]
    kind = {"labels": labels * 20} if labels else {"negatives": "random"}
    train = Pairs(queries, answers, groups=queries if grouped else None, **kind)
    dev = Pairs(["x"], ["y"], [1], ["x"] if grouped else None)
    pairs = gathered(Splits(train, dev, None, LABELS, "pairs"), mine=1)
    assert bool(set(pairs.texts1) - set(queries)) == made_up


def test_punctuation_does_not_hide_a_held_out_pair():
    train = Pairs(["q", "seen"], ["a", "b"], [0, 1])
    dev = Pairs(["When did X die?", "seen"], ["In 1900.", "c"], [1, 0])
    transfer = Pairs(["when did X die", "Seen!", "?", "seen"], ["in 1900", "c.", "!", "d"])
    pairs = gathered(Splits(train, dev, None, LABELS, "pairs"), transfer=transfer)
    assert list(pairs.texts2[2:]) == ["!", "d"]

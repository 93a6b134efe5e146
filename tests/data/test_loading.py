import gzip

import pytest

from kmatch import InputError, datasets
from kmatch.data import Pairs, load


def write(path, labels, separator=","):
    rows = [["text1", "text2", "label"]]
    rows += [[f"{path.name} {row}", f'"b{row}"', label] for row, label in enumerate(labels)]
    text = "".join(separator.join(row[: 3 if labels[0] else 2]) + "\n" for row in rows).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def test_a_folder_keeps_its_splits_and_spells_labels_as_training_does(tmp_path):
    write(tmp_path / "my_train.csv", ["Yes", "No"] * 10)
    write(tmp_path / "Validation.tsv.gz", ["NO", "YES"], "\t")
    splits = load(tmp_path)
    assert (len(splits.train), splits.dev.labels, splits.test) == (20, ("No", "Yes"), None)
    assert (splits.labels, splits.name) == (("No", "Yes"), tmp_path.name)


def test_a_folder_without_dev_gets_one_from_train(tmp_path):
    write(tmp_path / "train.csv", "01" * 10)
    write(tmp_path / "test.csv", "011")
    splits = load(tmp_path)
    assert (len(splits.train), len(splits.dev), len(splits.test)) == (18, 2, 3)


def test_an_unlabelled_test_file_is_not_taken_for_matches(tmp_path, capsys):
    train, test = write(tmp_path / "train.csv", "01" * 10), write(tmp_path / "test.csv", [""] * 5)
    assert load(tmp_path).test is None
    assert "test.csv has no labels" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"test\.csv: has no labels"):
        load(train, test=test)


def test_an_unclear_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no training file"):
        load(tmp_path)
    write(tmp_path / "train.csv", "01")
    write(tmp_path / "train.tsv", "01")
    with pytest.raises(InputError, match=r"train\.csv and train\.tsv could each be"):
        load(tmp_path)


def test_a_given_dev_file_leaves_training_whole(tmp_path):
    splits = load(write(tmp_path / "a.csv", "01" * 10), dev=write(tmp_path / "b.csv", "01"))
    assert (len(splits.train), len(splits.dev), splits.test) == (20, 2, None)


def test_a_dev_label_that_training_lacks_names_its_line(tmp_path):
    with pytest.raises(InputError, match=r'b\.csv, line 3: label "2" is not one of 0, 1'):
        load(write(tmp_path / "a.csv", "01"), dev=write(tmp_path / "b.csv", "02"))


def test_matches_take_a_labelled_dev_file(tmp_path):
    splits = load(
        write(tmp_path / "a.csv", ["yes"] * 5), dev=write(tmp_path / "b.csv", ["yes", "no"])
    )
    assert (splits.train.negatives, splits.dev.labels) == ("random", ("1", "0"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["0"] * 9, 'the only label is "0"'), ([f"a{n}" for n in range(30)], "column an id")],
)
def test_labels_that_are_not_classes_are_refused(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        load(write(tmp_path / "a.csv", labels))


def test_unlabelled_rows_stay_in_training():
    splits = load(Pairs(map(str, range(60)), ["x"] * 60, [0, 1, None] * 20))
    assert splits.train.labels.count(None) == 20


def test_three_matches_can_be_trained_on(inputs, capsys):
    splits = load(inputs / "positives-only.csv")
    assert splits.train.for_epoch(0, 0).label_counts() == {"0": 2, "1": 2}
    assert (splits.dev.labels, splits.test, splits.labels) == (("1", "0"), None, ("0", "1"))
    assert "negatives are drawn" in capsys.readouterr().err


def test_classes_keep_the_users_names(inputs, tmp_path):
    assert load(inputs / "labels-from-one.csv").labels == ("1", "2", "3")
    assert load(write(tmp_path / "a.csv", ["1", "-1"] * 3)).labels == ("-1", "1")


def test_a_named_set_is_fetched_only_where_the_data_folder_lacks_it(tmp_path, monkeypatch):
    write(tmp_path / "quora" / "dev.tsv.gz", "01", "\t")
    monkeypatch.setenv("KMATCH_DATA", str(tmp_path))

    def fetch(name, split):
        (tmp_path / split).write_text(f"text1\ttext2\tlabel\n{name}\ta\t0\n{split}\tb\t1\n")
        return tmp_path / split

    monkeypatch.setattr(datasets, "fetch", fetch)
    splits = load("quora")
    assert (splits.train.texts1, splits.test.texts1) == (("quora", "train"), ("quora", "test"))
    assert splits.dev.texts2 == ('"b0"', '"b1"')


def test_a_set_with_no_public_test_split_tests_on_its_dev_split(tmp_path, monkeypatch, capsys):
    write(tmp_path / "rte" / "train.tsv.gz", "01" * 10, "\t")
    write(tmp_path / "rte" / "dev.tsv.gz", "011", "\t")
    monkeypatch.setenv("KMATCH_DATA", str(tmp_path))
    splits = load("rte")
    assert (len(splits.train), len(splits.dev), len(splits.test)) == (18, 2, 3)
    assert splits == load("rte", seed=5)
    assert "official dev split is the test split" in capsys.readouterr().err


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"sikc: no such file .* sick, snli"):
        load("sikc")


def test_real_sets_have_their_published_sizes(real_data):
    splits = load("wikiqa")
    assert [len(part) for part in (splits.train, splits.dev, splits.test)] == [20360, 2733, 6165]
    assert len(set(splits.test.groups)) == 633

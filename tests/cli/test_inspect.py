import pytest


@pytest.mark.parametrize(
    ("name", "rows", "labels"),
    [
        ("spreadsheet.csv", 3, {"0": 1, "1": 2}),
        ("labels-from-one.csv", 3, {"1": 1, "2": 1, "3": 1}),
        ("positives-only.csv", 3, {"1": 3}),
        ("ranking.tsv", 6, {"0": 4, "1": 2}),
    ],
)
def test_counts_rows_and_labels(cli, inputs, name, rows, labels):
    found = cli("inspect", inputs / name, "--json").record()
    assert (found["rows"], found["labels"]) == (rows, labels)


def test_counts_words_repeats_and_conflicts(cli, write):
    rows = "a b,c,1\nA  b,c,0\nd e f g,改密码,1\nd e f g,改密码,1\nh,i j,0\n"
    found = cli("inspect", write("a.csv", f"text1,text2,label\n{rows}"), "--json").record()
    assert found["words"]["text1"] == {"min": 1, "median": 2, "p95": 4, "max": 4}
    assert found["words"]["text2"]["max"] == 3
    assert (found["repeated_rows"], found["conflicting_pairs"]) == (2, 1)


def test_finds_leakage_into_a_given_test_file(cli, splits):
    train, dev = splits / "train.csv", splits / "dev.csv"
    found = cli("inspect", train, "--dev", dev, "--test", train, "--json").record()
    assert found["leakage"]["train_test"]["pairs"] == 160
    assert found["leakage"]["train_dev"]["pairs"] == 0


def test_a_folder_is_shown_split_by_split(cli, splits):
    lines = [line.split() for line in cli("inspect", splits).out.splitlines()]
    assert ["same", "115", "50.0%", "80", "15", "20"] in lines


def test_a_file_unfit_for_training_is_still_described(cli, write):
    result = cli("inspect", write("a.csv", "text1,text2,label\n[b]a \x1b[2J,c d,0\ne f,g h,0\n"))
    assert result.code == 0
    assert "[b]a \\x1b[2J" in result.out
    assert "Training would stop" in result.out and "two classes" in result.out


def test_columns_override_the_guess(cli, inputs):
    found = cli("inspect", inputs / "ranking.tsv", "--columns", "3,2", "--json").record()
    assert found["reading"]["columns"] == {"text1": "answer", "text2": "question"}
    assert found["matches_only"]


def test_an_unknown_name_lists_the_named_sets(cli):
    assert "sick, snli" in cli("inspect", "sik").error()


def test_a_records_fields_and_the_unused_columns_are_shown(cli, write):
    rows = "".join(f"{n},lamp {n},Acme,{n},light {n},,{n % 2}\n" for n in range(20))
    path = write("train.csv", f"l_id,l_name,l_brand,r_id,r_name,r_brand,label\n{rows}")
    for data in (path, path.parent):
        shown = cli("inspect", data).out
        assert "text1: l_name + l_brand\n" in shown and "not used: l_id, r_id\n" in shown
        reading = cli("inspect", data, "--json").record()["reading"]
        assert reading["fields"] == {"text1": ["l_name", "l_brand"], "text2": ["r_name", "r_brand"]}


def test_scores_are_described_by_their_range(cli, inputs):
    path = inputs / "shapes/ratings.csv"
    found = cli("inspect", path, "--json").record()
    assert (found["task"], found["labels"]) == ("score", {})
    assert found["scores"] == {"min": 5, "median": 57.5, "mean": 54.75, "max": 97, "distinct": 8}
    lines = [line.split() for line in cli("inspect", path).out.splitlines()]
    assert ["all", "8", "5", "57.5", "54.75", "97", "8"] in lines
    assert len(cli("inspect", path, "--task", "classes", "--json").record()["labels"]) == 8


def test_flags_settle_how_a_file_is_read(cli, tmp_path):
    (path := tmp_path / "a.csv").write_bytes("question~answer~NA\nдом~кот~EU\n".encode("koi8_r"))
    flags = ["--encoding", "koi8-r", "--separator", "~", "--no-header", "--keep-labels", "NA"]
    found = cli("inspect", path, *flags, "--columns", "1,2,3", "--json").record()
    assert (found["labels"], found["reading"]["encoding"]) == ({"EU": 1, "NA": 1}, "koi8-r")


@pytest.mark.parametrize("command", ["train", "compare", "inspect", "evaluate", "predict", "rank"])
def test_every_command_that_reads_a_file_has_those_flags(cli, command):
    shown = cli(command, "--help").out
    assert all(flag in shown for flag in ("--encoding", "--separator", "--no-header"))

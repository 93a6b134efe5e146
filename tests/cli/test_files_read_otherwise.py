"""Runs that kmatch 0.1 made on files that are now read differently."""

import json
import shutil
from pathlib import Path

import pytest

import kmatch
from kmatch.training.folder import fingerprints

STORED = Path(__file__).parents[1] / "stored" / "1"
# Each file's header and rows, the options that read it as 0.1 did, and the start of the
# fingerprint that 0.1 itself gave its training split.
FILES = {
    "triplets": (
        "anchor,positive,negative",
        lambda n: f"please ask {n},we tell {n},some other {n}",
        {"columns": "anchor,positive"},
        "42cf87af11a7",
    ),
    "ratings": (
        "text1,text2,rating",
        lambda n: f"please ask {n},we tell {n},{n * 7 % 100}",
        {"columns": "text1,text2"},
        "42cf87af11a7",
    ),
    "choices": (
        "question,choices,answer",
        lambda n: f"please ask {n},\"['we tell {n}', 'it is not {n}']\",we tell {n}",
        {"columns": "question,answer"},
        "42cf87af11a7",
    ),
    "records": (
        "left_name,left_price,right_name,right_price,label",
        lambda n: f"red lamp {n},{n + 5},red light {n},{n + 7},{n % 2}",
        {"columns": "left_name,right_name,label"},
        "58587cb3aa43",
    ),
    "names": (
        "Company Name,Vendor Name",
        lambda n: "Alder{0} Inc,Birch{0} Ltd".format("abcdefgh"[n % 8] + "abcdefgh"[n // 8]),
        {"header": False},
        "20baadc55b2a",
    ),
    "classes": (
        "text1,text2,label",
        lambda n: f"please ask {n},we tell {n},c{n % 1100}",
        {"task": "classes"},
        "01fe9f075aaf",
    ),
}


@pytest.fixture
def old_run(write):
    """Writes a file, and puts a finished run of 0.1 on it, with default settings, in a folder."""

    def make(kind, folder):
        header, row, then, start = FILES[kind]
        rows = map(row, range(3300 if kind == "classes" else 60))
        path = write("pairs.csv", "\n".join([header, *rows]))
        data = kmatch.data.load(path, **then).as_first_release()
        assert data.train.fingerprint().startswith(start)
        record = json.loads((shutil.copytree(STORED / "run", folder) / "run.json").read_bytes())
        record |= {"settings": {}, "data": {**fingerprints(data), "labels": data.labels}}
        (folder / "run.json").write_text(json.dumps(record))
        return path

    return make


@pytest.mark.parametrize("kind", FILES)
def test_the_run_opens_with_the_options_that_read_its_file_as_then(old_run, tmp_path, kind):
    run = tmp_path / "run"
    data = kmatch.data.load(old_run(kind, run), **FILES[kind][2])
    assert kmatch.train(data, run) == json.loads((run / "report.json").read_bytes())


def test_another_reading_is_refused(old_run, tmp_path):
    run = tmp_path / "run"
    with pytest.raises(kmatch.InputError, match="the data differ"):
        kmatch.train(kmatch.data.load(old_run("triplets", run)), run)

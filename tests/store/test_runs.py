import json
from pathlib import Path

import pytest

from kmatch import InputError
from kmatch.store import names, versions
from kmatch.store.runs import read_comparison, read_record

STORED = Path(__file__).parents[1] / "stored"


def test_a_record_of_format_1_spells_out_the_defaults_that_it_had():
    record = read_record(STORED / "1/unfinished")
    assert record["format_version"] == versions.RUN and record["settings"]["vectors"] == "auto"
    assert record["chosen"]["encoder_options"]["soft_match"] is False
    assert record["chosen"]["weight_averaging"] == 0


@pytest.mark.parametrize("stored", sorted(STORED.glob("*/unfinished")), ids=lambda x: x.parent.name)
def test_an_upgraded_record_is_read_back_as_it_is(stored, tmp_path):
    record = read_record(stored)
    (tmp_path / names.RECORD).write_text(json.dumps(record))
    assert read_record(tmp_path) == record


def test_a_comparison_of_format_1_has_had_one_look():
    assert read_comparison(STORED / "1/comparison")["looks"] == [2]


def test_an_old_run_keeps_its_form_of_tim_segment(tmp_path):
    stored = json.loads((STORED / "1/unfinished" / names.RECORD).read_bytes())
    stored["settings"]["objectives"] = ["tim-segment"]
    (tmp_path / names.RECORD).write_text(json.dumps(stored))
    assert read_record(tmp_path)["kept_defaults"]["objective_options"] == {"tim-segment": {}}
    assert "objective_options" not in read_record(STORED / "1/unfinished")["kept_defaults"]


@pytest.mark.parametrize(
    ("version", "message"), [(versions.RUN + 1, "Upgrade kmatch"), ("3", "not a whole number")]
)
def test_a_newer_or_unreadable_format_is_refused(tmp_path, version, message):
    for name, read in (names.RECORD, read_record), (names.COMPARISON, read_comparison):
        (tmp_path / name).write_text(json.dumps({"format_version": version}))
        with pytest.raises(InputError, match=message):
            read(tmp_path)

import json
from pathlib import Path

import pytest

from kmatch import InputError
from kmatch.store import names, versions
from kmatch.store.runs import read_comparison, read_record
from kmatch.training.catalogue import OBJECTIVES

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


_TIM = {"weight": 0.01, "features": None, "segment_size": 12, "bound": "dv", "units": 512}


@pytest.mark.parametrize(
    ("version", "name", "expected"),
    [
        (1, "tim-segment", _TIM | {"map_size": 10}),
        (2, "tim-segment", _TIM | {"weight": 0.1, "features": "vectors", "units": 64}),
        (1, "tim-word", _TIM | {"map_size": 2}),
        (2, "rmib", {"a1": 0.02, "a2": 0.02, "a3": 0.02}),
        (2, "ib", {"weight": 0.02}),
        (3, "rmib", {"a1": None, "a2": None, "a3": None}),
    ],
)
def test_an_old_run_keeps_the_form_of_its_objective(version, name, expected, tmp_path):
    stored = json.loads((STORED / f"{version}/unfinished" / names.RECORD).read_bytes())
    stored["settings"]["objectives"] = [name]
    (tmp_path / names.RECORD).write_text(json.dumps(stored))
    options = read_record(tmp_path)["kept_defaults"].get("objective_options", {})
    assert options.keys() <= {name}
    config = OBJECTIVES[name].make(options.get(name)).get_config()
    assert {key: config.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("version", "message"), [(versions.RUN + 1, "Upgrade kmatch"), ("3", "not a whole number")]
)
def test_a_newer_or_unreadable_format_is_refused(tmp_path, version, message):
    for name, read in (names.RECORD, read_record), (names.COMPARISON, read_comparison):
        (tmp_path / name).write_text(json.dumps({"format_version": version}))
        with pytest.raises(InputError, match=message):
            read(tmp_path)

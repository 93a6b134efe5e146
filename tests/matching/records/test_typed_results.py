"""What `link` and `dedupe` write as Parquet has the types and values that they were given."""

import datetime
import decimal
import enum

import pyarrow
import pyarrow.parquet
import pytest

import kmatch
from kmatch.errors import InputError
from tools.benchmarks.collection_scale import products


@pytest.mark.parametrize(
    "ids",
    [
        pyarrow.array(range(100, 120), pyarrow.int32()),
        pyarrow.array(range(2**63, 2**63 + 20), pyarrow.uint64()),
        pyarrow.array(map(decimal.Decimal, range(20)), pyarrow.decimal128(20, 0)),
    ],
)
def test_links_join_back_to_their_tables(tmp_path, ids):
    left, right = products(20)
    table, out = pyarrow.table({"id": ids, "title": left}), tmp_path / "links.parquet"
    kmatch.link(table, right, one_to_one=True, out=out)
    links = pyarrow.parquet.read_table(out)
    assert links.schema.types == [ids.type, pyarrow.int64(), pyarrow.float64()] and len(links) > 15
    assert links["left_id"].to_pylist() == [
        ids[x - 1].as_py() for x in links["right_id"].to_pylist()
    ]

    kmatch.link(table, ["nothing alike"], out=out)
    assert pyarrow.parquet.read_table(out).equals(links[:0])


def test_a_partitioned_folder_keeps_its_values(tmp_path, monkeypatch):
    monkeypatch.setattr("kmatch.tables.writing._ROWS_A_BATCH", 64)
    titles, small = products(200)[0], pyarrow.dictionary(pyarrow.int8(), pyarrow.string())
    shelves = [f"shelf {number}" for number in range(200)]  # Too many for one such dictionary.
    for start in (0, 100):
        shelf = pyarrow.array(shelves[start:][:100], small)
        (folder := tmp_path / "stock.parquet" / f"shop={start}").mkdir(parents=True)
        part = pyarrow.table({"title": titles[start:][:100], "shelf": shelf})
        pyarrow.parquet.write_table(part, folder / "part.0.parquet")
    outputs = {name: tmp_path / f"{name}.parquet" for name in ("out", "golden")}
    kmatch.dedupe(tmp_path / "stock.parquet", columns="title", threshold=1, **outputs)
    for path in outputs.values():
        found = pyarrow.parquet.read_table(path).to_pydict()
        assert (found["shelf"], found["shop"]) == (shelves, ["0"] * 100 + ["100"] * 100)


def test_pythons_own_values_lose_nothing(tmp_path):
    colour = enum.Enum("Colour", {"RED": "red"}, type=str).RED
    days = [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 9, 30)]
    rows = [{"name": "Ann Lee", "colour": colour, "seen": day} for day in days]
    assert kmatch.dedupe(rows, out=tmp_path / "out.parquet")[0]["colour"] == "red"
    found = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert found["seen"] == ["2020-01-01", "2020-01-01 09:30:00"]
    with pytest.raises(InputError, match="no cells"):
        kmatch.dedupe([(), ()])


def test_a_folder_of_parts_is_known_in_any_letter_case(tmp_path):
    (out := tmp_path / "OUT.PARQUET").mkdir()
    kmatch.dedupe(["Ann Lee"], out=out / "part.0.parquet")
    with pytest.raises(InputError, match="Only a job on a Dask cluster"):
        kmatch.dedupe(["Ann Lee"], out=out)

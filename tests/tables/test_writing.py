import csv
import datetime
import decimal
import json
import random
import re
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from kmatch import InputError
from kmatch.tables.output_paths import check_output
from kmatch.tables.records import read_records
from kmatch.tables.writing import write_records, write_table

TABLES = Path(__file__).parents[1] / "inputs" / "tables"
PIECES = [
    *"=+-@＝$%/'\",;|\t\r\n \\()!#{[é東😀\x1b\x0b\0\x85\u2028",
    *("\r\n", "SUM(A1)", "cmd|' /C calc'!A0", "007", "1.50", "1e5", "null", "Total", "```"),
    *("_x000D_", "word", "two words", "415 555", "TRUE", "2024-01-02", "sep=;"),
]
# A spreadsheet takes the cell for a formula, and that has a call or another program's name.
CALLS = re.compile(r"\s*[=+\-@＝].*(?:[^\W\d]\s*\(|[|!])", re.DOTALL)


def deduplicated(source, path):
    """Writes a table as `dedupe` does."""
    records = read_records(source)
    write_records(path, records, {"cluster": range(1, len(records) + 1)})
    return path


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_a_written_table_reads_back_cell_for_cell_and_calls_no_function(tmp_path, suffix):
    rng = random.Random(suffix)
    for _ in range(20 if suffix == "xlsx" else 150):
        names = ["name", *rng.sample(["town", "Größe", "=x(1)", "a,b", "p;q"], rng.randrange(3))]
        rows = [
            {name: "".join(rng.choices(PIECES, k=rng.randrange(4))) for name in names}
            for _ in range(rng.randint(1, 6))
        ]
        rng.choice(rows)["name"] = "Sony"
        path = deduplicated(rows, tmp_path / f"out.{suffix}")
        back = read_records(path)
        assert back.columns == [*names, "cluster"], path.read_bytes()
        expected = [[*row.values(), str(number)] for number, row in enumerate(rows, 1)]
        assert list(back.cells) == expected, path.read_bytes()
        if suffix in ("csv", "tsv"):
            with path.open(encoding="utf-8", newline="") as file:
                written = csv.reader(file, delimiter="," if suffix == "csv" else "\t")
                assert not [cell for row in written for cell in row if CALLS.match(cell)]


@pytest.mark.parametrize(
    ("encoding", "pad"), [("utf-8", "\0"), ("utf-16", "\0"), ("utf-16-le", ""), ("utf-16-be", "")]
)
def test_nuls_that_pad_a_cell_are_told_from_those_of_utf_16(tmp_path, encoding, pad):
    (tmp_path / "a.csv").write_text(f"name,town\nAnn{pad * 9},Oslo\nBo{pad * 10},Rome\n", encoding)
    assert [town for _, town in read_records(tmp_path / "a.csv").cells] == ["Oslo", "Rome"]


def test_phone_numbers_and_ids_are_written_unchanged(tmp_path):
    lines = (TABLES / "phones.csv").read_text().splitlines()
    written = deduplicated(TABLES / "phones.csv", tmp_path / "out.csv").read_text().splitlines()
    assert [line.rpartition(",")[0] for line in written] == lines
    harmless = ["-Nx3k_9", "+Zm9v/w==", "@ann", "-3.5", "-1.5e-3", "-$5", "-5 €", "+2.5%"]
    write_table(tmp_path / "ids.csv", ["id"], [[cell] for cell in [*harmless, "=SUM(A1)"]])
    assert (tmp_path / "ids.csv").read_text("utf-8").splitlines() == ["id", *harmless, "'=SUM(A1)"]


def test_a_workbook_holds_every_cell_as_text(tmp_path):
    path = deduplicated([{"name": "=SUM(A1)", "zip": "02134"}], tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(path).active[2]
    assert [cell.value for cell in cells] == ["=SUM(A1)", "02134", "1"]
    assert {cell.data_type for cell in cells} == {"s"}
    with pytest.raises(InputError, match="a cell 32,767 characters"):
        deduplicated(["a" * 40_000], tmp_path / "long.xlsx")
    assert not (tmp_path / "long.xlsx").exists()


def test_json_values_keep_their_types(tmp_path):
    given = map(json.loads, (TABLES / "typed.jsonl").read_text().splitlines())
    expected = [row | {"cluster": number} for number, row in enumerate(given, 1)]
    path = deduplicated(TABLES / "typed.jsonl", tmp_path / "out.jsonl")
    assert path.read_text().splitlines() == list(map(json.dumps, expected))
    path = deduplicated(TABLES / "typed.jsonl", tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(path).to_pylist() == expected


def test_parquet_columns_keep_their_types(tmp_path):
    columns = {
        "name": pyarrow.array(["Sony", "Bose"]).dictionary_encode(),
        "price": pyarrow.array([decimal.Decimal("19.90"), None], pyarrow.decimal128(9, 2)),
        "weight": pyarrow.array([19.99, None], "float32"),
        "stock": pyarrow.array([1, None], "int8"),
        "seen": pyarrow.array([datetime.datetime(2024, 1, 2, 3), None], pyarrow.timestamp("ms")),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "in.parquet")
    path = deduplicated(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert pyarrow.parquet.read_table(path).drop_columns("cluster") == pyarrow.table(columns)


def test_a_csv_file_keeps_the_inputs_separator(tmp_path):
    (tmp_path / "in.csv").write_text("name;price\nSony;19,90\n")
    path = deduplicated(tmp_path / "in.csv", tmp_path / "out.csv")
    assert path.read_text() == "name;price;cluster\nSony;19,90;1\n"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_only_an_earlier_result_of_the_same_job_may_be_replaced(tmp_path, suffix):
    path, ours = tmp_path / f"out.{suffix}", ["left_id", "right_id", "probability"]
    for rows in ([], [["a", "b", 0.9]]):
        write_table(path, ours, rows)
        check_output(path, ours)
    with pytest.raises(InputError, match="is a file being read"):
        check_output(path, ours, [path])
    for names in (ours[:2], [*ours, "label"]):
        write_table(path, names, [["1"] * len(names)])
        with pytest.raises(InputError, match="is not an earlier result of this command"):
            check_output(path, ours)


@pytest.mark.parametrize("separator", [",", ";", "|"])
def test_plain_and_awkward_rows_are_written_alike(tmp_path, separator):
    rows = [["a", "b c"], ["", ""], ["a,b", "c;d"], ["a|b", ""], ['"', "\r"], ["a\nb", " c"]]
    write_table(tmp_path / "out.csv", ["x", "y"], [*rows, ["a", "=1+1"]], separator)
    with (tmp_path / "out.csv").open(newline="") as file:
        found = list(csv.reader(file, delimiter=separator, skipinitialspace=True))
    assert found == [["x", "y"], *rows, ["a", "'=1+1"]]

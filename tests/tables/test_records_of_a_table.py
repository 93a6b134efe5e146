from pathlib import Path

import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

from kmatch import InputError, KmatchWarning
from kmatch.data import load, read, record_text
from kmatch.data.in_memory import texts_to_score
from kmatch.tables.formats.number_formats import shown
from kmatch.tables.records import read_records

TABLES = Path(__file__).parents[1] / "inputs" / "tables"


def workbook(path, formats=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for column, code in formats:
            for cell in sheet[column]:
                cell.number_format = code
    book.save(path)
    return path


@pytest.mark.parametrize(("old", "new"), [("", ""), ("\n", ",\n"), ("\n3,", "\n3.0,")])
def test_the_index_that_pandas_saves_is_no_part_of_the_text(tmp_path, old, new):
    (tmp_path / "a.csv").write_text((TABLES / "pandas-index.csv").read_text().replace(old, new))
    records = read_records(tmp_path / "a.csv")
    assert (len(records), records.fields, records.texts[0]) == (5, ("text",), "opening hours")


def test_a_first_column_of_words_is_compared_whatever_its_name(tmp_path):
    (tmp_path / "a.csv").write_text("Column1,name\nSony,turntable\nBose,speaker\n")
    assert read_records(tmp_path / "a.csv").texts == ["Sony turntable", "Bose speaker"]


def test_a_whole_question_among_usual_names_is_part_of_the_header(tmp_path):
    (tmp_path / "a.csv").write_text(
        "Name,E-mail,How did you first hear of our shop?\nAnn,a@x.org,A friend\nBob,b@x.org,Radio\n"
    )
    records = read_records(tmp_path / "a.csv")
    assert (len(records), records.fields[0]) == (2, "Name")


def test_only_a_rows_own_id_is_left_out_for_its_name():
    assert read_records(TABLES / "model-id.csv").fields == ("brand", "model_id", "color")
    for every_field in (True, False):
        found = read_records(TABLES / "question-body.csv", every_field=every_field)
        assert found.fields == ("question", "body")
    people = [{"name": "Ann", "soc_sec_id": 5304218}, {"name": "Ann", "soc_sec_id": 1551941}]
    assert read_records(people).field("soc_sec_id") == ["5304218", "1551941"]
    assert read_records(people).fields == ("name", "soc_sec_id")
    with_own = [{"rec_id": f"r{n}", **row} for n, row in enumerate(people)]
    assert (read_records(with_own).ids, read_records(with_own).fields) == (
        ["r0", "r1"],
        ("name", "soc_sec_id"),
    )


@pytest.mark.parametrize(
    ("cells", "rows"),
    [(("5550101", "5550102", "5550103"), 3), (("$1,200.50", "$3.00", "$1,203.50"), 2)],
)
def test_a_row_called_total_is_dropped_only_if_it_adds_up(tmp_path, cells, rows):
    assert read_records(TABLES / "company-total.csv").field("company") == ["Shell", "BP", "Total"]
    (tmp_path / "a.csv").write_text("company;n\nShell;{}\nBP;{}\nTotal;{}\n".format(*cells))
    assert len(read_records(tmp_path / "a.csv")) == rows


def test_a_workbooks_numbers_are_read_as_the_sheet_shows_them(capsys):
    records = read_records(TABLES / "number-formats.xlsx")
    assert records.cells[0] == ["007", "Sony PS-LX350H turntable", "19.9", "02134", "15%", "=C2*2"]
    assert records.fields == ("name", "price", "zip", "pct")
    assert 'cell F2, in "f", is a formula with no stored value' in capsys.readouterr().err
    with pytest.raises(InputError, match="cell F2"):
        read_records(TABLES / "number-formats.xlsx", "name+f")


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (21340042, "00000\\-0000", "02134-0042"),
        (5550134, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-0134"),
        (4155550134, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(415) 555-0134"),
        (1299.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "$1,299.50"),
        (-1299.5, "#,##0.00\\ [$€-407]", "-1,299.50 €"),
        (42, '"INV-"0000', "INV-0042"),
        (0.075, "0.0%", "7.5%"),
        (0.7532, "0.00", "0.7532"),
        (1234567, "#,##0,", "1234567"),
        (1e-7, "0.00E+00", "1e-07"),
        (19.9, "General", "19.9"),
    ],
)
def test_a_number_format_adds_to_the_digits_and_hides_none(value, code, text):
    assert shown(value, code) == text


def test_scores_that_a_sheet_shows_as_percentages_stay_numbers(tmp_path):
    rows = [["text1", "text2", "score"], ["a b", "c d", 0.15], ["e f", "g h", 1]]
    path = workbook(tmp_path / "a.xlsx", [("C", "0%")], pairs=rows)
    assert read(path).scores().tolist() == [0.15, 1]


def test_a_second_sheet_of_the_same_rows_is_not_passed_over(tmp_path):
    rows = [["text1", "text2", "label"], ["a b", "c d", 1]]
    for reader in (read, read_records):
        with pytest.raises(InputError, match='"May" and "June" have the same columns'):
            reader(workbook(tmp_path / "a.xlsx", May=rows, June=rows))


@pytest.mark.parametrize(
    "price",
    ["1,299.50", "1.299,50", "1 299,50", "1\u202f299,50 €", "1'299.50", "$1,299.50", "1299.5"],
)
def test_every_spelling_of_a_price_is_the_same_number(price):
    assert record_text(["tv", price, "$349.00"]) == "tv 1299.5 349"


def test_what_only_looks_like_a_number_stays_as_it_is():
    fields = ["1,299", "10.200.30", "555 0103", "1.299.50", "$", "007"]
    assert record_text(fields) == " ".join(fields)


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    for part in range(12):
        folder = tmp_path / "pairs.parquet" / f"label={part // 6}"
        folder.mkdir(parents=True, exist_ok=True)
        table = pyarrow.table({"text1": [f"ask {part}"], "text2": [f"tell {part}"]})
        pyarrow.parquet.write_table(table, folder / f"part.{part}.parquet")
    (folder.parent / "_SUCCESS").touch()
    pairs = read(folder.parent)
    assert pairs.texts1 == tuple(f"ask {part}" for part in range(12))
    assert pairs.labels == ("0",) * 6 + ("1",) * 6
    assert read_records(folder.parent).cells[11] == ["ask 11", "tell 11", "1"]
    splits = load(folder.parent)
    assert len(splits.train) + len(splits.dev) + len(splits.test) == 12
    pyarrow.parquet.write_table(pyarrow.table({"other": [1]}), folder / "part.12.parquet")
    with pytest.raises(InputError, match=r"part\.12\.parquet: has other columns"):
        read(folder.parent)


@pytest.mark.parametrize("convert", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_pandas_polars_and_arrow_tables_are_read_alike(convert):
    table = convert({"id": [7, 9], "name": ["Sony", None], "price": [19.9, 3.0]})
    records = read_records(table)
    assert (records.ids, records.texts) == (["7", "9"], ["Sony 19.9", "3"])
    assert list(records.values()) == [[7, "Sony", 19.9], [9, None, 3.0]]
    pairs = read(convert({"question": ["a b", "c"], "answer": ["d", "e f"], "label": [1, 0]}))
    assert (pairs.texts2, pairs.labels) == (("d", "e f"), ("1", "0"))
    with pytest.warns(KmatchWarning, match="1 of 3 pairs have a missing text, the first at row 2"):
        pairs = texts_to_score(convert({"text1": ["a", None, "b"], "text2": ["c", None, "d"]}))
    assert pairs.texts1 == ("a", "", "b")


def test_a_table_that_lacks_the_models_fields_is_refused():
    trained = [["name", "brand"]]
    with pytest.raises(InputError, match=r'reads the columns name\+brand, and this has "name"'):
        read_records([{"name": "Turntable", "maker": "Sony"}], preferred=trained)
    assert read_records(["Sony turntable"], preferred=trained).texts == ["Sony turntable"]
    faq = [{"title": "Lost card", "body": "Freeze it"}]
    assert read_records(faq, preferred=[["answer"], ["question"]]).fields == ("title", "body")

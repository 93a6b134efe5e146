import csv
import dataclasses
import gzip
import io
import json
import os
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest

from kmatch import InputError, KmatchWarning
from kmatch.data import Pairs, read
from kmatch.data.candidates import read_candidates
from kmatch.data.reading import PairStream, read_with_details

HEADER = ["text1", "text2", "label"]
ROWS = [
    ["Is the café open, or not?", 'The sign says "closed"', "0"],
    ["How do I reset my PIN?", "I need a new PIN; how?", "1"],
    ["Where is my card?", "My card is missing", "1"],
    ["Can I pay in euros?", "When do you open?", "0"],
]
PAIRS = Pairs(*zip(*ROWS, strict=True))
RECORDS = [dict(zip(HEADER, [*row[:2], int(row[2])], strict=True)) for row in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


FORMS = {
    "commas": table(),
    "semicolons": table(delimiter=";"),
    "bars": table(delimiter="|"),
    "quoted tabs": table(delimiter="\t"),
    "bare tabs": "\n".join(map("\t".join, [HEADER, *ROWS])),
    "tabs, all quoted": table(delimiter="\t", quoting=csv.QUOTE_ALL),
    "backslashes": table(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "crlf": table(lineterminator="\r\n"),
    "cr": table(lineterminator="\r"),
    "no header": table(ROWS),
    "no header, semicolons": table(ROWS, delimiter=";"),
    "no header, label first": table([[row[2], *row[:2]] for row in ROWS]),
    "foreign header": table([["Erster Satz", "Zweiter Satz", "Urteil"], *ROWS]),
    "title, foreign header": "Umfrage\n\n" + table([["Eins", "Zwei", "Urteil"], *ROWS]),
    "title, no header": "Survey\n" + table(ROWS),
    "metadata": "Report,,\nExported by,Ana,\n,,\n" + table(),
    "two-row header": "Texts,,Verdict\n" + table(),
    "units": table([HEADER, ["", "", "(0/1)"], *ROWS]),
    "totals": table() + "Total,,2\n",
    "joined files": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "reversed": table([row[::-1] for row in [HEADER, *ROWS]]),
    "trailing separators": table([[*row, ""] for row in [HEADER, *ROWS]]),
    "trailing separators on rows": table([HEADER, *([*row, ""] for row in ROWS)]),
    "blank rows": table([[], HEADER, ROWS[0], ["", "", ""], ["  "], *ROWS[1:], []]),
    "padded": table(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "sep line": "sep=;\n" + table(delimiter=";"),
    "fence": f"```csv\n{table()}```\n",
    "pandas index": pd.DataFrame(RECORDS).to_csv(),
    "pandas numbers": pd.DataFrame(ROWS).to_csv(),
    "R row names": table([HEADER, *([n, *row] for n, row in enumerate(ROWS, 1))]),
    "gzip": gzip.compress(table().encode()),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json lines of lists": "\n".join(map(json.dumps, ROWS)),
    "json array": json.dumps(RECORDS, indent=2),
    "json in an envelope": json.dumps({"version": 1, "data": RECORDS}),
    "json with NaN and a last comma": json.dumps([r | {"note": np.nan} for r in RECORDS])[:-1]
    + ",]",
    "indented json records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "json lines in a fence": "```json\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n```\n",
    "json by column": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    **{
        f"pandas json, {orient}": pd.DataFrame(RECORDS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "values", "table")
    },
    **{
        name: table().encode(name)
        for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_pairs(write, form):
    assert read(write(FORMS[form], "pairs.txt")) == PAIRS


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_excel_and_parquet_give_the_same_pairs(write, pack):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes", "Made in March by the support team"])
    workbook.active.append(["Contact", "Ask at the front desk"])
    sheet = workbook.create_sheet("Pairs")
    for row in [["Tickets"], [], [None, *HEADER], *([None, *r.values()] for r in RECORDS)]:
        sheet.append(row)
    workbook.save(content := io.BytesIO())
    pairs = read(write(pack(content.getvalue()), "pairs.xlsx"))
    assert pairs == PAIRS
    assert pairs.where(0).endswith("pairs.xlsx, row 4")
    assert read(write(pack(pd.DataFrame(RECORDS).to_parquet()), "pairs.parquet")) == PAIRS


@pytest.mark.parametrize(
    ("encoding", "text1", "text2"),
    [
        ("cp1252", "Où est la gare, s’il vous plaît ?", "¿Dónde está la estación? 5 €"),
        ("cp1251", "Как изменить пароль от карты", "Где можно поменять мой пароль"),
        ("cp1250", "Gdzie mogę zmienić hasło do usługi", "Proszę zamknąć mój rachunek, dziękuję"),
        ("cp1254", "Şifremi nasıl değiştirebilirim", "Kartım çalındı"),
        ("mac_roman", "J'ai déjà payé très cher", "Où est la gare"),
        ("cp932", "パスワードを変更する方法を教えてください", "今日は天気がいいですね"),
        ("gb18030", "我怎么才能修改我的密码", "今天的天气很好，我们去公园"),
        ("cp949", "비밀번호를 어떻게 변경할 수 있나요", "오늘은 날씨가 정말 좋습니다"),
    ],
)
def test_legacy_encodings_are_recognised(write, encoding, text1, text2):
    pairs = read(write(table([HEADER, [text1, text2, 1], [text2, text1, 0]]).encode(encoding)))
    assert pairs.texts1 == (text1, text2)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("seed", range(15))
def test_whatever_the_csv_module_writes_is_read_back(write, separator, seed):
    rng = np.random.default_rng(seed)
    pieces = ["word", " ", '"', ",", ";", "\t", "\n", "é", "'", "\\", "|"]
    texts = ["".join(rng.choice(pieces, rng.integers(6))) for _ in range(40)]
    texts = [f"{text}x{text[::-1]}".strip() for text in texts]
    rows = list(zip(texts[:20], texts[20:], "01" * 10, strict=True))
    path = write(table([HEADER, *rows], delimiter=separator))
    assert read(path) == Pairs(*zip(*rows, strict=True))


@pytest.mark.parametrize("separator", ",\t")
def test_two_stray_quotes_do_not_swallow_the_rows_between(write, separator):
    rows = [['"Stop', "b", "1"], ["c", "d", "0"], ['A 27"', '"Yes" she said', "1"]]
    path = write("\n".join(map(separator.join, [HEADER, *rows])))
    assert read(path) == Pairs(*zip(*rows, strict=True))


def test_json_larger_than_the_buffer_keeps_its_rows_and_lines(write):
    records = [{"text1": f"a {row} " + "x" * 997, "text2": "b c"} for row in range(3000)]
    records[-1]["label"] = 1
    pairs = read(write("\n\n".join(map(json.dumps, records)), "a.jsonl"), columns="text1,text2")
    assert pairs.where(2999).endswith("line 5999")
    assert pairs == read(write(json.dumps(records), "a.json"), columns=[1, 2])
    assert len(read(write(json.dumps(records), "a.json"))) == 1


def test_a_large_json_array_is_streamed_and_a_large_object_refused(write, monkeypatch):
    monkeypatch.setattr("kmatch.tables.formats.json_records._MOST_MEGABYTES_HELD", 0)
    assert read(write(json.dumps(RECORDS).encode("utf-8-sig"), "a.json")) == PAIRS
    with pytest.raises(InputError, match="Save the pairs as JSON Lines"):
        read(write(json.dumps({"data": RECORDS}), "a.json"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_encoding_is_found_after_a_long_start_of_ascii(write, encoding):
    rows = [HEADER, *[["plain words " * 40, "more words", "1"]] * 3000, *ROWS]
    assert read(write(table(rows).encode(encoding))).texts1[-4] == ROWS[0][0]


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[table().encode()], daemon=True).start()
    assert read(pipe) == PAIRS


def test_text_that_looks_missing_stays_text(inputs):
    pairs = read(inputs / "looks-missing.csv")
    assert pairs.texts1 == ("NA", "null", "42", "None")
    assert pairs.texts2[2:] == ("042", "nan")


def test_an_empty_cell_stops_training_but_not_prediction(inputs, capsys):
    path = inputs / "empty-cell.csv"
    with pytest.raises(InputError, match=r'line 3: column "text2" is empty.*--skip-bad-rows'):
        read(path)
    assert len(read(path, skip_bad_rows=True)) == 3
    assert "left out 1 row, at line 3" in capsys.readouterr().err
    stream = PairStream(path)
    assert (stream.names, len(list(stream))) == (HEADER, 4)
    assert list(stream)[1] == ("close my account", "", ["close my account", "", "0"])


def test_bare_quotes_are_kept(inputs):
    texts = read(inputs / "bare-quotes.tsv").texts1
    assert texts == ('"Stop, he said.', 'A 27" screen', '"Yes" is what she said')


def test_a_european_spreadsheet_is_read_and_described(inputs):
    pairs, reading = read_with_details(inputs / "spreadsheet.csv")
    assert pairs.texts1 == ("Gebühr zu hoch", "Café geschlossen?", "PIN ändern")
    assert pairs.texts2 == ("Gebühr; zu teuer", "Karte\nverloren", "neue PIN")
    assert (pairs.labels, pairs.lines.tolist()) == (("1", "0", "1"), [4, 5, 8])
    details = json.loads(json.dumps(dataclasses.asdict(reading)))
    assert (details["encoding"], details["separator"], details["header"]) == ("cp1252", ";", True)
    assert details["columns"] == {
        "text1": "Question 1",
        "text2": "Question 2",
        "label": "Duplicate",
    }
    assert details["left_out"]["title or note"] == {"rows": 1, "first_line": 1}


def test_label_spellings_are_one_class_and_no_label_is_counted(inputs, capsys):
    pairs = read(inputs / "label-spellings.csv")
    assert pairs.label_counts() == {"contradiction": 1, "entailment": 2, "neutral": 1}
    assert "left out 1 row, at line 6: no label" in capsys.readouterr().err


def test_minus_is_a_class_beside_plus(write):
    assert read(write("text1,text2,label\na,b,+\nc,d,-\n")).labels == ("+", "-")


def test_a_slip_among_the_usual_labels_is_no_class_of_its_own(write):
    path = write(table([HEADER, *ROWS * 15, ["a", "b", "O"]]))
    with pytest.raises(InputError, match='line 62: label "O" is not one of 0, 1'):
        read(path)
    assert read(path, skip_bad_rows=True).label_counts().keys() == {"0", "1"}
    with pytest.warns(KmatchWarning, match='line 62: label "O" is on only 1 of 61 rows'):
        assert read(path, keep_labels="O").label_counts()["O"] == 1


def test_a_file_with_no_label_is_all_matches(inputs):
    pairs = read(inputs / "positives-only.csv")
    assert (pairs.negatives, pairs.labels) == ("random", ("1", "1", "1"))


def test_unspaced_scripts_and_groups_are_read(inputs):
    assert read(inputs / "unspaced.jsonl").texts1[0] == "怎么改密码"
    assert read(inputs / "ranking.tsv").groups == ("q1", "q1", "q2", "q2", "q2", "q3")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("one, two,three,1", "the table has 3 columns but this row has 4"),
        ("one,two", "the table has 3 columns but this row has 2"),
        ('"one, two,three,1', r'a quote \("\) is not closed'),
    ],
)
def test_a_bad_row_is_named_or_skipped_alone(write, row, message):
    path = write(table([HEADER, *ROWS[:2]]) + row + "\n" + table(ROWS[2:]))
    with pytest.raises(InputError, match=f"line 4: {message}"):
        read(path)
    assert read(path, skip_bad_rows=True) == PAIRS


@pytest.mark.parametrize("line", ['{"text1": "a", "te', '{"text1": "\\ud83d", "text2": "b"}', "7"])
def test_a_bad_json_line_is_named_or_skipped_alone(write, line):
    lines = list(map(json.dumps, RECORDS))
    path = write("\n".join([*lines[:2], line, *lines[2:]]), "pairs.jsonl")
    with pytest.raises(InputError, match="line 3: "):
        read(path)
    assert read(path, skip_bad_rows=True) == PAIRS


UNUSABLE = {
    "is empty": lambda: b"",
    "has no rows": lambda: "text1,text2,label\n",
    "is a binary file": lambda: np.random.default_rng(0).bytes(5000),
    "old or password-protected Excel": lambda: b"\xd0\xcf\x11\xe0" + bytes(100),
    "Excel file is damaged": lambda: b"PK\x03\x04" + bytes(100),
    "Parquet file is damaged": lambda: pd.DataFrame(RECORDS).to_parquet()[:-20],
    "gzip file is damaged": lambda: gzip.compress(table().encode())[:-20],
    "unpacks to over": lambda: gzip.compress(b"a,b,1\n" * 1_000_000) * 500,
    "line 6: holds more than": lambda: table() + "a," + "x" * 10_000_001 + ",1\n",
    "line 6: .* mixes encodings": lambda: table().replace("PIN", "PÍN").encode() + b"\xe9,b,1\n",
    "has 20,001 cells": lambda: "a" + "," * 20_000,
    "no closing": lambda: json.dumps(RECORDS)[:-1],
    "nested too deeply": lambda: '{"a":' * 100_000,
    "needs two columns of text": lambda: "text,label\nA good film,1\nA bad film,0\n",
}


@pytest.mark.parametrize("message", UNUSABLE)
def test_an_unusable_file_gets_a_clear_error(write, message):
    with pytest.raises(InputError, match=rf"pairs\.csv.*{message}"):
        read(write(UNUSABLE[message]()))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read: No such file"):
        read(tmp_path / "absent.csv")


def test_candidates_are_read_a_line_each(write):
    path = write('one, "two"\r\n\r\n café \r\n'.encode("utf-16"), "candidates.txt")
    assert list(read_candidates(path).items()) == [(1, 'one, "two"'), (3, "café")]


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("SICK_train.txt", 30, "sentence_A,sentence_B,entailment_judgment"),
        ("WikiQA-dev.tsv", 30, "Question,Sentence,Label,QuestionID"),
        ("msr_paraphrase_train.txt", 30, "#1 String,#2 String,Quality"),
        ("snli_1.0_dev.jsonl", 30, "sentence1,sentence2,gold_label"),
        ("snli_1.0_dev.txt", 10, "sentence1,sentence2,gold_label"),
        ("scitail_1.0_test.tsv", 29, "column1,column2,column3"),
        ("glue_RTE_train.tsv", 30, "sentence1,sentence2,label"),
        ("glue_WNLI_train.tsv", 30, "sentence1,sentence2,label"),
        ("glue_QQP_train.tsv", 9, "question1,question2,is_duplicate"),
        ("quora_kaggle_train.csv", 9, "question1,question2,is_duplicate"),
        ("NewsArticles.csv", 4, "title,text"),
        ("quora_wang_test.tsv", 3, "column2,column3,column1"),
    ],
)
def test_published_files_need_no_flag(real_data, name, rows, columns):
    pairs, reading = read_with_details(real_data / "formats" / name)
    assert (len(pairs), ",".join(reading.columns.values())) == (rows, columns)


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize("first", ["a lone text,", ",a lone text"])
def test_a_row_as_wide_as_the_rest_is_no_title(write, first, header):
    path = write(first + "".join(f"\nwe ask it {n}.,they tell it {n}." for n in range(5)))
    assert len(list(PairStream(path, header=header))) == 6
    with pytest.raises(InputError, match=r"line 1: column .* is empty"):
        read(path, header=header)

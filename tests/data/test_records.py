import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from kmatch import InputError
from kmatch.data import Pairs, load, read, record_text
from kmatch.data.reading import PairStream, read_with_details

PRODUCTS = """\
id,left_id,left_name,left_sku,left_price,right_id,right_name,right_sku,right_price,label
0,17,Sony turntable,PS-LX350H,349.00,904,Sony belt drive,,329.90,1
1,18,Bose speaker,,,905, Bose 161 ,161WH,100,0
2,19,,KX-TG6700B,19.99,906,Panasonic phone,KXTG6700B,,1
"""
PAIRS = Pairs(
    ["Sony turntable PS-LX350H 349", "Bose speaker", "KX-TG6700B 19.99"],
    ["Sony belt drive 329.9", "Bose 161 161WH 100", "Panasonic phone KXTG6700B"],
    [1, 0, 1],
)
CELLS = {
    "T": lambda row: f"some words about item {row}",
    "W": lambda row: ["red", "green"][row % 2],
    "N": lambda row: str(100 + row),
    "K": lambda row: f"KX-{row}B",
    "B": lambda row: str(row % 2),
    "E": lambda row: "",
}


@pytest.fixture
def file(tmp_path):
    def write(text, name="pairs.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return write


@pytest.fixture
def chosen(file):
    def columns_of(header, kinds, columns=None, rows=12):
        lines = [",".join(CELLS[kind](row) for kind in kinds) for row in range(rows)]
        reading = read_with_details(file("\n".join([header, *lines])), columns=columns)[1]
        return ",".join(reading.columns.values())

    return columns_of


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ([" a  b ", "", " ", "c"], "a  b c"),
        ([None, float("nan"), pd.NA, pd.NaT], ""),
        (["10.0", "100", "0.50", "-2.00", 7.0, np.float32(19.99)], "10 100 0.5 -2 7 19.99"),
        (["v2.10", "1.2.0", "1.000", "042", "NA"], "v2.10 1.2.0 1.000 042 NA"),
        (["2.10"], "2.10"),
    ],
)
def test_a_text_is_the_non_empty_fields_joined(fields, text):
    assert record_text(fields) == text


@pytest.mark.parametrize("record", ["a text", {"name": "a"}])
def test_a_record_must_be_a_list_of_values(record):
    with pytest.raises(InputError, match="list of its fields"):
        record_text(record)


def test_records_are_read_without_their_ids(file, capsys):
    pairs, reading = read_with_details(file(PRODUCTS))
    assert pairs == PAIRS
    assert reading.fields["text2"] == ["right_name", "right_sku", "right_price"]
    said = capsys.readouterr().err
    assert 'text1 = "left_name" + "left_sku" + "left_price"' in said
    assert "Not used: id, left_id, right_id." in said


@pytest.mark.parametrize(
    "marks",
    [
        *("left_{}/right_{}", "ltable_{}/rtable_{}", "ltable.{}/rtable.{}", "l_{}/r_{}"),
        *("a_{}/b_{}", "source-{}/target-{}", "LEFT {}/RIGHT {}", "left{}/right{}", "A{}/B{}"),
        *("{}_left/{}_right", "{}_a/{}_b", "{}_1/{}_2", "{}1/{}2", "{}_x/{}_y", "{}_l/{}_r"),
        *("{}A/{}B", "{} (1)/{} (2)", "product1_{}/product2_{}", "tableA.{}/tableB.{}"),
    ],
)
def test_the_usual_marks_need_no_flag(file, marks):
    fields = ("Id", "Name", "Sku", "Price")
    names = [side.format(field) for side in marks.split("/") for field in fields]
    rows = PRODUCTS.split("\n", 1)[1]
    assert read(file(f"id,{','.join(names)},label\n{rows}")) == PAIRS


@pytest.mark.parametrize(
    ("header", "kinds", "expected"),
    [
        ("r_name,r_zip,l_zip,l_name", "TNNT", "l_zip+l_name,r_name+r_zip"),
        ("l_name,l_brand,r_name,label", "TWTB", "l_name+l_brand,r_name,label"),
        ("l_name,l_info,r_title,r_year", "TTTN", "l_name+l_info,r_title+r_year"),
        ("n_a,z_a,w_a,n_b,z_b", "TNWTN", "n_a+z_a+w_a,n_b+z_b"),
        ("n_a,z_a,n_b,z_b,a_equals_b", "TNTNB", "n_a+z_a,n_b+z_b,a_equals_b"),
        ("l_sku,l_price,r_sku,r_price", "KNKN", "l_sku+l_price,r_sku+r_price"),
        ("l_name,l_note,r_name,r_note", "TETE", "l_name+l_note,r_name+r_note"),
        ("l_title,l_text,r_title,r_text", "TTTT", "l_title+l_text,r_title+r_text"),
        ("l_line1,l_line2,r_line1,r_line2", "TTTT", "l_line1+l_line2,r_line1+r_line2"),
        ("l_id,l_name,l_zip,r_id,r_name,r_zip", "BTNBTN", "l_name+l_zip,r_name+r_zip"),
        ("l_id,r_id,l_name,r_name", "TTTT", "l_name,r_name"),
        ("名称1,价格1,名称2,价格2", "TNTN", "名称1+价格1,名称2+价格2"),
    ],
)
@pytest.mark.parametrize("rows", [1, 12])
def test_fields_are_chosen_by_name_however_few_the_rows(chosen, header, kinds, expected, rows):
    assert chosen(header, kinds, rows=rows) == expected


@pytest.mark.parametrize(
    ("field", "is_text"),
    [
        *((name, False) for name in ("ID", "productId", "userid", "uuid", "index", "cluster_id")),
        *((name, False) for name in ("row_number", "score", "url", "name_length")),
        *((name, True) for name in ("model_number", "modelno", "SKU", "isbn", "year", "hybrid")),
    ],
)
def test_ids_and_annotations_are_not_text_but_codes_are(chosen, field, is_text):
    found = chosen(f"left_name,left_{field},right_name,right_{field},label", "TNTNB")
    assert (field in found) == is_text


@pytest.mark.parametrize(
    ("header", "kinds", "expected"),
    [
        ("qid1,qid2,question1,question2", "NNTT", "question1,question2"),
        ("tid1,tid2,title1,title2,len1,len2", "NNTTNN", "title1,title2"),
        ("sentence1,sentence2,sentence1_parse,sentence2_parse", "TTTT", "sentence1,sentence2"),
        (
            "sentence_A,sentence_B,sentence_A_original,sentence_B_original",
            "TTTT",
            "sentence_A,sentence_B",
        ),
        ("#1 ID,#2 ID,#1 String,#2 String", "NNTT", "#1 String,#2 String"),
        ("text1,title1,text2,title2", "TTTT", "text1,text2"),
        ("tweet1,tweet2,likes1,likes2", "TTNN", "tweet1,tweet2"),
        (
            "id_left,text_left,page_left,id_right,text_right,page_right",
            "NTNNTN",
            "text_left,text_right",
        ),
        ("question,answer,start_a,end_a,start_b,end_b", "TTNNNN", "question,answer"),
        ("source,target,source_page,target_page", "TTNN", "source,target"),
        ("target_name,source_name,source_file", "TTN", "target_name,source_name"),
        ("label_a,code_a,label_b,code_b", "TKTK", "label_a,label_b"),
    ],
)
def test_plain_pairs_are_not_taken_for_records(chosen, header, kinds, expected):
    assert chosen(header, kinds) == expected


@pytest.mark.parametrize(
    ("header", "kinds", "message"),
    [
        ("name_a,name_b,title1,title2", "TTTT", "could be the texts.*with \\+"),
        ("prompt,model_a,model_b,response_a,response_b", "TTTTT", "could be the texts"),
        ("one,two,three,x1,y1,x2,y2", "TTTKKKK", "could be the texts"),
        ("left_id,right_id,label", "NNB", "needs two columns of text"),
        ("x1,y1,x2,y2,label", "NNNNB", "needs two columns of text"),
    ],
)
def test_a_doubt_about_records_is_not_settled_by_a_guess(chosen, header, kinds, message):
    with pytest.raises(InputError, match=message):
        chosen(header, kinds)


def test_a_header_of_fields_is_found_among_short_cells_and_below_titles(file):
    rows = "name_a;city_a;name_b;city_b\nAnn;Rome;Anne;Roma\nBo;;Bob;Oslo\n"
    for text in (rows, f"Customers\n\n{rows}"):
        assert read(file(text)).texts1 == ("Ann Rome", "Bo")


def test_data_that_looks_marked_is_no_header(file):
    rows = "left turn,right turn,0\nvitamin a,vitamin b,0\nbig car,large car,1\n"
    assert len(read(file(rows))) == 3


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("b+a,c,label", "b+a,c,label"),
        (" B + 1 ,3+C++ use", "b+a,c+C++ use"),
        ([["b", 1], ("c", "a+b"), "label"], "b+a,c+a+b,label"),
    ],
)
def test_given_fields_are_joined_in_the_given_order(chosen, columns, expected):
    assert chosen("a,b,c,a+b,C++ use,label", "TTTTTB", columns) == expected


def test_a_columns_own_name_wins_over_splitting(file):
    frame = pd.DataFrame({"a": ["x"], "b": ["y"], "ab": ["no"], "a+b": ["own"], "c": ["z"]})
    assert read(frame, columns="a+b,c").texts1 == ("own",)
    assert read(frame.drop(columns="a+b"), columns="a+b,c").texts1 == ("x y",)


def test_given_fields_show_where_the_header_is(file):
    path = file("who,where,wer,wo\nAnn,Rome,Anne,Rom\nBo,Oslo,Bob,Oslo\n")
    assert read(path, columns="who+where,wer+wo").texts2 == ("Anne Rom", "Bob Oslo")


@pytest.mark.parametrize(
    ("columns", "message"),
    [("a+d,c", 'no column "d"'), ("a+,c", "each side of every"), ("a+b,b+c", "one column twice")],
)
def test_wrong_fields_are_explained(chosen, columns, message):
    with pytest.raises(InputError, match=message):
        chosen("a,b,c,label", "TTTB", columns)


def test_a_side_with_no_field_stops_training_but_not_prediction(file):
    path = file(f"{PRODUCTS}3,20,Lamp,,,907,, ,,0\n")
    with pytest.raises(InputError, match=r'line 5: columns "right_name", .* are all empty'):
        read(path)
    assert read(path, skip_bad_rows=True) == PAIRS
    assert list(PairStream(path))[3][:2] == ("Lamp", "")


def test_a_row_of_sums_is_left_out_but_a_firm_named_total_is_not(file):
    rows = "l_name,l_sales,r_name,r_sales,label\nTotal,5,Total SA,6,1\nTotal,5,,6,1\n"
    pairs, reading = read_with_details(file(rows))
    assert pairs.texts2 == ("Total SA 6",)
    assert reading.left_out == {"totals": {"rows": 1, "first_line": 3}}


def test_a_folder_of_records_is_loaded(file):
    file(PRODUCTS, "dev.csv")
    data = load(file(PRODUCTS, "train.csv").parent)
    assert data.train == data.dev == PAIRS


@pytest.mark.parametrize("seed", range(10))
def test_every_form_of_a_table_gives_the_same_texts(file, tmp_path, seed):
    draw = random.Random(seed)
    # Each cell as a file spells it, and as the text has it.
    fields = {
        "name": {'27" screen': '27" screen', "café, bar": "café, bar", " lamp ": "lamp"},
        "brand": {"": "", "Sony": "Sony", "3M": "3M"},
        "year": {"": "", "2000": "2000", "1999": "1999"},
        "price": {"": "", "10.00": "10", "19.90": "19.9", "19.99": "19.99", "100": "100"},
    }
    columns = [(side, field) for side in ("left", "right") for field in fields]
    draw.shuffle(columns)
    rows = [[draw.choice(list(fields[field])) for _, field in columns] for _ in range(8)]
    expected = [
        tuple(
            " ".join(
                fields[field][cell]
                for (side, field), cell in zip(columns, row, strict=True)
                if side == wanted and cell
            )
            for wanted in ("left", "right")
        )
        for row in rows
    ]
    csv.writer(text := io.StringIO()).writerows([map("_".join, columns), *rows])
    frame = pd.read_csv(path := file(text.getvalue()))
    narrow = frame.astype({"left_price": "float32", "right_price": "Float32"})
    narrow.to_parquet(parquet := tmp_path / "pairs.parquet")
    frame.to_excel(workbook := tmp_path / "pairs.xlsx", index=False)
    lines = file(frame.to_json(orient="records", lines=True), "pairs.jsonl")
    for form in (path, frame, frame.convert_dtypes(), narrow, parquet, workbook, lines):
        pairs = read(form)
        assert list(zip(pairs.texts1, pairs.texts2, strict=True)) == expected
        assert [row[:2] for row in PairStream(form)] == expected
    assert [next(iter(PairStream(frame[n : n + 1])))[:2] for n in range(8)] == expected


@pytest.mark.parametrize(("name", "rows"), [("abt_buy", 5743), ("amazon_google", 6874)])
def test_the_product_benchmarks_need_no_flag(real_data, name, rows):
    data = load(real_data / name)
    assert (len(data.train), data.labels) == (rows, ("0", "1"))
    assert list(map(len, data.reading.fields.values())) == [3, 3]
    assert read(pd.read_csv(real_data / name / "test.csv.gz")) == data.test


def test_a_decimal_comma_gives_the_same_text_as_a_point():
    fields = ["tv", "129,95", "349,00", "1.299,50", "1,000", "1,2,3"]
    assert record_text(fields) == "tv 129.95 349 1299.5 1,000 1,2,3"

"""Files that could be read in more than one way."""

import csv
import io
import random
import warnings

import pandas as pd
import pytest

from kmatch import InputError, KmatchWarning
from kmatch.data import Pairs, load, read
from kmatch.data.candidates import read_candidates
from kmatch.data.labels import guess_positive_label

PIECES = ["word", "two words", " ", '"', '""', ",", ", ", ";", "\t", "\n", "é", "'", "\\", "|"]


@pytest.fixture
def shapes(inputs):
    return inputs / "shapes"


def written(rows, header, draw):
    """The rows as `csv` or pandas writes them, in some usual way."""
    separator, ending = draw.choice(",;\t|"), draw.choice(["\n", "\r\n"])
    quoting = draw.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    if draw.random() < 0.3:
        how = {"sep": separator, "quoting": quoting, "lineterminator": ending}
        return pd.DataFrame(rows).to_csv(header=header or False, index=False, **how)
    writer = csv.writer(
        text := io.StringIO(), delimiter=separator, quoting=quoting, lineterminator=ending
    )
    writer.writerows([header] * bool(header) + rows)
    return text.getvalue()


@pytest.mark.filterwarnings("ignore::kmatch.KmatchWarning")
@pytest.mark.parametrize("seed", range(4))
def test_what_csv_or_pandas_writes_is_read_cell_for_cell_or_refused(write, seed):
    draw, refused = random.Random(seed), 0
    for _ in range(100):
        pieces, width = draw.sample(PIECES, draw.randint(1, 6)), draw.choice([2, 3, 3])
        # Each cell of a column may hold the same marks, which then look like separators.
        forms = ["".join(draw.choices([*pieces, "{0}"], k=4)) + "z{0}q" for _ in range(4)]
        forms = forms[: draw.choice([1, 4])]
        rows = [
            [*(draw.choice(forms).format(f"w{side}{'abcdefghij'[n]}") for side in "xy"), n % 2]
            for n in range(draw.randint(2, 9))
        ]
        rows = [row[:width] for row in rows]
        header = ["text1", "text2", "label"][:width] if width == 2 or draw.random() < 0.5 else None
        text = written(rows, header, draw)
        if header and draw.random() < 0.4:
            text = draw.choice(["Pairs\n", "Pairs of March\n\n", "\n"]) + text + "\n"
            text = text.replace("text", "TEXT").replace("label", "Label")
        try:
            pairs = read(write(text))
        except InputError:
            assert not header, text
            refused += 1
            continue
        assert pairs.texts1 == tuple(row[0].strip() for row in rows), text
        assert pairs.texts2 == tuple(row[1].strip() for row in rows), text
        assert pairs.labels == tuple(str(row[2]) if row[2:] else "1" for row in rows), text
    assert refused < 5


@pytest.mark.filterwarnings("error")
def test_a_quoted_line_break_is_part_of_its_cell(shapes):
    pairs = read(shapes / "quoted-line-break.csv")
    assert pairs.texts1 == ("Where is my parcel?", "It came broken, what now?", "Can I pay later?")
    assert pairs.texts2[1] == "Send us a photo."


def test_quotes_that_may_have_swallowed_rows_are_obeyed_with_a_warning(write):
    with pytest.warns(KmatchWarning, match="line 2: quotes join 3 lines"):
        pairs = read(write('text1,text2,label\n"Stop,b,1\nc,d,0\nA 27",e,1\n'))
    assert pairs.texts1 == ("Stop,b,1\nc,d,0\nA 27",)


def test_semicolons_in_the_texts_are_no_separator(shapes):
    pairs = read(shapes / "semicolons-in-text.csv")
    assert (pairs.texts1[0], pairs.labels) == ("red; large", ("1", "0", "1", "0"))


def test_a_missing_label_does_not_make_its_column_a_text(shapes, write):
    text = (shapes / "semicolons-in-text.csv").read_text().replace(",1", ",NaN", 1)
    assert read(write(text)).texts2 == ("big red shirt", "green wool hat", "green wool hat")


def test_two_possible_separators_are_asked_about(write):
    path = write("red;large,shirt\nblue;small,hat\ngreen;wool,sock\n")
    with pytest.raises(InputError, match="--separator"):
        read(path)
    assert read(path, separator=";").texts1 == ("red", "blue", "green")
    assert read(path, separator=",").texts2 == ("shirt", "hat", "sock")


def test_symbols_of_windows_1252_are_read_and_another_encoding_can_be_named(shapes, capsys):
    assert read(shapes / "units-1252.csv").texts1[0] == "Cable 2×3 m ±5%"
    assert "--encoding" in capsys.readouterr().err
    assert read(shapes / "units-1252.csv", encoding="cp1251").texts1[0] == "Cable 2Ч3 m ±5%"


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"encoding": "utf8"}, "line 2: has bytes that are not utf-8.*--encoding"),
        ({"encoding": "utf-16"}, "not utf-16"),
        ({"encoding": "klingon"}, "--encoding takes a name"),
        ({"encoding": "base64"}, "--encoding takes a name"),
        ({"separator": ";;"}, "--separator takes one character"),
        ({"separator": "tab"}, "two columns of text.*--separator"),
    ],
)
def test_a_wrong_option_is_explained(shapes, how, message):
    with pytest.raises(InputError, match=message):
        read(shapes / "units-1252.csv", **how)


def test_a_row_in_the_middle_is_no_header(shapes):
    pairs = read(shapes / "synonyms.csv")
    assert pairs.texts1 == ("big", "fast", "shut", "answer", "begin", "ill")
    assert pairs.texts2[3] == "reply"


def test_names_over_short_cells_are_a_header_and_the_user_can_say_otherwise(shapes, write):
    assert read(shapes / "names-header.csv").texts1[::3] == ("Alder Inc", "Dogwood Inc")
    assert len(read(shapes / "names-header.csv", header=False)) == 5
    assert read(write("mot,Wort\nchat,Katze\nchien,Hund\n"), header=True).texts1 == (
        "chat",
        "chien",
    )


def test_a_header_under_full_rows_is_found_or_asked_about(write):
    table = "question,answer\n" + "how do I pay for it,you can pay for it by card\n" * 6
    assert len(read(write(f"Tickets, March\n{table}"))) == 6
    assert len(read(write(f"Author,Ana\nTeam,Sales\n\n{table}"))) == 6
    path = write(f"Author,Ana\nTeam,Sales\n{table}")
    with pytest.raises(InputError, match=r"line 3: looks like a header.*--header.*--no-header"):
        read(path)
    assert (len(read(path, header=True)), len(read(path, header=False))) == (6, 9)


@pytest.mark.parametrize("name", ["ticked.csv", "plus-minus.csv", "mixed-spellings.csv"])
def test_marks_and_mixed_words_for_yes_and_no_are_two_classes(shapes, name):
    pairs = read(shapes / name)
    match = guess_positive_label(list(pairs.label_counts()))
    assert len(pairs.label_counts()) == 2
    assert [label == match for label in pairs.labels] == [True] * 4 + [False] * 4


def test_merged_spellings_are_listed_and_a_dev_file_may_have_others(shapes, capsys):
    data = load(shapes / "mixed-spellings.csv", dev=Pairs(["a", "b"], ["c", "d"], [1, 0]))
    assert '"1", "yes", "TRUE", "Yes." as "yes"' in capsys.readouterr().err
    assert data.dev.labels == ("yes", "no")


def test_a_class_that_looks_like_no_label_can_be_kept(write, capsys):
    path = write("text1,text2,label\na,b,EU\nc,d,NA\ne,f,-\ng,h,\n")
    assert read(path).labels == ("EU",)
    assert (
        '3: no label. To keep "-" or "NA" as a class, use --keep-labels' in capsys.readouterr().err
    )
    assert read(path, keep_labels=["NA"]).labels == ("EU", "NA")
    assert read(path, keep_labels="na,-").labels == ("EU", "NA", "-")


def test_a_label_known_only_by_its_content_is_asked_about(shapes):
    with pytest.raises(InputError, match=r'"department" may or may not be the label.*--columns'):
        read(shapes / "faq-with-department.csv")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("geprüft", ["ok", "", "ok"]),
        ("outcome", ["keep", "drop"]),
        ("is_different", ["yes", "no", "no"]),
    ],
)
def test_rows_that_may_be_marked_as_different_are_not_taken_for_matches(write, name, cells):
    rows = "".join(f"ask {n},tell {n},{cell}\n" for n, cell in enumerate(cells))
    with pytest.raises(InputError, match=f'"{name}".*--columns'):
        read(write(f"text1,text2,{name}\n{rows}"))


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("remark", ["call them back", "ask the shop first", "see the old ticket"], "be a text"),
        ("views", ["1200", "340", "770"], "be the label"),
        ("label", ["yes", "", "yes"], 'holds only "yes"'),
    ],
)
def test_a_column_that_may_matter_is_not_passed_over_in_silence(write, name, cells, message):
    rows = "".join(f"ask {n},tell {n},{cell}\n" for n, cell in enumerate(cells))
    path = write(f"text1,text2,{name}\n{rows}")
    with pytest.warns(KmatchWarning, match=f'"{name}".*{message}'):
        read(path)
    with warnings.catch_warnings(action="error"):
        assert len(read(path, columns="text1,text2")) == 3


def test_ratings_under_an_unknown_name_are_asked_about(shapes, write):
    with pytest.raises(InputError, match='"Punkte" may or may not be the label'):
        read(write((shapes / "ratings.csv").read_text().replace("rating", "Punkte")))


def test_a_file_of_ids_says_that_it_has_no_text(shapes):
    with pytest.raises(
        InputError, match=r'ids \("unique_id_l", "unique_id_r"\) and no text.*tables'
    ):
        read(shapes / "ids-only.csv")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text,price\n1,"red hat, wool",5\n2,blue shirt,7\n'),
        ("a.csv", "Nr;Bezeichnung\n17;red hat, wool\n22;blue shirt\n"),
        ("a.csv", 'text\n"red hat, wool"\nblue shirt\n'),
        ("a.csv", "text\nred hat, wool\nblue shirt\n"),
        ("a.csv", "\nred hat, wool\nblue shirt\n"),
        ("a.jsonl", '\n{"id": 1, "body": "red hat, wool"}\n{"id": 2, "body": "blue shirt"}\n'),
    ],
)
def test_candidates_are_the_text_column_of_a_table(write, name, content):
    assert read_candidates(write(content, name)) == {2: "red hat, wool", 3: "blue shirt"}


def test_two_columns_of_candidates_are_asked_about(write):
    path = write("question,answer\nhow to pay,pay by card\nwhere is it,look in the app\n")
    with pytest.raises(InputError, match=r"could hold the candidates.*--columns"):
        read_candidates(path)
    assert read_candidates(path, "question+answer")[2] == "how to pay pay by card"

"""Each field is compared as what it is, and two tables' columns find each other."""

import datetime
import random
import string

import pytest

import kmatch
from kmatch.matching.records.job import Job
from kmatch.matching.records.kinds import Kind, kind_of, standard_forms
from kmatch.tables.records import read_records
from tests.matching.records.tables import f1, linked, made_up_people


@pytest.mark.parametrize(
    ("kind", "form", "cells"),
    [
        (Kind.DATE, "19750321", ["1975-03-21", "21/03/1975", "21 March 1975", "Mar 21, 1975"]),
        (Kind.DATE, "19750321", ["3/21/1975", "19750321", "1975-03-21T00:00:00"]),
        (Kind.DATE, "", ["1900-01-01", "0000-00-00", "N/A", "9999-12-31"]),
        (Kind.PHONE, "079460958", ["+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946-0958"]),
        (Kind.PHONE, "675551145", ["867-555-1145", "(867) 555 1145", "+1 867.555.1145 x12"]),
        (Kind.PHONE, "", ["000-000-0000", "unknown", "123-456-7890"]),
        (Kind.NUMBER, "1299.5", ["$1,299.50", "1.299,50 €", "1 299,5", "USD 1299.5"]),
        (Kind.CODE, "sw1a1aa", ["SW1A 1AA", "sw1a1aa", "SW1A-1AA"]),
        (Kind.NAME, "helene oneil", ["Hélène O'Neil", "HELENE  ONEIL.", "helene o’neil"]),
    ],
)
def test_spellings_of_one_value_have_one_form(kind, form, cells):
    assert set(standard_forms(kind, cells)) == {form}


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y/%m/%d"])
def test_a_column_of_dates_is_read_whatever_its_spelling(spelling):
    rng = random.Random(0)
    dates = [
        datetime.date(1971, 1, 1) + datetime.timedelta(rng.randrange(20_000)) for _ in range(60)
    ]
    cells = [date.strftime(spelling) for date in dates]
    assert kind_of("when", cells) == Kind.DATE
    assert standard_forms(Kind.DATE, cells) == [date.strftime("%Y%m%d") for date in dates]


def test_columns_are_paired_by_content_and_the_summary_says_so():
    rows, person = made_up_people(600)
    left = rows[:300]
    right = [
        {"id": x["id"], "who": f"{x['first_name']} {x['last_name']}", "c1": x["phone"]}
        | {"c2": x["town"], "c3": x["birth_date"], "colour": "teal" if x["town"] else "red"}
        for x in rows[300:]
    ]
    found = kmatch.link(left, right)
    fields = {field.name: (field.kind, field.paired_by) for field in found.summary.fields}
    assert fields["phone/c1"] == ("phone number", "content")
    assert fields["birth_date/c3"] == ("date", "content")
    assert {"town/c2"} < set(fields) and "colour" in found.summary.unpaired
    assert {"first_name+last_name/who", "last_name+first_name/who"} & set(fields)
    true = {(x["id"], y["id"]) for x in left for y in right if person[x["id"]] == person[y["id"]]}
    assert f1(linked(found), true) > 0.95


def evidence(rows, *changes):
    """What each field says of two more rows, which are a person with these changes."""
    person = {"first_name": "Odalys", "last_name": "Quennell", "birth_date": "1975-03-21"}
    person |= {"street": "7 Mill Lane", "town": "Karrow", "phone": "867-555-1145"}
    more = [person | change | {"id": f"new{at}"} for at, change in enumerate(changes)]
    more[1]["phone"] = ""  # Or they might be one record.
    return Job(read_records(more + rows)).solve().explain(0, 1)


def test_a_rare_value_counts_more_than_a_common_one_and_a_filler_nothing():
    rows = made_up_people(200)[0]
    rows = [row | {"town": "London"} if at % 2 else row for at, row in enumerate(rows)]
    rare, common, filler, missing, conflict = (
        evidence(rows, {"town": one}, {"town": other})["town"]
        for one, other in (
            ["Karrow"] * 2,
            ["London"] * 2,
            ["Unknown"] * 2,
            ["Karrow", ""],
            ["Karrow", "Leeds"],
        )
    )
    assert rare > common + 0.5 and common >= filler == missing == 0 > conflict


def test_swapped_fields_count_for_a_match():
    swapped = {"first_name": "Quennell", "last_name": "Odalys"}
    found = evidence(made_up_people(200)[0], {}, swapped)
    assert found["first_name"] > 0 and found["last_name"] > 0 and sum(found.values()) > 0


def is_one_value(column, one, other, usual):
    """Whether --must-agree lets two otherwise equal rows match."""
    cells = [one, other, *usual]
    rows = [{"name": f"Ann Lee {max(at, 1)}", column: cell} for at, cell in enumerate(cells)]
    first, second, *_ = kmatch.dedupe(rows, must_agree=column)
    return first["cluster"] == second["cluster"]


AMOUNTS, DATES = ["1.50", "2.75", "9.99", "4.20", "7.10"], ["1961-03-25", "30.11.1972", "4/17/80"]


@pytest.mark.parametrize(
    ("column", "one", "other", "usual", "is_same"),
    [
        ("amount", "$250.00", "-$250.00", AMOUNTS, False),
        ("amount", "(250.00)", "-250", AMOUNTS, True),
        ("amount", "0.00", "250.00", AMOUNTS, False),
        ("weight", "5 kg", "7 kg", AMOUNTS, False),
        ("weight", "5 kg", "5 lb", AMOUNTS, False),
        ("mg", "2.5", "25", ["75", "200", "30", "40"], False),
        ("zip", "01814", "1814", ["06103", "02119"], True),
        ("branch", "000", "001", ["002", "003"], False),
        ("country", "NA", "ZA", ["DE", "FR"], False),
        ("country", "unknown", "ZA", ["DE", "FR"], True),
        ("account", "1111 2222 3333 44", "9999 8222 3333 44", ["1234 5678 9012 34"], False),
        ("read", "2024-01-05 09:00:00", "2024-01-05 10:00:00", DATES, False),
        ("read", "2024-01-05 01:00:00", "2024-01-05 10:00:00", DATES, False),
        ("read", "2024-01-05 00:00:00", "2024-01-05", DATES, True),
        ("born", "1970-01-01", "1985-06-07", DATES, False),
        ("born", "1/22/47", "1947-01-22", DATES, True),
        ("born", "03.04.1950", "4/3/1950", DATES, True),
    ],
)
def test_values_are_the_same_only_if_they_mean_the_same(column, one, other, usual, is_same):
    assert is_one_value(column, one, other, usual) == is_same


@pytest.mark.parametrize(
    "pair",
    [
        ("International Paper", "Internatonal Paper"),
        ("Fire Department", "Fire Deparment"),
        ("12 Oak Blvd", "12 Oak Boulevrd"),
    ],
)
def test_a_typo_in_a_word_that_has_a_short_form_is_a_typo(pair):
    assert [row["cluster"] for row in kmatch.dedupe(list(pair))] == [1, 1]


def test_long_texts_that_share_only_their_start_stay_apart():
    rng = random.Random(0)

    def words(count):
        return " ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(count))

    template = words(400)
    texts = [f"{template} {words(2000)}" for _ in range(3)]
    assert [row["cluster"] for row in kmatch.dedupe([*texts, texts[0][:-7]])] == [1, 2, 3, 1]


def test_relatives_are_told_apart_by_the_given_name_in_a_full_name():
    home = {"street": "18 Orchard Lane", "city": "Eastwick", "email": ""}
    names = ["Katherine Walsh", "Walsh, Kate", "Mr Peter Walsh"]
    others = [{"name": "Li Wu", "street": "2 Hill Road", "city": "Ash", "email": "li@example.com"}]
    rows = [{"name": name} | home for name in names] + others
    assert [row["cluster"] for row in kmatch.dedupe(rows)] == [1, 1, 2, 3]


def test_a_key_that_two_tables_share_is_compared_wherever_it_stands():
    def fields(*ids):
        table = [{"tax_id": key, "name": name} for key, name in zip(ids, "ABC", strict=True)]
        return [field.name for field in kmatch.link(table, table).summary.fields]

    assert "tax_id" in fields("DE811", "DE922", "DE733")
    assert "tax_id" not in fields("101", "103", "104")


def test_dates_of_different_times_are_not_paired():
    left = [{"name": f"Ann {n}", "order_date": f"2021-03-{n + 10}"} for n in range(12)]
    right = [{"name": f"Ann {n}", "birth_date": f"1960-03-{n + 10}"} for n in range(12)]
    assert kmatch.link(left, right).summary.unpaired == ["order_date", "birth_date"]


def test_a_nickname_is_no_other_given_name():
    names = ["Robert Chen", "Bob Chen", "Mary Chen"]
    rows = [{"name": x, "email": "chen@example.com", "city": "Ash"} for x in names]
    assert [row["cluster"] for row in kmatch.dedupe(rows)] == [1, 1, 2]


def test_a_golden_record_has_a_real_date_and_address_though_fillers_are_more(tmp_path):
    filler, real = ("01/01/1900", "noemail@noemail.com"), ("1985-03-22", "ann@example.com")
    rows = [{"name": "Ann Lee", "born": x, "email": y} for x, y in (filler, filler, real)]
    kmatch.dedupe(rows, labels=[(1, 2), (2, 3)], golden=tmp_path / "golden.csv")
    assert ",".join(real) in (tmp_path / "golden.csv").read_text()


def test_someone_who_moved_is_known_by_name_and_email():
    rows, _ = made_up_people(200)
    rows = [row | {"email": f"{row['first_name']}{at}@example.com"} for at, row in enumerate(rows)]
    stayed = {name: rows[0][name] for name in ("first_name", "last_name", "email")}
    moved = rows[-1] | stayed | {"id": "moved", "birth_date": ""}
    found = kmatch.dedupe([*rows[:-1], moved])
    assert found[0]["cluster"] == found[-1]["cluster"]

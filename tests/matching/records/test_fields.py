"""Each field is compared as what it is, and two tables' columns find each other."""

import datetime
import random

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

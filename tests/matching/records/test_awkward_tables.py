"""Kinds of table that matching tools get wrong. None has a run or, unless it says so, labels."""

import random
from collections import Counter

import pytest

import kmatch
from tests.matching.records.tables import linked, made_up_people, merged, pairs_within, read


@pytest.fixture(scope="module")
def awkward(inputs):
    return inputs / "matching"


@pytest.mark.parametrize(
    "name", ["placeholders", "sparse-rows", "formats", "household", "negation"]
)
def test_a_table_gives_its_truth(awkward, name):
    truth = {row["id"]: row["entity"] for row in read(awkward / f"{name}-truth.csv")}
    either_way = pairs_within({key: 0 for key, entity in truth.items() if "?" in entity})
    found = merged(kmatch.dedupe(awkward / f"{name}.csv"))
    assert found - either_way == pairs_within(truth) - either_way


def test_namesakes_and_nearly_empty_rows_stay_apart(awkward):
    assert merged(kmatch.dedupe(awkward / "nine-people.csv")) <= {frozenset("12")}


def test_a_full_stop_parts_no_copies(awkward):
    assert frozenset("12") in merged(kmatch.dedupe(awkward / "full-stop.csv"))


def test_every_labelled_pair_of_a_table_with_twins_ends_as_labelled(awkward):
    labels = awkward / "people-labels.csv"
    found = merged(kmatch.dedupe(awkward / "people.csv", labels=labels))
    ends = Counter((x["label"], frozenset([x["id1"], x["id2"]]) in found) for x in read(labels))
    assert set(ends) == {("1", True), ("0", False)} and ends["0", False] == 55


def test_spellings_of_one_address_do_not_compete(awkward):
    due = {(row["id"], row["id"].split("_")[0]) for row in read(awkward / "spellings.csv")}
    assert linked(kmatch.link(awkward / "spellings.csv", awkward / "register.csv")) == due


@pytest.mark.parametrize("known", [None, "six-copies-known.csv"])
def test_known_matches_do_not_split_their_other_copies(cut_from_real_data, known):
    labels = known and cut_from_real_data / known
    found = kmatch.dedupe(cut_from_real_data / "six-copies.csv", labels=labels)
    assert list(Counter(row["cluster"] for row in found).values()) == [6] * 30


@pytest.mark.parametrize("one_to_one", [False, True])
def test_catalogues_that_share_nothing_are_not_linked(cut_from_real_data, one_to_one):
    tables = [cut_from_real_data / f"strangers-{side}.csv" for side in ("left", "right")]
    assert len(kmatch.link(*tables, one_to_one=one_to_one)) <= 3


def test_people_who_share_nothing_are_not_linked():
    rows, person = made_up_people(900)
    left, right = ([row for row in rows if person[row["id"]] % 2 == odd] for odd in (0, 1))
    assert len(kmatch.link(left, right)) <= 3


def test_a_row_is_not_linked_for_want_of_a_rival():
    nikon = ["Nikon Coolpix S210 8 Megapixel Digital Camera - Plum"]
    assert not kmatch.link(nikon, ["Canon PowerShot SD1100 IS 8 Megapixel Digital Camera - Blue"])
    assert kmatch.link(nikon, ["Nikon Coolpix S210 digital camera, plum, 8 megapixel"])


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_and_columns_changes_nothing(awkward, seed):
    rng = random.Random(seed)
    rows = made_up_people(300, seed)[0] if seed else read(awkward / "people.csv")

    def shuffled(table):
        names = rng.sample(list(table[0]), len(table[0]))
        return [{name: row[name] for name in names} for row in rng.sample(table, len(table))]

    assert merged(kmatch.dedupe(shuffled(rows))) == merged(kmatch.dedupe(rows)) != set()
    left, right = rows[::2], rows[1::2]
    assert linked(kmatch.link(shuffled(left), shuffled(right))) == linked(kmatch.link(left, right))


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_differ_only_in_punctuation_always_match(seed):
    rng = random.Random(seed)
    rows = made_up_people(40, seed)[0]
    texts = [f"{row['last_name']} and {row['town']} Hardware" for row in rows]
    marked = [text.replace(" ", rng.choice([", ", " - ", "/", ". "])) + "!" for text in texts]
    clusters = [row["cluster"] for row in kmatch.dedupe(texts + marked)]
    assert clusters[:40] == clusters[40:]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Senior developer, C++, London office", "Senior developer, C#, London office"),
        ("Rocky II special edition", "Rocky III special edition"),
        ("Flat 12, Thornwood House, Northwold", "Flat 13, Thornwood House, Northwold"),
    ],
)
def test_a_number_or_a_sign_tells_things_apart(one, other):
    found = kmatch.dedupe([one, other, "A quite unrelated line", "And one more"])
    assert found[0]["cluster"] != found[1]["cluster"]


def test_a_large_group_is_not_split():
    """It has more members than a row has candidates."""
    rows, rng = made_up_people(200)[0], random.Random(0)
    name, street = "Wilhelmina Featherstonehaugh", "14 Kingfisher Meadows"

    def with_typo(text):
        at = rng.randrange(4, len(text))
        return text[:at] + rng.choice("aeiou") + text[at + 1 :]

    texts = [f"{x['first_name']} {x['last_name']}, {x['street']}" for x in rows]
    found = kmatch.dedupe([f"{with_typo(name)}, {with_typo(street)}" for _ in range(80)] + texts)
    assert Counter(row["cluster"] for row in found)[found[0]["cluster"]] == 80


def test_a_chain_of_near_copies_does_not_snowball():
    rows = made_up_people(400)[0]
    words = list(dict.fromkeys(row["last_name"] for row in rows if row["last_name"]))[:70]
    found = kmatch.dedupe([" ".join(words[at : at + 10]) for at in range(60)])
    assert max(Counter(row["cluster"] for row in found).values()) <= 10


def test_a_chain_of_typos_does_not_snowball():
    """Each row is one slip from the next, and the last has no letter of the first."""
    start, end = "wilhelminafeatherstonehaugh", "kobjzyczxqpvdobxkjcyzxqpdvb"
    found = kmatch.dedupe([end[:at] + start[at:] for at in range(len(start) + 1)])
    assert 1 < max(Counter(row["cluster"] for row in found).values()) <= 10


def test_an_article_or_a_legal_form_parts_no_copies():
    names = ["The Harbour Bakery Ltd", "Harbour Bakery", "Harbour Dental Ltd", "Hill Bakery Ltd"]
    assert [row["cluster"] for row in kmatch.dedupe(names)] == [1, 1, 2, 3]


@pytest.mark.parametrize("rows", [["only"], ["", "N/A", "n/a"], ["a", "b"]])
def test_a_table_with_next_to_nothing_has_no_duplicates(rows):
    found = kmatch.dedupe([{"id": f"r{at}", "name": x} for at, x in enumerate(rows)])
    assert [row["cluster"] for row in found] == list(range(1, len(rows) + 1))

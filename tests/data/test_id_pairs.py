import random
from pathlib import Path

import pytest

from kmatch import InputError
from kmatch.data import read_known_matches
from kmatch.data.id_pairs import read_labelled_pairs
from kmatch.tables.records import read_records

TABLES = Path(__file__).parents[1] / "inputs" / "tables"
LEFT, RIGHT = TABLES / "left.csv", TABLES / "right.csv"
REVIEW = "left_id,right_id,left_text,right_text,probability,label\n"
# Words for a match and for none, as people write them.
WORDS = [
    "yes/no",
    "1/0",
    "1/-1",
    "1/2",
    "2/1",
    "TRUE/FALSE",
    "y/n",
    "ja/nein",
    "oui/non",
    "✓/x",
    "✓/✗",
    "x/",
    "+/-",
    "same/different",
    "s/d",
    "match/no_match",
    "match/mismatch",
    "dup/not_dup",
    "dupe/unique",
    "same/similar",
    "duplicate/related",
    "confirmed/rejected",
    "keep/drop",
    "merge/split",
    "ok/nope",
    "good/bad",
    "alike/unlike",
    "yes/yse",
    "0.98/0.02",
    "100/0",
    "5/1",
    "M/U",
    "match/",
    "/wrong",
    "/x",
    "accept/reject",
    "相同/不同",
    "igual/distinto",
    "yes/maybe",
]
ASKS_IF_SAME = [
    "label",
    "verdict",
    "status",
    "same_product",
    "is_match",
    "score",
    "note",
    "result",
    "check",
    "type",
    "p",
]
ASKS_IF_DIFFERENT = [
    "different",
    "is_different",
    "not_same",
    "mismatch",
    "no_match",
    "wrong",
    "false_positive",
]


def known(source, **how):
    found = read_known_matches(source, left=LEFT, right=RIGHT, **how)
    return found.matches.tolist(), found.non_matches.tolist()


def test_an_undecided_label_is_no_answer_and_the_others_keep_their_meaning():
    assert known(TABLES / "labels-maybe.csv") == ([[0, 0], [1, 1]], [[0, 2], [1, 0]])
    assert known(TABLES / "labels-confirmed.csv") == ([[0, 0], [1, 1]], [[0, 2]])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("labels-typo.csv", 'line 4: the label "yse" in column "same_product"'),
        ("labels-scores.csv", 'line 2: the label "0.98" in column "score"'),
    ],
)
def test_a_label_that_is_not_understood_is_named_with_its_column(name, message):
    with pytest.raises(InputError, match=message):
        known(TABLES / name)


def test_whatever_the_words_no_pair_marked_as_different_is_a_match(write):
    rng, left, right = random.Random(0), read_records(LEFT), read_records(RIGHT)
    pairs = [(one, other) for one in range(3) for other in range(3)]
    understood = 0
    for _ in range(600):
        same, different = rng.choice(WORDS).split("/")
        name = rng.choice(ASKS_IF_SAME)
        if rng.random() < 0.2:
            name = rng.choice(ASKS_IF_DIFFERENT)
            different, same = rng.choice(["yes/no", "1/0", "true/false", "x/", "✓/"]).split("/")
        chosen = [(0, 1), *rng.sample(pairs[2:], rng.randint(1, 7))]
        rng.shuffle(chosen)
        spelled, place = rng.choice([str, str.upper, str.title]), rng.randrange(3)
        # A lone "similar" or "related" is a match: only beside a stronger word is it none.
        chosen += [(0, 0)]
        rows = [[*rng.choice([("left_id", "right_id"), ("ours", "theirs"), ("a", "b")])]]
        rows[0].insert(place, name)
        for one, other in chosen:
            rows.append([left.ids[one], right.ids[other]])
            rows[-1].insert(place, spelled(same if one == other else different))
        text = "\n".join(map(rng.choice(",;\t").join, rows))
        try:
            found, is_match = read_labelled_pairs([write(text)], left, right)
        except InputError:
            continue
        understood += 1
        assert [one == other for one, other in found] == is_match.tolist(), text
    assert understood > 100


def test_the_positive_label_settles_a_column_that_asks_the_opposite(write):
    path = write("left_id,right_id,different\n1,11,no\n1,12,yes\n")
    review = write(REVIEW + "2,12,Bose speaker,Bose 161 speaker,0.5,1\n", "review.csv")
    with pytest.raises(InputError, match='"no" in column "different" could mean'):
        known(path)
    assert known(path, positive_label="no", review=review) == ([[0, 0], [1, 1]], [[0, 1]])


def test_columns_that_only_describe_the_pairs_are_no_label(write):
    text = "left_id,right_id,product,date,reviewer\n1,11,Sony turntable,2024-01-02,ann\n"
    assert known(write(text)) == ([[0, 0]], [])


def test_labels_that_contradict_each_other_are_refused_by_name(write):
    first = write("left_id,right_id\n1,11\n2,12\n")
    second = write("left_id,right_id,label\n2,12,0\n", "review.csv")
    message = r'review.csv, line 2: "2" and "12" are no match here, but a match in .*, line 3'
    with pytest.raises(InputError, match=message):
        known(first, review=second)


def test_unsure_and_empty_labels_in_a_review_are_no_answer(write):
    rows = [f"1,11,Sony turntable,Sony PSLX turntable,0.5,{label}\n" for label in ("unsure", "")]
    path = write(REVIEW + "".join(rows) + "2,12,Bose speaker,Bose 161 speaker,0.5,1\n")
    pairs, is_match = read_labelled_pairs([path], read_records(LEFT), read_records(RIGHT))
    assert (pairs.tolist(), is_match.tolist()) == ([[1, 1]], [True])


@pytest.mark.parametrize("name", ["ticket", "sku", "item", "code"])
def test_ids_in_a_first_column_are_not_taken_for_row_numbers(write, name):
    table = write((TABLES / "tickets.csv").read_text().replace("ticket", name))
    found = read_known_matches(TABLES / "ticket-pairs.csv", left=table)
    assert [[found.left.texts[row] for row in pair] for pair in found.matches] == [
        ["I lost my card", "my card is lost"],
        ["reset my PIN", "change my PIN"],
    ]


def test_ids_that_fit_both_row_numbers_and_a_column_are_refused(write):
    table = write((TABLES / "tickets.csv").read_text().replace("ticket", "vorgang"))
    with pytest.raises(InputError, match=r'row numbers of .* its column "vorgang"'):
        read_known_matches(TABLES / "ticket-pairs.csv", left=table)
    named = write("vorgang_a,vorgang_b\n1,2\n", "named.csv")
    assert read_known_matches(named, left=table).matches.tolist() == [[0, 2]]


def test_cluster_codes_that_differ_in_case_are_different_clusters():
    rows = [{"text": f"text {n}", "cluster": c} for n, c in enumerate(["a7X", "a7x", "a7X"])]
    assert read_known_matches(rows, clusters=True).clusters.tolist() == [0, 1, 0]

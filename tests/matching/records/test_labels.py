"""Labels and `must_agree` are obeyed, and labels that cannot be are refused."""

import random

import pytest

import kmatch
from tests.matching.records.tables import f1, linked, made_up_people, merged, pairs_within, read


def labelled(*triples):
    return [{"id1": one, "id2": other, "label": label} for one, other, label in triples]


@pytest.mark.parametrize("seed", range(6))
def test_clusters_obey_any_labels_that_agree_with_each_other(seed):
    """The labels come from a made-up truth, which has nothing to do with the cells."""
    rng, (rows, person) = random.Random(seed), made_up_people(120, seed)
    rows += [row | {"id": row["id"] + "copy"} for row in rows[:10]]
    ids = [row["id"] for row in rows]
    whim = {each: rng.randrange(4) for each in ids}
    pairs = [rng.sample(ids, 2) for _ in range(30)] + [[x, x + "copy"] for x in ids[:10]]
    pairs += sorted(map(sorted, pairs_within(person)))[:20]
    labels = labelled(*((one, other, int(whim[one] == whim[other])) for one, other in pairs))
    found = merged(kmatch.dedupe(rows, labels=labels))
    assert [frozenset(pair) in found for pair in pairs] == [x["label"] == 1 for x in labels]


@pytest.mark.parametrize("one_to_one", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_links_obey_labels(seed, one_to_one):
    rng, rows = random.Random(seed), made_up_people(200, seed)[0]
    left, right = rows[::2], rows[1::2]
    refused = sorted(linked(kmatch.link(left, right, one_to_one=one_to_one)))[:10]
    sides = (rng.sample([row["id"] for row in side], 10) for side in (left, right))
    forced = set(zip(*sides, strict=True)) - set(refused)
    labels = labelled(*((*pair, 0) for pair in refused), *((*pair, 1) for pair in sorted(forced)))
    found = linked(kmatch.link(left, right, labels=labels, one_to_one=one_to_one))
    assert forced <= found and not found & set(refused)
    assert not one_to_one or all(len(set(ends)) == len(found) for ends in zip(*found, strict=True))


def test_a_label_on_an_empty_row_is_obeyed():
    rows = [{"id": "a", "name": "Ann Lee"}, {"id": "b", "name": ""}, {"id": "c", "name": ""}]
    assert merged(kmatch.dedupe(rows, labels=[("a", "b")])) == {frozenset("ab")}


def test_an_unlisted_pair_is_no_negative():
    rows, person = made_up_people(500)
    true = pairs_within(person)
    known = [tuple(pair) for pair in sorted(map(sorted, true))[::10]]
    with_labels = f1(merged(kmatch.dedupe(rows, labels=known)), true)
    assert with_labels >= f1(merged(kmatch.dedupe(rows)), true) - 0.005 > 0.95


def test_labels_that_contradict_each_other_are_refused_by_name():
    labels = labelled(("p1", "p7", 1), ("p7", "p9", 1), ("p1", "p9", 0))
    with pytest.raises(kmatch.InputError) as refusal:
        kmatch.dedupe(made_up_people(20)[0], labels=labels)
    assert all(f'"{each}"' in str(refusal.value) for each in ("p1", "p7", "p9"))


def test_two_labelled_partners_are_refused_one_to_one():
    rows = sorted(made_up_people(20)[0], key=lambda row: int(row["id"][1:]))
    with pytest.raises(kmatch.InputError, match="cannot share a partner"):
        kmatch.link(rows[:9], rows[9:], labels=[("p1", "p12"), ("p1", "p19")], one_to_one=True)


@pytest.mark.parametrize("seed", range(3))
def test_must_agree_holds_through_rows_that_lack_the_value(seed):
    rng, rows = random.Random(seed), made_up_people(200, seed)[0]
    rows = [row | {"branch": rng.choice(["north", "NORTH", "south", "", ""])} for row in rows]
    branch = {row["id"]: row["branch"].lower() for row in rows}
    clustered = merged(kmatch.dedupe(rows, must_agree="branch"))
    for pairs in (clustered, linked(kmatch.link(rows[::2], rows[1::2], must_agree="branch"))):
        met = {frozenset(branch[each] for each in pair) for pair in pairs}
        assert frozenset(["north", "south"]) not in met and frozenset(["north", ""]) in met


def test_a_label_against_must_agree_is_refused():
    rows = [{"id": x, "name": "Ann Lee", "sex": sex} for x, sex in (("a", "f"), ("b", "m"))]
    with pytest.raises(kmatch.InputError, match='differ in "sex"'):
        kmatch.dedupe(rows, must_agree="sex", labels=[("a", "b")])
    with pytest.raises(kmatch.InputError, match='no column "gender"'):
        kmatch.dedupe(rows, must_agree="gender")


def test_a_review_file_is_read_back_and_its_pairs_are_not_asked_again(tmp_path):
    rows, person = made_up_people(300)
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    kmatch.dedupe(rows, review=first, review_size=20)
    header, *lines = first.read_text().splitlines()
    asked = [tuple(row.values())[:2] for row in read(first)]
    answers = [int(person[one] == person[other]) for one, other in asked]
    first.write_text("\n".join([header, *(f"{x}{y}" for x, y in zip(lines, answers, strict=True))]))

    with pytest.raises(kmatch.InputError, match="holds your labels"):
        kmatch.dedupe(rows, review=first)
    found = kmatch.dedupe(rows, labels=first, review=second, review_size=20)
    assert [frozenset(pair) in merged(found) for pair in asked] == answers
    assert len(asked) == 20 and not set(asked) & {tuple(x.values())[:2] for x in read(second)}


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_label_spoils_only_its_own_cluster(seed):
    rows, person = made_up_people(300, seed)
    true_pairs, before = pairs_within(person), merged(kmatch.dedupe(rows))
    slip = min(map(sorted, before & true_pairs))
    after = merged(kmatch.dedupe(rows, labels=labelled((*slip, 0))))
    assert frozenset(slip) not in after
    assert f1(after, true_pairs) > f1(before, true_pairs) - 0.03


STRANGERS = [{"id": at, "name": x} for at, x in enumerate(["Ann", "Bob", "Cyd", "Dee"], 1)]


@pytest.mark.parametrize("name", ["label_id", "match_id"])
def test_a_label_column_that_is_named_like_an_id_is_still_the_label(name):
    labels = [{"id1": 1, "id2": 2, name: 0}, {"id1": 3, "id2": 4, name: 1}]
    assert merged(kmatch.dedupe(STRANGERS, labels=labels)) == {frozenset("34")}


@pytest.mark.parametrize("name", ["cluster", "entity", "different_from", "not_duplicate_of"])
def test_two_columns_that_are_no_list_of_matches_are_refused(name):
    with pytest.raises(kmatch.InputError, match=name):
        kmatch.dedupe(STRANGERS, labels=[{"id": 1, name: 4}, {"id": 2, name: 4}])


def test_the_truth_may_have_other_columns_and_rows_with_no_cluster():
    truth = [{"id": at, "cluster": 7 if at > 2 else -1, "note": "x"} for at in range(1, 5)]
    assert kmatch.dedupe(STRANGERS, labels=[(3, 4)], truth=truth).summary.accuracy.f1 == 1


def test_a_result_never_replaces_a_users_own_clusters(tmp_path):
    (mine := tmp_path / "mine.csv").write_text("id,text,cluster\n1,Ann,7\n")
    with pytest.raises(kmatch.InputError, match=r"mine\.csv"):
        kmatch.dedupe(STRANGERS, out=mine)
    assert mine.read_text() == "id,text,cluster\n1,Ann,7\n"


def test_a_reviewed_pair_keeps_its_label_when_a_note_is_edited(tmp_path):
    ann = "Ann Lee, 18 Orchard Lane, Eastwick"
    header = "left_id,right_id,left_text,right_text,probability,label"
    (labels := tmp_path / "labels.csv").write_text(f'{header}\na,b,"{ann} call","{ann}",0.9,0\n')
    rows = [{"id": "a", "who": ann, "note": "paid"}, {"id": "b", "who": ann, "note": ""}]
    assert merged(kmatch.dedupe(rows)) and not merged(kmatch.dedupe(rows, labels=labels))

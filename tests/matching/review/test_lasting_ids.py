import numpy as np
import pandas
import pytest

import kmatch
from kmatch.data.previous import ABSENT, Previous
from kmatch.matching.records.lasting_ids import lasting_ids


def sets_of(ids, rows):
    found = {}
    for row, each in zip(rows, ids, strict=True):
        found.setdefault(each, set()).add(row)
    return found


def test_ids_follow_the_larger_part_through_merges_and_splits():
    for seed in range(100):
        check_random_changes(np.random.default_rng(seed))


def check_random_changes(rng):
    """Of 30 old rows, 5 are deleted, some move or go their own way, and 6 are added."""
    old = rng.choice(rng.choice(99, 12, replace=False), 30)
    new = np.r_[
        np.where(rng.random(30) < 0.15, rng.choice(old, 30), old), rng.integers(105, size=6)
    ]
    new[rng.random(36) < 0.1] += 200
    kept = np.sort(rng.choice(30, 25, replace=False))
    order = rng.permutation([*kept, *range(30, 36)]).tolist()
    places = np.array([order.index(row) if row in order else ABSENT for row in range(30)])

    ids, changes = lasting_ids(new[order], Previous(old, places))

    before, after = sets_of(old[kept], kept), sets_of(ids.tolist(), order)
    assert sorted(map(sorted, after.values())) == sorted(
        map(sorted, sets_of(new[order], order).values())
    )
    shared = {(a, b): len(before[a] & after[b]) for a in before for b in after}
    overlaps = {both: size for both, size in shared.items() if size}
    for (a, b), size in overlaps.items():
        rivals = [n for (x, y), n in overlaps.items() if (x == a) != (y == b)]
        if size > max(rivals, default=0):
            assert a == b
    assert all(shared.get((each, each)) for each in after if each in old)
    assert changes.added == sorted(b for b in after if min(after[b]) >= 30)
    assert changes.removed == sorted(set(old) - set(before))
    assert changes.merged.keys() == {b for b in after if sum(shared[a, b] > 0 for a in before) > 1}
    assert changes.split.keys() == {a for a in before if sum(shared[a, b] > 0 for b in after) > 1}


def undisturbed_keep_their_ids(table, key, seed=0):
    """Returns how many clusters' old rows stayed together and gained no other old row."""
    table = table.sample(frac=1, random_state=seed)
    first = kmatch.dedupe(table.iloc[: round(len(table) / 1.1)])
    today = table.iloc[20:].sample(frac=1, random_state=seed + 1)
    second = kmatch.dedupe(today, previous=first)
    both = first.merge(second, on=key)
    before, after = (sets_of(both[name], both[key]) for name in ("cluster_x", "cluster_y"))
    undisturbed = [each for each, rows in before.items() if rows in after.values()]
    assert all(after.get(each) == before[each] for each in undisturbed)
    added = second.attrs["summary"]["changes"]["added"]
    assert added and not set(added) & set(first["cluster"])
    return len(undisturbed), len(before)


def test_ids_last_when_rows_are_added_deleted_and_shuffled(samples):
    table = pandas.read_csv(samples / "customers.csv", dtype=str)
    assert undisturbed_keep_their_ids(table, "id")[0] > 150


@pytest.mark.slow
def test_ids_last_on_real_data(real_data):
    table = pandas.read_csv(real_data / "dedupe/childcare/table.csv.gz", dtype=str)
    assert undisturbed_keep_their_ids(table, "id")[0] > 900


@pytest.mark.parametrize(
    ("suffix", "ids"),
    [("csv", "own"), ("parquet", "own"), ("xlsx", "none"), ("jsonl", "counted afresh")],
)
def test_a_file_can_be_its_own_previous_result(samples, tmp_path, suffix, ids):
    table = pandas.read_csv(samples / "customers.csv", dtype=str).head(80)

    def dedupe(rows, **options):
        rows = rows if ids == "own" else rows.drop(columns="id")
        rows = rows.assign(id=range(len(rows))) if ids == "counted afresh" else rows
        rows.to_csv(tmp_path / "today.csv", index=False)
        return kmatch.dedupe(tmp_path / "today.csv", out=tmp_path / f"out.{suffix}", **options)

    first = dedupe(table)
    second = dedupe(table[::-1], previous=tmp_path / f"out.{suffix}")
    assert [row["cluster"] for row in second] == [row["cluster"] for row in first][::-1]
    assert second.summary.changes.lines() == [
        f"Clusters that keep their id: {len({row['cluster'] for row in first})}."
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,name\nC001,Ann\n", 'has no column "cluster"'),
        ("id,cluster\nC001,1\nC002,x7\n", 'line 3: the cluster "x7" is not a whole number'),
        ("id,cluster\nC001,1\nC001,2\n", 'line 3: the id "C001" is there twice'),
        ("key,cluster\nC001,1\n", "has neither the ids nor the fields"),
    ],
)
def test_a_file_that_is_no_earlier_result_is_refused(samples, tmp_path, text, cause):
    (tmp_path / "old.csv").write_text(text)
    with pytest.raises(kmatch.InputError, match=cause):
        kmatch.dedupe(samples / "customers.csv", previous=tmp_path / "old.csv")

"""The figures that a job reports, and its accuracy with the defaults."""

import numpy as np
import pytest

import kmatch
from kmatch.api.record_jobs import JobOptions, open_job
from tests.matching.records.tables import f1, linked, made_up_people, merged, pairs_within


def blurred(count):
    """People with so few fields that some decisions go wrong."""
    rows, person = made_up_people(count)
    return [{name: x[name] for name in ("id", "first_name", "last_name")} for x in rows], person


def test_the_truth_may_be_entities_or_pairs():
    rows, person = blurred(400)
    true = pairs_within(person)
    for truth in ([{"id": k, "entity": v} for k, v in person.items()], list(map(tuple, true))):
        result = kmatch.dedupe(rows, truth=truth)
        found, accuracy = merged(result), result.summary.accuracy
        assert accuracy.precision == pytest.approx(len(found & true) / len(found))
        assert accuracy.recall == pytest.approx(len(found & true) / len(true))
        assert accuracy.f1 == pytest.approx(f1(found, true)) and accuracy.f1 < 1


def test_links_are_scored_against_true_pairs():
    rows, person = blurred(400)
    left, right = rows[::2], rows[1::2]
    true = {(x["id"], y["id"]) for x in left for y in right if person[x["id"]] == person[y["id"]]}
    result = kmatch.link(left, right, truth=sorted(true))
    assert result.summary.accuracy.f1 == pytest.approx(f1(linked(result), true))
    assert 0 < result.summary.baseline.f1 < 1


@pytest.mark.parametrize("seed", range(2))
def test_the_estimate_holds_the_true_f1(seed):
    rows, person = made_up_people(600, seed)
    true = pairs_within(person)
    result = kmatch.dedupe(rows, labels=[tuple(x) for x in sorted(map(sorted, true))[::8]])
    estimate = result.summary.estimate.f1
    assert 0.85 < estimate.low <= f1(merged(result), true) <= estimate.high


def test_an_explanation_sums_to_the_score():
    rows = made_up_people(200)[0]
    for tables in ([rows], [rows[::2], rows[1::2]]):
        solution = open_job(tables, JobOptions()).solve()
        pairs = solution.data.first_rows[solution.found.pairs[::97]]
        totals = [sum(solution.explain(*pair).values()) for pair in pairs]
        np.testing.assert_allclose(totals, solution.scores[::97], atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [("restaurants", 0.99), ("abt_buy", 0.96), ("amazon_google", 0.75), ("imdb_tmdb", 0.9)],
)
def test_public_tables_are_linked_with_no_labels(real_data, name, least):
    left, right, truth = (real_data / f"link/{name}/{x}.csv.gz" for x in ("left", "right", "truth"))
    assert kmatch.link(left, right, one_to_one=True, truth=truth).summary.accuracy.f1 >= least


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"), [("fake_1000", 0.91), ("childcare", 0.95), ("cora", 0.83)]
)
def test_public_tables_are_deduplicated_with_no_labels(real_data, name, least):
    table, truth = (real_data / f"dedupe/{name}/{x}.csv.gz" for x in ("table", "truth"))
    assert kmatch.dedupe(table, truth=truth).summary.accuracy.f1 >= least

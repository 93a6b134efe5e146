import numpy as np
import pytest

import kmatch
from kmatch.api.record_jobs import JobOptions, open_job
from kmatch.matching.records.job import Guidance
from kmatch.matching.records.leads import lead_features
from kmatch.matching.records.learning import Start
from kmatch.matching.records.rules import Labels
from kmatch.matching.review.differences import marked
from kmatch.matching.review.explanation import explain_rows
from kmatch.matching.review.row_view import RowView


@pytest.mark.parametrize("files", [["customers.csv"], ["shop.csv", "supplier.csv"]])
@pytest.mark.parametrize("is_labelled", [False, True])
def test_each_explanation_sums_to_the_score_that_was_used(samples, files, is_labelled):
    job = open_job([samples / name for name in files], JobOptions())
    solution = job.solve()
    doubtful = np.argsort(np.abs(solution.scores))[:8]
    if is_labelled:
        pairs = solution.data.first_rows[solution.found.pairs[doubtful[:4]]]
        solution = job.solve(Labels(pairs[:2], pairs[2:]))
    view = RowView(job)
    for place in [*doubtful, *np.random.default_rng(0).choice(len(solution.found), 20)]:
        found = explain_rows(view, solution, *solution.data.first_rows[solution.found.pairs[place]])
        total = sum(step.weight for step in found.steps)
        assert total == pytest.approx(solution.scores[place], abs=1e-6, rel=0)
        assert found.score == pytest.approx(total, abs=1e-9)


def test_the_sum_holds_when_a_run_weighs_a_pairs_lead_over_its_rivals(samples):
    job = open_job([samples / "customers.csv"], JobOptions())
    leads = dict.fromkeys(lead_features(np.array([[0, 1]]), np.zeros(1)), 0.3)
    job.guidance = Guidance(Start({**Start().weights, **leads}))
    solution = job.solve()
    for place in np.argsort(solution.scores)[-5:]:
        parts = solution.explain(*solution.data.first_rows[solution.found.pairs[place]])
        assert sum(parts.values()) == pytest.approx(solution.scores[place], abs=1e-6, rel=0)


def test_explain_gives_the_probability_that_link_wrote(samples, tmp_path):
    tables, page = (samples / "shop.csv", samples / "supplier.csv"), tmp_path / "why.html"
    link = min(kmatch.link(*tables, one_to_one=True), key=lambda each: each["probability"])
    ids = link["left_id"], int(link["right_id"])
    found = kmatch.explain(*tables, ids=ids, one_to_one=True, out=page)
    assert found.probability == pytest.approx(link["probability"], abs=1e-6)
    assert found.is_match and f"<bdi>{ids[1]}</bdi> match" in page.read_text("utf-8")


def test_any_two_rows_are_explained_and_a_label_is_named(samples):
    table = samples / "customers.csv"
    far = kmatch.explain(table, ids=("C001", "C004"))
    assert (far.is_match, far.probability < 0.01) == (False, True)
    assert far.steps[1].cells == ("Katherine Walsh", "Margaret Hartley")
    told = kmatch.explain(table, ids=("C001", "C004"), labels=[("C001", "C004")])
    assert told.is_match and "label" in told.steps[-1].name


def test_columns_may_have_the_names_of_other_steps():
    rows = [{"prior": x, "whole record": y} for x, y in (("ann lee", "york"), ("anne lee", "york"))]
    found = kmatch.explain(rows, ids=(1, 2))
    assert sum(step.weight for step in found.steps) == pytest.approx(found.score)


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        (("C001", "X9"), 'has no row with the id "X9"'),
        (("C001", "C001"), "two different rows"),
        ("12", "takes the ids of two rows"),
        (None, "their ids with --ids"),
    ],
)
def test_wrong_ids_are_refused(samples, ids, cause):
    with pytest.raises(kmatch.InputError, match=cause):
        kmatch.explain(samples / "customers.csv", ids=ids)


def test_a_typo_is_marked_by_letter_and_another_word_as_a_whole():
    spans = marked("Walsh, Katherine Rose", "katharine walsh")
    assert "".join(text for text, _ in spans) == "Walsh, Katherine Rose"
    assert [text for text, differs in spans if differs] == ["e", "Rose"]

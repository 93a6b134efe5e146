"""What only a large table would meet, shown on small ones by lowering the sizes that bring it."""

import os
import time
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import sparse

import kmatch
from kmatch.api.record_jobs import JobOptions, open_job
from kmatch.matching.records import blocking, clustering, parallel, screening, terms
from kmatch.matching.records.comparing import Comparer, Neighbourhoods
from kmatch.matching.records.model import RELATIVES
from kmatch.matching.records.rules import Labels, Rules
from tests.matching.records.tables import f1, in_small_parts, made_up_people, pairs_within
from tools.benchmarks.collection_scale import products
from tools.benchmarks.people import COLUMNS, population


def spy(monkeypatch, owner, name):
    """The arguments of each call."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


def test_values_that_half_the_rows_share_do_not_make_the_work_quadratic(monkeypatch):
    monkeypatch.setattr(blocking, "_LOOKUPS", 100)
    searches, compared = spy(monkeypatch, blocking, "_best"), spy(monkeypatch, Comparer, "__call__")
    work = []
    for size in (400, 1600):
        rows = made_up_people(size)[0]
        for row in rows[::2]:
            row.update(last_name="Smith", town="London", phone="202-555-0100")
        kmatch.dedupe(rows)
        work.append([sum(x.nnz for x, _ in searches), sum(len(x) for _, x in compared)])
        searches.clear()
        compared.clear()
    assert np.divide(work[1], work[0]).max() < 6  # It would be 16.


def test_a_giant_cluster_grows_in_few_rounds_and_obeys_the_rules(monkeypatch):
    monkeypatch.setattr(clustering, "_GIANT", 16)
    size = 2000
    star = np.c_[np.zeros(size - 1, int), np.arange(1, size)]
    linkage = clustering.Linkage(star, np.full(size - 1, 0.9), lambda x: np.full(len(x), 0.9))
    rounds = spy(monkeypatch, linkage, "between")
    codes = np.r_[np.zeros(size - 2, int), 1, 2]
    rules = Rules(size, Labels(non_matches=np.array([[900, 901]])), [codes])
    clusters = clustering.cluster(linkage, rules, 0.5)
    assert np.bincount(clusters).max() == size - 2 and len(rounds) < 25
    assert clusters[900] != clusters[901] and clusters[-1] != clusters[-2]


def test_screening_spares_most_comparisons_and_keeps_the_result(monkeypatch):
    rows, (left, right) = made_up_people(1000)[0], products(600)
    jobs = [rows], [left, right]
    clusters, links = (open_job(tables, JobOptions()).solve() for tables in jobs)
    monkeypatch.setattr(screening, "MANY_CANDIDATES", 0)
    for tables, whole in zip(jobs, (clusters, links), strict=True):
        screened = open_job(tables, JobOptions()).solve()
        assert len(screened.found) < len(whole.found) / 3
        pairs = whole.data.first_rows[whole.found.pairs]
        found, due = ({*np.flatnonzero(x.are_together(pairs))} for x in (screened, whole))
        assert f1(found, due) > 0.99


@pytest.mark.parametrize(("fewer", "chosen"), [((2, 300), 300), ((2,), blocking._LOOKUPS)])
def test_look_ups_are_cut_only_as_far_as_a_sample_allows(monkeypatch, fewer, chosen):
    for name, value in {"_LARGE": 0, "_SAMPLE": 300, "_FEWER_LOOKUPS": fewer}.items():
        monkeypatch.setattr(blocking, name, value)
    searches = spy(monkeypatch, blocking._Search, "of_all")
    kmatch.dedupe(made_up_people(600)[0])
    assert searches[0][0].lookups == chosen


def test_a_table_just_past_the_limit_keeps_most_of_its_look_ups(monkeypatch):
    for name, value in {"_LARGE": 400, "_SAMPLE": 300}.items():
        monkeypatch.setattr(blocking, name, value)
    searches = spy(monkeypatch, blocking._Search, "of_all")
    kmatch.dedupe(made_up_people(600)[0])
    assert blocking._LOOKUPS / 3 < searches[0][0].lookups < blocking._LOOKUPS


@pytest.mark.parametrize("density", [0, 0.1, 0.9])
def test_the_best_of_each_row_are_those_of_a_stable_sort(density):
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 6, (200, 20)) * (rng.random((200, 20)) < density) / 7
    found = blocking._best(sparse.csr_array(dense, dtype=np.float32), 3)
    best = np.argsort(-dense, axis=1, kind="stable")[:, :3]
    due = [[row, column] for row in range(200) for column in best[row] if dense[row, column]]
    assert sorted(np.transpose(found).tolist()) == sorted(due)


def test_a_group_larger_than_the_look_ups_stays_whole(monkeypatch):
    monkeypatch.setattr(blocking, "_LOOKUPS", 40)
    rows, street = made_up_people(2000)[0], "77 Zygmunt Terrace"
    for number in range(80):
        place, letter = number % 15 + 3, "qxjkvw"[number // 15]
        typed = street[:place] + letter + street[place + 1 :]
        rows.append(rows[0] | {"id": f"copy{number}", "street": typed})
    assert len({row["cluster"] for row in kmatch.dedupe(rows)[-80:]}) == 1


def test_a_one_word_name_with_a_typo_finds_its_large_group(monkeypatch):
    monkeypatch.setattr(blocking, "_LOOKUPS", 20)
    name = "volkswagenleasing"
    typed = [name[:at] + letter + name[at + 1 :] for at in range(len(name)) for letter in "qxjzuy"]
    rows = [row["last_name"] for row in made_up_people(200)[0]] + [name, *typed]
    solution = open_job([rows], JobOptions()).solve()
    data, pairs = solution.data, solution.found.pairs
    partners = pairs[(pairs == data.record_of[rows.index(name)]).any(axis=1)]
    assert np.isin(data.record_of[-len(typed) :], partners).mean() > 0.9


def test_a_forked_child_does_not_wait_for_its_parents_pool(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "_pool_owner", os.getppid)
    found = parallel.map_parts(lambda _: os.getpid(), range(8), holds_lock=True)
    assert set(found) == {os.getpid()}


def test_parts_on_two_cores_give_what_one_part_does(monkeypatch):
    rows = made_up_people(300)[0]
    whole = kmatch.dedupe(rows)
    in_small_parts(monkeypatch)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    assert kmatch.dedupe(rows) == whole


def test_plain_python_runs_in_other_processes(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    found = parallel.map_parts(lambda part: (part, os.getpid()), range(8), holds_lock=True)
    assert [part for part, _ in found] == list(range(8)) and os.getpid() not in dict(found).values()


def test_an_error_in_one_step_stops_the_other(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    nap = Mock(side_effect=time.sleep)
    steps = [lambda: 1 / 0, lambda: parallel.map_parts(nap, [0.01] * 1000)]
    with pytest.raises(ZeroDivisionError):
        parallel.overlapping(steps, rows=10**6)
    assert nap.call_count < 500


def test_progress_counts_the_parts(monkeypatch):
    bar = Mock()
    monkeypatch.setattr("kmatch.console.draws_progress", lambda: True)
    monkeypatch.setattr("rich.progress.Progress.update", bar)
    with parallel.stage("Comparing", shown=True):
        parallel.map_parts(abs, [1, 2])
        parallel.map_parts(abs, [1, 2])
    details = [call.kwargs["detail"] for call in bar.call_args_list]
    assert details == ["1 part done", "2 parts done", "3 parts done", "4 parts done"]


def test_cosines_and_neighbourhoods_are_those_of_dense_vectors(monkeypatch):
    monkeypatch.setattr(terms, "_MARKS", 1000)
    texts = ["", *products(11)[0]]
    weights = terms.TermWeights(terms.trigrams(texts))
    sets = [{f" {text} "[at : at + 3] for at in range(len(text))} for text in texts]
    has = np.array([[term in each for term in set().union(*sets)] for each in sets])
    dense = has * np.log(62 / np.maximum(has.sum(axis=0), 2))
    dense /= np.maximum(np.linalg.norm(dense, axis=1, keepdims=True), 1e-9)
    due = dense @ dense.T * (1 - np.eye(12))
    pairs = np.stack(np.triu_indices(12, 1), axis=1)
    cosines = weights.cosines(pairs)
    np.testing.assert_allclose(cosines, due[tuple(pairs.T)], atol=1e-6)
    np.testing.assert_allclose(weights.overlap(*pairs.T).cosine, cosines, atol=1e-6)
    around = Neighbourhoods.of(12, pairs, cosines)
    np.testing.assert_allclose([around.best, around.crowding], np.sort(due).T[[-1, -8]], atol=1e-6)


def test_relatives_are_told_apart_once_a_table_shows_that_it_has_them(monkeypatch):
    monkeypatch.setattr(blocking, "_LOOKUPS", 50)
    made = list(population(6000))
    job = open_job([[dict(zip(COLUMNS, cells, strict=True)) for cells, _ in made]], JobOptions())
    solution = job.solve()
    found = pairs_within(dict(zip(job.ids, solution.clusters, strict=True)))
    true = pairs_within({cells[0]: person for cells, person in made})
    assert RELATIVES in solution.model.weights and len(found & true) / len(found) > 0.98

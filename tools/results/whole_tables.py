"""The figures of link and dedupe with no run: with no labels, and with a few."""

import json
import os
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import atomic, console
from kmatch.api.record_jobs import JobOptions, open_job
from kmatch.data.truth import read_truth
from kmatch.matching.records import truth
from kmatch.matching.records.job import Job
from kmatch.matching.records.questions import questions
from kmatch.matching.records.rules import Labels
from kmatch.matching.records.solution import Solution
from kmatch.matching.records.summary import summarise
from tools.benchmarks.records import splink
from tools.results.studies import RECORDS

RESULTS = RECORDS / "tables/sets.json"
LINK = ("restaurants", "abt_buy", "amazon_google", "imdb_tmdb", "febrl4")
DEDUPE = (
    "febrl3",
    "fake_1000",
    "historical",
    "childcare",
    "cora",
    "cddb",
    "census",
    "historical_50k",
)
SETS = (*LINK, *DEDUPE)

_PEOPLE = ("febrl4", "febrl3", "fake_1000", "historical", "historical_50k")
_DRAWS, _MATCHES, _ROUNDS, _ASKED, _SURE = 3, 50, 5, 20, 0.9


def measure(name: str, splink_python: str | None) -> None:
    """Records one set's figures. With no Python for Splink, its earlier figure is kept."""
    folder = Path(os.environ.get("KMATCH_DATA", "."), "link" if name in LINK else "dedupe", name)
    files = ("left", "right") if name in LINK else ("table",)
    with console.silenced():
        job = open_job([folder / f"{x}.csv.gz" for x in files], JobOptions(one_to_one=name in LINK))
        entities = read_truth(folder / "truth.csv.gz", job.tables)
        solution = job.solve()
        found: dict[str, Any] = {
            "no_labels": truth.accuracy(solution, entities).f1,
            "tfidf": truth.best_baseline(solution, entities).f1,
            "sure": _sure_pairs(solution, entities),
            "matches": [
                _with(job, _true_pairs(entities, seed), entities) for seed in range(_DRAWS)
            ],
            "reviewed": _with(job, _reviewed(job, solution, entities), entities),
        }
    if splink_python and name in _PEOPLE:
        peer = splink(splink_python, name)
        found["splink"] = max(peer["f1"], peer["wider_f1"])
    record = _recorded()
    record[name] = record.get(name, {}) | found
    rounded = json.loads(json.dumps(record), parse_float=lambda text: round(float(text), 4))
    sets = (f"{json.dumps(each)}: {json.dumps(rounded[each])}" for each in SETS if each in rounded)
    atomic.write_text(RESULTS, "{\n" + ",\n".join(sets) + "\n}\n")


def lines(names: tuple[str, ...]) -> str:
    """A line of a table for each set."""
    record, found = _recorded(), []
    for name in filter(record.__contains__, names):
        each = record[name]
        matches = statistics.fmean(draw["f1"] for draw in each["matches"])
        figures = each["no_labels"], each["tfidf"], each.get("splink"), matches
        cells = ["" if x is None else f"{100 * x:.1f}" for x in (*figures, each["reviewed"]["f1"])]
        found.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join(found)


def trust() -> dict[str, str]:
    """How far the probabilities and the intervals held, over all the sets."""
    sets = _recorded().values()
    right, sure = np.sum([each["sure"] for each in sets], axis=0)
    worst = min(each["sure"][0] / each["sure"][1] for each in sets)
    runs = [run for each in sets for run in (*each["matches"], each["reviewed"])]
    held = sum(run["interval"][0] <= run["f1"] <= run["interval"][1] for run in runs)
    return {
        "right": f"{right / sure:.1%}",
        "worst": f"{worst:.0%}",
        "held": f"{held} of {len(runs)}",
    }


def _recorded() -> dict[str, Any]:
    return json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}


def _with(job: Job, labels: Labels, entities: np.ndarray) -> dict[str, Any]:
    """The true F1 with these labels, and the interval that the command prints."""
    solution = job.solve(labels)
    estimate = summarise(job, solution, labels, None).estimate
    assert estimate
    interval = [estimate.f1.low, estimate.f1.high]
    return {"f1": truth.accuracy(solution, entities).f1, "interval": interval}


def _true_pairs(entities: np.ndarray, seed: int) -> Labels:
    """Drawn evenly from all the true pairs."""
    groups = np.split(np.argsort(entities, kind="stable"), np.bincount(entities).cumsum()[:-1])
    pairs = [np.c_[rows[a], rows[b]] for rows in groups for a, b in [np.triu_indices(len(rows), 1)]]
    return Labels(np.random.default_rng(seed).permutation(np.concatenate(pairs))[:_MATCHES])


def _reviewed(job: Job, solution: Solution, entities: np.ndarray) -> Labels:
    """Rounds of `--review`, answered from the truth."""
    labels = Labels()
    for turn in range(_ROUNDS):
        asked = questions(job.solve(labels) if turn else solution, _ASKED)
        labels += Labels.of(asked, np.equal(*entities[asked.T]))
    return labels


def _sure_pairs(solution: Solution, entities: np.ndarray) -> list[int]:
    """Of the accepted candidates with a high probability: how many are right, and all of them."""
    rows = solution.data.first_rows[solution.found.pairs]
    sure = rows[solution.are_together(rows) & (solution.scores >= np.log(_SURE / (1 - _SURE)))]
    return [int(np.equal(*entities[sure.T]).sum()), len(sure)]

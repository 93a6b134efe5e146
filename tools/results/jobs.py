"""The figures of whole jobs on collections, with no flags, on rows that training never saw."""

import json
import os
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas

import kmatch
from kmatch import atomic
from kmatch.data import read_known_matches
from kmatch.report.comparison import spread
from tools.results.studies import RECORDS

RESULTS = RECORDS / "collections"
SEEDS = 3

Figures = dict[str, float]


def link(out: Path, seed: int) -> Figures:
    """Trains on the known catalogues, and links the new ones one to one."""
    _train(_catalogues("known"), out, seed)
    matches, left, right = _catalogues("new")
    found = kmatch.link(out, left, right, one_to_one=True, truth=matches)
    return {"Link two catalogues one to one: F1": _f1(found)}


def dedupe(out: Path, seed: int) -> Figures:
    """Trains on both known catalogues as one table, and deduplicates both new ones as one."""
    table, matches = _as_one_table("known")
    _train((matches, table, None), out, seed)
    table, matches = _as_one_table("new")
    found = kmatch.dedupe(out, table, truth=matches)
    return {"Deduplicate both catalogues as one: pairwise F1": _f1(found)}


def banking77(out: Path, seed: int) -> Figures:
    """Whether each test question's first result has its intent."""
    train, test = _table("banking77/train.csv.gz"), _table("banking77/test.csv.gz")
    kmatch.train(read_known_matches(train, clusters=True), out, kmatch.Settings(seed=seed))
    found = kmatch.index(out, train).search(test.text.tolist(), top=1)
    intents = [matches[0]["row"]["category"] for matches in found]
    return {"banking77: the first result has the right intent": np.mean(intents == test.category)}


def quora(out: Path, seed: int) -> Figures:
    """Trains on dev. Whether a duplicate is among the first ten of test's other questions."""
    dev, test = (kmatch.data.read(_path(f"quora/{x}.tsv.gz")) for x in ("dev", "test"))
    ids = {text: at for at, text in enumerate(dict.fromkeys(dev.texts1 + dev.texts2))}
    table = pandas.DataFrame({"id": ids.values(), "text": ids.keys()})
    sides = {"left_id": dev.texts1, "right_id": dev.texts2}
    pairs = pandas.DataFrame({name: list(map(ids.get, texts)) for name, texts in sides.items()})
    _train((pairs.assign(label=dev.labels), table, None), out, seed)

    duplicates: dict[str, set[str]] = {}
    for one, other, label in zip(test.texts1, test.texts2, test.labels or (), strict=True):
        if label == "1" and one != other:
            duplicates.setdefault(one, set()).add(other)
    index = kmatch.index(out, list(dict.fromkeys(test.texts1 + test.texts2)))
    hits = [
        not duplicates[query].isdisjoint([x["text"] for x in found if x["text"] != query][:10])
        for query, found in zip(duplicates, index.search(list(duplicates), top=11), strict=True)
    ]
    return {"quora: a duplicate is among the first 10 results": statistics.fmean(hits)}


ROWS: dict[str, Callable[[Path, int], Figures]] = {
    job.__name__: job for job in (link, dedupe, banking77, quora)
}


def train(row: str, root: Path) -> None:
    """Trains the row's missing seeds, does the job with each, and records the figures."""
    runs = [ROWS[row](root / row / f"seed{seed}", seed) for seed in range(SEEDS)]
    record = {name: [round(float(run[name]), 5) for run in runs] for name in runs[0]}
    atomic.write_text(RESULTS / f"{row}.json", json.dumps(record, indent=1) + "\n")


def lines(*rows: str) -> str:
    """A line of a table for each figure that has been recorded."""
    paths = filter(Path.exists, (RESULTS / f"{row}.json" for row in rows))
    return "\n".join(
        f"| {name} | {spread(statistics.fmean(each), statistics.stdev(each), 'f1')} |"
        for path in paths
        for name, each in json.loads(path.read_bytes()).items()
    )


def _path(name: str) -> Path:
    return Path(os.environ.get("KMATCH_DATA", "."), name)


def _table(name: str) -> pandas.DataFrame:
    return pandas.read_csv(_path(name), dtype=str, keep_default_na=False)


def _catalogues(part: str) -> tuple[pandas.DataFrame, ...]:
    return tuple(_table(f"catalogues/{part}_{x}.csv.gz") for x in ("matches", "abt", "buy"))


def _as_one_table(part: str) -> tuple[pandas.DataFrame, pandas.DataFrame]:
    matches, left, right = _catalogues(part)
    sides = [left.assign(id="a" + left.id), right.assign(id="b" + right.id)]
    pairs = pandas.DataFrame({"id1": "a" + matches.abt_id, "id2": "b" + matches.buy_id})
    return pandas.concat(sides).sample(frac=1, random_state=0, ignore_index=True), pairs


def _train(tables: tuple[pandas.DataFrame | None, ...], out: Path, seed: int) -> None:
    matches, left, right = tables
    known = read_known_matches(matches, left=left, right=right)
    kmatch.train(known, out, kmatch.Settings(seed=seed))


def _f1(found: Any) -> float:
    return found.attrs["summary"]["accuracy"]["f1"]

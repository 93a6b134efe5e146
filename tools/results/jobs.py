"""The figures of whole jobs on collections, with no flags, on rows that training never saw."""

import json
import os
import statistics
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas

import kmatch
from kmatch import atomic
from kmatch.api.linking import find_links
from kmatch.data import read_known_matches
from kmatch.report.comparison import spread
from tools.results.studies import RECORDS

RESULTS = RECORDS / "collections"
SEEDS = 3
_FIRST_MATCHES, _REVIEWED = 50, 100

Figures = dict[str, float]


def link(out: Path, seed: int) -> Figures:
    """Trains on the known catalogues, and links the new ones one to one."""
    _train(_catalogues("known"), out, seed)
    return {"Link two catalogues one to one: F1": _link_f1(out)}


def dedupe(out: Path, seed: int) -> Figures:
    """Trains on both known catalogues as one table, and deduplicates both new ones as one."""
    table, matches = _as_one_table("known")
    _train((matches, table, None), out, seed)
    table, matches = _as_one_table("new")
    found = kmatch.dedupe(out, table)
    pairs = found.merge(found, on="cluster").query("id_x < id_y")[["id_x", "id_y"]]
    return {"Deduplicate both catalogues as one: pairwise F1": _f1(pairs, matches)}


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


def review(out: Path, seed: int) -> Figures:
    """Starts from a few matches, and labels more pairs with the gold matches as the answers."""
    gold, left, right = _catalogues("known")
    first, start = gold.sample(_FIRST_MATCHES, random_state=seed), out / "start"
    _train((first, left, right), start, seed)
    kmatch.link(start, left, right, one_to_one=True, review=out / "unsure.csv")
    candidates = find_links(start, left, right, True, None, None).candidates
    rows, others = np.random.default_rng(seed).permutation(candidates)[:_REVIEWED].T
    asked = {
        "random candidates": zip(left.id[rows], right.id[others], strict=True),
        "pairs from `--review`": _pairs(pandas.read_csv(out / "unsure.csv", dtype=str)),
    }
    figures, matches = {f"{_FIRST_MATCHES} known matches": _link_f1(start)}, set(_pairs(gold))
    for name, pairs in asked.items():
        labelled = [(*pair, int(pair in matches)) for pair in [*_pairs(first), *pairs]]
        run = out / name.split()[0]
        _train((pandas.DataFrame(labelled, columns=[*gold, "label"]), left, right), run, seed)
        figures[f"and {_REVIEWED} {name}"] = _link_f1(run)
    return figures


ROWS: dict[str, Callable[[Path, int], Figures]] = {
    job.__name__: job for job in (link, dedupe, banking77, quora, review)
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


def _link_f1(run: Path) -> float:
    matches, left, right = _catalogues("new")
    return _f1(kmatch.link(run, left, right, one_to_one=True), matches)


def _pairs(table: pandas.DataFrame) -> list[tuple[str, str]]:
    return list(table.iloc[:, :2].itertuples(index=False, name=None))


def _f1(found: pandas.DataFrame, gold: pandas.DataFrame) -> float:
    return 2 * len(set(_pairs(found)) & set(_pairs(gold))) / (len(found) + len(gold))

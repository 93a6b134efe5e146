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

_INTENT_FIGURES = ("first_right", "answered_right", "refused", "overall")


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
    """Every test question has an answer."""
    train, test = _table("banking77/train.csv.gz"), _table("banking77/test.csv.gz")
    return _intents(train, test, out, seed)


def banking50(out: Path, seed: int) -> Figures:
    """Trains on 50 intents, which the seed draws. The others' test questions have no answer."""
    train, test = (_table(f"banking77/{x}.csv.gz") for x in ("train", "test"))
    known = np.random.default_rng(seed).permutation(sorted(set(train.category)))[:50]
    test["category"] = test.category.where(test.category.isin(known), "oos")
    return _intents(train[train.category.isin(known)], test, out, seed)


def clinc150_10(out: Path, seed: int) -> Figures:
    """Ten examples of each intent, and none that is off topic."""
    train, test = (_table(f"search/clinc150/{x}.csv.gz") for x in ("train_10", "test"))
    return _intents(train, test, out, seed)


def clinc150(out: Path, seed: int) -> Figures:
    """A hundred of each, and a hundred that are off topic."""
    train, test = (_table(f"search/clinc150/{x}.csv.gz") for x in ("train", "test"))
    return _intents(train, test, out, seed)


def mattress(out: Path, seed: int) -> Figures:
    """A shop's own examples, and its customers' real queries."""
    train, test = (_table(f"search/mattress/{x}.csv.gz") for x in ("train", "test"))
    return _intents(train, test, out, seed)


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
    job.__name__: job
    for job in (link, dedupe, banking77, banking50, clinc150_10, clinc150, mattress, quora)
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
        f"| {name} | {_spread(each)} |"
        for path in paths
        for name, each in json.loads(path.read_bytes()).items()
    )


def intent_line(row: str, title: str) -> str:
    """A line of the table of intents, whose columns are `_INTENT_FIGURES`."""
    record = json.loads((RESULTS / f"{row}.json").read_bytes())
    cells = (_spread(record[name]) if name in record else "" for name in _INTENT_FIGURES)
    return f"| {title} | {' | '.join(cells)} |"


def _spread(seeds: list[float]) -> str:
    return spread(statistics.fmean(seeds), statistics.stdev(seeds), "f1")


def _intents(train: pandas.DataFrame, test: pandas.DataFrame, out: Path, seed: int) -> Figures:
    """Each table has a text and an intent. The test's `oos` rows should be refused."""
    column = train.columns[1]
    kmatch.train(read_known_matches(train, clusters=True), out, kmatch.Settings(seed=seed))
    found = kmatch.index(out, train).search(test.text.tolist(), top=1)
    is_right = test[column] == [x[0]["row"][column] if x else "" for x in found]
    is_answered = np.array([bool(x) and x[0]["is_match"] for x in found])
    has_answer = test[column] != "oos"
    outcomes = [is_right[has_answer], (is_right & is_answered)[has_answer]]
    if not has_answer.all():
        is_handled = np.where(has_answer, is_right & is_answered, ~is_answered)
        outcomes += [~is_answered[~has_answer], is_handled]
    return {name: each.mean() for name, each in zip(_INTENT_FIGURES, outcomes, strict=False)}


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

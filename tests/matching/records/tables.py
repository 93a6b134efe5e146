"""Tables for the tests of link and dedupe, and ways to compare their results."""

import csv
import itertools
import random
from collections import defaultdict

from kmatch.matching.records import field_comparing, parallel, screening, terms
from tools.benchmarks.people import COLUMNS, people


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def made_up_people(count, seed=0):
    """Shuffled rows, and each id's person."""
    made = list(people(count, seed))
    random.Random(seed).shuffle(made)
    rows = [dict(zip(COLUMNS, cells, strict=True)) for cells, _ in made]
    return rows, {cells[0]: person for cells, person in made}


def in_small_parts(monkeypatch):
    """Has 300 rows cut into as many parts as a large table is."""
    monkeypatch.setattr(parallel, "_ROWS_AT_ONCE", 48)
    monkeypatch.setattr(terms, "_TERMS_AT_ONCE", 15_000)
    for module in (field_comparing, screening):
        monkeypatch.setattr(module, "_PAIRS_AT_ONCE", 500)


def pairs_within(group_of):
    """Each two ids that have the same group."""
    groups = defaultdict(list)
    for name, group in group_of.items():
        groups[group].append(name)
    return {frozenset(x) for ids in groups.values() for x in itertools.combinations(ids, 2)}


def merged(result):
    """The pairs of ids that `dedupe` put together."""
    return pairs_within({row["id"]: row["cluster"] for row in result})


def linked(result):
    return {(link["left_id"], link["right_id"]) for link in result}


def f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true))

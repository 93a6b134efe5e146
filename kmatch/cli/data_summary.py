"""What `kmatch inspect` says about data."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kmatch.cli.output import counted, say
from kmatch.console import printable
from kmatch.data import Pairs, Splits
from kmatch.data.labels import ordered
from kmatch.data.leakage import leakage
from kmatch.data.negatives import text_ids
from kmatch.text.words import WORD

_MOST_LABELS = 30
_EXCERPT = 80


def of_pairs(parts: Sequence[Pairs], task: str) -> dict[str, Any]:
    """Counts, lengths and repeats of all the parts' rows together."""

    def column(name: str) -> list[Any]:
        return list(itertools.chain.from_iterable(getattr(part, name) or () for part in parts))

    texts1, texts2, labels = column("texts1"), column("texts2"), column("labels")
    counts = Counter(labels if task == "classes" else ())
    ids1, ids2 = text_ids(texts1, texts2)
    pair_ids = (ids1 << 32 | ids2).tolist()
    labels_of_pair = Counter(pair for pair, _ in set(zip(pair_ids, labels, strict=True)))
    return {
        "rows": len(texts1),
        "task": task,
        "scores": _scores(parts) if task == "score" else None,
        "labels": {name: counts[name] for name in ordered(filter(None, counts))},
        "matches_only": parts[0].negatives is not None,
        "groups": len(set(column("groups"))) or None,
        "words": {"text1": _lengths(texts1), "text2": _lengths(texts2)},
        "repeated_rows": len(pair_ids) - len(labels_of_pair),
        "conflicting_pairs": sum(count > 1 for count in labels_of_pair.values()),
        "first_row": {
            "text1": _excerpt(texts1[0]),
            "text2": _excerpt(texts2[0]),
            "label": labels[0],
        },
    }


def of_splits(splits: Splits) -> dict[str, Any]:
    """The splits that training would use, and what they share."""
    parts = {"train": splits.train, "dev": splits.dev, "test": splits.test}
    return {
        "splits": {
            name: {
                "rows": len(part),
                "labels": part.label_counts() if splits.labels else {},
                "scores": None if splits.labels else _scores([part]),
            }
            for name, part in parts.items()
            if part
        },
        "leakage": leakage(splits),
    }


def print_summary(summary: Mapping[str, Any]) -> None:
    """Prints what `of_pairs` and `of_splits` found."""
    rows, splits = summary["rows"], summary.get("splits", {})
    groups = f" in {counted(summary['groups'], 'group')}" if summary["groups"] else ""
    say(f"{counted(rows, 'pair')}{groups}{', all matches' * summary['matches_only']}. The first:")
    for role, text in summary["first_row"].items():
        say(f"  {role}: {text}")
    if "reading" in summary:
        _print_columns(summary["reading"])

    if summary["scores"]:
        shown = {"all": summary, **splits}
        _print_table(
            ["scores", "rows", "least", "median", "mean", "most", "distinct"],
            (
                [name, part["rows"], *(f"{value:,.6g}" for value in part["scores"].values())]
                for name, part in shown.items()
            ),
        )
    else:
        _print_classes(summary["labels"], rows, splits)
    _print_table(
        ["words", "least", "median", "95%", "most"],
        ([side, *lengths.values()] for side, lengths in summary["words"].items()),
    )
    if splits:
        _print_table(
            ["leakage", "pairs", "swapped pairs", "groups"],
            ([key.replace("_", " and "), *n.values()] for key, n in summary["leakage"].items()),
        )
    if summary["repeated_rows"]:
        say(
            f"\nRows that repeat an earlier pair: {summary['repeated_rows']:,}. "
            f"Pairs with conflicting labels: {summary['conflicting_pairs']:,}."
        )
    if "cannot_train" in summary:
        say(f"\nTraining would stop: {summary['cannot_train']}")


def _print_classes(counts: Mapping[str, int], rows: int, splits: Mapping[str, Any]) -> None:
    names = ordered({*counts, *splits.get("dev", {}).get("labels", ())})
    table: list[list[str | int]] = [
        [
            _excerpt(name),
            counts.get(name, 0),
            f"{counts.get(name, 0) / rows:.1%}",
            *(split["labels"].get(name, 0) for split in splits.values()),
        ]
        for name in names[:_MOST_LABELS]
    ]
    if names[_MOST_LABELS:]:
        table.append([f"and {len(names) - _MOST_LABELS:,} more"])
    table.append(["all", rows, "", *(split["rows"] for split in splits.values())])
    _print_table(["label", "rows", "share", *splits], table)


def _print_columns(reading: Mapping[str, Any]) -> None:
    say("\nColumns:")
    for role, name in reading["columns"].items():
        say(f"  {role}: {' + '.join(map(_excerpt, reading['fields'].get(role, [name])))}")
    if unused := reading["unused_columns"]:
        say(f"  not used: {', '.join(map(_excerpt, unused))}")


def _scores(parts: Sequence[Pairs]) -> dict[str, float]:
    scores = np.concatenate([part.scores() for part in parts])
    scores = scores[~np.isnan(scores)]
    figures: dict[str, Any] = {"min": np.min, "median": np.median, "mean": np.mean, "max": np.max}
    found = {name: round(float(figure(scores)), 6) for name, figure in figures.items()}
    return found | {"distinct": len(np.unique(scores))}


def _lengths(texts: Sequence[str]) -> dict[str, int]:
    count = functools.lru_cache(1024)(lambda text: WORD.subn("", text)[1])
    words = np.fromiter(map(count, texts), np.int64, len(texts))
    found = np.percentile(words, [0, 50, 95, 100], method="inverted_cdf").tolist()
    return dict(zip(("min", "median", "p95", "max"), map(int, found), strict=True))


def _excerpt(text: str) -> str:
    return " ".join(text[:_EXCERPT].split()) + "..." * (len(text) > _EXCERPT)


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in rows:
        cells = (printable(cell) if isinstance(cell, str) else f"{cell:,}" for cell in row)
        encoded = (cell.encode(console.encoding, "backslashreplace") for cell in cells)
        table.add_row(*(Text(cell.decode(console.encoding)) for cell in encoded))
    console.print("", table)

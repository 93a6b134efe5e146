"""Prints what `kmatch.inspect` found."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.text import Text

from kmatch.cli.output import counted, say
from kmatch.data.labels import ordered
from kmatch.data.summary import excerpt
from kmatch.report.printing import new_table, screen, shown

_MOST_LABELS = 30


def print_model(summary: Mapping[str, Any]) -> None:
    """Prints a line for each thing that is known of a model."""
    say(f"{summary['kind'].capitalize()}: {summary['path']}")
    for name, value in summary.items():
        if name not in ("kind", "path") and value not in (None, []):
            say(f"  {name.replace('_', ' ')}: {_shown(value)}")


def print_data(summary: Mapping[str, Any]) -> None:
    """Prints the first pair, the columns, and tables of labels, lengths and leakage."""
    rows, splits = summary["rows"], summary.get("splits", {})
    groups = f" in {counted(summary['groups'], 'group')}" if summary["groups"] else ""
    say(f"{counted(rows, 'pair')}{groups}{', all matches' * summary['matches_only']}. The first:")
    for role, text in summary["first_row"].items():
        say(f"  {role}: {text}")
    if "reading" in summary:
        _print_columns(summary["reading"])

    if summary["scores"]:
        parts = {"all": summary, **splits}
        _print_table(
            ["scores", "rows", "least", "median", "mean", "most", "distinct"],
            (
                [name, part["rows"], *(f"{value:,.6g}" for value in part["scores"].values())]
                for name, part in parts.items()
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
            excerpt(name),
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
        say(f"  {role}: {' + '.join(map(excerpt, reading['fields'].get(role, [name])))}")
    if unused := reading["unused_columns"]:
        say(f"  not used: {', '.join(map(excerpt, unused))}")


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    table = new_table(*header)
    for row in rows:
        table.add_row(
            *(Text(shown(cell) if isinstance(cell, str) else f"{cell:,}") for cell in row)
        )
    screen().print("", table)


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)

"""Reports and explanations as text on standard output."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from kmatch.console import printable
from kmatch.evaluation import findings

if TYPE_CHECKING:
    from kmatch.evaluation.explanation import Explanation

_COLOURS = {"better": "green", "unclear": "yellow", "worse": "red"}
_MAX_CONFUSION = 5
_TOP_WORDS = 8


def print_report(report: Mapping[str, Any]) -> None:
    """Prints a run's final figures beside the baselines, with the verdict and any cautions."""
    split, metric = report["headline"]["split"], report["headline"]["metric"]
    console, entry = _console(), report[split]
    title = f"{split} {findings.METRIC_NAMES[metric]}"
    table = _table("", title, "95% interval", "model's gain (95% interval)")
    for rival in findings.contenders(report):
        gain = Text()
        if rival.verdict:
            gain = Text(findings.gain(rival.verdict), _COLOURS[rival.verdict["outcome"]])
        table.add_row(
            rival.name,
            findings.figure(rival.figures[metric], metric),
            findings.span(rival.figures["intervals"][metric], metric),
            gain,
            style=None if rival.verdict else "bold",
        )
    console.print(_classes(entry), "", table, "")
    others = (
        f"{findings.METRIC_NAMES[key]} {findings.figure(entry[key], key)}"
        for key in entry["intervals"]
        if key != metric
    )
    _say(console, f"Also on {split}: {', '.join(others)}. {findings.coverage(entry)}")
    for caution in findings.cautions(report):
        _say(console, caution, "yellow")
    outcome, sentence = findings.verdict(report)
    _say(console, sentence, f"bold {_COLOURS[outcome]}")


def print_figures(entry: Mapping[str, Any]) -> None:
    """Prints one split's figures, as `evaluate_scores` gives them."""
    console, table = _console(), _table("", "figure", "95% interval")
    for key, interval in entry["intervals"].items():
        name = findings.METRIC_NAMES[key]
        table.add_row(name, findings.figure(entry[key], key), findings.span(interval, key))
    table.add_row("log loss", f"{entry['log_loss']:.3f}")
    table.add_row("calibration error", f"{entry['calibration']['error']:.3f}")
    console.print(table, "", _classes(entry), "")
    _say(console, findings.coverage(entry))
    for caution in findings.split_cautions(entry):
        _say(console, caution, "yellow")


def print_explanation(explanation: "Explanation") -> None:
    """Prints the decision, both texts coloured by effect, and the words that counted most."""
    console = _console()
    chances = ", ".join(f"{name} {p:.1%}" for name, p in explanation.probabilities.items())
    _say(console, f"{explanation.label} ({chances})", "bold")
    for side, spans in explanation.sides.items():
        line = Text.assemble((f"{side}: ", "dim"))
        for span in spans:
            strength = explanation.strength(span)
            colour = "blue" if strength > 0 else "red"
            style = (
                "" if abs(strength) < 0.15 else colour + " bold underline" * (abs(strength) > 0.5)
            )
            line.append(_shown(span.text), style)
        console.print(line, soft_wrap=True)
    if strongest := explanation.strongest(_TOP_WORDS):
        table = _table("left out", "from", "effect", "")
        for side, span in strongest:
            leaning = Text("for", "blue") if span.effect > 0 else Text("against", "red")
            table.add_row(_cell(span.text), side, f"{span.effect:+.2f}", leaning)
        console.print("", table)
        _say(console, f'Effect: how far the log-odds of "{explanation.label}" fall without it.')
    if links := explanation.links():
        joined = ", ".join(f"{first} -> {second} {weight:.0%}" for first, second, weight in links)
        _say(console, f"Strongest alignments: {joined}")
    for note in explanation.notes:
        _say(console, note, "yellow")


def _classes(entry: Mapping[str, Any]) -> Table:
    table = _table("class", "rows", "precision", "recall", "F1")
    small = len(entry["per_class"]) <= _MAX_CONFUSION
    if small:
        table.add_column("predicted as (same order)", justify="right")
    width = len(str(max(map(max, entry["confusion"]))))
    for (name, of), counts in zip(entry["per_class"].items(), entry["confusion"], strict=True):
        shares = [f"{of[key]:.1%}" for key in ("precision", "recall", "f1")]
        confusion = ["  ".join(f"{count:>{width}}" for count in counts)] if small else []
        table.add_row(_cell(name), f"{of['rows']:,}", *shares, *confusion)
    return table


def _console() -> Console:
    # Users' text passes through here, so none of it may be read as markup.
    return Console(markup=False, highlight=False, emoji=False)


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column(first, overflow="fold")
    for name in others:
        table.add_column(name, justify="right", overflow="fold")
    return table


def _shown(text: str) -> str:
    """The text with whatever the terminal would obey, or could not encode, spelled out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def _cell(text: str) -> Text:
    return Text(_shown(text if len(text) <= 48 else f"{text[:45]}..."))


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(_shown(text), style), soft_wrap=True)

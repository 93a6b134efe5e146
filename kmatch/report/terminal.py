"""Reports and explanations as text on standard output."""

from collections.abc import Mapping
from typing import Any

from rich.table import Table
from rich.text import Text

from kmatch.evaluation.explanation import Explanation
from kmatch.evaluation.metrics import MATCH_METRICS
from kmatch.report import assist, findings, jobs, records
from kmatch.report.printing import COLOURS, cell, new_table, say, screen, shown

_MAX_CONFUSION = 5
_TOP_WORDS = 8


def print_report(report: Mapping[str, Any]) -> None:
    """Prints a run's final figures beside the baselines, with the verdict and any cautions."""
    if "calibrated" in report:
        return print_calibration(report)
    if "collection" in report:
        if "records" in report["collection"]:
            _print_records(records.record_findings(report["collection"]["records"]))
        return _print_jobs(jobs.job_findings(report))
    split, metric = report["headline"]["split"], report["headline"]["metric"]
    console, entry = screen(), report[split]
    title = f"{split} {findings.METRIC_NAMES[metric]}"
    table = new_table("", title, "95% interval", "model's gain (95% interval)")
    for rival in findings.contenders(report):
        gain = Text()
        if rival.verdict:
            gain = Text(findings.gain(rival.verdict), COLOURS[rival.verdict["outcome"]])
        table.add_row(
            rival.name,
            findings.figure(rival.figures[metric], metric),
            findings.span(rival.figures["intervals"][metric], metric),
            gain,
            style=None if rival.verdict else "bold",
        )
    if "per_class" in entry:
        console.print(_classes(entry), "")
    console.print(table, "")
    if "f1" in entry:
        say(console, f'Finding "{report["positive_label"]}", in percent with 95% intervals:')
        console.print(_matches(report), "")
    if rule := findings.threshold(report):
        say(console, rule)
    others = (
        f"{findings.METRIC_NAMES[key]} {findings.figure(entry[key], key)}"
        for key in entry["intervals"]
        if key not in (metric, *MATCH_METRICS)
    )
    say(console, f"Also on {split}: {', '.join(others)}. {findings.coverage(entry)}")
    if assisted := assist.sentences(report):
        say(console, " ".join(assisted))
    for caution in findings.cautions(report):
        say(console, caution, "yellow")
    outcome, sentence = findings.verdict(report)
    say(console, sentence, f"bold {COLOURS[outcome]}")


def print_calibration(report: Mapping[str, Any]) -> None:
    """Prints what a calibrated run's threshold gives, or else its temperature."""
    console, about = screen(), report["calibrated"]
    names = {"dev": "calibration", "test": "test"}
    entries = {name: report[split] for split, name in names.items() if split in report}
    keys = [key for key in ("precision", "recall", "f1") if key in report["dev"]]
    keys = keys or [report["headline"]["metric"]]
    table = new_table("", *(findings.METRIC_NAMES[key] for key in keys))
    for name, entry in entries.items():
        table.add_row(
            name, *(findings.with_span(entry, key) if key in entry else "" for key in keys)
        )
    say(console, "The new run's figures, with 95% intervals:")
    console.print(table, "")
    say(console, findings.threshold(report) or f"The temperature is {about['temperature']:.3g}.")
    for caution in findings.cautions(report):
        say(console, caution, "yellow")
    say(console, findings.calibration(about), "bold")


def print_against(name: str, found: Mapping[str, Any]) -> None:
    """Prints how the model `name` fared against an older one."""
    console, metric, outcome = screen(), found["metric"], found["outcome"]
    table = new_table("", findings.METRIC_NAMES[metric], "gain (95% interval)")
    gain = Text(findings.gain(found), COLOURS[outcome])
    table.add_row(Text(shown(name)), findings.figure(found["new"], metric), gain)
    table.add_row(Text(shown(found["name"])), findings.figure(found["old"], metric))
    console.print("", table, "")
    words = "not clearly different from" if outcome == "unclear" else f"clearly {outcome} than"
    say(console, f"{name} is {words} {found['name']}.", f"bold {COLOURS[outcome]}")


def print_figures(entry: Mapping[str, Any], settings: Mapping[str, Any] | None = None) -> None:
    """Prints one split's figures, as a report has them, of a run with `settings`."""
    console, table = screen(), new_table("", "figure", "95% interval")
    for key, interval in entry["intervals"].items():
        name = findings.METRIC_NAMES[key]
        table.add_row(name, findings.figure(entry[key], key), findings.span(interval, key))
    for name, value in findings.other_figures(entry).items():
        table.add_row(name, value)
    console.print(table, "")
    if "per_class" in entry:
        console.print(_classes(entry), "")
    say(console, findings.coverage(entry))
    for caution in findings.split_cautions(entry, settings):
        say(console, caution, "yellow")


def print_explanation(explanation: Explanation) -> None:
    """Prints the decision, both texts coloured by effect, and the words that counted most."""
    console = screen()
    chances = ", ".join(f"{name} {p:.1%}" for name, p in explanation.probabilities.items())
    measure = f'the log-odds of "{explanation.label}" fall'
    if explanation.scale:
        chances = "on a scale from {:g} to {:g}".format(*explanation.scale)
        measure = "the score falls"
    say(console, f"{explanation.label} ({chances})", "bold")
    for side, spans in explanation.sides.items():
        line = Text.assemble((f"{side}: ", "dim"))
        for span in spans:
            strength = explanation.strength(span)
            colour = "blue" if strength > 0 else "red"
            style = (
                "" if abs(strength) < 0.15 else colour + " bold underline" * (abs(strength) > 0.5)
            )
            line.append(shown(span.text), style)
        console.print(line, soft_wrap=True)
    if strongest := explanation.strongest(_TOP_WORDS):
        table = new_table("left out", "from", "effect", "")
        for side, span in strongest:
            leaning = Text("for", "blue") if span.effect > 0 else Text("against", "red")
            table.add_row(cell(span.text), side, f"{span.effect:+.2f}", leaning)
        console.print("", table)
        say(console, f"Effect: how far {measure} without it.")
    if links := explanation.links():
        joined = ", ".join(f"{first} -> {second} {weight:.0%}" for first, second, weight in links)
        say(console, f"Strongest alignments: {joined}")
    for note in explanation.notes:
        say(console, note, "yellow")


def _print_records(found: records.RecordFindings) -> None:
    console, table = screen(), new_table("", *records.HEADINGS)
    for row in found.rows:
        table.add_row(*row)
    console.print(table, "")
    for note in found.notes:
        say(console, note)
    console.print()


def _print_jobs(found: jobs.JobFindings) -> None:
    console, table = screen(), new_table("", *jobs.HEADINGS)
    for row in found.rows:
        table.add_row(*row)
    console.print(table, "")
    for note in found.notes:
        say(console, note)
    say(console, found.verdict, f"bold {COLOURS[found.outcome]}")


def _matches(report: Mapping[str, Any]) -> Table:
    table = new_table("", *(findings.METRIC_NAMES[key] for key in MATCH_METRICS))
    for rival in findings.contenders(report):
        cells = (findings.with_span(rival.figures, key) for key in MATCH_METRICS)
        table.add_row(rival.name, *cells, style=None if rival.verdict else "bold")
    return table


def _classes(entry: Mapping[str, Any]) -> Table:
    table = new_table("class", "rows", "precision", "recall", "F1")
    small = len(entry["per_class"]) <= _MAX_CONFUSION
    if small:
        table.add_column("predicted as (same order)", justify="right")
    width = len(str(max(map(max, entry["confusion"]))))
    for (name, of), counts in zip(entry["per_class"].items(), entry["confusion"], strict=True):
        shares = [f"{of[key]:.1%}" for key in ("precision", "recall", "f1")]
        confusion = ["  ".join(f"{count:>{width}}" for count in counts)] if small else []
        table.add_row(cell(name), f"{of['rows']:,}", *shares, *confusion)
    return table

"""A comparison in words, as a table in the terminal, and as a page."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from kmatch.report import findings, pages
from kmatch.report.printing import COLOURS, cell, new_table, say, screen
from kmatch.store import names

_BUDGET = ("epochs", "patience", "batch_size", "monitor")
_MANY_DIFFERENCES = 3


@dataclasses.dataclass(frozen=True)
class Row:
    """An arm's figures for the main metric, on the final split. Fields are as in the JSON."""

    name: str
    compared_with: str | None
    seeds: list[int]
    mean: float
    sd: float | None
    runs: list[float]
    gain: Mapping[str, Any] | None


def rows(comparison: Mapping[str, Any]) -> list[Row]:
    split, metric = comparison["headline"]["split"], comparison["headline"]["metric"]
    return [
        Row(name, arm["compared_with"], arm["seeds"], **arm[split][metric])
        for name, arm in comparison["arms"].items()
    ]


def spread(mean: float, sd: float | None, metric: str) -> str:
    """`85.3% ± 0.4`, or the figure alone if there is one seed."""
    deviation = "" if sd is None else f" ± {findings.figure(sd, metric).removesuffix('%')}"
    return findings.figure(mean, metric) + deviation


def tone(verdict: str) -> str:
    """The outcome whose colour a verdict takes."""
    return verdict if verdict in COLOURS else "unclear"


def verdict(comparison: Mapping[str, Any]) -> tuple[str, str]:
    """The tone of the best verdict, and sentences that give them all."""
    gains = [(row, row.gain, row.gain["verdict"]) for row in rows(comparison) if row.gain]
    metric, clauses, advice = comparison["headline"]["metric"], [], []
    for row, gain, found in gains:
        if found == "equivalent":
            margin = _in_points(comparison["margin"], metric)
            clauses.append(f"{row.name} is equivalent to {row.compared_with}, within {margin}")
        elif found != "undecided":
            clauses.append(f"{row.name} is {found} than {row.compared_with}")
        else:
            clauses.append(f"{row.name} against {row.compared_with} is undecided")
            advice += _advice(row.name, gain, comparison["headline"]["split"])
    if _is_unfinished(comparison):
        done = len(rows(comparison)[0].seeds)
        advice = [f"Verdicts wait for all {comparison['seeds']} seeds, and this is after {done}."]
    best = next((each for each in ("better", "worse") if each in [x for *_, x in gains]), "unclear")
    return best, " ".join([f"On {_title(comparison)}, {'; '.join(clauses)}.", *advice])


def _is_unfinished(comparison: Mapping[str, Any]) -> bool:
    return any(len(row.seeds) < comparison["seeds"] for row in rows(comparison))


def _advice(name: str, gain: Mapping[str, Any], split: str) -> list[str]:
    if more := gain["more_seeds"]:
        seeds = findings.counted(more, "more seed")
        total = gain["seeds"] + more
        return [f"About {seeds}, {total} in all, give an even chance of deciding {name}."]
    if gain["seeds"] > 1:
        return [
            f"More seeds will not decide {name}. That takes more than these {gain['units']:,} "
            f"{split} examples, or a wider margin."
        ]
    return []


def _in_points(margin: float, metric: str) -> str:
    if metric in findings.DECIMAL_METRICS:
        return f"{margin:g}"
    return f"{100 * margin:g} point{'s' * (margin != 0.01)}"


def context(comparison: Mapping[str, Any]) -> str:
    """The arm that dev data would choose, and the best cheap baseline."""
    split, metric = comparison["headline"]["split"], comparison["headline"]["metric"]
    best = comparison["best_on_dev"]
    on_dev = findings.figure(comparison["arms"][best]["dev"][metric]["mean"], metric)
    name, reached = _best_baseline(comparison)
    return (
        f"The highest mean on dev is {best}'s, {on_dev}. The best cheap baseline ({name}) "
        f"reaches {findings.figure(reached, metric)} on {split}."
    )


def cautions(comparison: Mapping[str, Any]) -> list[str]:
    """What a reader should know before trusting the differences."""
    found, arms = [], comparison["arms"]
    compared = [row for row in rows(comparison) if row.gain]
    if comparison["headline"]["split"] == "dev":
        found.append(
            "There is no test split, so the figures are dev's. Dev also chose each checkpoint and "
            "the best arm, which flatters them."
        )
    if any(row.gain and row.gain["seeds"] == 1 for row in compared):
        found.append(
            "One seed: its interval is over examples only, and another seed may tell another story."
        )
    elif (confidence := comparison["confidence"]) > 0.951:
        found.append(
            f"The number of seeds changed after a verdict, so verdicts rest on {confidence:.1%} "
            "intervals, which are wider than those shown."
        )
    for row in compared:
        if row.gain and row.gain["fragile"]:
            found.append(
                f"{row.name}'s result is fragile: its seeds agree more closely than noise would "
                "have it, and an interval over examples alone holds zero. Add seeds."
            )
        ours, theirs = (arms[name]["settings"] for name in (row.name, row.compared_with))
        if unequal := [f"{k} {ours[k]} and {theirs[k]}" for k in _BUDGET if ours[k] != theirs[k]]:
            found.append(
                f"{row.name} and {row.compared_with} differ in budget or in how the model is "
                f"chosen: {', '.join(unequal)}."
            )
    for name, arm in arms.items():
        if mixed := arm["mixed_settings"]:
            found.append(
                f"The runs of {name} began under different defaults ({', '.join(mixed)}). "
                "Delete the older ones to train them again."
            )
    if len(compared) >= _MANY_DIFFERENCES:
        found.append(
            f"Each interval is for one difference. Among {len(compared)}, luck alone makes one "
            f"look clear up to {1 - 0.95 ** len(compared):.0%} of the time."
        )
    if any(shared["pairs"] or shared["swapped_pairs"] for shared in comparison["leakage"].values()):
        found.append("The splits share some pairs: a run's report counts them.")
    leaks = (arm["teacher"].get("leak") for arm in arms.values() if arm["teacher"])
    return found + list(dict.fromkeys(filter(None, leaks)))


def flat_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as strings and numbers, with the encoder's options among them."""
    merged = {**settings, **settings["encoder_options"]}
    return {
        name: value if isinstance(value, str | int | float) else json.dumps(value)
        for name, value in merged.items()
        if name != "encoder_options"
    }


def differing(tables: Sequence[Mapping[str, Any]]) -> list[str]:
    """The keys whose value is not the same in all the tables."""
    keys = dict.fromkeys(key for table in tables for key in table)
    return [key for key in keys if any(table.get(key) != tables[0].get(key) for table in tables)]


def print_comparison(comparison: Mapping[str, Any]) -> None:
    """Prints each arm's figure and gain, with the verdict and any cautions."""
    console, metric = screen(), comparison["headline"]["metric"]
    table = new_table("arm", _title(comparison), "against", "gain (95% interval)", "")
    for row in rows(comparison):
        cells: list[Text] = []
        if row.gain and row.compared_with:
            colour = COLOURS[tone(row.gain["verdict"])]
            said = findings.gain(row.gain), row.gain["verdict"]
            cells = [cell(row.compared_with), *(Text(text, colour) for text in said)]
        figure = cell(spread(row.mean, row.sd, metric))
        table.add_row(cell(row.name), figure, *cells)
    console.print(table, "")
    if (seeds := len(rows(comparison)[0].seeds)) > 1:
        say(console, f"Mean and SD of {seeds} seeds. Intervals cover seeds and examples.")
    say(console, context(comparison))
    for caution in comparison["cautions"]:
        say(console, caution, "yellow")
    outcome, sentence = verdict(comparison)
    say(console, sentence, f"bold {COLOURS[outcome]}")


def comparison_page(comparison: Mapping[str, Any]) -> str:
    settings = {name: flat_settings(arm["settings"]) for name, arm in comparison["arms"].items()}
    return pages.render(
        names.COMPARISON_PAGE,
        comparison=comparison,
        **comparison["headline"],
        title=_title(comparison),
        rows=rows(comparison),
        verdict=verdict(comparison),
        context=context(comparison),
        baseline=_best_baseline(comparison),
        settings=settings,
        differing=differing(list(settings.values())),
        spread=spread,
        tone=tone,
    )


def _best_baseline(comparison: Mapping[str, Any]) -> tuple[str, float]:
    """Its name, and its figure on the final split."""
    split, metric = comparison["headline"]["split"], comparison["headline"]["metric"]
    key = findings.best_baseline(comparison["baselines"], metric)
    return findings.BASELINE_NAMES[key], comparison["baselines"][key][split][metric]


def _title(comparison: Mapping[str, Any]) -> str:
    headline = comparison["headline"]
    return f"{headline['split']} {findings.METRIC_NAMES[headline['metric']]}"

"""A report in words and table rows, shared by the terminal and the page."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from kmatch.console import counted
from kmatch.evaluation.correlation import CORRELATIONS
from kmatch.evaluation.ranking import RANKING_METRICS

METRIC_NAMES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "map": "MAP",
    "mrr": "MRR",
    "ndcg": "nDCG",
    "spearman": "Spearman",
    "pearson": "Pearson",
}
DECIMAL_METRICS = (*RANKING_METRICS, *CORRELATIONS)
OUTCOME_NAMES = {"better": "better", "worse": "worse", "unclear": "not clearly different"}
BASELINE_NAMES = {
    "tfidf": "TF-IDF",
    "char_ngrams": "char n-gram",
    "text1_only": "text1-only",
    "text2_only": "text2-only",
    "majority": "majority",
    "mean": "mean score",
}
_OTHER_FIGURES = {"log_loss": "log loss", "mae": "mean absolute error"}
_VERBS = {"better": "beats", "unclear": "does not clearly beat", "worse": "is worse than"}
_FEW_ROWS = 200
_MANY_UNKNOWN = 0.2
_ONE_SIDE_SHARE = 0.2


@dataclasses.dataclass(frozen=True)
class Contender:
    """The model or a baseline, with its figures on the final split and the model's gain over it."""

    name: str
    figures: Mapping[str, Any]
    verdict: Mapping[str, Any] | None = None


def contenders(report: Mapping[str, Any]) -> list[Contender]:
    """The model, any teacher or unassisted model, then each baseline."""
    split, unassisted = report["headline"]["split"], report.get("assist", {}).get("unassisted")
    others = {"teacher": report.get("teacher"), "unassisted": unassisted}
    rivals = [Contender(name, one[split], one["verdict"]) for name, one in others.items() if one]
    return [Contender("model", report[split]), *rivals] + [
        Contender(name, report["baselines"][key][split], report["verdicts"][key])
        for key, name in BASELINE_NAMES.items()
        if key in report["baselines"]
    ]


def figure(value: float, metric: str) -> str:
    """`85.3%`, or `0.666` for a ranking metric or a correlation."""
    return f"{value:z.3f}" if metric in DECIMAL_METRICS else f"{value:.1%}"


def span(interval: list[float], metric: str) -> str:
    """`84.3 to 86.3`."""
    return " to ".join(figure(end, metric).removesuffix("%") for end in interval)


def with_span(figures: Mapping[str, Any], metric: str) -> str:
    """`85.3 (84.3 to 86.3)`."""
    value = figure(figures[metric], metric).removesuffix("%")
    return f"{value} ({span(figures['intervals'][metric], metric)})"


def gain(verdict: Mapping[str, Any]) -> str:
    """`+1.2 (+0.3 to +2.1)`: in points, or as it is for a ranking metric or a correlation."""
    as_it_is = verdict["metric"] in DECIMAL_METRICS
    numbers = [verdict["difference"], *verdict["interval"]]
    return "{} ({} to {})".format(
        *(f"{n:+z.3f}" if as_it_is else f"{n:+z.1%}"[:-1] for n in numbers)
    )


def best_baseline(baselines: Mapping[str, Any], metric: str) -> str:
    """The key of the baseline with the highest dev figure. Ties go to TF-IDF."""
    on_dev = {key: baselines[key]["dev"] for key in BASELINE_NAMES if key in baselines}
    known = next(iter(on_dev.values()))
    metric = next(key for key in (metric, "macro_f1", "spearman") if key in known)
    return max(on_dev, key=lambda key: on_dev[key][metric])


def other_figures(entry: Mapping[str, Any]) -> dict[str, str]:
    """The figures that have no interval, by name."""
    found = {name: entry[key] for key, name in _OTHER_FIGURES.items() if key in entry}
    if "calibration" in entry:
        found["calibration error"] = entry["calibration"]["error"]
    return {name: f"{value:.3f}" for name, value in found.items()}


def threshold(report: Mapping[str, Any]) -> str:
    """The decision rule of a model with two classes, in words; otherwise nothing."""
    if (value := report["training"].get("threshold")) is None:
        return ""
    label = report["positive_label"]
    rule = f'A pair is "{label}" at a probability of {value:.1%} or more'
    return f"{rule}." if "calibrated" in report else f"{rule}: the threshold set on dev."


def calibration(about: Mapping[str, Any]) -> str:
    """What `kmatch calibrate` did, in words."""
    source = f"{counted(about['rows'], 'pair')} of {about['data']}"
    if not (asked := about["requirement"]):
        fitted = (
            "temperature was" if about["threshold"] is None else "temperature and threshold were"
        )
        return f"The {fitted} fitted on {source}."
    return (
        f"The threshold gives a {asked['metric']} of at least {100 * asked['minimum']:g}%, with "
        f"{asked['confidence']:.0%} confidence, going by {source}."
    )


def verdict(report: Mapping[str, Any]) -> tuple[str, str]:
    """The model's outcome against the baseline that is best on dev, and that in words."""
    if "calibrated" in report:  # It has no baselines, for want of the training pairs.
        return "better", calibration(report["calibrated"])
    split, metric = report["headline"]["split"], report["headline"]["metric"]
    outcomes = {key: found["outcome"] for key, found in report["verdicts"].items()}
    best = best_baseline(report["baselines"], metric)
    sentences = [
        f"The model {_VERBS[outcomes[best]]} the best cheap baseline ({BASELINE_NAMES[best]}) "
        f"on {split} {METRIC_NAMES[metric]}."
    ]
    # Dev can be wrong about which is best, and bad news is not to be hidden by that.
    for outcome in list(_VERBS)[list(_VERBS).index(outcomes[best]) + 1 :]:
        if names := [name for key, name in BASELINE_NAMES.items() if outcomes.get(key) == outcome]:
            sentences.append(f"It {_VERBS[outcome]} the {_baselines(names)}.")
    return outcomes[best], " ".join(sentences)


def coverage(entry: Mapping[str, Any]) -> str:
    """What a split's figures were measured on."""
    parts = [counted(entry["rows"], "row"), f"{entry['cut_rows']:,} cut"]
    if entry["unlabelled_rows"]:
        parts.append(f"{entry['unlabelled_rows']:,} left out for having no label")
    if entry["unknown_rate"] is not None:
        parts.append(f"{entry['unknown_rate']:.1%} unknown words")
    text = f"{', '.join(parts)}."
    if groups := entry.get("groups"):
        by = " (rows that share text1)" if groups["by"] == "text1" else ""
        text += f" Ranking is measured on {counted(groups['used'], 'group')}{by}"
        left_out = f"; {groups['left_out']:,} with no right answer left out"
        text += f"{left_out if groups['left_out'] else ''}."
    return text


def split_cautions(
    entry: Mapping[str, Any], settings: Mapping[str, Any] | None = None
) -> list[str]:
    """What a reader should know before trusting one split's figures, of a run with `settings`."""
    found = []
    if entry.get("scores_all_equal"):
        found.append(
            "The model gives every pair the same score, so it has learned nothing. Check the "
            "text columns, or lower --learning-rate."
        )
    if entry.get("labels_all_equal"):
        found.append("All labels are equal, so a correlation means nothing: it is given as 0.")
    if beyond := entry.get("rows_beyond_scale"):
        found.append(f"The label lies beyond the model's scale in {counted(beyond, 'row')}.")
    if entry["rows"] < _FEW_ROWS:
        found.append(f"With only {counted(entry['rows'], 'row')}, the intervals are wide.")
    called = map(sum, zip(*entry.get("confusion", ()), strict=True))
    classes = zip(entry.get("per_class", {}).items(), called, strict=True)
    if never := [f'"{name}"' for (name, of), times in classes if of["rows"] and not times]:
        more = f" and {len(never) - 5} more" if len(never) > 5 else ""
        advice = "" if (settings or {}).get("class_weight") else " Try --class-weight balanced."
        found.append(f"The model never predicts {', '.join(never[:5])}{more}.{advice}")
    if entry["cut_rows"]:
        found.append(
            f"The length limit cut {counted(entry['cut_rows'], 'row')} "
            f"({entry['cut_rate']:.1%}): the model did not read their ends."
        )
    # Subwords from the hub read any word.
    has_subwords = str((settings or {}).get("vectors")).startswith("hf://")
    if (entry["unknown_rate"] or 0) > _MANY_UNKNOWN and not has_subwords:
        found.append(
            f"{entry['unknown_rate']:.0%} of the words are unknown to the model. Try --vectors."
        )
    if (groups := entry.get("groups")) and groups["all_right"] > groups["used"] / 2:
        found.append(
            f"Ranking figures say little here: {groups['all_right']:,} of {groups['used']:,} "
            "groups hold no wrong answer, so any order is perfect."
        )
    return found


def cautions(report: Mapping[str, Any]) -> list[str]:
    """What a reader should know before trusting the report's headline."""
    split, metric = report["headline"]["split"], report["headline"]["metric"]
    found = []
    if "calibrated" in report:
        if split == "dev":
            found.append("These figures are of the calibration pairs, so they lean high.")
        return found + split_cautions(report[split], report["settings"])
    if split == "dev":
        found.append(
            "There is no test split. Dev data also chose the checkpoint "
            f"{'and the threshold' if report['labels'] else 'and its temperature'}, "
            "so its figures lean high."
        )
        if report.get("assist", {}).get("share"):
            found[-1] += " The second stage was fitted on it too."
    if leak := report.get("teacher", {}).get("leak"):
        found.append(leak)
    leaks = []
    for between, shared in report["leakage"].items():
        counts = {"pair": shared["pairs"] + shared["swapped_pairs"], "group": shared["groups"]}
        if both := [counted(count, noun) for noun, count in counts.items() if count]:
            earlier, later = between.split("_")
            leaks.append(f"{later} shares {_listed(both)} with {earlier}")
    if leaks:
        found.append(f"Leakage: {'; '.join(leaks)}.")
    figures = {key: baseline[split] for key, baseline in report["baselines"].items()}
    chance = (figures.get("majority") or figures["mean"])[metric]
    for side in "text1", "text2":
        alone = figures.get(f"{side}_only")
        # Any varied guess beats a constant one on F1, so that says nothing about a side.
        if alone is None or metric in ("macro_f1", "f1"):
            continue
        if alone["intervals"][metric][0] > chance + _ONE_SIDE_SHARE * (1 - chance):
            found.append(
                f"{side} alone reaches {figure(alone[metric], metric)}, against "
                f"{figure(chance, metric)} for reading nothing: part of the task needs no matching."
            )
    return found + split_cautions(report[split], report["settings"])


def _baselines(names: list[str]) -> str:
    return f"{_listed(names)} baseline{'s' if len(names) > 1 else ''}"


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))

"""What `--assist` came to, in words."""

from collections.abc import Mapping
from typing import Any

from kmatch.report.findings import METRIC_NAMES, figure


def sentences(report: Mapping[str, Any]) -> list[str]:
    """Which assistant was taken, and what it does as a teacher and as a second stage."""
    if not (about := report.get("assist")):
        return []
    if about["name"] is None:
        tried = ", ".join(about["tried"])
        return [f"No assistant helped on dev, so this is the small model. Tried: {tried}."]
    metric = about["metric"]
    alone, plain = (figure(about[key], metric) for key in ("alone", "plain"))
    found = [
        f"The assistant is {about['name']}. Its dev {METRIC_NAMES[metric]} is {alone}, and the "
        f"small model's was {plain}."
    ]
    if "taught" in about:
        outcome = "so the student is kept" if about["is_teacher"] else "which is no gain"
        found.append(f"With it as a teacher that is {figure(about['taught'], metric)}, {outcome}.")
    if about["share"]:
        found.append(_second_stage(report))
    elif report["settings"]["assist_share"] == 0:
        found.append("There is no second stage, as you asked.")
    else:
        share = report["settings"]["assist_share"]
        asked = f" for {share:.1%} of the pairs" if share else ""
        found.append(f"As a second stage{asked} it gave no clear gain on dev, so there is none.")
    if not (about["share"] or about["is_teacher"]):
        found.append("This is the small model, unchanged.")
    return found


def chosen_point(about: Mapping[str, Any]) -> Mapping[str, float]:
    """The model's place on the curve of its dev figure against speed."""
    return next(point for point in about["curve"] if point["share"] == about["share"])


def _second_stage(report: Mapping[str, Any]) -> str:
    about, split = report["assist"], report["headline"]["split"]
    share, speed = report[split]["second_stage_share"], chosen_point(about)["pairs_per_second"]
    return (
        f"As a second stage it reads the least sure {share:.0%} of the {split} pairs. The model is "
        f"{speed / about['alone_pairs_per_second']:.1f} times as fast as the assistant alone."
    )

"""What `--assist` came to, in words."""

from collections.abc import Mapping
from typing import Any

from kmatch.report.findings import METRIC_NAMES, figure


def sentences(report: Mapping[str, Any]) -> list[str]:
    """Which assistant was taken, and what it does as a teacher and as a second stage."""
    if not (about := report.get("assist")):
        return []
    tried = [name.rpartition("/")[2] for name in about.get("tried", ())]
    if about["name"] is None:
        return [
            f"No assistant helped on dev, so this is the small model. Tried: {', '.join(tried)}."
        ]
    metric = about["metric"]
    alone, plain = (figure(about[key], metric) for key in ("alone", "plain"))
    best = f", the best of {', '.join(tried)}" if len(tried) > 1 else ""
    tuned = ", fine-tuned for an epoch" * about["is_tuned"]
    found = [
        f"The assistant is {about['name']}{best}{tuned}.",
        f"On dev, its {METRIC_NAMES[metric]} is {alone}, and the small model's {plain}.",
    ]
    if "taught" in about:
        outcome = "so it is kept" if about["is_teacher"] else "so it is discarded"
        found.append(
            f"A small model that it taught has {figure(about['taught'], metric)}, {outcome}."
        )
    found.append(_second_stage(about, report["settings"]["assist_share"]))
    if not (about["share"] or about["is_teacher"]):
        found.append("This is the small model, unchanged.")
    return found


def chosen_point(about: Mapping[str, Any]) -> Mapping[str, float]:
    """The model's place on the curve of its dev figure against speed."""
    return next(point for point in about["curve"] if point["share"] == about["share"])


def _second_stage(about: Mapping[str, Any], asked: float | None) -> str:
    if asked == 0:
        return "There is no second stage, as you asked."
    if not (share := about["share"]):
        which = f" for {asked:.1%} of the pairs" if asked else ""
        return f"As a second stage{which} it gave no clear gain on dev, so there is none."
    point = chosen_point(about)
    both = figure(point["figure"], about["metric"])
    if share == 1:
        return f"As a second stage it reads every pair, which gives {both} on dev."
    return (
        f"As a second stage it reads the least sure {share:.0%} of the pairs. That gives {both} on "
        f"dev, at {point['pairs_per_second'] / about['alone_pairs_per_second']:.1f} times the "
        "speed of the assistant alone."
    )

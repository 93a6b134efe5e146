"""What a report says of link or dedupe, for a run on known matches."""

import dataclasses
from collections.abc import Mapping
from typing import Any

HEADINGS = ("precision", "recall", "F1")

_CHOICES = {
    "label_free": "the label-free weights: no others did clearly better on held-out labels",
    "fitted": "weights fitted to your labels",
    "meaning": "weights fitted to your labels, and the first stage's sense of meaning",
    "reranker": "weights fitted to your labels, the first stage and the reranker",
}


@dataclasses.dataclass(frozen=True)
class RecordFindings:
    """The estimates as a table under `HEADINGS`, and notes on them."""

    rows: list[list[str]]
    notes: list[str]


def record_findings(about: Mapping[str, Any]) -> RecordFindings:
    """Puts `report["collection"]["records"]` into words."""
    job, trained = about["job"], about["trained"]
    rows = [[job + " one to one" * about["one_to_one"], *_cells(trained)]]
    if about["chosen"] != "label_free":
        rows.append(["with no training", *_cells(about["label_free"])])
    recall = (
        f"Recall is measured on {trained['known_pairs']:,} known pairs, by weights that were not "
        "fitted to them. It is too high if you listed only the easy ones."
        if trained["is_sample"]
        else "The known matches are mostly hard ones, so recall is the model's own estimate."
    )
    notes = [
        f"{job.capitalize()} uses {_CHOICES[about['chosen']]}.",
        f"These are estimates for tables like yours, with 95% intervals. {recall} Your labels "
        f"confirm {trained['confirmed_share']:.0%} of the accepted pairs. An unlisted pair may be "
        "right too, so precision counts it by the model's own probability.",
    ]
    if trained["reach"]:
        notes.append(
            f"Your known matches lie among the surest {trained['reach']:.0%} of the accepted "
            "pairs. Unless you listed only easy ones, many of the others are wrong: label a few "
            "with --review."
        )
    return RecordFindings(rows, notes)


def _cells(entry: Mapping[str, Any]) -> list[str]:
    figures = (entry[key] for key in ("precision", "recall", "f1"))
    return [f"{x['figure']:.0%} ({_whole(x['interval'])})" for x in figures]


def _whole(interval: list[float]) -> str:
    return " to ".join(f"{100 * end:.0f}" for end in interval)

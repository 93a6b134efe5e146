"""What a report says of the whole jobs, for a run on known matches."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from kmatch.evaluation.intervals import outcome_of
from kmatch.report import findings

HEADINGS = ("kmatch", "first stage alone", "TF-IDF", "first-stage recall")

_FIGURES = {"link": "link F1", "dedupe": "dedupe pairwise F1", "search": "search top-1 accuracy"}
_CHOICES = {
    "first_stage": "the first stage alone",
    "spelling": "the first stage and spelling",
    "reranker": "the first stage, spelling and the reranker",
}
_VERBS = {"better": "beats", "unclear": "is not clearly different from", "worse": "is worse than"}
_FEW_UNITS = 30


@dataclasses.dataclass(frozen=True)
class JobFindings:
    """The test figures as a table under `HEADINGS`, notes on them, and the verdict."""

    rows: list[list[str]]
    notes: list[str]
    outcome: str
    verdict: str


def job_findings(report: Mapping[str, Any]) -> JobFindings:
    """Puts `report["collection"]` into words. The outcome is the first job's."""
    jobs = report["collection"]["jobs"]
    rows = [[_FIGURES[name], *_cells(job["test"])] for name, job in jobs.items()]
    name, own = next(iter(jobs.items()))
    chosen = "; ".join(f"{job} uses {_CHOICES[each['chosen']]}" for job, each in jobs.items())
    notes = [
        "Figures are for the held-out test rows that have a known match, with 95% intervals. "
        "Recall is the share of them with a match among their candidates."
        + " Links are one to one."
        * report["collection"]["one_to_one"],
        f"Chosen on dev: {chosen}.",
    ]
    if intents := report["collection"].get("intents"):
        notes.append(_intents_note(intents))
    if own["test"]["units"] < _FEW_UNITS:
        notes.append("So few held-out matches give figures that mean little: aim for 300 in all.")
    outcomes = {job: outcome_of(*each["test"]["gain_interval"]) for job, each in jobs.items()}
    verdict = " ".join(
        f"{'It' if number else 'The model'} {_VERBS[found]} character TF-IDF "
        f"on test {_FIGURES[job]}."
        for number, (job, found) in enumerate(outcomes.items())
    )
    return JobFindings(rows, notes, outcomes[name], verdict)


def _intents_note(intents: Mapping[str, Any]) -> str:
    first, answered, refused = (
        f"{intents[key]:.0%}" for key in ("first_right", "answered_right", "refused")
    )
    return (
        f'That is for single rows. An index that has the column "{intents["column"]}" scores whole '
        f"intents instead. In cross-validation it ranks the right one first for {first} of the "
        f"queries, and gives it as the answer for {answered}. It refuses {refused} of the queries "
        "whose intent was held out."
    )


def _cells(entry: Mapping[str, Any]) -> list[str]:
    model, *others = (entry[key] for key in ("model", "first_stage", "tfidf"))
    values = (model["figure"], *(each["figure"] for each in others), entry["recall"])
    first, *rest = (findings.figure(value, "f1") for value in values)
    return [f"{first} ({findings.span(model['interval'], 'f1')})", *rest]

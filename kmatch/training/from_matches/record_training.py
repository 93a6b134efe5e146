"""Trains link or dedupe. Each richer model replaces a plainer one only on a clear gain."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from kmatch import console
from kmatch.matching.neighbours import nearest
from kmatch.matching.records.job import Guidance
from kmatch.matching.records.learning import Start
from kmatch.matching.records.trained import MEANING, RERANKER, TrainedEvidence
from kmatch.text.words import text_key
from kmatch.training.from_matches.record_figures import job_figures
from kmatch.training.from_matches.record_labels import LabelledTables
from kmatch.training.from_matches.record_weights import Outcome, improvement, measure

LABEL_FREE, FITTED = "label_free", "fitted"

_MOST_ROWS = 4000
_NEIGHBOURS = 10


@dataclasses.dataclass(frozen=True)
class TrainedRecords:
    """What a run keeps as `record_weights`, and what its report says of the job."""

    weights: dict[str, dict[str, Any]]
    report: dict[str, Any]


def train_records(
    labelled: LabelledTables, evidence: TrainedEvidence, taught: Collection[str], seed: int
) -> TrainedRecords:
    """Tries fitted weights, and then those with the first stage and with the reranker too.

    Args:
        labelled: The training tables.
        evidence: The first stage and the reranker.
        taught: The texts whose matches those two have learned. Their evidence is too good for
            these rows, so it is weighed on the others.
        seed: Of the samples and the folds.
    """
    with console.progress(f"Fitting {labelled.kind}"):
        if len(labelled) > _MOST_ROWS:
            labelled = labelled.take(_sample(labelled, evidence, seed))
        outcomes = {LABEL_FREE: measure(labelled, Guidance())}
        if fitted := improvement(outcomes[LABEL_FREE], None, seed):
            outcomes[FITTED] = fitted
        keys = set(map(text_key, taught))
        is_held_out = np.array([text_key(text) not in keys for text in labelled.texts])
        if labelled.has_matches_among(is_held_out):
            start = (fitted or outcomes[LABEL_FREE]).start
            outcomes |= _with_evidence(labelled.take(is_held_out), start, evidence, seed)
    return _trained(outcomes)


def _with_evidence(
    held_out: LabelledTables, start: Start, evidence: TrainedEvidence, seed: int
) -> dict[str, Outcome]:
    best, outcomes = measure(held_out, Guidance(start)), {}
    for name, each in {MEANING: TrainedEvidence(evidence.encode), RERANKER: evidence}.items():
        found = improvement(best, each, seed)
        if found and found.start.weights.get(name, 0) > 0:
            best = outcomes[name] = found
    return outcomes


def _trained(outcomes: Mapping[str, Outcome]) -> TrainedRecords:
    """The last outcome is the best."""
    name, chosen = list(outcomes.items())[-1]
    job = chosen.labelled.kind
    # With no weights stored, the run follows the defaults of later releases.
    weights = {} if name == LABEL_FREE else {job: dataclasses.asdict(chosen.start)}
    report = {
        "job": job,
        "chosen": name,
        "one_to_one": chosen.labelled.is_one_to_one,
        "trained": job_figures(chosen),
        LABEL_FREE: job_figures(outcomes[LABEL_FREE]),
    }
    return TrainedRecords(weights, report)


def _sample(labelled: LabelledTables, evidence: TrainedEvidence, seed: int) -> np.ndarray:
    """Chooses `_MOST_ROWS`: labelled rows, with their known matches and then their nearest."""
    lots = np.random.default_rng(seed).random(len(labelled))[labelled.units]
    rows = np.flatnonzero(labelled.is_labelled)
    rows = rows[np.argsort(lots[rows], kind="stable")[: _MOST_ROWS // 2]]
    vectors = evidence.encode(labelled.texts)
    neighbours = nearest(vectors[rows], vectors, _NEIGHBOURS)[0].T.ravel()
    ranked = np.r_[rows, neighbours[neighbours >= 0]]
    firsts = np.sort(np.unique(ranked, return_index=True)[1])
    return np.isin(np.arange(len(labelled)), ranked[firsts[:_MOST_ROWS]])

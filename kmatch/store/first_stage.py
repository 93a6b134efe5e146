"""The file of a first stage: a NumPy archive, with its settings as JSON in one of the arrays."""

import dataclasses
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError
from kmatch.store import archives, names, upgrade, versions
from kmatch.text.rules import TextRules

Sides = tuple[tuple[str, ...], ...]
"""The fields of the left table, and those of the right. Empty if they are not known."""

_ARRAYS = ("terms", "counts", "learned", "table")
_SCORER_KEYS = ("spelling", "quick", "reranked", "threshold")


@dataclasses.dataclass(frozen=True, eq=False)
class StoredFirstStage:
    """All that is in the file. Of the training text it holds hashed buckets, and no word.

    Attributes:
        fields: What it was trained on.
        scorers: The arguments of each job's `CandidateScorer`.
        record_weights: For link and for dedupe, the `weights` and the `match_rate` to start from.
        rules: How text becomes words.
        texts: How many texts were counted.
        terms: The buckets that those texts have a term in.
        counts: For each of `terms`, how many texts do.
        pieces, subwords, learned, table, spelling_share: As in `FirstStage`.
        intent_scorer: The arguments of its `IntentScorer`, if it was trained on intents.
    """

    fields: Sides
    scorers: dict[str, dict[str, Any]]
    record_weights: dict[str, dict[str, Any]]
    rules: TextRules
    texts: int
    terms: np.ndarray
    counts: np.ndarray
    pieces: list[str]
    subwords: bool
    learned: np.ndarray
    table: np.ndarray
    spelling_share: float
    intent_scorer: dict[str, Any] | None = None


def read(run: Path) -> StoredFirstStage:
    """The first stage of a run on known matches."""
    path = run / names.FIRST_STAGE
    if not path.exists():
        raise InputError(f"{run} has no {names.FIRST_STAGE} yet. Run its training command again.")
    return from_bytes(path.read_bytes(), path)


def write(run: Path, stored: StoredFirstStage) -> None:
    """Writes it into a run, whole or not at all."""
    with atomic.writing(run / names.FIRST_STAGE) as draft:
        draft.write_bytes(to_bytes(stored))


def to_bytes(stored: StoredFirstStage) -> bytes:
    """The file's content."""
    settings = {
        "format_version": versions.FIRST_STAGE,
        "fields": stored.fields,
        "scorers": stored.scorers,
        "record_weights": stored.record_weights,
        "intent_scorer": stored.intent_scorer,
        "rules": dataclasses.asdict(stored.rules),
        "texts": stored.texts,
        "pieces": stored.pieces,
        "subwords": stored.subwords,
        "spelling_share": stored.spelling_share,
    }
    arrays = {name: getattr(stored, name) for name in _ARRAYS}
    file = io.BytesIO()
    np.savez_compressed(
        file, settings=np.frombuffer(json.dumps(settings).encode(), np.uint8), **arrays
    )
    return file.getvalue()


def from_bytes(content: bytes, source: Path) -> StoredFirstStage:
    """Reads a file of any format so far. Messages call it `source`."""
    remedy = "Restore it from a copy, or make it again."
    with archives.opened(io.BytesIO(content), source, remedy) as archive:
        settings = json.loads(archives.read_array(archive, "settings.npy").tobytes())
        versions.refuse_newer(source, settings, versions.FIRST_STAGE)
        settings = upgrade.first_stage_settings(settings)
        arrays = {name: archives.read_array(archive, f"{name}.npy") for name in _ARRAYS}
        intents = settings.get("intent_scorer")
        return StoredFirstStage(
            fields=tuple(map(tuple, settings["fields"])),
            scorers={
                job: {key: scorer[key] for key in _SCORER_KEYS}
                for job, scorer in settings["scorers"].items()
            },
            record_weights=settings.get("record_weights", {}),
            rules=TextRules(**settings["rules"]),
            texts=settings["texts"],
            pieces=settings["pieces"],
            subwords=settings["subwords"],
            spelling_share=settings["spelling_share"],
            intent_scorer=intents and {key: intents[key] for key in ("column", "weights")},
            **arrays,
        )

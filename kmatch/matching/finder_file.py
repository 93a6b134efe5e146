"""A first stage and its judges on disk: one NumPy archive, which holds no code."""

import dataclasses
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.judge import Judge
from kmatch.matching.spelling import Spelling
from kmatch.matching.terms import BUCKETS, Reader
from kmatch.text.rules import TextRules

NAME = "first_stage.npz"
FORMAT = 1

Columns = tuple[tuple[str, ...], tuple[str, ...]]

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError)


@dataclasses.dataclass(frozen=True)
class Learned:
    """What a run knows of collections, besides its reranker.

    Attributes:
        first_stage: Finds candidates.
        judges: Each job's. With none, the reranker's own probability and threshold decide.
        columns: The fields of the left and the right table that it was trained on.
    """

    first_stage: FirstStage
    judges: dict[str, Judge]
    columns: Columns | None = None


def write(folder: Path, learned: Learned) -> None:
    """Writes it whole or not at all."""
    stage = learned.first_stage
    settings = {
        "format_version": FORMAT,
        "columns": learned.columns,
        "judges": {job: dataclasses.asdict(judge) for job, judge in learned.judges.items()},
        "rules": dataclasses.asdict(stage.spelling.read.rules),
        "texts": stage.spelling.size,
        "pieces": stage.pieces,
        "subwords": stage.subwords,
        "spelling_share": stage.spelling_share,
    }
    terms = np.flatnonzero(stage.spelling.counts).astype(np.int32)
    with atomic.writing(folder / NAME) as draft:
        np.savez_compressed(
            draft,
            settings=np.frombuffer(json.dumps(settings).encode(), np.uint8),
            terms=terms,
            counts=stage.spelling.counts[terms],
            learned=stage.learned,
            table=stage.table,
        )


def read(folder: Path) -> Learned:
    """Reads what `write` wrote."""
    path = folder / NAME
    try:
        with np.load(path) as arrays:
            settings = json.loads(arrays["settings"].tobytes())
            if (version := settings["format_version"]) <= FORMAT:
                counts = np.zeros(BUCKETS, np.int32)
                counts[arrays["terms"]] = arrays["counts"]
                reader = Reader(TextRules(**settings["rules"]))
                stage = FirstStage(
                    Spelling(reader, counts, settings["texts"]),
                    settings["pieces"],
                    settings["subwords"],
                    arrays["learned"],
                    arrays["table"],
                    settings["spelling_share"],
                )
                judges = {job: Judge(**each) for job, each in settings["judges"].items()}
                sides = settings["columns"]
                return Learned(stage, judges, sides and (tuple(sides[0]), tuple(sides[1])))
    except _DAMAGED:
        raise InputError(f"{path} is damaged. Restore it from a copy, or train again.") from None
    raise InputError(
        f"{path} has format {version}, and this kmatch reads up to {FORMAT}. Upgrade kmatch."
    )

"""A run on known matches: the first stage, an ordinary run on its near misses, then scorers."""

import dataclasses
import functools
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kmatch import console, runtime
from kmatch.data import Splits
from kmatch.data.known_matches import KnownMatches
from kmatch.errors import InputError
from kmatch.matching.records.trained import TrainedEvidence
from kmatch.matching.reranker import rerank
from kmatch.matching.trained_model import TrainedModel
from kmatch.model import loading
from kmatch.store import first_stage, labels
from kmatch.store.runs import read_report
from kmatch.tables.field_names import FieldNames
from kmatch.text.vectors import check_source
from kmatch.training import cluster
from kmatch.training.folder import RunFolder
from kmatch.training.from_matches.entities import TRAIN, split_by_entity
from kmatch.training.from_matches.intent_fitting import IntentExamples
from kmatch.training.from_matches.near_misses import pairs_for_reranker
from kmatch.training.from_matches.record_labels import LabelledTables
from kmatch.training.from_matches.record_training import train_records
from kmatch.training.run_report import write_report
from kmatch.training.settings import Settings
from kmatch.training.starting_model import StartingModel
from kmatch.training.trained_pairs import SeenPairs

# Near misses repeat a few rows many times, so there are fewer passes over them than usual.
_EPOCHS = 8


def train_on_matches(
    known: KnownMatches,
    out: str | os.PathLike[str],
    settings: Settings,
    train_in: Callable[[RunFolder, Splits, Settings], Any],
) -> dict[str, Any]:
    """`kmatch.train` for known matches. `train_in` trains the reranker."""
    if cluster.worker_count() > 1:
        raise InputError("Training on known matches runs on one machine: unset TF_CONFIG.")
    if settings.positive_label is not None:  # It has told the reader which rows are matches.
        settings = dataclasses.replace(settings, positive_label=None)
    check_source(settings.vectors)
    start = None if settings.init is None else StartingModel(settings.init)
    fitted = start.fit_settings(settings) if start else settings
    seen = SeenPairs.read(start.folder) if start else SeenPairs()
    labelled = LabelledTables.of(known)
    entities = split_by_entity(known, settings.seed, seen.trained)
    folder = RunFolder(out, settings, entities.fingerprint(), inherited=seen)
    with folder.locked():
        folder.earlier_choices()
        if folder.is_finished() and folder.first_stage.exists():
            console.note(f"{folder.path} holds this run already, finished.")
            return read_report(folder.path)

    runtime.import_tensorflow_quietly()
    from kmatch.exporting.reranker import pair_scorer, write_onnx_form
    from kmatch.training.from_matches.fitting import Fitting

    if start:
        start.warn_of_first_stage()
    fitting = Fitting(entities, fitted, IntentExamples.of(known, entities))
    name = Path(known.source).name
    data = pairs_for_reranker(fitting.entities, fitting.vectors, name, settings.seed)
    fields = FieldNames(known.left.fields, (known.right or known.left).fields)
    data = dataclasses.replace(data, train=data.train.replace(fields=fields))
    if start:
        data, _ = start.fit_data(data, fitted, folder.path)
    elif fitted.matches_softly:
        fitted = dataclasses.replace(fitted, epochs=fitted.epochs or _EPOCHS)
    if not folder.report.exists():
        train_in(folder, data, fitted)
    with folder.locked():
        reranker = pair_scorer(loading.load(folder.path, compile=False))
        write_onnx_form(reranker, folder.path)
        score_pairs = functools.partial(rerank, reranker)
        scorer, figures = fitting.scorer(score_pairs)
        intent_scorer, intent_figures = fitting.intent_scorer()
        figures |= intent_figures
        taught = list(itertools.compress(entities.texts, entities.known_in(TRAIN)))
        evidence = TrainedEvidence(fitting.stage.encode, score_pairs)
        records = train_records(labelled, evidence, taught, settings.seed)
        figures["records"] = records.report
        write_report(read_report(folder.path) | {"collection": figures}, folder.path)
        stage = fitting.final_stage()
        sides = fields.text1, fields.text2
        model = TrainedModel(lambda _: stage, lambda: reranker, scorer, sides)
        model = dataclasses.replace(
            model, record_weights=records.weights, intent_scorer=intent_scorer
        )
        labels.write(folder.path, labelled.to_stored())
        # This goes last, since it marks the run as finished.
        first_stage.write(folder.path, model.to_stored())
    return read_report(folder.path)

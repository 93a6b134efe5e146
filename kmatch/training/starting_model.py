"""Fits a run's settings and data to the trained model that it goes on from."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import console, runtime
from kmatch.data import Pairs, Splits
from kmatch.data.labels import MATCH, NO_MATCH, named_positive_label
from kmatch.errors import InputError
from kmatch.model.saved import Saved
from kmatch.store.names import FIRST_STAGE
from kmatch.tables.cell_values import truth
from kmatch.training import defaults, trained_pairs
from kmatch.training.catalogue import ENCODERS
from kmatch.training.folder import as_json
from kmatch.training.settings import Settings
from kmatch.training.stored_split import with_stored_split
from kmatch.training.trained_pairs import SeenPairs

# Scores that pass the model's scale by more than this share of it are on another scale.
_SCALE_SLACK = 0.25


class StartingModel(Saved):
    """The model that `Settings.init` names."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        super().__init__(source)
        if self.file is None:
            raise InputError(f"{source} is a reranker. To fine-tune it, use --preset, not --init.")

    @property
    def encoder(self) -> Any:
        """Its encoder as `Settings` takes it: a name, or a user's own class."""
        registered = self.config["encoder"]["registered_name"]
        for name, each in ENCODERS.items():
            if registered == f"kmatch>{each.class_name}":
                return name
        runtime.import_tensorflow_quietly()
        return type(self.model.encoder)

    def refuse(self, setting: str, own: Any, asked: Any) -> InputError:
        """The error for a setting that the model has already decided."""
        has = f"its {setting} is {own}, not {asked}" if own else f"its {setting} is settled"
        return InputError(
            f"The run goes on from {self.source}, and {has}. Leave that setting out, or train a "
            "new model without --init."
        )

    def warn_of_first_stage(self) -> None:
        """Says that only the reranker goes on, if the run was trained on known matches."""
        if self.folder and (self.folder / FIRST_STAGE).exists():
            console.caution(
                f"--init takes only the reranker of {self.folder}. The first stage learns afresh "
                "from known matches, so give the old ones too."
            )

    def fit_settings(self, given: Settings) -> Settings:
        """`given`, with all that the model decides. Refuses a setting that says otherwise."""
        earlier, asked = self.report.get("settings", {}), as_json(given)
        options = dict(earlier.get("encoder_options") or {})
        preprocessor = self.config["encoder"]["config"]["preprocessor"]
        # Python cannot tell a default from a choice, so `re2` never conflicts.
        if given.encoder not in ("re2", self.encoder):
            raise self.refuse("encoder", self.encoder, asked["encoder"])
        known = options | self.config["encoder"]["config"] | preprocessor["config"]
        for name, value in asked["encoder_options"].items():
            if known.get(name) != value:
                raise self.refuse(name, known.get(name), value)
        for name, default in (("preset", None), ("vectors", "auto"), ("head", None)):
            own = earlier.get(name)
            is_none = asked[name] in (None, "none") and name in earlier and own in (None, "none")
            if asked[name] not in (default, own) and not is_none:
                raise self.refuse(f"choice of {name}", own, asked[name])
        if given.symmetric and not self.config["symmetric"]:
            raise self.refuse("score", "of one order", "symmetric")
        positive = self.task.positive_label
        if (label := given.positive_label) is not None and (
            positive is None or named_positive_label(self.task.labels, label) != positive
        ):
            raise self.refuse("positive label", positive or "none", label)
        settings = dataclasses.replace(
            given,
            encoder=self.encoder,
            encoder_options=options,
            preset=earlier.get("preset"),
            vectors=None if earlier.get("vectors") == "auto" else earlier.get("vectors"),
            head=earlier.get("head"),
            symmetric=self.config["symmetric"],
            positive_label=positive,
        )
        is_soft = preprocessor["class_name"] == "SoftMatchPreprocessor"
        if settings.matches_softly != is_soft:
            return dataclasses.replace(settings, encoder_options=options | {"soft_match": is_soft})
        return settings

    def fit_data(self, data: Splits, settings: Settings, out: Path) -> tuple[Splits, SeenPairs]:
        """`data` with the model's labels and clean dev and test splits, and what the model saw."""
        if self.folder and out.exists() and out.samefile(self.folder):
            raise InputError(f"{out} holds the model to go on from. Give --out a new folder.")
        data = with_stored_split(data, [self.folder] if self.folder else [])
        seen = SeenPairs.of(self, data)
        if not seen.is_complete:
            trained_pairs.caution_of_no_record(self.source)
        if self.record.get("calibrated", {}).get("requirement"):
            console.caution(
                f"The threshold of {self.source} met a requirement, and the new model's will not: "
                "calibrate it again."
            )
        data = self._with_own_labels(data)
        epochs = settings.epochs or defaults.for_data(settings, data)["epochs"]
        train = data.train.for_epoch(0, 0) if settings.teacher else data.train
        keys = seen.after_training(train, epochs + 1, settings.seed).trained
        reason = f"{self.source} was trained on, or this run is"
        fitted = trained_pairs.held_out_without(data, keys, reason)
        if 2 * (left := len(fitted.dev)) < len(data.dev):
            console.caution(f"That leaves {left:,} dev pairs. --dev takes a file of others.")
        vars(fitted)["scale"] = self.task.scale  # In place of the range of these scores.
        return fitted, seen

    def _with_own_labels(self, data: Splits) -> Splits:
        task, train = self.task, data.train
        names: Sequence[str] = task.labels
        if train.negatives:
            if task.positive is None:
                raise InputError(
                    f"{data.name} holds only matches, and {self.source} needs labels: "
                    f"{', '.join(task.labels) or 'scores'}."
                )
            names = [MATCH if each == task.positive_label else NO_MATCH for each in task.labels]
            if list(map(truth, names)) != list(map(truth, task.labels)):
                console.note("The negatives are drawn once, to take the model's labels.")
                train = train.for_epoch(0, 0)

        def relabelled(pairs: Pairs) -> Pairs:
            if pairs.negatives:
                return pairs
            if not task.labels:
                pairs.scores()
                return pairs
            ids = pairs.label_ids(names).tolist()
            return pairs.replace(labels=[task.labels[i] if i >= 0 else None for i in ids])

        try:
            parts = relabelled(train), relabelled(data.dev), data.test and relabelled(data.test)
        except InputError as error:
            does = f"has the labels {', '.join(task.labels)}" if task.labels else "predicts scores"
            raise InputError(
                f"{error} {self.source} {does}: use the same, or train without --init."
            ) from None
        if task.scale:
            self._check_scale(train, task.scale)
        return dataclasses.replace(
            data, train=parts[0], dev=parts[1], test=parts[2], labels=task.labels
        )

    def _check_scale(self, train: Pairs, scale: tuple[float, float]) -> None:
        scores, (low, high) = train.scores(), scale
        least, most, slack = np.nanmin(scores), np.nanmax(scores), _SCALE_SLACK * (high - low)
        both = f"The scores go from {least:g} to {most:g}, and those of {self.source} from "
        both += f"{low:g} to {high:g}."
        if least < low - slack or most > high + slack:
            raise InputError(f"{both} Use the same scale, or train without --init.")
        if most - least <= slack:
            console.warn(f"{both} Are they on the same scale?")
        self.task.check_pairs(train)

"""A run's folder: whose it is, and how far it has got."""

import contextlib
import dataclasses
import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from kmatch import atomic
from kmatch.data import Pairs, Splits
from kmatch.errors import InputError
from kmatch.model import loading
from kmatch.model.scored import Scored
from kmatch.store import names, runs, versions
from kmatch.store.archives import read_npz, write_npz
from kmatch.text.vectors import AUTO, NONE, is_model_folder
from kmatch.training import own_files
from kmatch.training.catalogue import registered_name
from kmatch.training.settings import Settings
from kmatch.training.trained_pairs import SeenPairs

_REPORT_KEYS = {"format_version", "data", "headline", "settings", "training", "dev", "baselines"}


@dataclasses.dataclass
class Progress:
    """What a run has done, besides changing its weights.

    Attributes:
        history: The logs of each evaluation so far.
        best: The place in `history` of the model that is kept.
        seconds: The time spent training.
    """

    history: list[dict[str, float]] = dataclasses.field(default_factory=list)
    best: int = 0
    seconds: float = 0.0

    def is_stale(self, patience: int) -> bool:
        """Whether the last `patience` evaluations all fell short of the best."""
        return len(self.history) - 1 - self.best >= patience


class RunFolder:
    """The files of a run. Each is written whole or not at all.

    Args:
        data: The splits, or the fingerprint of a collection, from which the run makes its own.

    Attributes:
        kept_defaults: Those of an earlier release, which began this run or its comparison.
        inherited: What the model that the run goes on from had seen.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        settings: Settings,
        data: Splits | str,
        kept_defaults: Mapping[str, Any] | None = None,
        inherited: SeenPairs | None = None,
    ) -> None:
        self.kept_defaults = dict(kept_defaults or {})
        self.inherited = inherited or SeenPairs()
        self.path = Path(path)
        self.model = self.path / names.MODEL
        self.logs = self.path / "logs"
        self.report = self.path / names.REPORT
        self.page = self.path / names.REPORT_PAGE
        self.checkpoint = self.path / names.CHECKPOINT
        self.scores = self.path / names.SCORES
        self.teacher = self.path / names.TEACHER_SCORES
        self.first_stage = self.path / names.FIRST_STAGE
        self.trials = self.path / names.TRIALS
        self._record = self.path / names.RECORD
        self.pretrained: str | None = None
        transfer = _identify_pairs(settings.transfer)
        given = as_json(settings) | {"transfer": transfer}
        given["vectors"] = _identify(settings.vectors)
        if settings.init is not None:
            given["init"] = identify_model(settings.init)
        for name in ("teacher", "assist"):
            if (source := getattr(settings, name)) in settings.helpers:
                given[name] = identify_model(source)
        prints: dict[str, Any]
        if isinstance(data, str):
            prints = dict.fromkeys(("train", "dev", "test", "labels")) | {"collection": data}
        else:
            prints = {**fingerprints(data), "labels": list(data.labels)}
            if settings.teacher is not None:
                prints["unlabelled"] = data.unlabelled.fingerprint() if data.unlabelled else None
        self._identity = {"settings": given, "data": prints}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second process from training here."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and a run needs a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        if not self._record.exists():
            own_files.refuse_foreign(self.path, [".lock"])  # Taking a lock empties its file.
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{self.path}: another process is training here.") from None
        with lock:
            atomic.remove_drafts(self.path)
            yield

    def earlier_choices(self) -> dict[str, Any] | None:
        """The defaults that this run began with, or None if it is new. Refuses another's folder."""
        record = self._read_record()
        if record is None:
            return None
        self.kept_defaults = record["kept_defaults"]
        self.pretrained = record.get("pretrained")
        defaults, now = as_json(Settings()), self._identity["settings"]
        changes = [
            f"{name} was {_worded(earlier)} and is now {_worded(value)}"
            for name, value in now.items()
            if (earlier := record["settings"].get(name, defaults[name])) != value
        ]
        data = self._identity["data"]
        if differing := [name for name in data if record["data"].get(name) != data[name]]:
            changes.append(f"the data differ ({', '.join(differing)})")
        if changes:
            raise InputError(
                f"{self.path} holds another run: {'; '.join(changes)}. "
                "To go on with it, give the same data and settings. Or choose another folder."
            )
        return record["chosen"]

    def is_finished(self, needs_model: bool = True) -> bool:
        """Whether the run has ended. Refuses one that has lost what it cannot go on without."""
        report_fault = self._report_fault()
        if report_fault is None:
            if needs_model and (fault := self._model_fault()):
                raise InputError(f"{self.model} {fault}, and the run had finished. {runs.WAY_OUT}")
            return True
        if self.checkpoint.exists():
            if fault := self._model_fault():
                raise InputError(
                    f"{self.model} {fault}, so the run cannot resume. Restore it from a copy, or "
                    f"delete {self.checkpoint} to train from the start."
                )
        elif self.report.exists() or self.scores.exists():
            fault = self._model_fault()
            model = f"{self.model} {fault}." if fault else f"{self.model} can still be used."
            raise InputError(
                f"{self.report} {report_fault}, and the run had finished. {model} {runs.WAY_OUT}"
            )
        return False

    def _read_record(self) -> dict[str, Any] | None:
        """`run.json`, checked, or None if no work is stored here and no file is in the way."""
        has_work = any(path.exists() for path in (self.model, self.checkpoint, self.report))
        record = runs.read_record(self.path)
        if has_work and not record:
            raise InputError(
                f"{self.path} holds a model or report, but no readable {names.RECORD} to say "
                "whose. Choose another folder."
            )
        if "calibrated" in record:
            raise InputError(f"{self.path} holds a calibrated run. Choose another folder.")
        if not has_work:
            if not record.keys() >= set(runs.RECORD_PARTS):
                own_files.refuse_foreign(self.path, names.RUN_FILES)
                if record or self.page.exists():
                    raise InputError(
                        f"{self._record if record else self.page} is no part of a run, and would "
                        "be replaced. Move it, or choose another folder."
                    )
            own_files.refuse_foreign(self.path, (self.page.name, self.scores.name))
            return None
        for key in runs.RECORD_PARTS:
            if not isinstance(record.get(key), dict):
                raise runs.damaged_record(self.path, key)
        lacking = {"train", "dev", "test", "labels"} - record["data"].keys()
        if wrong := lacking | (record["chosen"].keys() - self._identity["settings"].keys()):
            raise runs.damaged_record(self.path, min(wrong))
        if not self.report.exists():
            own_files.refuse_foreign(self.path, [self.page.name])
        return record

    def _model_fault(self) -> str | None:
        if not self.model.exists():
            return "is missing"
        with contextlib.suppress(Exception), zipfile.ZipFile(self.model) as archive:
            if archive.testzip() is None:
                return None
        return "is damaged"

    def _report_fault(self) -> str | None:
        if not self.report.exists():
            return "is missing"
        return None if runs.read_if_whole(self.report).keys() >= _REPORT_KEYS else "is damaged"

    def begin(self, chosen: dict[str, Any]) -> None:
        """Records whose folder this is."""
        record: dict[str, Any] = {
            "format_version": versions.RUN,
            **self._identity,
            "chosen": chosen,
            "pretrained": self.pretrained,
        }
        if self.kept_defaults:
            record["kept_defaults"] = self.kept_defaults
        atomic.write_text(self._record, json.dumps(record, indent=2, default=str) + "\n")

    def remove_trials(self) -> None:
        """Deletes the runs that an assisted run made on its way, and nothing else."""
        with contextlib.suppress(OSError):  # The folder may be read-only, or hold other files.
            for record in self.trials.glob(f"*/{names.RECORD}"):
                if record.parent.name.partition("-")[0] in ("plain", "tuned", "taught"):
                    shutil.rmtree(record.parent)
            self.trials.rmdir()

    def save(self, progress: Progress, variables: Sequence[Any]) -> None:
        """Stores all that resuming needs."""
        state = np.frombuffer(json.dumps(dataclasses.asdict(progress)).encode(), np.uint8)
        write_npz(self.checkpoint, *(variable.numpy() for variable in variables), progress=state)

    def restore(self, variables: Sequence[Any]) -> Progress:
        """Sets `variables` as they were at the last evaluation, if there was one."""
        if not self.checkpoint.exists():
            return Progress()
        try:
            arrays = read_npz(self.checkpoint)
            for number, variable in enumerate(variables):
                variable.assign(arrays[f"arr_{number}"])
            return Progress(**json.loads(arrays["progress"].tobytes()))
        except (KeyError, ValueError):
            raise InputError(
                f"{self.checkpoint} is damaged. Delete it to train from the start."
            ) from None


def write_scores(path: Path, scored: Mapping[str, Scored], seen: SeenPairs) -> None:
    """Stores the held-out rows' answers, for `compare`, and the pairs that were `seen`."""
    arrays: dict[str, Any] = {
        f"{split}_{name}": getattr(each, name)
        for split, each in scored.items()
        for name in ("probabilities", "predicted")
    }
    with atomic.writing(path) as draft:
        np.savez_compressed(draft, **arrays, **seen.arrays())


def as_json(settings: Settings) -> dict[str, Any]:
    """The settings in JSON's own types."""

    def plain(value: Any) -> Any:
        if isinstance(value, Pairs):
            return _identify_pairs(value)
        if isinstance(value, type):
            return registered_name(value)
        if hasattr(value, "get_config"):
            config = {key: each for key, each in value.get_config().items() if key != "name"}
            return {"class": type(value).__name__, **config}
        return dict(value) if hasattr(value, "keys") else str(value)

    return json.loads(json.dumps(vars(settings), default=plain))


def fingerprints(data: Splits) -> dict[str, str | None]:
    """Each split's fingerprint, as `run.json` has it."""
    splits = {"train": data.train, "dev": data.dev, "test": data.test}
    return {name: pairs.fingerprint() if pairs else None for name, pairs in splits.items()}


def is_recorded(data: Splits, record: Mapping[str, Any]) -> bool:
    """Whether these are the splits and labels in the `data` of a `run.json`."""
    identity = {**fingerprints(data), "labels": list(data.labels)}
    return all(record.get(name) == value for name, value in identity.items())


def digest(path: Path) -> str:
    """A hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identify_model(source: str | os.PathLike[str]) -> str:
    """A model as `run.json` has it: by its name on the hub, or else by its content."""
    place = loading.locate(source)
    if isinstance(place, str) and place.startswith("hf://"):
        return place
    weights = place if isinstance(place, Path) else Path(place, "model.safetensors")
    return f"a model with hash {digest(weights)[:16]}" if weights.is_file() else str(place)


def _identify_pairs(pairs: str | os.PathLike[str] | Pairs | None) -> str | None:
    if pairs is None:
        return None
    if isinstance(pairs, Pairs):
        return f"pairs with hash {pairs.fingerprint()[:16]}"
    if not isinstance(pairs, str | os.PathLike):
        raise InputError(f"transfer is a file or Pairs, not {type(pairs).__name__}.")
    if not (path := Path(pairs).expanduser()).is_file():
        raise InputError(f"{pairs}: no such file. --transfer takes one file of pairs.")
    return f"a file with hash {digest(path)[:16]}"


def _identify(vectors: str | os.PathLike[str] | None) -> str | None:
    """Names vectors by their content, so that a run can move to where their path differs."""
    if vectors is None or vectors == NONE:
        return None
    if is_model_folder(vectors):
        return identify_model(vectors)
    if vectors == AUTO or not Path(vectors).is_file():
        return str(vectors)
    with Path(vectors).open("rb") as file:
        start = hashlib.sha256(file.read(2**20)).hexdigest()[:12]
    return f"{Path(vectors).name} ({Path(vectors).stat().st_size} bytes, {start})"


def _worded(setting: Any) -> str:
    return "not set" if setting is None else json.dumps(setting)

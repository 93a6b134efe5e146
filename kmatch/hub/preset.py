"""Finds a pretrained model's files."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils import disable_progress_bars

from kmatch import console
from kmatch.errors import InputError

WEIGHTS = "model.safetensors"
# Settings and vocabularies. Nothing that holds code or a pickle is ever fetched.
_SMALL_FILES = [
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "*_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
]
# How long the hub has to answer. With nothing in the cache to fall back on, it gets longer.
_PATIENCE_SECONDS, _PATIENCE_WITHOUT_CACHE = 5, 20
_BUSY = {429, 502, 503, 504}
_NOT_FOUND = errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.EntryNotFoundError
_PAUSE_SECONDS = (1, 2, 4, 8, 16)


def cached_commit(name: str) -> str | None:
    """The commit that `hf://NAME[@REVISION]` has in the hub's cache on this machine, if any."""
    repository, revision = _parsed(name)
    path = huggingface_hub.try_to_load_from_cache(repository, "config.json", revision=revision)
    return Path(path).parent.name if isinstance(path, str) else None


def at_commit(name: str, commit: str | None) -> str:
    """`hf://NAME@COMMIT`, which names the same files for ever."""
    return f"hf://{_parsed(name)[0]}@{commit}" if commit else name


class Preset:
    """The files of `hf://NAME`, `hf://NAME@REVISION` or a local folder.

    The weights are downloaded only when asked for, so an unsuitable model is refused quickly.
    If the hub does not answer, only its cache is read.
    """

    def __init__(self, preset: str | os.PathLike[str]) -> None:
        self.name = os.fspath(preset)
        self._on_hub = self.name.startswith("hf://")
        self.folder = Path(preset).expanduser()
        if self._on_hub:
            self._repository, revision = _parsed(self.name)
            with self._explaining_failures():
                self._offline = not self._hub_answers(revision)
            self.folder = self._download(_SMALL_FILES, revision)
        if not self.folder.is_dir():
            raise InputError(
                f"{self.name} is not a folder. Name a model on the Hugging Face hub as hf://NAME, "
                "such as hf://sentence-transformers/all-MiniLM-L6-v2."
            )

    def has(self, file: str) -> bool:
        """Whether the model has this settings or vocabulary file."""
        return (self.folder / file).is_file()

    def text(self, file: str) -> str:
        """The content of a file that the model must have."""
        if not self.has(file):
            raise self.error(f"{file} is missing. It should be a model in Hugging Face's format.")
        try:
            return (self.folder / file).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise self.error(f"{file} is not UTF-8 text. Fetch it again.") from None

    def json(self, file: str, kind: type = dict, *, required: bool = False) -> Any:
        """A JSON file's `dict` or `list`, which is empty if the model has no such file."""
        if not required and not self.has(file):
            return kind()
        try:
            content = json.loads(self.text(file))
        except json.JSONDecodeError as error:
            raise self.error(f"{file}, line {error.lineno}: not JSON. Fetch it again.") from None
        if not isinstance(content, kind):
            raise self.error(f"{file} does not hold the usual settings. Fetch it again.")
        return content

    def fetch(self, files: list[str]) -> bool:
        """Downloads those of some more files that the model has. False if they are out of reach."""
        try:
            if self._on_hub:
                # The hub's client warns if no file matches, and config.json always does.
                self._download([*files, "config.json"], self.folder.name)
        except InputError:
            return False
        return True

    def weights_path(self) -> Path:
        """The weights' file, downloaded if need be."""
        path = self.folder / WEIGHTS
        if self._on_hub and not path.is_file():
            bars = contextlib.nullcontext() if console.draws_progress() else disable_progress_bars()
            lacking = contextlib.suppress(errors.RemoteEntryNotFoundError)
            with self._explaining_failures(), bars, lacking:
                self._ask(huggingface_hub.hf_hub_download, self.folder.name, filename=WEIGHTS)
        if not path.is_file():
            raise self.error(
                f"{WEIGHTS} is missing. Pickled weights (pytorch_model.bin) are not read, since "
                "they can run code: load the model in transformers and call save_pretrained."
            )
        return path

    def error(self, message: str) -> InputError:
        """An error that names this model."""
        return InputError(f"{self.name}: {message}")

    def _hub_answers(self, revision: str | None) -> bool:
        """Whether the hub says anything of the model in time. A download would wait for ever."""
        patience = _PATIENCE_SECONDS if cached_commit(self.name) else _PATIENCE_WITHOUT_CACHE
        url = huggingface_hub.hf_hub_url(self._repository, WEIGHTS, revision=revision)
        try:
            found = huggingface_hub.get_hf_file_metadata(url, timeout=patience)
        except (OSError, errors.HTTPError) as error:
            return isinstance(error, _NOT_FOUND) or _is_busy(error)
        return found.commit_hash is not None  # A proxy's own page has none.

    def _download(self, files: list[str], revision: str | None) -> Path:
        # Progress bars would show even when all is cached.
        with self._explaining_failures(), disable_progress_bars():
            return self._ask(huggingface_hub.snapshot_download, revision, allow_patterns=files)

    def _ask(self, download: Callable[..., Any], revision: str | None, **files: Any) -> Path:
        """Calls the hub's client, and again after longer and longer pauses if the hub is busy."""
        options = {"revision": revision, "local_files_only": self._offline, **files}
        for pause in _PAUSE_SECONDS:
            try:
                return Path(download(self._repository, **options))
            except (OSError, errors.HTTPError) as error:
                if not _is_busy(error):
                    raise
            time.sleep(pause)
        return Path(download(self._repository, **options))

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except errors.HFValidationError:
            raise self.error("a model's name looks like hf://OWNER/MODEL.") from None
        except errors.RevisionNotFoundError:
            raise self.error("the model has no such branch, tag or commit.") from None
        except errors.RepositoryNotFoundError:
            raise self.error(
                "the hub has no such public model. Check the name, or run `hf auth login` if the "
                "model is private or gated."
            ) from None
        except (errors.LocalEntryNotFoundError, errors.HTTPError) as error:
            raise InputError(
                f"{self.name}: it could not be fetched from the hub, and is not in the cache. "
                f"Check the name and the network, or run `hf download {self._repository} "
                "--local-dir FOLDER` elsewhere and give that folder in its place."
            ) from error


def _parsed(name: str) -> tuple[str, str | None]:
    repository, _, revision = name.removeprefix("hf://").partition("@")
    return repository, revision or None


def _is_busy(error: BaseException) -> bool:
    """The client reports a refusal as a file that the cache lacks, with the refusal as cause."""
    responses = (getattr(each, "response", None) for each in (error, error.__cause__))
    return any(getattr(response, "status_code", None) in _BUSY for response in responses)

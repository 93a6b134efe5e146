"""Finds a pretrained model's files."""

import contextlib
import json
import os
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
_PATIENCE_SECONDS = 5


def hub_answers(preset: str) -> bool:
    """Whether the hub says anything of `hf://NAME` within seconds, even that it has no such model.

    A download would wait, and try again, for minutes.
    """
    try:
        url = huggingface_hub.hf_hub_url(preset.removeprefix("hf://"), WEIGHTS)
        found = huggingface_hub.get_hf_file_metadata(url, timeout=_PATIENCE_SECONDS)
    except (errors.RepositoryNotFoundError, errors.EntryNotFoundError, errors.HFValidationError):
        return True
    except (OSError, errors.HTTPError):
        return False
    return found.commit_hash is not None  # A proxy's own page has none.


class Preset:
    """The files of `hf://NAME` or of a local folder.

    The weights are downloaded only when asked for, so an unsuitable model is refused quickly.
    If `offline`, only the hub's cache is read.
    """

    def __init__(self, preset: str | os.PathLike[str], offline: bool = False) -> None:
        self.name, self._offline = os.fspath(preset), offline
        self._on_hub = self.name.startswith("hf://")
        self.folder = Path(preset).expanduser()
        if self._on_hub:
            with disable_progress_bars():  # They would show even when all is cached.
                self.folder = self._download(_SMALL_FILES)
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
                with disable_progress_bars():
                    # The hub's client warns if no file matches, and config.json always does.
                    self._download([*files, "config.json"], revision=self.folder.name)
        except InputError:
            return False
        return True

    def weights_path(self) -> Path:
        """The weights' file, downloaded if need be."""
        path = self.folder / WEIGHTS
        if self._on_hub and not path.is_file():
            path = self._download([WEIGHTS], revision=self.folder.name) / WEIGHTS
        if not path.is_file():
            raise self.error(
                f"{WEIGHTS} is missing. Pickled weights (pytorch_model.bin) are not read, since "
                "they can run code: load the model in transformers and call save_pretrained."
            )
        return path

    def error(self, message: str) -> InputError:
        """An error that names this model."""
        return InputError(f"{self.name}: {message}")

    def _download(self, files: list[str], revision: str | None = None) -> Path:
        name = self.name.removeprefix("hf://")
        try:
            with contextlib.nullcontext() if console.draws_progress() else disable_progress_bars():
                return Path(
                    huggingface_hub.snapshot_download(
                        name,
                        revision=revision,
                        allow_patterns=files,
                        local_files_only=self._offline,
                    )
                )
        except errors.HFValidationError:
            raise self.error("a model's name looks like hf://OWNER/MODEL.") from None
        except errors.RepositoryNotFoundError:
            raise self.error(
                "the hub has no such public model. Check the name, or run `hf auth login` if the "
                "model is private or gated."
            ) from None
        except (errors.LocalEntryNotFoundError, errors.HTTPError) as error:
            raise InputError(
                f"{self.name}: it could not be fetched from the hub, and is not in the cache. "
                f"Check the name and the network, or run `hf download {name} --local-dir FOLDER` "
                "elsewhere and give that folder in its place."
            ) from error

"""Checked downloads into a cache, where a file put by hand serves just as well."""

import contextlib
import dataclasses
import hashlib
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

import filelock
import pooch
import requests

from kmatch import atomic, console
from kmatch.errors import InputError, KmatchError

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16


@dataclasses.dataclass(frozen=True)
class Download:
    """A published file.

    Attributes:
        name: What it is called in the cache.
        url: Where its publisher serves it.
        sha256: Its checksum, if one is published.
        mirror: A second copy, tried when `url` fails. Its bytes may differ, so `sha256` then
            checks only what comes from `url`.
        page: Where a person should go for it, if not to `url`.
    """

    name: str
    url: str
    sha256: str | None = None
    mirror: str | None = None
    page: str | None = None

    @property
    def path(self) -> Path:
        """Its place in the cache."""
        return cache_folder() / "downloads" / self.name


class _Unavailable(Exception):
    """Why an address did not give the file. Not an OSError, which would be blamed on the disk."""


def cache_folder() -> Path:
    """`$KMATCH_CACHE`, or else `kmatch` in `$XDG_CACHE_HOME` or `~/.cache`."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "kmatch")
    return Path(os.environ.get("KMATCH_CACHE") or default).expanduser().absolute()


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Waits for other processes to finish with a cache folder, and clears what killed ones left."""
    lock = filelock.FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            console.note(f"Waiting for another process to finish with {folder}.")
            lock.acquire()
    except OSError as error:
        raise KmatchError(
            f"{folder}: cannot be written: {error.strerror}. Set KMATCH_CACHE to another folder."
        ) from None
    try:
        atomic.remove_drafts(folder)
        yield
    finally:
        lock.release()


def download(*files: Download) -> None:
    """Sees that each file is at its `path`, whole, or says which to put there by hand."""
    for file in files:
        if not file.path.exists():
            try:
                with sole_writer(file.path.parent):
                    if not file.path.exists():
                        _fetch_from_any(file)
            except _Unavailable as reason:
                steps = "".join(
                    f"\n  {missing.page or missing.url}\n    as {missing.path}"
                    for missing in files
                    if not missing.path.exists()
                )
                raise KmatchError(
                    f"{file.name} could not be downloaded: {reason}. "
                    f"Try again, or fetch it by hand and save{steps}"
                ) from None
        elif fault := _fault(file.path, None if file.mirror else file.sha256):
            raise InputError(
                f"{file.path}: {fault}. Remove it to have it downloaded again, "
                f"or replace it with the file from {file.page or file.url}"
            )


def _fetch_from_any(file: Download) -> None:
    try:
        _fetch(file.url, file.sha256, file.path)
    except _Unavailable as reason:
        if not file.mirror:
            raise
        console.note(f"{file.url} failed: {reason}.")
        _fetch(file.mirror, None, file.path)


def _fetch(url: str, sha256: str | None, path: Path) -> None:
    console.note(f"Downloading {url} to {path}.")
    transfer = pooch.HTTPDownloader(
        # Some publishers refuse the default User-Agent of `requests`.
        headers={"User-Agent": "kmatch"},
        progressbar=console.draws_progress(),
        chunk_size=_CHUNK_BYTES,
        timeout=_TIMEOUT_SECONDS,
    )
    with atomic.writing(path) as draft:
        try:
            transfer(url, draft, None)
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", "an error")
            raise _Unavailable(f"the server answered with {status}") from None
        except requests.exceptions.SSLError:
            raise _Unavailable("the secure connection failed") from None
        except requests.exceptions.ChunkedEncodingError:
            raise _Unavailable("the connection broke off") from None
        except requests.RequestException:
            raise _Unavailable("the server does not answer") from None
        if fault := _fault(draft, sha256):
            raise _Unavailable(f"what arrived {fault}")


def _fault(path: Path, sha256: str | None) -> str | None:
    with path.open("rb") as file:
        start = file.read(256).lstrip().lower()
        if not start:
            return "is empty"
        if start.startswith((b"<!doctype html", b"<html")):
            return "is a web page, not the file"
        file.seek(0)
        if sha256 and (found := hashlib.file_digest(file, "sha256").hexdigest()) != sha256:
            return f"has SHA-256 {found}, not the published {sha256}"
    if path.suffix == ".zip" and not zipfile.is_zipfile(path):
        return "is not a whole zip file"
    return None

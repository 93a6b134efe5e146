"""What a server holds, by name. It follows the files, and serves the newest version that loads."""

import contextlib
import gc
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from starlette.exceptions import HTTPException

from kmatch import console
from kmatch.errors import InputError, KmatchError
from kmatch.inference import export
from kmatch.server.servables import ServedIndex, ServedModel

T = TypeVar("T")

_POLL_SECONDS = 1.0


class Version(NamedTuple):
    """A model's folder or an index's file, as it was at one moment."""

    path: Path
    stamp: tuple[tuple[int, ...], ...]

    @property
    def number(self) -> int:
        return int(self.path.name) if self.path.name.isdecimal() else 1


class Source(Generic[T]):
    """One path that is served.

    Attributes:
        current: The version that answers, and what was loaded from it. A request reads this once,
            so it keeps the same model until it ends.
        failures: Newer versions that do not load, each with the cause.
    """

    def __init__(self, name: str, path: Path, load: Callable[[Path], T]) -> None:
        self.name, self._path, self._load = name, path, load
        self.failures: dict[Version, str] = {}
        first = self._newest_that_loads(serving=None)
        if first is None:
            raise InputError(next(iter(self.failures.values())))
        self.current: tuple[Version, T] = first
        self._report(known={})

    def refresh(self) -> bool:
        """Changes over to another version if there is one that loads, and says whether it did."""
        known = self.failures
        if found := self._newest_that_loads(serving=self.current[0]):
            self.current = found
            console.note(f"{self.name}: now serving {found[0].path}.")
        self._report(known)
        return found is not None

    def _newest_that_loads(self, serving: Version | None) -> tuple[Version, T] | None:
        failures: dict[Version, str] = {}
        found = None
        try:
            versions = _versions(self._path)
        except (InputError, OSError) as error:
            versions, failures = [], {Version(self._path, ()): _cause(self._path, error)}
        for version in versions:
            if version == serving:
                break
            if (cause := self.failures.get(version)) is None:
                try:
                    found = version, self._load(version.path)
                    break
                except Exception as error:  # Whatever is wrong with it, the old one must go on.
                    cause = _cause(version.path, error)
            failures[version] = cause
            if serving and version.path == serving.path:
                break  # What was loaded from here is still better than an older version.
        self.failures = failures
        return found

    def _report(self, known: dict[Version, str]) -> None:
        for version, cause in self.failures.items():
            if version not in known:
                console.caution(f"{self.name}: {cause} The last good version is being served.")


class Catalogue:
    """The models and indexes at some paths. Each is named after its folder or file."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.models: dict[str, Source[ServedModel]] = {}
        self.indexes: dict[str, Source[ServedIndex]] = {}
        for name, path in named(paths).items():
            if path.is_file():
                self.indexes[name] = Source(name, path, ServedIndex)
            else:
                self.models[name] = Source(name, path, ServedModel)
        self.sources: list[Source] = [*self.models.values(), *self.indexes.values()]

    def index(self, name: str) -> ServedIndex:
        """The index of this name, or else status 404."""
        if name not in self.indexes:
            raise not_found("index", name, list(self.indexes))
        return self.indexes[name].current[1]

    def refresh(self) -> int:
        """Loads what has changed, and counts it."""
        return sum(source.refresh() for source in self.sources)

    @contextlib.contextmanager
    def following_files(self) -> Iterator[None]:
        """Refreshes in a thread of its own while the block runs."""
        ended = threading.Event()

        def poll() -> None:
            changed = 0
            # Network disks and containers' mounts do not report changes, so this looks for them.
            while not ended.wait(_POLL_SECONDS):
                if changed:
                    gc.collect()  # What was replaced has cycles, and by now few requests hold it.
                changed = self.refresh()

        thread = threading.Thread(target=poll, name="kmatch-reload", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def named(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path by its name: `mine` for `mine/`, `mine/3/` and `mine.index`."""
    found: dict[str, Path] = {}
    for path in paths:
        whole = Path(os.path.abspath(path))  # noqa: PTH100  A link is known by its own name.
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if path.is_file():
            name = whole.stem
        else:
            is_version = whole.name.isdecimal() and export.versions_in(path) == [path]
            name = whole.parent.name if is_version else whole.name
        if name in found:
            raise InputError(f'{found[name]} and {path} would both be named "{name}". Rename one.')
        found[name] = path
    return found


def not_found(kind: str, name: str, served: Sequence[str]) -> HTTPException:
    """Status 404, with the names that would have been found."""
    others = ", ".join(served) or "none"
    return HTTPException(404, f'No {kind} is named "{name:.80}". This server has: {others}.')


def _versions(path: Path) -> list[Version]:
    if path.is_file():
        return [Version(path, (_stamp(path),))]
    return [
        Version(folder, tuple(_stamp(file) for file in sorted(folder.rglob("*"))))
        for folder in export.versions_in(path)
    ]


def _stamp(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode, status.st_uid


def _cause(path: Path, error: Exception) -> str:
    return str(error) if isinstance(error, KmatchError) else f"{path}: {error!r:.300}."

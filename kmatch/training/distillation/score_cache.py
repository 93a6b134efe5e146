"""Keeps a teacher's logits by pair, for all runs and processes to share."""

import contextlib
import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kmatch.data import Pairs
from kmatch.download import cache_folder
from kmatch.errors import KmatchError

_WAIT_SECONDS = 120
_KEYS_A_QUERY = 500
_ABOUT = b"about"


def pair_keys(pairs: Pairs) -> list[bytes]:
    """What each pair is stored under: a hash of its two texts, exactly as they are."""
    rows = zip(pairs.texts1, pairs.texts2, strict=True)
    return [hashlib.sha256(json.dumps(row).encode()).digest()[:16] for row in rows]


class ScoreCache:
    """One teacher's SQLite file. The first value stored under a key stays, so all readers agree."""

    def __init__(self, identity: str) -> None:
        self.path = cache_folder() / "teachers" / f"{identity}.sqlite"

    def about(self) -> dict[str, Any] | None:
        """What `describe` stored, which spares a run that finds all its scores loading a model."""
        stored = self._read([_ABOUT]).get(_ABOUT)
        return json.loads(stored) if stored else None

    def describe(self, about: dict[str, Any]) -> None:
        """Stores what is needed to read the logits."""
        self._write([(_ABOUT, json.dumps(about).encode())])

    def missing(self, keys: Sequence[bytes]) -> list[int]:
        """The places of the keys that have no logits yet, one for each such key."""
        found = self._read(keys)
        return list({key: place for place, key in enumerate(keys) if key not in found}.values())

    def add(self, keys: Sequence[bytes], logits: np.ndarray) -> None:
        """Stores all of these rows or none."""
        self._write(list(zip(keys, map(np.ndarray.tobytes, logits.astype("<f4")), strict=True)))

    def logits(self, keys: Sequence[bytes]) -> np.ndarray:
        """`[keys, classes]`, once none is missing."""
        found = self._read(keys)
        return np.frombuffer(b"".join(map(found.__getitem__, keys)), "<f4").reshape(len(keys), -1)

    def _read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with self._opened() as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT * FROM scores WHERE key IN ({','.join('?' * len(some))})"
                found.update(database.execute(query, some))
        return found

    def _write(self, rows: list[tuple[bytes, bytes]]) -> None:
        with self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", rows)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with (
                contextlib.closing(sqlite3.connect(self.path, _WAIT_SECONDS)) as database,
                database,
            ):
                database.execute(
                    "CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value) WITHOUT ROWID"
                )
                yield database
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", None) or error
            raise KmatchError(
                f"{self.path}: cannot be used: {cause}. Set KMATCH_CACHE to another folder."
            ) from None
        except sqlite3.DatabaseError:
            raise KmatchError(f"{self.path} is damaged. Delete it to score afresh.") from None

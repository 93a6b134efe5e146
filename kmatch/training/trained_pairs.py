"""Lets a run recognise the pairs that it was trained on, without storing their text."""

import contextlib
import hashlib
import zipfile
import zlib
from pathlib import Path

import numpy as np

from kmatch.data import Pairs

KEYS = "train_keys"
"""Their name in a run's `scores.npz`."""


def keys_of(pairs: Pairs) -> np.ndarray:
    """A hash of each pair that ignores the order of its texts, letter case and spacing."""

    def key(*texts: str) -> bytes:
        joined = "\n".join(sorted(" ".join(text.casefold().split()) for text in texts))
        return hashlib.blake2b(joined.encode(errors="replace"), digest_size=8).digest()

    return np.frombuffer(b"".join(map(key, pairs.texts1, pairs.texts2)), "<u8")


def count_trained_on(run: Path, pairs: Pairs) -> int | None:
    """How many of `pairs` the run learned from; None if its folder does not tell."""
    damaged = OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError
    with contextlib.suppress(*damaged), np.load(run / "scores.npz") as arrays:
        return int(np.isin(keys_of(pairs), arrays[KEYS]).sum())
    return None

"""Lets a run recognise the pairs that it was trained on, without storing their text."""

import dataclasses
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data import Pairs, Splits
from kmatch.errors import InputError
from kmatch.model.saved import Saved
from kmatch.store import names
from kmatch.store.archives import read_npz
from kmatch.text.words import text_key

_NO_KEYS = np.zeros(0, "<u8")


@dataclasses.dataclass(frozen=True)
class SeenPairs:
    """What a model has seen, as `keys_of` the pairs. A run stores it in `scores.npz`.

    Attributes:
        trained: The pairs that it, or a model that it went on from, learned from.
        calibrated: The pairs that `kmatch calibrate` set its threshold on.
        is_complete: False if there may be more, as when a model kept no record.
    """

    trained: np.ndarray = dataclasses.field(default_factory=lambda: _NO_KEYS)
    calibrated: np.ndarray = dataclasses.field(default_factory=lambda: _NO_KEYS)
    is_complete: bool = True

    @classmethod
    def read(cls, run: Path | None) -> "SeenPairs":
        """What a run's folder tells."""
        arrays = read_npz(run / names.SCORES) if run else {}
        if "train_keys" not in arrays:
            return cls(is_complete=False)
        calibrated = arrays.get("calibration_keys", _NO_KEYS)
        return cls(arrays["train_keys"], calibrated, "more_unknown" not in arrays)

    @classmethod
    def of(cls, model: Saved, data: Splits | Pairs) -> "SeenPairs":
        """As `read`. A run that kept no record still knows its training split, if `data` has it."""
        seen = cls.read(model.folder)
        if not seen.is_complete and not len(seen.trained):
            parts = [data] if isinstance(data, Pairs) else [data.train, data.dev, data.test]
            for pairs in filter(None, parts):
                if pairs.fingerprint() == model.record.get("data", {}).get("train"):
                    return cls(keys_of(pairs), seen.calibrated)
        return seen

    def arrays(self) -> dict[str, Any]:
        """Its part of `scores.npz`."""
        found: dict[str, Any] = {"train_keys": self.trained}
        if len(self.calibrated):
            found["calibration_keys"] = self.calibrated
        return found if self.is_complete else found | {"more_unknown": True}

    def after_training(self, pairs: Pairs, epochs: int, seed: int) -> "SeenPairs":
        """With `pairs` too, and the negatives drawn for them. Training clears a calibration."""
        drawn = (pairs.for_epoch(epoch, seed) for epoch in range(epochs if pairs.negatives else 1))
        keys = np.unique(np.concatenate([self.trained, *map(keys_of, drawn)]))
        return SeenPairs(keys, is_complete=self.is_complete)


def keys_of(pairs: Pairs, same: Callable[[str], str] = text_key) -> np.ndarray:
    """A hash of each pair that ignores the order of its texts, and how they are spelled."""

    def key(*texts: str) -> bytes:
        joined = "\n".join(sorted(map(same, texts)))
        return hashlib.blake2b(joined.encode(errors="replace"), digest_size=8).digest()

    return np.frombuffer(b"".join(map(key, pairs.texts1, pairs.texts2)), "<u8")


def are_among(pairs: Pairs, keys: np.ndarray) -> np.ndarray:
    """Whether each pair has one of `keys`. Runs of format 2 hashed texts in their Unicode form."""
    as_stored = keys_of(pairs, lambda text: " ".join(text.casefold().split()))
    return np.isin(keys_of(pairs), keys) | np.isin(as_stored, keys)


def without(pairs: Pairs, keys: np.ndarray, reason: str, noun: str = "pairs") -> Pairs:
    """The pairs that are not among `keys`. The others are counted in a note, for their `reason`."""
    is_seen = are_among(pairs, keys)
    if not is_seen.any():
        return pairs
    is_kept, also = ~is_seen, ""
    if are_couples(pairs):  # Negatives left without their matches would shift every figure.
        is_kept = np.repeat(is_kept.reshape(-1, 2).all(axis=1), 2)
        if partners := int(np.sum(~is_kept & ~is_seen)):
            also = f", and the {partners:,} that came with them as a match or its negative"
    console.caution(f"Leaving out {is_seen.sum():,} of {len(pairs):,} {noun} that {reason}{also}.")
    return pairs.take(is_kept)


def held_out_without(data: Splits, keys: np.ndarray, reason: str) -> Splits:
    """`data`, with its dev and test splits `without` those pairs. Dev may not end up empty."""
    dev = without(data.dev, keys, reason, "dev pairs")
    test = data.test and without(data.test, keys, reason, "test pairs")
    if not dev:
        raise InputError(f"Every dev pair is one that {reason}. Give --dev a file of other pairs.")
    is_whole = dev is data.dev and test is data.test
    return data if is_whole else dataclasses.replace(data, dev=dev, test=test or None)


def caution_of_no_record(name: str) -> None:
    """Says that a model's `SeenPairs` is not complete."""
    console.caution(
        f"{name} has no full record of the pairs that it was trained on, so they cannot be left "
        "out. If some of them are measured here, the figures flatter it."
    )


def are_couples(pairs: Pairs) -> bool:
    """Whether each line gave two rows in turn, as a match and its drawn negative."""
    return pairs.lines is not None and np.array_equal(pairs.lines[::2], pairs.lines[1::2])

"""What soft matching knows of a word: its meaning, spelling and traits. Each is computed once."""

import io
import itertools
import math
import re
import threading
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from kmatch.inference.farmhash import fingerprint
from kmatch.text.pieces import longest_pieces

Tables = dict[str, np.ndarray]
"""Arrays with a row for each word. Row 0 is padding."""

# These are fixed by the format, as in kmatch's `layers/spelling.py` and `layers/soft_match.py`.
_PRIME, _MULTIPLIER = 32_749, 20_011
_SPELLING_WIDTH, _SPELLING_SHARE, _LONGEST_NUMBER = 256, 1e-4, 12

_CACHED_WORDS, _WORDS_AT_ONCE = 2**15, 256
_has_digit = re.compile("[0-9]").search
_is_number = re.compile(r"[0-9]*\.?[0-9]*").fullmatch


class Describer:
    """Gives words their `ids`, `meaning`, `spelling` and `traits`, like kmatch's `PieceTable`."""

    def __init__(
        self, tables: bytes, vocabulary: str, pieces: str, subwords: bool, buckets: int = 1
    ) -> None:
        with np.load(io.BytesIO(tables)) as arrays:
            self._vectors, self._idf = arrays["vectors"], arrays["idf"].tolist()
        self._ids = dict(zip(vocabulary.split(" "), itertools.count(1 + buckets))) | {"": 0}
        self._pieces = dict(zip(pieces.split(" "), itertools.count(1))) | {"": 0}
        self._subwords, self._buckets = subwords, buckets

    def __call__(self, words: Sequence[str]) -> Tables:
        ids = list(map(self._id, words))
        pieces = list(map(self._piece_rows, words))
        starts = [0, *itertools.accumulate(map(len, pieces[:-1]))]
        vectors = self._vectors[list(itertools.chain.from_iterable(pieces))].astype(np.float32)
        meaning = vectors if len(vectors) == len(words) else np.add.reduceat(vectors, starts)
        owners, hashes = _trigram_hashes(words)
        places, signs = hashes >> 1, (hashes & 1).astype(np.float32) * 2 - 1
        spelling = np.zeros((len(words), _SPELLING_WIDTH), np.float32)
        for table, amounts in ((meaning, _SPELLING_SHARE * signs), (spelling, signs)):
            width = table.shape[1]
            np.add.at(table.ravel(), (owners * width + places % width).ravel(), amounts.ravel())
            table /= np.sqrt(np.vecdot(table, table) + 1e-20)[:, None]
        traits = [(*_shape_of(word), self._idf[n]) for word, n in zip(words, ids, strict=True)]
        return {
            "ids": np.array(ids, np.int32),
            "meaning": meaning,
            "spelling": spelling,
            "traits": np.array(traits, np.float32),
        }

    def _id(self, word: str) -> int:
        listed = self._ids.get(word)
        return 1 + fingerprint(word.encode()) % self._buckets if listed is None else listed

    def _piece_rows(self, word: str) -> list[int]:
        if word in self._pieces or not self._subwords:
            return [self._pieces.get(word, 0)]
        return [self._pieces[piece] for piece in longest_pieces(word, self._pieces)]


def _trigram_hashes(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each letter, its word's index, and `[2, letters]` hashes of it with its neighbours."""
    text = "\0".join(["", *words, ""])
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)
    letters = codes[1:-1].nonzero()[0]
    sums = np.correlate(codes, _POWERS)[letters]
    return (codes == 0).cumsum()[letters] - 1, sums * _BOTH % _PRIME


_POWERS = np.array([pow(_MULTIPLIER, power, _PRIME) for power in (3, 2, 1)], np.int64)
_BOTH = np.array([[1], [_MULTIPLIER]], np.int64)


def _shape_of(word: str) -> tuple[float, ...]:
    """Its length, whether it holds a digit, whether it is a number, and that number's log."""
    if not _has_digit(word):
        return len(word), 0, 0, 0
    if not _is_number(word) or len(word) - ("." in word) > _LONGEST_NUMBER:
        return len(word), 1, 0, 0
    return len(word), 1, 1, math.log(float(word) + 0.01)


class WordCache:
    """A bounded cache of words' descriptions. A row never changes, so readers need no lock."""

    def __init__(self, describe: Callable[[Sequence[str], int], Tables]) -> None:
        self._describe, self._padding = describe, describe([""], 0)
        self._adding = threading.Lock()
        self._cached = self._empty(_CACHED_WORDS)

    def having(self, texts: Iterable[Sequence[str]]) -> tuple[dict[str, int], Tables]:
        """Each word's row, and the tables, with at least the words of `texts`."""
        words = set().union(*texts)
        cached = self._cached
        if not words.difference(cached[0]):
            return cached
        # Waiting could last for ever in a process that was forked while another thread added words.
        if len(words) >= _CACHED_WORDS or not self._adding.acquire(blocking=False):
            return self._add(words, *self._empty(len(words) + 1))
        try:
            rows = self._cached[0]
            if len(rows) + len(words.difference(rows)) > _CACHED_WORDS:
                self._cached = self._empty(_CACHED_WORDS)
            return self._add(words, *self._cached)
        finally:
            self._adding.release()

    def _empty(self, size: int) -> tuple[dict[str, int], Tables]:
        tables = {}
        for name, padding in self._padding.items():
            tables[name] = np.zeros((size, *padding.shape[1:]), padding.dtype)
            tables[name][:1] = padding
        return {"": 0}, tables

    def _add(
        self, words: set[str], rows: dict[str, int], tables: Tables
    ) -> tuple[dict[str, int], Tables]:
        new = list(words.difference(rows))
        for start in range(0, len(new), _WORDS_AT_ONCE):
            some, first = new[start : start + _WORDS_AT_ONCE], len(rows)
            for name, described in self._describe(some, first).items():
                tables[name][first : first + len(some)] = described
            rows.update(zip(some, itertools.count(first)))
        return rows, tables

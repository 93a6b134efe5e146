"""What soft matching knows of a word: its meaning, spelling and traits. Each is computed once."""

import io
import itertools
import math
import re
import threading
from collections.abc import Iterable, Sequence

import numpy as np

from kmatch.inference.farmhash import fingerprint
from kmatch.inference.session import Session
from kmatch.text.pieces import longest_pieces

Tables = dict[str, np.ndarray]
"""Arrays with a row for each word. Row 0 is padding."""

# These are fixed by the format, as in kmatch's `layers/spelling.py` and `layers/soft_match.py`.
_PRIME, _MULTIPLIER = 32_749, 20_011
_SPELLING_WIDTH, _LONGEST_NUMBER = 256, 12
_SPELLING_SHARE = float(np.float32(1e-4))  # Rounded, so that two of opposite signs leave exactly 0.
_SQUARE, _CUBE = _MULTIPLIER**2 % _PRIME, _MULTIPLIER**3 % _PRIME
_POWERS = np.array([_CUBE, _SQUARE, _MULTIPLIER], np.int64)

COLUMNS = "length", "has_digit", "is_number", "log_value", "idf", "log_length", "key", "is_word"
"""What the short graphs read of a word besides its vectors. The first five are its traits."""
_TRAITS = 5

_CACHED_WORDS, _WORDS_AT_ONCE, _FEW_WORDS = 2**15, 512, 6
# The `key` of a word that is no number. A number's is its log.
_FAR = 1e4
_has_digit = re.compile("[0-9]").search
_is_number = re.compile(r"[0-9]*\.?[0-9]*").fullmatch


class Describer:
    """Gives words their `ids`, `meaning`, `spelling` and `traits`, like kmatch's `PieceTable`.

    It also gives their `columns`, which start with the traits.
    """

    def __init__(
        self, tables: bytes, vocabulary: str, pieces: str, subwords: bool, buckets: int = 1
    ) -> None:
        with np.load(io.BytesIO(tables)) as arrays:
            self._vectors, self._idf = arrays["vectors"], arrays["idf"].tolist()
        self._ids = dict(zip(vocabulary.split(" "), itertools.count(1 + buckets))) | {"": 0}
        self._pieces = dict(zip(pieces.split(" "), itertools.count(1))) | {"": 0}
        self._subwords, self._buckets = subwords, buckets
        # Each hash adds to four places of a row that holds a word's meaning and then its spelling.
        self._width = width = self._vectors.shape[1]
        hashes = np.outer(np.arange(_PRIME), [1, _MULTIPLIER]).astype(np.int32) % _PRIME
        places, signs = hashes >> 1, (hashes & 1) * 2 - 1
        self._places = np.hstack([places % width, places % _SPELLING_WIDTH + width])
        self._amounts = np.hstack([_SPELLING_SHARE * signs, signs], dtype=np.float32)

    def __call__(self, words: Sequence[str]) -> Tables:
        ids, width = list(map(self._id, words)), self._width
        pieces = list(map(self._piece_rows, words))
        table = np.zeros((len(words), width + _SPELLING_WIDTH), np.float32)
        meaning, spelling = table[:, :width], table[:, width:]
        # Every word's first piece, then the second of those that have one, and so on.
        meaning[:] = self._vectors[[rows[0] for rows in pieces]]
        longer: Sequence[int] = range(len(words))
        for depth in range(1, max(map(len, pieces))):
            longer = [n for n in longer if len(pieces[n]) > depth]
            meaning[longer] += self._vectors[[pieces[n][depth] for n in longer]]
        owners, hashes = _trigram_hashes(words)
        places = self._places.take(hashes, 0) + (owners * table.shape[1])[:, None]
        np.add.at(table.ravel(), places.ravel(), self._amounts.take(hashes, 0).ravel())
        norms = np.sqrt(np.add.reduceat(table * table, (0, width), 1) + 1e-20)
        by_word = map(_columns, words, map(self._idf.__getitem__, ids))
        flat = np.fromiter(itertools.chain.from_iterable(by_word), np.float32)
        columns = flat.reshape(len(words), len(COLUMNS))
        return {
            "ids": np.array(ids, np.int32),
            "meaning": meaning / norms[:, :1],
            "spelling": spelling / norms[:, 1:],
            "traits": columns[:, :_TRAITS],
            "columns": columns,
        }

    def write(self, word: str, tables: Tables, row: int) -> None:
        """The same for one word, into a row. For so little, Python is faster than NumPy."""
        meaning, spelling = tables["meaning"][row], tables["spelling"][row]
        first, *later = self._piece_rows(word)
        meaning[:] = self._vectors[first]
        spelling.fill(0)
        for piece in later:
            meaning += self._vectors[piece]
        of_meaning, of_spelling, width = meaning.data, spelling.data, self._width
        counts: dict[int, int] = {}
        left, middle = 0, ord(word[0])
        for right in map(ord, word[1:] + "\0"):
            trigram = (left * _CUBE + middle * _SQUARE + right * _MULTIPLIER) % _PRIME
            for hashed in (trigram, trigram * _MULTIPLIER % _PRIME):
                place, sign = hashed >> 1, 1 if hashed & 1 else -1
                of_meaning[place % width] += _SPELLING_SHARE * sign
                place %= _SPELLING_WIDTH
                counts[place] = counts.get(place, 0) + sign
            left, middle = middle, right
        meaning *= (float(meaning.dot(meaning)) + 1e-20) ** -0.5
        norm = math.hypot(*counts.values(), 1e-10)
        for place, count in counts.items():
            of_spelling[place] = count / norm
        tables["ids"][row] = number = self._id(word)
        columns = _columns(word, self._idf[number])
        tables["columns"][row] = columns
        tables["traits"][row] = columns[:_TRAITS]

    def _id(self, word: str) -> int:
        listed = self._ids.get(word)
        return 1 + fingerprint(word.encode()) % self._buckets if listed is None else listed

    def _piece_rows(self, word: str) -> list[int]:
        if word in self._pieces or not self._subwords:
            return [self._pieces.get(word, 0)]
        return [*map(self._pieces.__getitem__, longest_pieces(word, self._pieces))]


def _trigram_hashes(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each letter, its word's index, and the hash of it with its neighbours."""
    codes = np.frombuffer("\0".join(["", *words, "", ""]).encode("utf-32-le"), "<u4")
    (letters,) = codes[1:].nonzero()
    return letters - np.arange(len(letters)), np.correlate(codes, _POWERS)[letters] % _PRIME


def _columns(word: str, idf: float) -> tuple[float, ...]:
    length, has_digit = len(word), bool(_has_digit(word))
    is_number = bool(has_digit and _is_number(word) and length - ("." in word) <= _LONGEST_NUMBER)
    log_value = math.log(float(word) + 0.01) if is_number else 0
    key = log_value if is_number else _FAR
    traits = length, has_digit, is_number, log_value, idf if word else 0
    return *traits, math.log1p(length), key, length > 0


class WordCache:
    """A bounded cache of words' descriptions. A row never changes, so readers need no lock.

    Args:
        word_graph: In an export of format 2, it gives more tables from those of `describe`.
    """

    def __init__(self, describe: Describer, word_graph: Session | None) -> None:
        self._describe, self._word_graph = describe, word_graph
        self._padding = self._described([""], 0)
        self._adding = threading.Lock()
        self._cached = self._empty(_CACHED_WORDS)

    def having(self, texts: Iterable[Sequence[str]]) -> tuple[dict[str, int], Tables]:
        """Each word's row, and the tables, with at least the words of `texts`."""
        words = set().union(*texts)
        cached = self._cached
        if not (new := words.difference(cached[0])):
            return cached
        # Waiting could last for ever in a process that was forked while another thread added words.
        if len(words) >= _CACHED_WORDS or not self._adding.acquire(blocking=False):
            return self._add(words, *self._empty(len(words) + 1))
        try:
            if self._cached is not cached:  # Another thread has just emptied it.
                cached, new = self._cached, words
            if len(cached[0]) + len(new) > _CACHED_WORDS:
                self._cached = cached = self._empty(_CACHED_WORDS)
                new = words
            return self._add(new, *cached)
        finally:
            self._adding.release()

    def only(self, texts: Iterable[Sequence[str]]) -> tuple[dict[str, int], Tables]:
        """As `having`, with small tables that hold no other words."""
        words = ["", *set().union(*texts)]
        rows, tables = self.having([words])
        chosen = np.fromiter(map(rows.__getitem__, words), np.int64, len(words))
        own_tables = {name: table.take(chosen, 0) for name, table in tables.items()}
        return dict(zip(words, itertools.count())), own_tables

    def _described(self, words: Sequence[str], first: int) -> Tables:
        tables = self._describe(words)
        if graph := self._word_graph:
            rows = np.arange(first, first + len(words), dtype=np.float32)[:, None]
            tables.update(zip(graph.outputs, graph({"rows": rows, **tables}), strict=True))
        return tables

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
        if len(new) <= _FEW_WORDS and not self._word_graph:
            for word in new:
                self._describe.write(word, tables, len(rows))
                rows[word] = len(rows)
            return rows, tables
        for start in range(0, len(new), _WORDS_AT_ONCE):
            some, first = new[start : start + _WORDS_AT_ONCE], len(rows)
            for name, described in self._described(some, first).items():
                tables[name][first : first + len(some)] = described
            rows.update(zip(some, itertools.count(first)))
        return rows, tables

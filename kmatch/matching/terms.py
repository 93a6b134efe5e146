"""The terms of texts, as hashes: words, codes and runs of characters. NumPy alone."""

import functools
import itertools
import re
import zlib
from collections.abc import Sequence

import numpy as np

from kmatch.text.rules import LONGEST_WORD, TextRules

BUCKETS = 1 << 22
KINDS = ("trigrams", "words", "digit_trigrams", "codes", "runs", "opening_trigrams")
# A record's name usually comes first, and tells more than its description.
OPENING_WORDS = 12

Hashes = tuple[np.ndarray, np.ndarray]
"""For each occurrence of a term, its text's position and its hash, below `BUCKETS`."""

_RUN = 5
_SHORTEST_CODE = 4
_CACHED_STRETCHES = 1 << 17
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_has_digit = re.compile("[0-9]").search


class Reader:
    """Splits texts by a model's rules, each stretch between spaces only once."""

    def __init__(self, rules: TextRules) -> None:
        self.rules = rules
        self._words_of = functools.lru_cache(_CACHED_STRETCHES)(self._split)

    def __call__(self, texts: Sequence[str]) -> "Terms":
        flatten = itertools.chain.from_iterable
        return Terms([list(flatten(map(self._words_of, text.split()))) for text in texts])

    def _split(self, stretch: str) -> list[str]:
        is_plain = stretch.isascii() and stretch.isalpha() and len(stretch) <= LONGEST_WORD
        return [stretch.lower()] if is_plain else self.rules.words(stretch)


class Terms:
    """Some texts, as their words.

    Attributes:
        texts: Each text's words.
        size: The number of texts.
        vocabulary: The distinct words.
        words: Every word of every text, as its place in `vocabulary`.
        owners: The text that each of those is in.
    """

    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        every = list(itertools.chain.from_iterable(texts))
        places = {word: place for place, word in enumerate(dict.fromkeys(every))}
        self.texts, self.size, self.vocabulary = texts, len(texts), list(places)
        self.words = np.fromiter(map(places.__getitem__, every), np.int64, len(every))
        self.owners = np.repeat(np.arange(self.size), [len(text) for text in texts])
        self._joined = "".join(every)

    def of_kind(self, kind: str) -> Hashes:
        """One of `KINDS`, or `"word_pairs"`. A code is a word like a model number."""
        owners, parts = getattr(self, f"_{kind}")()
        hashes = np.full(len(owners), zlib.crc32(kind.encode()), np.uint64)
        for part in parts:
            hashes = (hashes ^ hashes >> np.uint64(29) ^ part) * _MULTIPLIER
        return owners, (hashes // np.uint64(2**64 // BUCKETS)).astype(np.int32)

    def _words(self) -> tuple[np.ndarray, list[np.ndarray]]:
        return self.owners, [self._checksums]

    def _word_pairs(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The first and the last word also pair with the text's ends."""
        before, _ = _beside(self._checksums, self.owners)
        is_last = np.diff(self.owners, append=-1) != 0
        last = self._checksums[is_last]
        parts = [np.concatenate([before, last]), np.concatenate([self._checksums, 0 * last])]
        return np.concatenate([self.owners, self.owners[is_last]]), parts

    def _codes(self) -> tuple[np.ndarray, list[np.ndarray]]:
        is_whole = np.array(["." not in word for word in self.vocabulary], bool)[self.words]
        is_code = self._has_digit & is_whole & (self._lengths >= _SHORTEST_CODE)
        return self.owners[is_code], [self._checksums[is_code]]

    def _trigrams(self) -> tuple[np.ndarray, list[np.ndarray]]:
        words = np.repeat(np.arange(len(self.words)), self._lengths)
        before, after = _beside(self._letters, words)
        return self.owners[words], [before, self._letters, after]

    def _digit_trigrams(self) -> tuple[np.ndarray, list[np.ndarray]]:
        return self._trigrams_of(self._has_digit)

    def _opening_trigrams(self) -> tuple[np.ndarray, list[np.ndarray]]:
        places = np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)
        return self._trigrams_of(places < OPENING_WORDS)

    def _trigrams_of(self, words: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        owners, parts = self._trigrams()
        kept = np.repeat(words, self._lengths)
        return owners[kept], [part[kept] for part in parts]

    def _runs(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """They run across spaces, so `MDR EX55` shares them with `MDREX55P`."""
        owners = np.repeat(self.owners, self._lengths)
        starts = np.flatnonzero(owners[: 1 - _RUN] == owners[_RUN - 1 :])
        return owners[starts], [self._letters[starts + step] for step in range(_RUN)]

    @functools.cached_property
    def _checksums(self) -> np.ndarray:
        sums = [zlib.crc32(word.encode(errors="surrogatepass")) for word in self.vocabulary]
        return np.array(sums, np.uint32)[self.words]

    @functools.cached_property
    def _lengths(self) -> np.ndarray:
        return np.array([len(word) for word in self.vocabulary], np.int64)[self.words]

    @functools.cached_property
    def _has_digit(self) -> np.ndarray:
        return np.array([bool(_has_digit(word)) for word in self.vocabulary], bool)[self.words]

    @functools.cached_property
    def _letters(self) -> np.ndarray:
        return np.frombuffer(self._joined.encode("utf-32-le", "surrogatepass"), "<u4")


def _beside(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value before and the value after each, or zero at the ends of its group."""
    before, after = np.zeros_like(values), np.zeros_like(values)
    goes_on = groups[1:] == groups[:-1]
    before[1:], after[:-1] = values[:-1] * goes_on, values[1:] * goes_on
    return before, after

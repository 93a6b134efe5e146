"""The subwords of RoBERTa and XLM-RoBERTa, cut as SentencePiece cuts them."""

import functools
import heapq
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

_CACHED_WORDS, _LONGEST_CACHED = 100_000, 40
_UNKNOWN_PENALTY = 10


class ScoredPieces:
    """Finds the added tokens, splits the text between them into words, and cuts each word.

    Args:
        pieces: The id and the score of each piece.
        added: A pattern for each token such as `<mask>`, and its id. The first that matches wins.
        unknown: The id for what no piece spells.
    """

    def __init__(
        self,
        pieces: Mapping[str, tuple[int, float]],
        added: Sequence[tuple[str, int]],
        unknown: int,
    ) -> None:
        self._pieces, self._unknown = pieces, unknown
        self._added = re.compile("|".join(f"({pattern})" for pattern, _ in added))
        self._added_ids = dict(enumerate((number for _, number in added), 1))
        self._cached_cut = functools.lru_cache(_CACHED_WORDS)(self._cut)

    def tokens(self, text: str) -> Iterator[int]:
        start = 0
        for found in self._added.finditer(text):
            yield from self._ids(text[start : found.start()])
            yield self._added_ids[found.lastindex or 1]
            start = found.end()
        yield from self._ids(text[start:])

    def _ids(self, text: str) -> Iterator[int]:
        for word in self._words(text):
            yield from (self._cached_cut if len(word) <= _LONGEST_CACHED else self._cut)(word)

    def _words(self, text: str) -> Iterable[str]:
        raise NotImplementedError

    def _cut(self, word: str) -> Sequence[int]:
        raise NotImplementedError

    def _numbered(self, parts: Iterable[str]) -> list[int]:
        """The parts' ids, with one for each run of unknown parts."""
        ids: list[int] = []
        for part in parts:
            if part in self._pieces:
                ids.append(self._pieces[part][0])
            elif ids[-1:] != [self._unknown]:
                ids.append(self._unknown)
        return ids


class Unigrams(ScoredPieces):
    """Cuts each word into the pieces whose scores have the highest sum.

    Args:
        folds: What characters become first.
        cluster: A pattern for a character with its marks. One of up to `longest_folded` bytes
            becomes the fold of its shortest start that has one.
        word: A pattern for a word, which gets `word_start` if it has none.
    """

    def __init__(
        self,
        folds: Mapping[str, str],
        cluster: str,
        longest_folded: int,
        word: str,
        word_start: str,
        **shared: Any,
    ) -> None:
        super().__init__(**shared)
        self._folds, self._longest_folded = folds, longest_folded
        self._table = {ord(key): fold for key, fold in folds.items() if len(key) == 1}
        self._cluster, self._word = re.compile(f"({cluster})"), re.compile(word)
        self._word_start = word_start
        self._longest = max(map(len, self._pieces))
        self._unknown_score = min(score for _, score in self._pieces.values()) - _UNKNOWN_PENALTY

    def _words(self, text: str) -> Iterable[str]:
        parts = [text] if text.isascii() else self._cluster.split(text)
        parts[::2] = [part.translate(self._table) for part in parts[::2]]
        parts[1::2] = map(self._folded, parts[1::2])
        return self._word.findall("".join(parts))

    def _folded(self, cluster: str) -> str:
        if len(cluster.encode()) <= self._longest_folded:
            for end in range(1, len(cluster) + 1):
                if cluster[:end] in self._folds:
                    return self._folds[cluster[:end]]
        return cluster.translate(self._table)

    def _cut(self, word: str) -> Sequence[int]:
        word = self._word_start + word.removeprefix(self._word_start)
        best, starts = [0.0] + [-math.inf] * len(word), [0] * (len(word) + 1)
        for start in range(len(word)):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                piece = self._pieces.get(word[start:end])
                if piece or end == start + 1:
                    total = best[start] + (piece[1] if piece else self._unknown_score)
                    if total > best[end]:
                        best[end], starts[end] = total, start
        parts, end = [], len(word)
        while end:
            parts.append(word[starts[end] : end])
            end = starts[end]
        return self._numbered(reversed(parts))


class BytePairs(ScoredPieces):
    """Starts from a word's bytes, and again and again joins the two that make the best piece.

    Args:
        letters: The character that stands for each byte.
        word: A pattern for a word.
        prefix_space: Whether a text that does not start with a space gets one.
    """

    def __init__(self, letters: str, word: str, prefix_space: bool, **shared: Any) -> None:
        super().__init__(**shared)
        self._letters, self._word, self._prefix_space = letters, re.compile(word), prefix_space

    def _words(self, text: str) -> Iterable[str]:
        if self._prefix_space and text:
            text = " " + text.removeprefix(" ")
        return self._word.findall(text)

    def _cut(self, word: str) -> Sequence[int]:
        # A part stays where it starts, and the places that it has swallowed are empty.
        parts = [self._letters[byte] for byte in word.encode()]
        previous = list(range(-1, len(parts)))
        merges: list[tuple[float, int, str]] = []

        def joined(left: int) -> str:
            right = left + len(parts[left])
            return parts[left] + parts[right] if left < right < len(parts) else ""

        def offer(left: int) -> None:
            if left >= 0 and (piece := joined(left)) in self._pieces:
                heapq.heappush(merges, (-self._pieces[piece][1], left, piece))

        for left in range(len(parts)):
            offer(left)
        while merges:
            _, left, piece = heapq.heappop(merges)
            if joined(left) == piece:
                parts[left + len(parts[left])] = ""
                parts[left], previous[left + len(piece)] = piece, left
                offer(previous[left])
                offer(left)
        return self._numbered(filter(None, parts))

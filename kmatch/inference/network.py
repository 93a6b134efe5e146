"""From tokens to probabilities: decides which pairs share a batch, and which graph reads it."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from kmatch.inference import export
from kmatch.inference.request import Pair
from kmatch.inference.session import Session
from kmatch.inference.tokenizers import Token
from kmatch.inference.words import Describer, Tables, WordCache

Numbered = Callable[[Iterable[Token]], Iterable[int]]

# Batches of this many tokens keep their activations in the processor's cache.
_SHORT_BATCH, _GENERAL_BATCH = 384, 1024
# The short graph holds several scores for every two tokens of a batch at once.
SHORT_PRODUCT, _SHORT_LENGTH = 2**20, 4096
# Words are described for this many tokens at once, which bounds their tables.
_CHUNK_TOKENS = 200_000
# Describing a word alone takes twenty times as long as among many, so loading does the commonest.
_COMMON_WORDS = 4096


class OnnxNetwork:
    """An export's graphs.

    The general graph reads any pairs. The default model also has a short graph, which is much
    faster, for a batch whose pairs all have the same two lengths.

    Args:
        files: The export's files. Without a general graph, pairs that need it get NaN.
        threads: How many batches may run side by side.
        is_int8: Whether the graph quantises. It scales a batch's activations together, so each
            pair then runs alone: its score must not depend on the others.
        width: The number of probabilities.
        symmetric: Whether the model averages the logits of both orders of a pair.
        words: The arguments of a `Describer`, if tokens are words that match softly.
    """

    def __init__(
        self,
        files: Mapping[str, bytes],
        threads: int,
        is_int8: bool,
        width: int,
        symmetric: bool,
        words: Mapping[str, Any] | None,
    ) -> None:
        self._threads, self._width, self._symmetric = threads, width, symmetric
        self._batch_tokens = 0 if is_int8 else _GENERAL_BATCH
        self._general_graph = files.get(export.GENERAL_GRAPH)
        self._general = self._short = self._prepare = self._word_cache = None
        if export.SHORT_GRAPH in files:
            self._short = Session(files[export.SHORT_GRAPH])
            self._prepare = Session(files[export.WORD_GRAPH])
        else:
            self._general = Session(files[export.GENERAL_GRAPH])
        if words is not None:
            describer = Describer(files[export.WORD_TABLES], **words)
            self._word_cache = WordCache(functools.partial(_described, describer, self._prepare))
            self._word_cache.having([_common_words(words["vocabulary"], words["pieces"])])

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        """`[pairs, width]` probabilities."""
        if len(pairs) == 1 and self._word_cache and self._is_short(*map(len, pairs[0])):
            numbers, tables = self._word_cache.having(pairs[0])
            return self._run_short(pairs, functools.partial(map, numbers.__getitem__), tables)
        parts = [self._score(chunk) for chunk in _chunks(pairs)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _score(self, pairs: Sequence[Pair]) -> np.ndarray:
        numbered: Numbered = iter
        tables: Tables = {}
        if self._word_cache:
            numbers, tables = self._word_cache.having(itertools.chain.from_iterable(pairs))
            numbered = functools.partial(map, numbers.__getitem__)
        batches = list(self._batches(pairs))
        probabilities = np.empty((len(pairs), self._width), np.float32)

        def run(batch: tuple[Callable[..., np.ndarray], list[int]]) -> None:
            graph, rows = batch
            probabilities[rows] = graph([pairs[row] for row in rows], numbered, tables)

        if min(self._threads, len(batches)) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(run, batches))
        else:
            list(map(run, batches))
        return probabilities

    def _is_short(self, length1: int, length2: int) -> bool:
        fits = 0 < length1 * length2 <= SHORT_PRODUCT and length1 + length2 <= _SHORT_LENGTH
        return fits and self._short is not None

    def _batches(self, pairs: Sequence[Pair]) -> Iterator[tuple[Callable[..., Any], list[int]]]:
        by_lengths = collections.defaultdict(list)
        for row, (tokens1, tokens2) in enumerate(pairs):
            by_lengths[len(tokens1), len(tokens2)].append(row)
        others = []
        for (length1, length2), rows in by_lengths.items():
            total = length1 + length2
            if self._is_short(length1, length2):
                size = _SHORT_BATCH // total + 1
                for start in range(0, len(rows), size):
                    yield self._run_short, rows[start : start + size]
            else:
                others += [(total, length1 or 1, length2 or 1, row) for row in rows]
        batch: list[int] = []
        width1 = width2 = 0
        for _, length1, length2, row in sorted(others):
            width1, width2 = max(width1, length1), max(width2, length2)
            if batch and (width1 + width2) * (len(batch) + 1) > self._batch_tokens:
                yield self._run_general, batch
                batch, width1, width2 = [], length1, length2
            batch.append(row)
        if batch:
            yield self._run_general, batch

    def _run_short(self, pairs: Sequence[Pair], numbered: Numbered, tables: Tables) -> np.ndarray:
        logs = self._short_logs(pairs, numbered, tables)
        if not self._symmetric:
            return np.exp(logs)
        logs = (logs + self._short_logs([pair[::-1] for pair in pairs], numbered, tables)) / 2
        return np.exp(logs - np.logaddexp.reduce(logs, 1, keepdims=True))

    def _short_logs(self, pairs: Sequence[Pair], numbered: Numbered, tables: Tables) -> np.ndarray:
        assert self._short
        tokens = itertools.chain.from_iterable(itertools.chain.from_iterable(pairs))
        words = np.fromiter(numbered(tokens), np.int64).reshape(len(pairs), 1, -1)
        return self._short({"words": words, **_layout(*map(len, pairs[0])), **tables})[0]

    def _run_general(self, pairs: Sequence[Pair], numbered: Numbered, tables: Tables) -> np.ndarray:
        if self._general_graph is None:
            return np.full((len(pairs), self._width), np.nan, np.float32)
        # Opening it takes longer than all the rest of loading, and it may never be needed.
        self._general = self._general or Session(self._general_graph)
        arrays = dict(tables)
        for side, texts in enumerate(zip(*pairs, strict=True), 1):
            tokens = numbered(itertools.chain.from_iterable(texts))
            arrays[f"tokens{side}"] = np.fromiter(tokens, np.int64)
            arrays[f"splits{side}"] = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        return self._general(arrays)[0]


def _common_words(vocabulary: str, pieces: str) -> list[str]:
    """The model lists few words, so the pretrained ones follow. Both come commonest first."""
    whole = (piece for piece in pieces.split(" ") if len(piece) > 2 and piece.isalpha())
    return list(itertools.islice(itertools.chain(vocabulary.split(" "), whole), _COMMON_WORDS))


def _described(
    describer: Describer, prepare: Session | None, words: Sequence[str], first: int
) -> Tables:
    tables = describer(words)
    if prepare:
        rows = np.arange(first, first + len(words), dtype=np.float32)[:, None]
        tables.update(zip(prepare.outputs, prepare({"rows": rows, **tables}), strict=True))
    return tables


def _chunks(pairs: Sequence[Pair]) -> Iterator[Sequence[Pair]]:
    start = size = 0
    for row, (tokens1, tokens2) in enumerate(pairs):
        size += len(tokens1) + len(tokens2)
        if size > _CHUNK_TOKENS and row > start:
            yield pairs[start:row]
            start, size = row, len(tokens1) + len(tokens2)
    yield pairs[start:]


@functools.lru_cache(512)
def _layout(length1: int, length2: int) -> Tables:
    """Where the tokens of two joined texts stand.

    `places` has each token's side, earliness and text length. `window` has its left neighbour,
    itself and its right one, where -1 is none.
    """
    window = np.arange(length1 + length2)[:, None] + np.arange(-1, 2)
    window[length1, 0] = window[length1 - 1, 2] = window[-1, 2] = -1
    places = np.concatenate([_places(length1, -0.5), _places(length2, 0.5)])
    return {"lengths": np.array([length1, length2]), "window": window, "places": places}


@functools.lru_cache(256)
def _places(length: int, side: float) -> np.ndarray:
    places = np.full((length, 3), (side, 0, np.log1p(length) / 2 - 1.3), np.float32)
    places[:, 1] = 1 / (1 + np.arange(length) / 3)
    return places

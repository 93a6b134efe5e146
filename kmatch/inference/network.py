"""From tokens to probabilities: decides which graph reads each pair, and runs it."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from kmatch.inference import batches, export
from kmatch.inference.batches import Arrays, Numbered
from kmatch.inference.cores import run_jobs
from kmatch.inference.request import Pair, Part, Request
from kmatch.inference.session import Session
from kmatch.inference.words import Describer, Tables, WordCache

# Batches of this many tokens keep their activations in the processor's cache.
_SHORT_BATCH, _GENERAL_BATCH = 640, 1024
# Starting a batch costs as much as this many tokens.
_MOST_PADDING = 40
# A request is read in parts of this many tokens, which bounds their words' tables. For padded
# batches, each core gets several parts, unless they would be smaller than is efficient.
_PART, _SMALLEST_PADDED_PART, _LARGEST_PADDED_PART, _PARTS_A_CORE = 200_000, 8192, 32_768, 3
# A word takes several times as long to describe alone as among many, so loading does the commonest.
_COMMON_WORDS = 12_000

Job = tuple[np.ndarray, Callable[[], np.ndarray]]
"""Some pairs' rows, and what computes their probabilities."""


class OnnxNetwork:
    """An export's graphs.

    The general graph reads any pairs. The default model also has two much faster ones, for all but
    empty and very long texts: the short graph for one pair, and one for a list of padded batches.
    Exports of format 2 lack the last, and their short graph also reads a batch of equal lengths.

    Args:
        files: The export's files. Without a general graph, pairs that need it get NaN.
        threads: How many cores one call may use.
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
        self._short, self._padded, word_graph = (
            Session(files[name]) if name in files else None
            for name in (export.SHORT_GRAPH, export.BATCHES_GRAPH, export.WORD_GRAPH)
        )
        self._general = None if self._short else Session(files[export.GENERAL_GRAPH])
        self._word_cache = None
        if words is not None:
            describer = Describer(files[export.WORD_TABLES], **words)
            self._word_cache = WordCache(describer, word_graph)
            self._word_cache.having([_common_words(words["vocabulary"], words["pieces"])])

    def __call__(self, request: Request) -> np.ndarray:
        """`[pairs, width]` probabilities."""
        if len(request) == 1 and self._short:
            (pair,) = request.pairs([0])
            if batches.is_short(len(pair[0]), len(pair[1])):
                return self._run_alone(pair)
            return self._run([(np.arange(1), [pair])], 1, threads=1)
        tokens = request.likely_tokens
        if self._padded:  # Each part is one job.
            share = tokens // (_PARTS_A_CORE * self._threads) if self._threads > 1 else tokens
            part = job = min(max(share, _SMALLEST_PADDED_PART), _LARGEST_PADDED_PART)
        else:
            part, job = _PART, self._batch_tokens + 1
        threads = min(self._threads, len(request), tokens // job + 1)
        return self._run(request.parts(part), len(request), threads)

    def _run(self, parts: Iterable[Part], count: int, threads: int) -> np.ndarray:
        probabilities = np.empty((count, self._width), np.float32)

        def run(rows: np.ndarray, compute: Callable[[], np.ndarray]) -> None:
            probabilities[rows] = compute()

        jobs = (job for part in parts for job in self._jobs(*part))
        run_jobs((functools.partial(run, *job) for job in jobs), threads)
        return probabilities

    def _run_alone(self, pair: Pair) -> np.ndarray:
        assert self._word_cache
        rows, tables = self._word_cache.having(pair)
        orders = (pair, pair[::-1]) if self._symmetric else (pair,)
        return _probabilities(self._short, [batches.alone(each, rows) | tables for each in orders])

    def _jobs(self, rows: np.ndarray, pairs: list[Pair]) -> Iterator[Job]:
        word_rows = None
        tables: Tables = {}
        if self._word_cache:
            word_rows, tables = self._word_cache.only(itertools.chain.from_iterable(pairs))
        numbered = Numbered.of(pairs, word_rows)
        lengths1, lengths2 = numbered.lengths.T
        is_short = batches.is_short(lengths1, lengths2) & (self._short is not None)
        if is_short.any():
            # Up and down by turns, so that a batch can go on from one first length to the next.
            order = np.lexsort((lengths2 * (-1) ** lengths1, lengths1))
            order = order[is_short[order]]
            yield from self._short_jobs(rows[order], numbered.take(order), tables)
        if not is_short.all():
            order = np.lexsort((lengths1, lengths1 + lengths2))
            order = order[~is_short[order]]
            for run in batches.runs(np.maximum(numbered.lengths[order], 1), self._batch_tokens):
                job = functools.partial(self._run_general, numbered.take(order[run]), tables)
                yield rows[order[run]], job

    def _short_jobs(self, rows: np.ndarray, pairs: Numbered, tables: Tables) -> Iterator[Job]:
        runs = batches.runs(pairs.lengths, _SHORT_BATCH, _MOST_PADDING if self._padded else 0)
        orders = (pairs, pairs.swapped()) if self._symmetric else (pairs,)
        by_order = [list(batches.padded(order, runs)) for order in orders]
        if self._padded:
            inputs = [batches.as_lists(each) | tables for each in by_order]
            yield rows, functools.partial(_probabilities, self._padded, inputs)
            return
        # Here the pairs of a batch all have the same places, and the graph takes them once.
        for run, *both in zip(runs, *by_order, strict=True):
            inputs = [x | tables | {"places": x["places"][: len(x["window"])]} for x in both]
            yield rows[run], functools.partial(_probabilities, self._short, inputs)

    def _run_general(self, pairs: Numbered, tables: Tables) -> np.ndarray:
        if self._general_graph is None:
            return np.full((len(pairs.lengths), self._width), np.nan, np.float32)
        # Opening it takes longer than all the rest of loading, and it may never be needed.
        self._general = self._general or Session(self._general_graph)
        return self._general(batches.ragged(pairs) | tables)[0]


def _probabilities(graph: Any, orders: list[Arrays]) -> np.ndarray:
    """Runs a graph of log probabilities on one order of some pairs, or averages both orders."""
    logs = graph(orders[0])[0]
    if len(orders) == 1:
        return np.exp(logs)
    logs = (logs + graph(orders[1])[0]) / 2
    return np.exp(logs - np.logaddexp.reduce(logs, 1, keepdims=True))


def _common_words(vocabulary: str, pieces: str) -> list[str]:
    """The model lists few words, so the pretrained ones follow. Both come commonest first."""
    whole = (piece for piece in pieces.split(" ") if len(piece) > 2 and piece.isalpha())
    return list(itertools.islice(itertools.chain(vocabulary.split(" "), whole), _COMMON_WORDS))

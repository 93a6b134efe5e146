"""All that an index knows of its rows: their passages, with the words and the vector of each."""

import dataclasses
import json
from collections.abc import Callable, Sequence

import numpy as np

from kmatch.matching.neighbours import Neighbours
from kmatch.matching.search.bm25 import Bm25
from kmatch.matching.search.passages import passage_spans
from kmatch.matching.search.rows import IndexRows, hashes
from kmatch.matching.search.stems import Stems
from kmatch.store.index import Schema, StoredIndex

Encode = Callable[[Sequence[str]], np.ndarray]

# The span of a passage that is all of its text.
_WHOLE = (0, 0)


@dataclasses.dataclass(frozen=True)
class Ranking:
    """What one query found: passages of different texts, with their probabilities, best first."""

    passages: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of(cls, passages: np.ndarray, probabilities: np.ndarray) -> "Ranking":
        """Sorts them. Equal ones keep their order."""
        order = np.argsort(-probabilities, kind="stable")
        return cls(passages[order], probabilities[order])


NOTHING = Ranking(np.zeros(0, np.int64), np.zeros(0))


@dataclasses.dataclass(frozen=True, eq=False)
class Corpus:
    """It is never changed, so any number of threads can search it.

    Attributes:
        rows: The rows, by their distinct texts.
        owners: For each passage, the position of its text. They ascend.
        spans: `[passages, 2]`: where each starts and ends in its text.
        words: The passages' terms.
        vectors: Their vectors.
    """

    rows: IndexRows
    owners: np.ndarray
    spans: np.ndarray
    words: Bm25
    vectors: Neighbours

    @classmethod
    def empty(cls, schema: Schema, stems: Stems, encode: Encode) -> "Corpus":
        owners, spans = np.zeros(0, np.int64), np.zeros((0, 2), np.int32)
        vectors = Neighbours.build(0, lambda _: encode([]))
        return cls(IndexRows.empty(schema), owners, spans, Bm25.of(stems, []), vectors)

    @classmethod
    def from_stored(cls, stored: StoredIndex) -> "Corpus":
        """Raises `ValueError` or `LookupError` if the parts do not belong together."""
        vectors, rules = Neighbours.from_arrays(stored.vectors), stored.first_stage.rules
        if stored.words is None:
            ids, texts, cells = zip(*map(json.loads, stored.lines.splitlines()), strict=True)
            rows, distinct = IndexRows.empty(stored.schema).adding(ids, texts, cells)
            owners, spans = _passages(distinct, cuts=False)
            words = Bm25.of(Stems.for_texts(distinct, rules), distinct)
        else:
            rows = IndexRows(stored.schema, stored.lines, **stored.rows)
            owners, spans = stored.passages["owners"], stored.passages["spans"]
            words = Bm25.from_stored(stored.words, rules, len(owners))
        rows_agree = rows.row_count == len(rows.id_hashes) == stored.lines.count(b"\n")
        texts_agree = len(rows) - 1 == rows.owners.max(initial=-1) == owners.max(initial=-1)
        if not (rows_agree and texts_agree and len(owners) == len(spans) == vectors.size):
            raise ValueError("its rows and its vectors do not belong together")
        return cls(rows, owners, spans, words, vectors)

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, passage: int) -> str:
        start, end = self.spans[passage].tolist()
        return self.rows[self.owners[passage]][start : end or None]

    def is_cut(self, passage: int) -> bool:
        """Whether a passage is only a part of its text."""
        return bool(self.spans[passage].any())

    def first_passage(self, text: int) -> int:
        return int(np.searchsorted(self.owners, text))

    def best_of_each_text(self, passages: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The places in `passages` of each text's best, the best first."""
        order = np.argsort(-scores, kind="stable")
        return order[np.sort(np.unique(self.owners[passages[order]], return_index=True)[1])]

    def adding(self, rows: IndexRows, new: list[str], encode: Encode, cuts: bool) -> "Corpus":
        """A copy for `rows`, which are its own and more. Only the `new` texts are encoded."""
        owners, spans = _passages(new, cuts)
        passages = new
        if spans.any():
            both = zip(owners.tolist(), spans.tolist(), strict=True)
            passages = [new[owner][start : end or None] for owner, (start, end) in both]
        return Corpus(
            rows,
            np.r_[self.owners, len(self.rows) + owners],
            np.r_[self.spans, spans],
            self.words.adding(passages),
            self.vectors.adding(len(passages), lambda some: encode([passages[i] for i in some])),
        )

    def without(self, ids: Sequence[str]) -> tuple["Corpus", list[str]]:
        """A copy that has no row with any of these ids, and the texts of those that it had."""
        is_removed = np.isin(self.rows.id_hashes, hashes(ids))
        if not is_removed.any():
            return self, []
        rows, has_row = self.rows.keeping(~is_removed)
        kept = np.flatnonzero(has_row[self.owners])
        owners, spans = (has_row.cumsum() - 1)[self.owners[kept]], self.spans[kept]
        gone = [self.rows[position] for position in np.flatnonzero(~has_row).tolist()]
        return Corpus(rows, owners, spans, self.words.take(kept), self.vectors.take(kept)), gone


def _passages(texts: Sequence[str], cuts: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each passage's text and span."""
    each = [passage_spans(text) if cuts else [_WHOLE] for text in texts]
    spans = [span if len(spans) > 1 else _WHOLE for spans in each for span in spans]
    owners = np.repeat(np.arange(len(texts)), list(map(len, each)))
    return owners, np.array(spans, np.int32).reshape(-1, 2)

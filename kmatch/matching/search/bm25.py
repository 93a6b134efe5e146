"""BM25, by Lucene's formula, over counts to which texts can be added and from which removed.

Libraries store each text's finished weights, all of which change with every new text. These are
worked out for a query's candidates alone.
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kmatch.matching.search.stems import Stems
from kmatch.matching.spelling import slices
from kmatch.store.index import StoredWords
from kmatch.text.rules import TextRules

K1, B = 1.5, 0.75

# A query's rarest terms find its candidates, so that its time stops growing with the collection.
_POSTINGS_READ = 30_000
_PARTS = ("data", "indices", "indptr")


@dataclasses.dataclass(frozen=True)
class QueryTerms:
    """A query's distinct terms.

    Attributes:
        terms: As `Stems` gives them.
        postings: For each, the ascending positions of the texts that have it.
        counts: For each, how often those texts have it.
        idf: How rare each is.
    """

    terms: list[str]
    postings: list[np.ndarray]
    counts: list[np.ndarray]
    idf: np.ndarray

    def counts_at(self, positions: np.ndarray) -> np.ndarray:
        """`[terms, positions]`: how often each of these texts has each term."""
        found = np.zeros((len(self.terms), len(positions)), np.float32)
        for row, postings, counts in zip(found, self.postings, self.counts, strict=True):
            if len(postings):
                places = np.searchsorted(postings, positions.astype(postings.dtype)) % len(postings)
                row[:] = counts[places] * (postings[places] == positions)
        return found


class Bm25:
    """The terms of some texts.

    Args:
        stems: Splits texts and queries.
        vocabulary: The terms that the texts have.
        counts: `[texts, vocabulary]`.
    """

    def __init__(self, stems: Stems, vocabulary: list[str], counts: sparse.csc_array) -> None:
        self.stems, self.vocabulary, self.counts = stems, vocabulary, counts

    @classmethod
    def of(cls, stems: Stems, texts: Sequence[str]) -> "Bm25":
        """Counts the terms of texts."""
        return cls(stems, [], sparse.csc_array((0, 0), dtype=np.int32)).adding(texts)

    @classmethod
    def from_stored(cls, stored: StoredWords, rules: TextRules, size: int) -> "Bm25":
        """The reverse of `to_stored`, for `size` texts."""
        parts = tuple(stored.counts[name] for name in _PARTS)
        counts = sparse.csc_array(parts, (size, len(stored.vocabulary)))
        counts.check_format(full_check=True)
        return cls(Stems(rules, stored.language, stored.stop_words), stored.vocabulary, counts)

    def to_stored(self) -> StoredWords:
        counts = {name: getattr(self.counts, name) for name in _PARTS}
        stems = self.stems
        return StoredWords(stems.language, sorted(stems.stop_words), self.vocabulary, counts)

    def __len__(self) -> int:
        return self.counts.shape[0]

    def adding(self, texts: Sequence[str]) -> "Bm25":
        """A copy with more texts at its end."""
        columns, blocks = dict(self._columns), [self.counts.tocsr()]
        for part in slices([len(text) for text in texts]):
            terms = self.stems(texts[part])
            every = itertools.chain.from_iterable(terms)
            places = np.array([columns.setdefault(term, len(columns)) for term in every], np.int32)
            owners = np.repeat(np.arange(len(terms), dtype=np.int32), list(map(len, terms)))
            shape = len(terms), len(columns)
            blocks.append(sparse.csr_array((np.ones_like(places), (owners, places)), shape))
        for block in blocks:
            block.resize(block.shape[0], len(columns))
        return Bm25(self.stems, list(columns), sparse.vstack(blocks, "csr").tocsc())

    def take(self, positions: np.ndarray) -> "Bm25":
        """A copy with these texts alone, and no term of the others."""
        counts = self.counts.tocsr()[positions].tocsc()
        is_used = np.diff(counts.indptr) > 0
        vocabulary = list(itertools.compress(self.vocabulary, is_used.tolist()))
        return Bm25(self.stems, vocabulary, counts[:, is_used])

    def postings(self, term: str) -> np.ndarray:
        """The ascending positions of the texts that have a term."""
        return self.counts.indices[self._span(term)]

    def read(self, query: str) -> QueryTerms:
        """Looks up a query's terms."""
        terms = list(dict.fromkeys(self.stems([query])[0]))
        spans = list(map(self._span, terms))
        postings = [self.counts.indices[span] for span in spans]
        texts = np.array([len(each) for each in postings])
        idf = np.log1p((len(self) - texts + 0.5) / (texts + 0.5))
        return QueryTerms(terms, postings, [self.counts.data[span] for span in spans], idf)

    def scores(self, query: QueryTerms, positions: np.ndarray) -> np.ndarray:
        """The scores of some texts. None reaches the sum of the query's `idf`."""
        counts = query.counts_at(positions)
        return query.idf @ (counts / (counts + self._saturation[positions]))

    def best(self, query: QueryTerms, count: int) -> np.ndarray:
        """The positions of up to `count` texts with the highest scores, best first."""
        positions, weights, left = [np.zeros(0, np.int32)], [np.zeros(0)], _POSTINGS_READ
        for term in np.argsort(-query.idf, kind="stable").tolist():
            if len(query.postings[term]) > left < _POSTINGS_READ:
                break
            found, counts = query.postings[term][:left], query.counts[term][:left]
            positions.append(found)
            weights.append(query.idf[term] * counts / (counts + self._saturation[found]))
            left -= len(found)
        found, places = np.unique(np.concatenate(positions), return_inverse=True)
        sums = np.bincount(places, np.concatenate(weights), len(found))
        if len(found) > 4 * count:  # The commoner terms then decide among these.
            found = np.sort(found[np.argpartition(-sums, 4 * count)[: 4 * count]])
        return found[np.argsort(-self.scores(query, found), kind="stable")[:count]].astype(np.int64)

    def _span(self, term: str) -> slice:
        column, starts = self._columns.get(term), self.counts.indptr
        return slice(0) if column is None else slice(starts[column], starts[column + 1])

    @functools.cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary)}

    @functools.cached_property
    def _saturation(self) -> np.ndarray:
        lengths = np.bincount(self.counts.indices, self.counts.data, len(self))
        mean_length = lengths.mean() if lengths.any() else 1
        return (K1 * (1 - B + B * lengths / mean_length)).astype(np.float32)

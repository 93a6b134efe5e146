"""A vector for each text, of its meaning and its spelling, by which candidates are found."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from kmatch import console
from kmatch.matching.spelling import Spelling, slices
from kmatch.matching.terms import BUCKETS, KINDS, Reader, Terms
from kmatch.store.first_stage import StoredFirstStage
from kmatch.text.pieces import longest_pieces
from kmatch.text.rules import TextRules

SPELLING_WIDTH = 384
LEARNED_KINDS = ("words", "word_pairs")

_CACHED_WORDS = 1 << 17
_UNTRAINED_SPELLING_SHARE = 0.4
_UNTRAINED_WIDTH = 128


class PieceVectors(Protocol):
    """Pretrained words or subwords, each with a row of `vectors`."""

    @property
    def names(self) -> list[str]: ...

    @property
    def vectors(self) -> np.ndarray: ...

    @property
    def subwords(self) -> bool: ...


@dataclasses.dataclass(frozen=True, eq=False)
class FirstStage:
    """Encodes texts. Meaning is a sum of rows of `table`, and spelling is hashed TF-IDF.

    Attributes:
        spelling: The text rules, and how rare each term is.
        pieces: The pretrained words or subwords, which have the first rows of `table`.
        subwords: Whether a word may be made of several pieces.
        learned: The ascending hashes of the words and word pairs that have the other rows.
        table: The vectors.
        spelling_share: Spelling's part in a cosine. The rest is meaning's.
    """

    spelling: Spelling
    pieces: list[str]
    subwords: bool
    learned: np.ndarray
    table: np.ndarray
    spelling_share: float

    @classmethod
    def untrained(cls, rules: TextRules, pieces: PieceVectors | None) -> "FirstStage":
        """One that has learned and counted nothing. With no `pieces`, it reads only spelling."""
        return cls(
            spelling=Spelling(Reader(rules)),
            pieces=pieces.names if pieces else [],
            subwords=pieces.subwords if pieces else False,
            learned=np.zeros(0, np.int32),
            table=pieces.vectors if pieces else np.zeros((0, _UNTRAINED_WIDTH), np.float16),
            spelling_share=_UNTRAINED_SPELLING_SHARE,
        )

    @classmethod
    def from_stored(cls, stored: StoredFirstStage) -> "FirstStage":
        """The reverse of `to_stored`."""
        counts = np.zeros(BUCKETS, np.int32)
        np.put(counts, stored.terms, stored.counts, mode="clip")
        return cls(
            Spelling(Reader(stored.rules), counts, stored.texts),
            stored.pieces,
            stored.subwords,
            stored.learned,
            stored.table,
            stored.spelling_share,
        )

    def to_stored(self) -> StoredFirstStage:
        """With none of the settings that training adds."""
        terms = np.flatnonzero(self.spelling.counts).astype(np.int32)
        return StoredFirstStage(
            fields=(),
            scorers={},
            record_weights={},
            rules=self.spelling.read.rules,
            texts=self.spelling.size,
            terms=terms,
            counts=self.spelling.counts[terms],
            pieces=self.pieces,
            subwords=self.subwords,
            learned=self.learned,
            table=self.table,
            spelling_share=self.spelling_share,
        )

    def counting(self, texts: Sequence[str], kinds: Sequence[str] = KINDS) -> "FirstStage":
        """A copy that also knows which terms are rare in these texts."""
        return dataclasses.replace(self, spelling=self.spelling.counting(texts, kinds))

    def forgetting(
        self, gone: Sequence[str], kept: Iterable[str], kinds: Sequence[str] = KINDS
    ) -> "FirstStage":
        """A copy with no count of the terms that `gone` has and `kept` lacks."""
        return dataclasses.replace(self, spelling=self.spelling.forgetting(gone, kept, kinds))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """`[texts, width]` float32, each row of length 1, or 0 for a text with no words."""
        vectors = np.empty((len(texts), self.table.shape[1] + SPELLING_WIDTH), np.float32)
        parts = list(slices([len(text) for text in texts]))
        with console.progress("Encoding", len(texts), shown=len(parts) > 2) as advance:
            for part in parts:
                terms = self.spelling.read(texts[part])
                vectors[part] = mixed(self.meaning(terms), self.sketch(terms), self.spelling_share)
                advance(terms.size)
        return vectors

    def meaning(self, terms: Terms) -> np.ndarray:
        """Unit vectors of meaning."""
        return unit(self._sums(terms))

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Each word's meaning as a text of its own. The longer its vector, the more it says."""
        return self._sums(Terms([[word] for word in words]))

    def sketch(self, terms: Terms) -> np.ndarray:
        """Unit vectors whose cosines are near those of the trigrams' TF-IDF."""
        weights = self.spelling.tfidf(terms, "trigrams")
        signed = weights.data * (weights.indices % 2 * 2 - 1).astype(np.float32)
        parts = signed, weights.indices // 2 % SPELLING_WIDTH, weights.indptr
        return unit(sparse.csr_array(parts, (terms.size, SPELLING_WIDTH)).toarray())

    def bags(self, terms: Terms) -> sparse.csr_array:
        """`[texts, rows of table]`: how often each text has each piece and learned term."""
        shape = len(terms.vocabulary), len(self.table)
        rows = list(map(self._rows_of, terms.vocabulary))
        owners = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        words = _counts(owners, np.array([row for each in rows for row in each], int), shape)
        bags = _counts(terms.owners, terms.words, (terms.size, shape[0])) @ words
        for kind in LEARNED_KINDS if len(self.learned) else ():
            owners, hashes = terms.of_kind(kind)
            places = np.searchsorted(self.learned, hashes) % len(self.learned)
            known = self.learned[places] == hashes
            bags += _counts(owners[known], len(self.pieces) + places[known], bags.shape)
        return bags

    def _sums(self, terms: Terms) -> np.ndarray:
        bags = self.bags(terms)
        used = np.unique(bags.indices)
        return bags[:, used] @ self.table[used].astype(np.float32)

    @functools.cached_property
    def _rows_of(self) -> Callable[[str], list[int]]:
        numbers = {piece: row for row, piece in enumerate(self.pieces)}

        @functools.lru_cache(_CACHED_WORDS)
        def rows_of(word: str) -> list[int]:
            """The longest pieces from the left, passing over a character that starts none."""
            if word in numbers or not self.subwords:
                return [numbers[word]] if word in numbers else []
            return [numbers[piece] for piece in longest_pieces(word, numbers) if piece]

        return rows_of


def mixed(meaning: np.ndarray, spelling: np.ndarray, spelling_share: float) -> np.ndarray:
    """Joins the two kinds of unit vector, so that their cosines count by these shares."""
    return unit(np.hstack([meaning * (1 - spelling_share) ** 0.5, spelling * spelling_share**0.5]))


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row at length 1, unless it is 0."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

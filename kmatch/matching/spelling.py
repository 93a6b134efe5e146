"""How alike texts are in spelling: TF-IDF of several kinds of term."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from kmatch import console
from kmatch.matching import codes
from kmatch.matching.terms import BUCKETS, KINDS, Reader, Terms
from kmatch.text.rarity import COMMON_TEXTS

SIMILARITIES = 3 * len(KINDS) + codes.AGREEMENTS

_COUNTED_TEXTS = 50_000
_CHARACTERS_AT_ONCE = 1 << 20


class Spelling:
    """Weighs terms by their rarity in a collection.

    Args:
        read: Splits texts.
        counts: For each hash, how many of the collection's texts have it.
        size: How many texts were counted.
    """

    def __init__(self, read: Reader, counts: np.ndarray | None = None, size: int = 0) -> None:
        self.read, self.size = read, size
        self.counts = np.zeros(BUCKETS, np.int32) if counts is None else counts

    def counting(self, texts: Sequence[str], kinds: Sequence[str] = KINDS) -> "Spelling":
        """A copy that has also counted these texts, or an even sample of very many."""
        sample = [texts[at] for at in range(0, len(texts), len(texts) // _COUNTED_TEXTS + 1)]
        counts = self.counts.copy()
        for part in slices([len(text) for text in sample]):
            terms = self.read(sample[part])
            for kind in kinds:
                np.add.at(counts, occurrences(terms, kind).indices, np.int32(1))
        return Spelling(self.read, counts, self.size + len(sample))

    def forgetting(
        self, gone: Sequence[str], kept: Iterable[str], kinds: Sequence[str] = KINDS
    ) -> "Spelling":
        """A copy with no count of the terms that `gone` has and `kept` lacks.

        The other counts stay as they are, and with them the vectors of `kept`.
        """
        is_forgotten = np.zeros(BUCKETS, bool)
        for hashes in self._hashes(gone, kinds):
            is_forgotten[hashes] = self.counts[hashes] > 0
        for hashes in self._hashes(kept, kinds):
            is_forgotten[hashes] = False
            if not is_forgotten.any():
                break
        return Spelling(self.read, self.counts * ~is_forgotten, self.size)

    def without_rare_terms(self) -> "Spelling":
        """A copy that has no trace of the terms of few texts.

        The buckets are many and mostly empty, so trying every run of characters would find those
        of a name or a card number, and they would join up into it.
        """
        return Spelling(self.read, self.counts * (self.counts >= COMMON_TEXTS), self.size)

    def tfidf(self, terms: Terms, kind: str) -> sparse.csr_array:
        """`[texts, BUCKETS]`, each row of length 1 or empty."""
        found = occurrences(terms, kind)
        rarity = 1 + np.log((1 + self.size) / (1 + self.counts[found.indices]), dtype=np.float32)
        # A run that few texts share is strong evidence, however often a text repeats it.
        weights = rarity**2 if kind == "runs" else rarity * (1 + np.log(found.data))
        owners = np.repeat(np.arange(terms.size), np.diff(found.indptr))
        lengths = np.sqrt(np.bincount(owners, weights**2), dtype=np.float32, casting="unsafe")
        found.data = weights / lengths[owners]
        return found

    def similarities(
        self, texts1: Sequence[str], texts2: Sequence[str], rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """`[pairs, SIMILARITIES]`. For each kind of term: the cosine, and the larger and the
        smaller of the shares of each text that the other contains. Then `codes.agreements`."""
        texts: list[str] = []
        places = []
        for side, positions in ((texts1, rows), (texts2, columns)):
            distinct, place = np.unique(positions, return_inverse=True)
            places.append(place + len(texts))
            texts += [side[at] for at in distinct.tolist()]
        found = np.zeros((len(rows), SIMILARITIES), np.float32)
        lengths = np.array([len(text) for text in texts], np.int64)
        parts = list(slices((lengths[places[0]] + lengths[places[1]]) // 4))
        with console.progress("Comparing", len(rows), shown=len(parts) > 1) as advance:
            for part in parts:
                used, pairs = np.unique([side[part] for side in places], return_inverse=True)
                terms = self.read([texts[at] for at in used.tolist()])
                each = [_overlaps(self.tfidf(terms, kind), *pairs.reshape(2, -1)) for kind in KINDS]
                found[part] = np.hstack([*each, codes.agreements(terms, *pairs.reshape(2, -1))])
                advance(part.stop - part.start)
        return found

    def _hashes(self, texts: Iterable[str], kinds: Sequence[str]) -> Iterator[np.ndarray]:
        remaining = iter(texts)
        while some := list(itertools.islice(remaining, _COUNTED_TEXTS)):
            for part in slices([len(text) for text in some]):
                terms = self.read(some[part])
                yield from (terms.of_kind(kind)[1] for kind in kinds)


def occurrences(terms: Terms, kind: str) -> sparse.csr_array:
    """`[texts, BUCKETS]`: how often each text has each term of a kind."""
    owners, hashes = terms.of_kind(kind)
    ones = np.ones(len(owners), np.float32)
    return sparse.csr_array((ones, (owners.astype(np.int32), hashes)), (terms.size, BUCKETS))


def slices(lengths: Sequence[int] | np.ndarray) -> Iterator[slice]:
    """Cuts texts of these lengths into parts that take a bounded memory."""
    parts = np.cumsum(np.asarray(lengths, np.int64) + 32) // _CHARACTERS_AT_ONCE
    starts = np.flatnonzero(np.diff(parts, prepend=-1)).tolist()
    return itertools.starmap(slice, itertools.pairwise([*starts, len(parts)]))


def _overlaps(vectors: sparse.csr_array, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    one, other = vectors[firsts], vectors[seconds]
    products = one.multiply(other)
    has_other = other.sign()
    shared = one.multiply(has_other)
    # The two have the same entries, so dividing gives the other side's weights.
    shares = [shared.data**2, (products.data / shared.data) ** 2]
    owners = np.repeat(np.arange(len(firsts)), np.diff(shared.indptr))
    cosine, *held = (np.bincount(owners, each, len(firsts)) for each in (products.data, *shares))
    return np.stack([cosine, np.maximum(*held), np.minimum(*held)], 1)

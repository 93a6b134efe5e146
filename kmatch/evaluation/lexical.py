"""TF-IDF and overlap features for the baselines."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from kmatch.evaluation.terms import PairTerms


class TermStatistics:
    """Term statistics of training text, and the features of any pairs under them.

    The `max_terms` commonest terms of the first kind get a feature of their own.
    """

    def __init__(self, train: PairTerms, max_terms: int) -> None:
        texts, buckets = train.bags[0].shape
        counts = [np.bincount(bag.indices, minlength=buckets) for bag in train.bags]
        idf_by_count = np.log((texts + 1) / np.arange(1, texts + 2)).astype(np.float32) + 1
        self._idfs = [idf_by_count[n] for n in counts]
        seen = np.flatnonzero(counts[0])
        commonest = seen[np.argsort(-counts[0][seen], kind="stable")[:max_terms]]
        self._terms = np.sort(commonest) if len(seen) else np.zeros(1, int)

    def overlap(self, terms: PairTerms) -> np.ndarray:
        """Each pair's cosine and other measures of overlap, for each kind of term."""
        kinds = zip(terms.bags, self._idfs, strict=True)
        return np.hstack([_overlap(bag, terms.rows1, terms.rows2, idf) for bag, idf in kinds])

    def pair_vectors(self, terms: PairTerms) -> sparse.csr_array:
        """Which terms each pair shares, which only its `text1` has, and which only its `text2`."""
        present = self._present(terms)
        first, second = present[terms.rows1], present[terms.rows2]
        shared = first * second
        parts = [normalize(part) for part in (shared, first - shared, second - shared)]
        return sparse.hstack(parts, format="csr")

    def side_vectors(self, terms: PairTerms) -> dict[str, sparse.csr_array]:
        """The TF-IDF vectors of `text1` and of `text2`."""
        vectors = normalize(_weigh(self._present(terms), self._idfs[0][self._terms]))
        return {"text1": vectors[terms.rows1], "text2": vectors[terms.rows2]}

    def _present(self, terms: PairTerms) -> sparse.csr_array:
        return terms.bags[0][:, self._terms].sign()


def _overlap(
    bag: sparse.csr_array, rows1: np.ndarray, rows2: np.ndarray, idf: np.ndarray
) -> np.ndarray:
    vectors = normalize(_weigh(bag, idf), copy=False)
    products = vectors[rows1] * vectors[rows2]
    cosine, shared, present = products.sum(axis=1), products.sign(), bag.sign()
    matched, matched_idf = shared.sum(axis=1), shared @ idf
    sizes, total_idfs = present.sum(axis=1), present @ idf
    columns = [cosine, np.sqrt(cosine), np.log1p(matched_idf)]
    for rows in rows1, rows2:
        columns += [
            matched / np.maximum(sizes[rows], 1),
            matched_idf / np.maximum(total_idfs[rows], 1),
            np.log1p(sizes[rows]),
            np.log1p(sizes[rows] - matched),
        ]
    return np.stack(columns, axis=1)


def _weigh(bag: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    weights = (1 + np.log(bag.data)) * idf[bag.indices]
    return sparse.csr_array((weights, bag.indices, bag.indptr), bag.shape)

"""How rare each word of the training text is, in a form from which no word can be read back.

A model lists only pretrained words, and singles one out only if many texts have it. All other
words share hashed buckets, which are too few to tell whether a given word was there.
"""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

COMMON_TEXTS = 10
"""In fewer texts than this, even a pretrained word may be someone's name."""

# A word that was never seen still finds its bucket in use about one time in five.
_BUCKETS_PER_WORD = 4
_MOST_TRIED_COUNT = 1000


@dataclass(frozen=True)
class WordCounts:
    """For each word, how many of `texts` distinct texts have it."""

    documents: Counter[str]
    texts: int

    def common(self, most: int) -> list[str]:
        """The words that may be singled out if they are pretrained, with the commonest first."""
        words = [word for word, count in self.documents.items() if count >= COMMON_TEXTS]
        return sorted(words, key=lambda word: (-self.documents[word], word))[:most]

    def counted(self, listed: Container[str]) -> list[str]:
        """The words that leave a trace. The word of a single text leaves none."""
        return [
            word
            for word, count in self.documents.items()
            if count >= (COMMON_TEXTS if word in listed else 2)
        ]

    def buckets(self, listed: Container[str], most: int) -> int:
        """How many buckets suit the words that are not `listed`."""
        hashed = sum(word not in listed for word in self.counted(listed))
        return min(_BUCKETS_PER_WORD * max(hashed, 1), most)

    def idf_by_id(self, words: Sequence[str], ids: np.ndarray, size: int) -> np.ndarray:
        """An IDF for each of `size` ids. Words that share an id get that of the commonest."""
        frequencies = np.zeros(size)
        np.maximum.at(frequencies, ids, [self.documents[word] for word in words])
        return idf(frequencies, self.texts)


def idf(frequencies: np.ndarray, documents: int) -> np.ndarray:
    """From 0, for a word in every one of `documents`, to 1 for a word in none."""
    return (np.log((documents + 2) / (frequencies + 1)) / np.log(documents + 2)).astype(np.float32)


def counts_from_idf(words: Sequence[str], idfs: np.ndarray) -> WordCounts:
    """The lowest whole counts that give these IDFs."""
    shares = 1 - idfs.astype(np.float64)  # log(count + 1) / log(texts + 2)
    for rarest in range(1, _MOST_TRIED_COUNT):
        scale = np.log(rarest + 1) / shares.min()
        frequencies = np.expm1(shares * scale)
        if np.allclose(frequencies, np.rint(frequencies), rtol=1e-4):
            break
    documents = dict(zip(words, np.rint(frequencies).astype(int).tolist(), strict=True))
    return WordCounts(Counter(documents), round(np.exp(scale)) - 2)

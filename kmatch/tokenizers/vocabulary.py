"""A vocabulary with its vectors and IDFs, and the steps that every way to choose one shares."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.runtime import check_process
from kmatch.text.components import principal_components
from kmatch.text.rarity import WordCounts
from kmatch.tokenizers.tokenizer import Tokenizer

_POOR_COVERAGE = 0.5
_UNSEEN_WEIGHT = 0.01
_CHUNK_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Vocabulary:
    """A tokenizer, its table of vectors, and an IDF for each of its ids."""

    tokenizer: Tokenizer
    vectors: np.ndarray
    idf: np.ndarray

    def narrowed(self, width: int) -> "Vocabulary":
        """With each vector's first `width` principal components, at the vectors' own spread.

        Words count by the log of how many training texts have them.
        """
        if width == self.vectors.shape[1]:
            return self
        narrow = principal_components(self.vectors, width, 1 - self.idf + _UNSEEN_WEIGHT)
        return replace(self, vectors=narrow * (self.vectors.std() / narrow.std()))


def in_chunks(texts: Sequence[str]) -> Iterator[tf.Tensor]:
    """Yields string tensors of bounded size."""
    check_process()
    start = characters = 0
    for end, text in enumerate(texts, start=1):
        characters += len(text) + 16
        if characters >= _CHUNK_CHARACTERS or end == len(texts):
            yield tf.constant([text.encode(errors="replace") for text in texts[start:end]])
            start, characters = end, 0


def count_words(
    texts: Sequence[str], split: Callable[[tf.Tensor], tf.RaggedTensor]
) -> tuple[Counter[str], WordCounts]:
    """How often each word occurs, and in how many texts."""
    tokens: Counter[str] = Counter()
    documents: Counter[str] = Counter()
    for rows in map(split, in_chunks(texts)):
        distinct, numbers = (each.numpy() for each in tf.unique(rows.values))
        words = [word.decode() for word in distinct]
        once_a_text = np.unique(rows.value_rowids().numpy() * len(words) + numbers)
        for counter, found in ((tokens, numbers), (documents, once_a_text % max(len(words), 1))):
            counter.update(dict(zip(words, np.bincount(found).tolist(), strict=True)))
    return tokens, WordCounts(documents, len(texts))


def tell_coverage(source: object, share: float) -> None:
    """Says how much of the text some vectors cover, and warns if it is little."""
    console.note(f"Vectors cover {share:.1%} of the training text's tokens.")
    if share < _POOR_COVERAGE:
        console.warn(f"{source} covers only {share:.1%} of the text. Is it for another language?")

"""Tokenises each distinct text once."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from kmatch.data import Pairs
from kmatch.tokenizers.vocabulary import in_chunks


class TokenStore:
    """The tokens of every text of some pairs, in one flat array."""

    def __init__(self, pairs: Pairs, tokenize: Callable[[tf.Tensor], tf.RaggedTensor]) -> None:
        texts = list(dict.fromkeys([*pairs.texts1, *pairs.texts2]))
        self._numbers = {text: number for number, text in enumerate(texts)}
        keys, lengths = [], []
        for tokens in map(tokenize, in_chunks(texts) if texts else [tf.constant([], tf.string)]):
            # Where keys are strings, a word's tokens then share one object.
            distinct, index = tf.unique(tokens.values)
            keys.append(distinct.numpy()[index.numpy()])
            lengths.append(np.diff(tokens.row_splits))
        self.keys, self.lengths = np.concatenate(keys), np.concatenate(lengths)
        self._starts = np.cumsum(self.lengths) - self.lengths

    def find(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's number in the store."""
        return np.fromiter(map(self._numbers.__getitem__, texts), np.int64, len(texts))

    def gather(
        self, numbers: np.ndarray, dummies: Sequence[int] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values and row splits of a ragged tensor of these texts.

        For each length in `dummies`, a row of no meaning follows them.
        """
        lengths = self.lengths[numbers]
        splits = np.concatenate([[0], np.cumsum(lengths)])
        places = np.arange(splits[-1]) + np.repeat(self._starts[numbers] - splits[:-1], lengths)
        if not (dummies and len(self.keys)):
            return self.keys[places], splits
        ends = splits[-1] + np.cumsum(dummies)
        return self.keys[np.pad(places, (0, sum(dummies)))], np.concatenate([splits, ends])

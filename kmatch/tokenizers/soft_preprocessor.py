"""The text pipeline of the encoders that match words by spelling and meaning."""

import keras
import tensorflow as tf

from kmatch.match import Batch
from kmatch.text.rules import LONGEST_WORD
from kmatch.tokenizers.preprocessor import Preprocessor, padded_length
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer


@keras.saving.register_keras_serializable(package="kmatch")
class SoftMatchPreprocessor(Preprocessor):
    """Describes each distinct word of a batch once, and hands that to each of its tokens.

    For each side it gives `mask`, `ids` and `words`, `[batch, length]`, and `letters` and `pieces`,
    `[batch, length, count]`. `words` numbers the batch's distinct words. Padding is zero in all.
    """

    tokenizer: SoftMatchTokenizer

    def features(self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor, rounded: bool) -> Batch:
        distinct, numbers = tf.unique(tf.concat([[""], tokens1.values, tokens2.values], 0))
        about = {
            "ids": self.tokenizer.ids(distinct),
            "letters": self.tokenizer.letters(distinct),
            "pieces": self.tokenizer.piece_rows(distinct),
        }
        if rounded:
            about["letters"] = _widened(about["letters"], LONGEST_WORD)
            if self.tokenizer.subwords:
                about["pieces"] = _widened(about["pieces"], LONGEST_WORD + 1)
        batch: dict[str, tf.Tensor] = {}
        firsts = 1, tf.size(tokens1.values, tf.int64) + 1
        for side, tokens, first in zip("12", (tokens1, tokens2), firsts, strict=True):
            lengths = tf.minimum(tokens.row_lengths(), self.max_length)
            places = tf.range(padded_length(lengths, rounded))
            mask = places < lengths[:, None]
            words = tf.gather(
                numbers, tf.where(mask, tokens.row_starts()[:, None] + first + places, 0)
            )
            batch |= {f"mask{side}": mask, f"words{side}": words}
            batch |= {f"{name}{side}": tf.gather(rows, words) for name, rows in about.items()}
        return batch


def _widened(rows: tf.Tensor, width: int) -> tf.Tensor:
    return tf.pad(rows, [[0, 0], [0, width - tf.shape(rows)[1]]])

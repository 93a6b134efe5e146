"""The text pipeline of RE2 and ESIM."""

import keras
import tensorflow as tf

from kmatch.match import Batch
from kmatch.tokenizers.preprocessor import Preprocessor, padded_length


@keras.saving.register_keras_serializable(package="kmatch")
class WordPreprocessor(Preprocessor):
    """Gives each side's `ids` and `mask`, `[batch, length]`, and the `shared` of `WordTable`.

    Matches are found on keys, not ids, since unknown words share ids.
    """

    def features(self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor, rounded: bool) -> Batch:
        masks, keys, rows = [], [], []
        for tokens in (tokens1, tokens2):
            lengths = tf.minimum(tokens.row_lengths(), self.max_length)
            places = tf.range(padded_length(lengths, rounded))
            masks.append(places < lengths[:, None])
            cells = tf.where(masks[-1])
            keys.append(
                tf.gather(tokens.values, tf.gather(tokens.row_splits, cells[:, 0]) + cells[:, 1])
            )
            rows.append(cells)
        all_keys, cells = tf.concat(keys, 0), tf.concat(rows, 0)
        sizes = [tf.size(keys[0]), tf.size(keys[1])]
        sides = tf.cast(tf.range(tf.size(all_keys)) >= sizes[0], tf.int32)
        by_word = _in_other_text(all_keys, cells[:, 0], sides)
        by_stem = _in_other_text(self.tokenizer.stems(all_keys), cells[:, 0], sides)
        columns = tf.stack([self.tokenizer.ids(all_keys), by_word, by_stem], axis=1)
        batch = {}
        for side, values in enumerate(tf.split(columns, sizes)):
            shape = tf.concat([tf.shape(masks[side], tf.int64), [3]], 0)
            padded = tf.ensure_shape(tf.scatter_nd(rows[side], values, shape), [None, None, 3])
            batch[f"ids{side + 1}"] = padded[..., 0]
            batch[f"shared{side + 1}"] = padded[..., 1:]
            batch[f"mask{side + 1}"] = masks[side]
        return batch


def _in_other_text(keys: tf.Tensor, rows: tf.Tensor, sides: tf.Tensor) -> tf.Tensor:
    """1 for each key that the other text of its row has too, else 0. Linear in the tokens."""
    count = tf.size(keys, tf.int64)
    words = tf.unique(keys, out_idx=tf.int64).idx
    slots = 2 * tf.unique(rows * count + words).idx
    totals = tf.math.unsorted_segment_sum(tf.ones_like(slots), slots + sides, 2 * count)
    return tf.minimum(tf.gather(totals, slots + 1 - sides), 1)

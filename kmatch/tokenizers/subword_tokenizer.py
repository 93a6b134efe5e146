"""What the tokenizers of pretrained transformers share."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from kmatch.errors import KmatchError
from kmatch.tokenizers.tokenizer import Tokenizer


class SubwordTokenizer(Tokenizer):
    """Splits text into the pieces of a fixed vocabulary. A token's key is its id.

    `cls_id` starts a sequence, `sep_id` ends each text, and `unk_id` stands for an unknown piece.
    """

    cls_id: int
    sep_id: int
    unk_id: int

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self.vocabulary = list(vocabulary)
        self.size = len(self.vocabulary)

    def split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        ids = self.encode(texts)
        return ids.with_values(tf.gather(self.vocabulary, ids.values))

    def is_unknown(self, keys: tf.Tensor) -> tf.Tensor:
        return keys == self.unk_id


def text_ops() -> Any:
    """tensorflow-text, which is slow to import, and which most models never need."""
    try:
        import tensorflow_text
    except ModuleNotFoundError:
        raise KmatchError(
            "This model's tokenizer needs tensorflow-text, which is not installed. "
            "Run `pip install tensorflow-text`. It has no Windows build: there, use WSL, or "
            "the default model, which does not need it."
        ) from None
    return tensorflow_text

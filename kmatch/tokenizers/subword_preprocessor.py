"""The text pipelines of BERT and SBERT. Their `max_length` counts `[CLS]` and `[SEP]` too."""

from typing import Any

import keras
import tensorflow as tf

from kmatch.errors import InputError
from kmatch.match import Batch
from kmatch.tokenizers.preprocessor import Preprocessor, padded_length
from kmatch.tokenizers.subword_tokenizer import SubwordTokenizer


class SubwordPreprocessor(Preprocessor):
    """Gives `sequence`, the ids that the transformer reads, and each side's `ids` and `mask`."""

    tokenizer: SubwordTokenizer
    texts_per_sequence: int

    def __init__(
        self, tokenizer: SubwordTokenizer, max_length: int, separators: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(tokenizer, max_length, **kwargs)
        self.separators = separators
        self.room = max_length - self.separators - 2
        if self.room < self.texts_per_sequence:
            least = self.texts_per_sequence + self.separators + 2
            raise InputError(f"max_length must be at least {least}, since [CLS] and [SEP] count.")

    def frame(
        self, texts: list[tf.RaggedTensor], lengths: list[tf.Tensor], width: tf.Tensor
    ) -> tf.Tensor:
        """`[batch, width]` ids: `[CLS]`, then the first tokens of each text and its `[SEP]`."""
        places = tf.range(tf.minimum(width, self.max_length))[None]
        sequence = tf.where(places == 0, self.tokenizer.cls_id, 0)
        places -= 1
        endings = [self.separators] * (len(texts) - 1) + [1]
        for tokens, kept, ending in zip(texts, lengths, endings, strict=True):
            ids = _tokens_at(tokens, places, (places >= 0) & (places < kept[:, None]))
            places -= kept[:, None]
            sequence += tf.where((places >= 0) & (places < ending), self.tokenizer.sep_id, ids)
            places -= ending
        return sequence

    def _sides(
        self, texts: list[tf.RaggedTensor], lengths: list[tf.Tensor], rounded: bool
    ) -> Batch:
        batch = {}
        for number, tokens, kept in zip("12", texts, lengths, strict=True):
            places = tf.range(padded_length(kept, rounded))[None]
            batch[f"mask{number}"] = places < kept[:, None]
            batch[f"ids{number}"] = _tokens_at(tokens, places, batch[f"mask{number}"])
        return batch


@keras.saving.register_keras_serializable(package="kmatch")
class PairPreprocessor(SubwordPreprocessor):
    """Makes `[CLS] text1 [SEP] text2 [SEP]`, cutting the longer text first.

    RoBERTa has two `separators` between the texts.
    """

    texts_per_sequence = 2

    def __init__(
        self, tokenizer: SubwordTokenizer, max_length: int, separators: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(tokenizer, max_length, separators, **kwargs)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "separators": self.separators}

    def is_cut(self, lengths1: Any, lengths2: Any) -> Any:
        return lengths1 + lengths2 > self.room

    def features(self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor, rounded: bool) -> Batch:
        lengths1, lengths2 = tokens1.row_lengths(), tokens2.row_lengths()
        half = (self.room + tf.cast(lengths1 > lengths2, tf.int64)) // 2
        kept1 = tf.minimum(lengths1, tf.maximum(self.room - lengths2, half))
        kept2 = tf.minimum(lengths2, self.room - kept1)
        texts, kept = [tokens1, tokens2], [kept1, kept2]
        width = padded_length(kept1 + kept2 + self.separators + 2, rounded)
        sequence = self.frame(texts, kept, width)
        return {"sequence": sequence, **self._sides(texts, kept, rounded)}


@keras.saving.register_keras_serializable(package="kmatch")
class SentencePreprocessor(SubwordPreprocessor):
    """Makes `[CLS] text [SEP]` of each text, so its `sequence` is `[batch, 2, length]`.

    A `prompt` goes before each text, and counts as part of it.
    """

    texts_per_sequence = 1

    def __init__(
        self, tokenizer: SubwordTokenizer, max_length: int, prompt: str = "", **kwargs: Any
    ) -> None:
        super().__init__(tokenizer, max_length, **kwargs)
        if not isinstance(prompt, str):
            raise InputError(f"prompt must be a string, not {prompt!r}.")
        self.prompt = prompt
        self.prompt_length = len(tokenizer.encode(tf.constant([prompt])).values) if prompt else 0
        if self.prompt_length >= self.room:
            raise InputError(
                f"The prompt has {self.prompt_length:,} tokens, so a max_length of {max_length:,} "
                "leaves no room for text."
            )

    def prompted(self, texts: tf.Tensor) -> tf.Tensor:
        return tf.strings.join([self.prompt, texts]) if self.prompt else texts

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "prompt": self.prompt}

    def is_cut(self, lengths1: Any, lengths2: Any) -> Any:
        return (lengths1 > self.room) | (lengths2 > self.room)

    def features(self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor, rounded: bool) -> Batch:
        texts = [tokens1, tokens2]
        kept = [tf.minimum(tokens.row_lengths(), self.room) for tokens in texts]
        width = padded_length(tf.maximum(*kept) + 2, rounded)
        sequences = [self.frame([texts[side]], [kept[side]], width) for side in (0, 1)]
        return {"sequence": tf.stack(sequences, axis=1), **self._sides(texts, kept, rounded)}


def _tokens_at(tokens: tf.RaggedTensor, places: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Each row's int32 ids at `places`, and zeros where they are not `wanted`."""
    ids = tf.pad(tf.cast(tokens.values, tf.int32), [[1, 0]])
    return tf.gather(ids, tf.where(wanted, tokens.row_starts()[:, None] + places + 1, 0))

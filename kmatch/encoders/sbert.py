"""Sentence-BERT: Reimers and Gurevych 2019."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from kmatch import console
from kmatch.encoders.transformer_encoder import (
    TransformerEncoder,
    columns_of,
    lengths_of,
    side_states,
)
from kmatch.errors import InputError, one_of, positive
from kmatch.hub import sentence_model
from kmatch.hub.preset import Preset
from kmatch.hub.reranker import is_classifier
from kmatch.hub.settings import read_architecture
from kmatch.hub.tokenizers import read_tokenizer
from kmatch.layers.head import Head
from kmatch.layers.masked import masked_max, masked_mean
from kmatch.match import Batch, Encoding, Tensor
from kmatch.tokenizers.batching import plan_batches
from kmatch.tokenizers.slices import by_length
from kmatch.tokenizers.subword_preprocessor import SentencePreprocessor, SubwordPreprocessor
from kmatch.tokenizers.vocabulary import in_chunks


def _first_state(states: Tensor, mask: Tensor) -> Tensor:
    return masked_max(states, mask & (ops.cumsum(ops.cast(mask, "int32"), axis=1) == 1))


_POOLINGS = {"max": masked_max, "mean": masked_mean, "cls": _first_state}


@keras.saving.register_keras_serializable(package="kmatch")
class SBERT(TransformerEncoder):
    """Reads each text alone, so a text has one vector whatever it is paired with.

    Args:
        preprocessor: Made by `from_preset`.
        pooling: A text's vector is the `"max"` or `"mean"` over its tokens, `[CLS]` and `[SEP]`
            among them, or the state of `"cls"` alone.
        normalize: Whether `encode` scales vectors to length 1. The head reads them unscaled.
        pool_from: How many tokens at the start, those of a prompt, the pooling leaves out.
        dense: The arguments of each `keras.layers.Dense` that follows the pooling.
        truncate_dim: How many of a vector's first numbers are kept, after `normalize`.
        **kwargs: `architecture`, as in `TransformerEncoder`.

    Example:
        >>> encoder = encoders.SBERT.from_preset("hf://sentence-transformers/all-MiniLM-L6-v2")
        >>> vectors = encoder.encode(["A dog runs.", "An animal moves."])
    """

    def __init__(
        self,
        preprocessor: SubwordPreprocessor,
        *,
        pooling: str = "max",
        normalize: bool = False,
        pool_from: int = 0,
        dense: Sequence[Mapping[str, Any]] = (),
        truncate_dim: int | None = None,
        **kwargs: Any,
    ) -> None:
        one_of("pooling", pooling, _POOLINGS)
        super().__init__(preprocessor, **kwargs)
        self.pooling = pooling
        self.normalize = normalize
        self.pool_from = pool_from
        self.truncate_dim = None if truncate_dim is None else positive("truncate_dim", truncate_dim)
        self._dense_arguments = [dict(arguments) for arguments in dense]
        shared = {"dtype": self.dtype_policy, "trainable": self.trainable}
        self.dense = [keras.layers.Dense(**arguments, **shared) for arguments in dense]
        width = self.transformer.architecture.width
        for layer in self.dense:
            layer.build((None, width))
            width = layer.units
        self._width = min(width, truncate_dim or width)
        self._traced_vectors: Any = None

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str],
        max_length: int | None = None,
        *,
        pooling: str | None = None,
        normalize: bool | None = None,
        prompt: str | None = None,
        truncate_dim: int | None = None,
        dropout: float | None = None,
        **options: Any,
    ) -> Self:
        """Loads a BERT, MiniLM, DistilBERT, RoBERTa or XLM-RoBERTa model.

        A sentence-transformers model brings its Dense layers, and its own values for the arguments
        up to `truncate_dim`. Others get their tokenizer's limit and `"max"` pooling.

        Args:
            preset: `hf://NAME`, or a folder in Hugging Face's format.
            max_length: The limit on each text, in tokens.
            pooling: `"max"`, `"mean"` or `"cls"`.
            normalize: Whether `encode` scales vectors to length 1.
            prompt: What goes before every text, such as `"query: "`.
            truncate_dim: How many of a vector's first numbers are kept.
            dropout: The rate throughout. By default, the model's.
            **options: Arguments of a Keras layer, such as `trainable`.
        """
        files = Preset(preset)
        shape = read_architecture(files)
        sentence_model.fetch_settings(files)
        settings = sentence_model.read_sentence_settings(files, shape.positions)
        given = {"max_length": max_length, "pooling": pooling, "normalize": normalize}
        given["truncate_dim"] = truncate_dim
        settings |= {name: value for name, value in given.items() if value is not None}
        if is_classifier(files):
            console.warn(f"SBERT leaves out the trained head of {files.name}. BERT keeps it.")
        prompt = _own_prompt(files) if prompt is None else prompt
        text = SentencePreprocessor(read_tokenizer(files), settings.pop("max_length"), prompt)
        if prompt and not sentence_model.pools_prompt(files):
            settings["pool_from"] = 1 + text.prompt_length
        modules = sentence_model.read_dense_modules(files, shape.width)
        settings["dense"] = [module.arguments for module in modules]
        encoder = cls._load(files, text, shape, dropout, **settings, **options)[0]
        for layer, module in zip(encoder.dense, modules, strict=True):
            layer.set_weights(module.weights)
        return encoder

    def call(self, batch: Batch, packed: bool = False, training: bool = False) -> Encoding:
        masks = batch["mask1"], batch["mask2"]
        ids = ops.concatenate(ops.unstack(batch["sequence"], 2, axis=1))
        lengths = ops.concatenate([lengths_of(mask) for mask in masks])
        if packed and not training:
            fingerprints = ops.concatenate([batch["fingerprint1"], batch["fingerprint2"]])
            firsts, index = _distinct_rows(ids, fingerprints)
            ids, lengths = (ops.take(x, firsts, axis=0) for x in (ids, lengths))
            read = self._read(ids, lengths, packed, training)
            states, vectors = (ops.take(x, index, axis=0) for x in read)
        else:
            states, vectors = self._read(ids, lengths, packed, training)
        halves = zip(ops.split(states, 2), masks, strict=True)
        sides = [side_states(half, 1, mask) for half, mask in halves]
        return self._encoding(batch, sides, ops.split(vectors[:, : self._width], 2))

    def default_head(self, bottleneck: bool = False) -> Head:
        return self._head("distance", "fused" if bottleneck else None)

    def encode(self, texts: Sequence[str], batch_size: int = 256) -> np.ndarray:
        """Returns `[texts, width]` float32 vectors, in the order given."""
        positive("batch_size", batch_size)
        texts = _checked_texts(texts)
        if self._traced_vectors is None:
            spec = tf.RaggedTensorSpec([None, None], tf.int64, ragged_rank=1)
            self._traced_vectors = tf.function(self.encode_tokens, [spec], autograph=False)
        vectors = np.zeros((len(texts), self._width), np.float32)
        done = cut = 0
        for chunk in in_chunks(texts):
            tokens = self.preprocessor.tokenize(chunk)
            lengths = tokens.row_lengths().numpy()
            widths = np.minimum(lengths, self.preprocessor.room) + 2
            for rows in plan_batches(widths, 0 * widths, batch_size, self.batch_tokens, None):
                vectors[done + rows] = self._traced_vectors(tf.gather(tokens, rows))
            done += len(lengths)
            cut += int(np.sum(lengths > self.preprocessor.room))
        if cut:
            limit = self.preprocessor.max_length
            console.warn(
                f"{cut:,} of {done:,} texts pass the limit of {limit:,} tokens and are cut."
            )
        return vectors

    def encode_strings(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """`encode` as a graph: each string's `vector`, and whether it was `truncated`."""
        tokens = self.preprocessor.tokenize(text)
        lengths, room = tokens.row_lengths(), self.preprocessor.room
        vectors = by_length(
            lambda rows: self.encode_tokens(tf.gather(tokens, rows)),
            [tf.minimum(lengths, room) + 2],
            self._width,
        )
        return {"vector": vectors, "truncated": lengths > room}

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "pooling": self.pooling,
            "normalize": self.normalize,
            "pool_from": self.pool_from,
            "dense": [dict(arguments) for arguments in self._dense_arguments],
            "truncate_dim": self.truncate_dim,
        }

    def _read(
        self, ids: Tensor, lengths: Tensor, packed: bool, training: bool
    ) -> tuple[Tensor, Tensor]:
        """The token states and the untruncated vector of each `[CLS] text [SEP]`."""
        real = columns_of(ids) < lengths + 2
        states, _ = self.transformer(
            ids, real, ops.zeros_like(real), packed=packed, training=training
        )
        pooled = real & (columns_of(ids) >= self.pool_from) if self.pool_from else real
        vectors = _POOLINGS[self.pooling](states, pooled)
        for layer in self.dense:
            vectors = layer(vectors)
        return states, vectors

    def encode_tokens(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """`encode` as a graph, for texts that the preprocessor has tokenized."""
        kept = tf.minimum(tokens.row_lengths(), self.preprocessor.room)
        ids = self.preprocessor.frame([tokens], [kept], tf.reduce_max(kept) + 2)
        vectors = self._read(ids, tf.cast(kept, tf.int32)[:, None], True, False)[1]
        vectors = tf.cast(vectors, tf.float32)
        vectors = tf.math.l2_normalize(vectors, axis=1) if self.normalize else vectors
        return vectors[:, : self._width]


def _own_prompt(files: Preset) -> str:
    """The model's default prompt. One for a single kind of text is left to the user."""
    default, prompts = sentence_model.read_prompts(files)
    if prompts and not default:
        console.warn(
            f"{files.name} has the prompts {prompts}, and none is its default. Put them before "
            'your texts yourself and set prompt="", or set one prompt for every text.'
        )
    return default


def _distinct_rows(ids: Tensor, fingerprints: Tensor) -> tuple[Tensor, Tensor]:
    """Where each distinct text first stands, and each row's number among those.

    So a query is read once for all its candidates. The ids have the last word, as hashes collide.
    """
    own = ops.arange(ops.shape(ids)[0])
    first = ops.argmax(ops.cast(fingerprints[:, None] == fingerprints[None], "int32"), axis=1)
    first = ops.where(ops.all(ids == ops.take(ids, first, axis=0), axis=1), first, own)
    numbers = ops.cumsum(ops.cast(first == own, "int32")) - 1
    return ops.nonzero(first == own)[0], ops.take(numbers, first, axis=0)


def _checked_texts(texts: Sequence[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise InputError("encode takes a list of texts. For one text, pass [text].")
    texts = list(texts)
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"texts[{number}] is {text!r:.60}, which is not a string.")
    return texts

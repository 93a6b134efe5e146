"""BERT as a cross-encoder: Devlin et al. 2019."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any, Self

import keras

from kmatch import console
from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.encoders.transformer_encoder import (
    TransformerEncoder,
    columns_of,
    lengths_of,
    side_states,
)
from kmatch.errors import InputError
from kmatch.hub.preset import Preset
from kmatch.hub.reranker import TrainedHead, is_classifier, read_head
from kmatch.hub.sentence_model import fetch_settings, read_prompts
from kmatch.hub.settings import read_architecture, read_max_length
from kmatch.hub.tokenizers import read_pair_format, read_tokenizer
from kmatch.layers.head import Head
from kmatch.layers.masked import masked_max
from kmatch.match import Batch, Encoding
from kmatch.tables.cell_values import label_key
from kmatch.tokenizers.subword_preprocessor import PairPreprocessor


@keras.saving.register_keras_serializable(package="kmatch")
class BERT(TransformerEncoder):
    """Reads `[CLS] text1 [SEP] text2 [SEP]` once. A side's vector is the max over its own tokens.

    Attributes:
        trained_head: The classifier that came with a reranker. `Matcher` starts from it if it has
            the same labels.

    Example:
        >>> encoder = kmatch.encoders.BERT.from_preset("hf://google-bert/bert-base-uncased")
    """

    preprocessor: PairPreprocessor
    trained_head: TrainedHead | None = None
    _head_start: TrainedHead | None = None

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str],
        max_length: int | None = None,
        *,
        dropout: float | None = None,
        **options: Any,
    ) -> Self:
        """Loads a BERT, MiniLM, DistilBERT, RoBERTa or XLM-RoBERTa model.

        Args:
            preset: `hf://NAME`, or a folder in Hugging Face's format.
            max_length: The limit on both texts together, in tokens. By default, the model's.
            dropout: The rate throughout. By default, the model's.
            **options: Arguments of a Keras layer, such as `trainable`.
        """
        files = Preset(preset)
        shape, pair = read_architecture(files), read_pair_format(files)
        if not pair.has_types:
            shape = dataclasses.replace(shape, segments=1)
        elif shape.segments < files.json("config.json").get("type_vocab_size", 1):
            raise files.error("it gives each text a token type, which kmatch does only for BERT.")
        fetch_settings(files)
        if is_classifier(files) and (prompt := read_prompts(files)[0]):
            raise files.error(
                f"it expects {prompt!r} before each text1, which kmatch does not add for a "
                "reranker. Add it to your texts, and use a copy without default_prompt_name."
            )
        if max_length is None:  # A sentence model's own limit is for one text, not for a pair.
            max_length = read_max_length(files, shape.positions, of_module=is_classifier(files))
        preprocessor = PairPreprocessor(read_tokenizer(files), max_length, pair.separators)
        encoder, checkpoint = cls._load(files, preprocessor, shape, dropout, **options)
        encoder.trained_head = read_head(checkpoint)
        return encoder

    def call(self, batch: Batch, packed: bool = False, training: bool = False) -> Encoding:
        masks = batch["mask1"], batch["mask2"]
        columns, end1 = columns_of(batch["sequence"]), lengths_of(masks[0]) + 1
        start2 = end1 + self.preprocessor.separators
        real, second = columns <= start2 + lengths_of(masks[1]), columns > end1
        states, first = self.transformer(
            batch["sequence"], real, second, packed=packed, training=training
        )
        sides = side_states(states, 1, masks[0]), side_states(states, start2, masks[1])
        vectors = list(map(masked_max, sides, masks))
        return self._encoding(batch, sides, vectors, self.transformer.pooler(first))

    def default_head(self, bottleneck: bool = False) -> Head:
        return self._head("full", "sides" if bottleneck else None)

    def choose_head(self, head: Head | None, labels: Sequence[str], bottleneck: bool) -> Head:
        self._head_start = self._kept_head(head, labels, bottleneck)
        if self._head_start:
            head = Head("pooled", hidden=None, dropout=self.transformer.architecture.dropout)
        elif head is None and not labels:  # A score usually falls with the texts' distance.
            head = self._head("abs_diff", "sides" if bottleneck else None)
        head = super().choose_head(head, labels, bottleneck)
        self.transformer.use_pooler(head.features == "pooled")
        return head

    def start_head(self, head: Head) -> None:
        if self._head_start:
            head.output_layer.assign(self._head_start.kernel, self._head_start.bias)

    def _kept_head(
        self, head: Head | None, labels: Sequence[str], bottleneck: bool
    ) -> TrainedHead | None:
        """The trained head with its columns in the order of `labels`, if it can stay."""
        if not (trained := self.trained_head):
            return None
        own, asked = ([label_key(label) for label in each] for each in (trained.labels, labels))
        if head is not None:
            reason = "another head was given"
        elif bottleneck:
            reason = "an objective needs codes, and it makes none"
        elif not labels and own == [NO_MATCH, MATCH]:  # Its one logit serves a score as well.
            return trained
        elif sorted(own) != sorted(asked):
            reason = (
                f"its labels are {', '.join(trained.labels)}, not {', '.join(labels) or 'scores'}"
            )
        else:
            order = [own.index(key) for key in asked]
            return TrainedHead(tuple(labels), trained.kernel[:, order], trained.bias[order])
        console.warn(f"The reranker's trained head is replaced by an untrained one: {reason}.")
        return None


def read_reranker(preset: str | os.PathLike[str]) -> tuple[BERT, tuple[str, ...]]:
    """An encoder that carries the preset's trained head, and that head's labels."""
    encoder = BERT.from_preset(preset)
    if encoder.trained_head is None:
        raise InputError(
            f"{preset} has no trained head that gives a pair one label, so it cannot score yet. "
            "Train it as a BERT or SBERT encoder, or name a reranker such as "
            "hf://cross-encoder/ms-marco-MiniLM-L6-v2."
        )
    return encoder, encoder.trained_head.labels

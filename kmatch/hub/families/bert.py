"""BERT, which most MiniLM models are too."""

from typing import Any

import keras

from kmatch.hub.families.family import Family
from kmatch.layers.transformer import Block, Transformer
from kmatch.match import Tensor


class BertTransformer(Transformer):
    """Has segment embeddings, and a pooler inside its backbone."""

    def add_backbone(self, **sizes: Any) -> None:
        from keras_hub.models import BertBackbone  # Slow to import, and most models never need it.

        self.backbone = BertBackbone(**sizes, num_segments=self.architecture.segments)

    def run_backbone(self, inputs: dict[str, Tensor], segments: Tensor, training: bool) -> Tensor:
        outputs = self.backbone({**inputs, "segment_ids": segments}, training=training)
        return outputs["sequence_output"]

    @property
    def pooler(self) -> keras.layers.Dense:
        return self.backbone.pooled_dense

    @property
    def position_table(self) -> keras.Variable:
        return self.backbone.position_embedding.position_embeddings

    @property
    def segment_embedding(self) -> keras.layers.Embedding:
        return self.backbone.segment_embedding


FAMILY = Family(
    model_type="bert",
    weights_prefix="bert",
    transformer=BertTransformer,
    config_keys={
        "vocabulary_size": ("vocab_size", 30522),
        "positions": ("max_position_embeddings", 512),
        "segments": ("type_vocab_size", 2),
        "layers": ("num_hidden_layers", 12),
        "heads": ("num_attention_heads", 12),
        "width": ("hidden_size", 768),
        "inner_width": ("intermediate_size", 3072),
        "activation": ("hidden_act", "gelu"),
        "epsilon": ("layer_norm_eps", 1e-12),
        "dropout": ("hidden_dropout_prob", 0.1),
    },
    block=Block(
        query="encoder.layer.{}.attention.self.query",
        key="encoder.layer.{}.attention.self.key",
        value="encoder.layer.{}.attention.self.value",
        mix="encoder.layer.{}.attention.output.dense",
        mix_norm="encoder.layer.{}.attention.output.LayerNorm",
        expand="encoder.layer.{}.intermediate.dense",
        contract="encoder.layer.{}.output.dense",
        norm="encoder.layer.{}.output.LayerNorm",
    ),
    pooler="pooler.dense",
    classifier="classifier",
)

"""DistilBERT."""

from typing import Any

import keras

from kmatch.hub.families.family import Family
from kmatch.layers.transformer import Block, Transformer
from kmatch.match import Tensor


class DistilBertTransformer(Transformer):
    """Has no segments. Its backbone has no pooler, so the classifier's first layer serves."""

    backbone_class, pooler_activation = "DistilBertBackbone", "relu"

    def add_backbone(self, **sizes: Any) -> None:
        from keras_hub import models  # Slow to import, and most models never need it.

        self.backbone = getattr(models, self.backbone_class)(**sizes)
        width = self.architecture.width
        self.pre_classifier = keras.layers.Dense(
            width, self.pooler_activation, dtype=self.dtype_policy
        )
        self.pre_classifier.build((None, width))

    def run_backbone(self, inputs: dict[str, Tensor], segments: Tensor, training: bool) -> Tensor:
        return self.backbone(inputs, training=training)

    @property
    def pooler(self) -> keras.layers.Dense:
        return self.pre_classifier

    @property
    def position_table(self) -> keras.Variable:
        return self.backbone.embeddings.position_embedding.position_embeddings


FAMILY = Family(
    model_type="distilbert",
    weights_prefix="distilbert",
    transformer=DistilBertTransformer,
    config_keys={
        "vocabulary_size": ("vocab_size", 30522),
        "positions": ("max_position_embeddings", 512),
        "segments": ("", 1),
        "layers": ("n_layers", 6),
        "heads": ("n_heads", 12),
        "width": ("dim", 768),
        "inner_width": ("hidden_dim", 3072),
        "activation": ("activation", "gelu"),
        "epsilon": ("", 1e-12),
        "dropout": ("dropout", 0.1),
    },
    block=Block(
        query="transformer.layer.{}.attention.q_lin",
        key="transformer.layer.{}.attention.k_lin",
        value="transformer.layer.{}.attention.v_lin",
        mix="transformer.layer.{}.attention.out_lin",
        mix_norm="transformer.layer.{}.sa_layer_norm",
        expand="transformer.layer.{}.ffn.lin1",
        contract="transformer.layer.{}.ffn.lin2",
        norm="transformer.layer.{}.output_layer_norm",
    ),
    pooler="pre_classifier",
    classifier="classifier",
)

"""RoBERTa."""

from typing import Any

import keras

from kmatch.hub.families import bert
from kmatch.hub.families.family import Family
from kmatch.layers.transformer import Transformer
from kmatch.match import Tensor


class RobertaTransformer(Transformer):
    """Has no segments. Its backbone has no pooler, so the classifier's first layer serves."""

    backbone_class = "RobertaBackbone"

    def add_backbone(self, **sizes: Any) -> None:
        from keras_hub import models  # Slow to import, and most models never need it.

        self.backbone = getattr(models, self.backbone_class)(**sizes)
        width = self.architecture.width
        self.pre_classifier = keras.layers.Dense(width, "tanh", dtype=self.dtype_policy)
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
    model_type="roberta",
    weights_prefix="roberta",
    transformer=RobertaTransformer,
    config_keys={
        **bert.FAMILY.config_keys,
        "vocabulary_size": ("vocab_size", 50265),
        "segments": ("", 1),
    },
    block=bert.FAMILY.block,
    pooler="classifier.dense",
    classifier="classifier.out_proj",
    positions_follow_padding=True,
)

"""RoBERTa."""

from kmatch.hub.families import bert
from kmatch.hub.families.distilbert import DistilBertTransformer
from kmatch.hub.families.family import Family


class RobertaTransformer(DistilBertTransformer):
    """Differs from DistilBERT's only in its backbone and its classifier's activation."""

    backbone_class, pooler_activation = "RobertaBackbone", "tanh"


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

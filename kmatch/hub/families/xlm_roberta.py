"""XLM-RoBERTa: RoBERTa's layers and names, trained on many languages."""

import dataclasses

from kmatch.hub.families import roberta


class XLMRobertaTransformer(roberta.RobertaTransformer):
    """Differs from RoBERTa's only in the class of its backbone."""

    backbone_class = "XLMRobertaBackbone"


FAMILY = dataclasses.replace(
    roberta.FAMILY, model_type="xlm-roberta", transformer=XLMRobertaTransformer
)

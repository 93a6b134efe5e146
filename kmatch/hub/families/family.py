"""What kmatch must know about a family of pretrained transformers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kmatch.layers.transformer import Block, Transformer


@dataclass(frozen=True, kw_only=True)
class Family:
    """A family's layer, and the names that Hugging Face's files give its settings and weights.

    Attributes:
        model_type: As in config.json.
        weights_prefix: Weights' names may begin with it, and are given here without.
        transformer: The layer that runs it.
        config_keys: For each field of `Architecture`: its key in config.json, or `""` if it has
            none, and transformers' default.
        block: The names of a block's layers, with `{}` for its number.
        pooler: The layer between the first token's state and the classifier.
        classifier: The last layer of a reranker.
        positions_follow_padding: Whether the first token's position is the padding id plus one.
    """

    model_type: str
    weights_prefix: str
    transformer: type[Transformer]
    config_keys: Mapping[str, tuple[str, Any]]
    block: Block
    pooler: str
    classifier: str
    positions_follow_padding: bool = False

    def first_position(self, config: Mapping[str, Any]) -> Any:
        """The row of the checkpoint's position table that the first token gets."""
        return config.get("pad_token_id", 1) + 1 if self.positions_follow_padding else 0

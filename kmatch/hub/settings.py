"""Reads a pretrained model's architecture and its limit on length."""

from typing import Any

from kmatch.hub.families import FAMILIES
from kmatch.hub.families.family import Family
from kmatch.hub.preset import Preset
from kmatch.layers.transformer import ACTIVATIONS, Architecture


def read_family(preset: Preset) -> Family:
    """The family that config.json names."""
    model_type = str(preset.json("config.json", required=True).get("model_type"))
    if model_type not in FAMILIES:
        known = ", ".join(f'"{name}"' for name in FAMILIES)
        raise preset.error(
            f'its model_type is "{model_type}", and kmatch reads {known}. Most MiniLM models are '
            '"bert": try hf://sentence-transformers/all-MiniLM-L6-v2.'
        )
    return FAMILIES[model_type]


def read_architecture(preset: Preset) -> Architecture:
    """The transformer that config.json describes."""
    family, config = read_family(preset), preset.json("config.json")
    for key, usual in (("position_embedding_type", "absolute"), ("is_decoder", False)):
        if config.get(key, usual) != usual:
            raise preset.error(f"its {key} is {config[key]!r}, and kmatch reads only {usual!r}.")
    fields: dict[str, Any] = {}
    for field, (key, default) in family.config_keys.items():
        value = fields[field] = config.get(key, default)
        if isinstance(default, str):
            usable = str(value) in ACTIVATIONS
        elif isinstance(default, int):
            usable = isinstance(value, int) and value > 0
        else:
            usable = isinstance(value, int | float) and 0 <= value < 1
        if not usable:
            raise preset.error(f"config.json sets {key} to {value!r}, which kmatch cannot use.")
    if fields["width"] % fields["heads"]:
        raise preset.error("config.json has a width that its attention heads do not divide.")
    if family.positions_follow_padding and config.get("pad_token_id", 1) not in range(
        fields["positions"] - 1
    ):
        raise preset.error("config.json has a pad_token_id that leaves no positions for tokens.")
    fields["positions"] -= family.first_position(config)
    return Architecture(family.model_type, **fields)


def read_max_length(preset: Preset, positions: int, *, of_module: bool = True) -> int:
    """The limit in tokens that the model's settings give, if its `positions` allow so many.

    Without `of_module`, only the tokenizer's limit counts.
    """
    limit = of_module and read_transformer_module(preset).get("max_seq_length")
    limit = limit or preset.json("tokenizer_config.json").get("model_max_length") or positions
    if not isinstance(limit, int | float):
        raise preset.error(f"its limit on length is {limit!r}, which is not a number.")
    return int(min(limit, positions))


def read_transformer_module(preset: Preset) -> dict[str, Any]:
    """sentence-transformers' settings for the transformer, which old models name by family."""
    found = (preset.json(f"sentence_{family}_config.json") for family in FAMILIES)
    return next(filter(None, found), {})

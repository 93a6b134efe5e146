"""Reads a pretrained model's architecture and way of pooling."""

from typing import Any

from kmatch import console
from kmatch.hub.families import FAMILIES
from kmatch.hub.families.family import Family
from kmatch.hub.preset import Preset
from kmatch.layers.transformer import ACTIVATIONS, Architecture

_POOLING_FLAGS = {"mean_tokens": "mean", "max_tokens": "max", "cls_token": "cls"}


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


def read_max_length(preset: Preset, positions: int) -> int:
    """The limit in tokens that the model's settings give, if its `positions` allow so many."""
    limit = preset.json("sentence_bert_config.json").get("max_seq_length")
    limit = limit or preset.json("tokenizer_config.json").get("model_max_length") or positions
    if not isinstance(limit, int | float):
        raise preset.error(f"its limit on length is {limit!r}, which is not a number.")
    return int(min(limit, positions))


def read_sentence_settings(preset: Preset, positions: int) -> dict[str, Any]:
    """The `max_length` and, for a sentence-transformers model, `pooling` and `normalize`."""
    modules = {
        module["type"].rpartition(".")[2]: module["path"]
        for module in preset.json("modules.json", list)
    }
    if "Pooling" not in modules:
        return {"max_length": read_max_length(preset, positions)}
    if others := sorted(set(modules) - {"Transformer", "Pooling", "Normalize"}):
        console.warn(
            f"kmatch leaves out the {others[0]} module of {preset.name}, so its vectors differ "
            "from those of sentence-transformers."
        )
    config = preset.json(f"{modules['Pooling']}/config.json", required=True)
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [flag.removeprefix("pooling_mode_") for flag in flags]
    pooling = modes if isinstance(modes, str) else "+".join(modes)
    return {
        "max_length": read_max_length(preset, positions),
        "pooling": _POOLING_FLAGS.get(pooling, pooling),
        "normalize": "Normalize" in modules,
    }

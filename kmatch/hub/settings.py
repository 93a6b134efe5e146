"""Reads a pretrained model's architecture, tokenizer and way of pooling."""

from typing import Any

from kmatch import console
from kmatch.hub.families import FAMILIES
from kmatch.hub.families.family import Family
from kmatch.hub.preset import Preset
from kmatch.layers.transformer import ACTIVATIONS, Architecture
from kmatch.text.wordpiece import SPECIAL_TOKENS, WordPieceTokenizer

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
    return Architecture(family.model_type, **fields)


def read_tokenizer(preset: Preset) -> WordPieceTokenizer:
    """The model's own tokenizer."""
    config, full = preset.json("tokenizer_config.json"), preset.json("tokenizer.json")
    normalizer = full.get("normalizer") or {}
    vocabulary = read_vocabulary(preset)
    if "Japanese" in str(config.get("tokenizer_class")) or (
        full and normalizer.get("type") != "BertNormalizer"
    ):
        raise preset.error("it cleans or splits text in its own way, and kmatch has only BERT's.")
    specials = {}
    for role, usual in SPECIAL_TOKENS.items():
        token = config.get(f"{role}_token") or usual
        specials[role] = token["content"] if isinstance(token, dict) else token
    added = [token["content"] for token in full.get("added_tokens", ())]
    if extra := [token for token in added if token not in specials.values()]:
        console.warn(
            f'{preset.name} has {len(extra):,} added tokens, such as "{extra[0]}". '
            "kmatch splits them like other text."
        )
    lowercase = config.get("do_lower_case", normalizer.get("lowercase", True))
    strip_accents = config.get("strip_accents", normalizer.get("strip_accents"))
    return WordPieceTokenizer(
        vocabulary,
        lowercase or preset.json("sentence_bert_config.json").get("do_lower_case", False),
        lowercase if strip_accents is None else strip_accents,
        config.get("tokenize_chinese_chars", normalizer.get("handle_chinese_chars", True)),
        specials,
    )


def read_sentence_settings(preset: Preset, positions: int) -> dict[str, Any]:
    """The `max_length` and, for a sentence-transformers model, `pooling` and `normalize`."""
    modules = {
        module["type"].rpartition(".")[2]: module["path"]
        for module in preset.json("modules.json", list)
    }
    if "Pooling" not in modules:
        return {"max_length": positions}
    if others := sorted(set(modules) - {"Transformer", "Pooling", "Normalize"}):
        console.warn(
            f"kmatch leaves out the {others[0]} module of {preset.name}, so its vectors differ "
            "from those of sentence-transformers."
        )
    config = preset.json(f"{modules['Pooling']}/config.json", required=True)
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [flag.removeprefix("pooling_mode_") for flag in flags]
    pooling = modes if isinstance(modes, str) else "+".join(modes)
    limit = preset.json("sentence_bert_config.json").get("max_seq_length")
    limit = limit or preset.json("tokenizer_config.json").get("model_max_length", positions)
    return {
        "max_length": int(min(limit, positions)),
        "pooling": _POOLING_FLAGS.get(pooling, pooling),
        "normalize": "Normalize" in modules,
    }


def read_vocabulary(preset: Preset) -> list[str]:
    """The model's subwords, in the order of their ids."""
    model = preset.json("tokenizer.json").get("model")
    if model is None:
        return preset.text("vocab.txt").removesuffix("\n").split("\n")
    if model.get("continuing_subword_prefix") != "##" or "merges" in model:
        raise preset.error(
            "its tokenizer is not WordPiece, the only kind that kmatch reads. For many languages, "
            "try hf://google-bert/bert-base-multilingual-cased."
        )
    pieces = {index: piece for piece, index in model["vocab"].items()}
    return [pieces.get(index, "") for index in range(max(pieces) + 1)]

"""Reads what sentence-transformers does around a transformer: its prompt, pooling and layers."""

from typing import Any, NamedTuple

import numpy as np

from kmatch.hub.preset import WEIGHTS, Preset
from kmatch.hub.settings import read_max_length, read_transformer_module
from kmatch.hub.weights import Checkpoint

_MODEL_SETTINGS = "config_sentence_transformers.json"
_POOLING_FLAGS = {"mean_tokens": "mean", "max_tokens": "max", "cls_token": "cls"}
# PyTorch's names and Keras's.
_ACTIVATIONS = {
    "Identity": "linear",
    **{name: name.lower() for name in ("Tanh", "ReLU", "GELU", "SiLU", "Sigmoid")},
}
_PLAIN_DENSE = {
    "use_residual": False,
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
}
_WAY_OUT = "To do without that, take it out of a copy of the model's folder."


class DenseModule(NamedTuple):
    """The arguments and the weights of a `keras.layers.Dense`."""

    arguments: dict[str, Any]
    weights: list[np.ndarray]


def fetch_settings(preset: Preset) -> None:
    """Fetches the files that only an encoder needs, and refuses settings that it cannot honour."""
    if not preset.fetch([_MODEL_SETTINGS, "sentence_*_config.json", "*_Dense/config.json"]):
        raise preset.error(
            "the hub cannot be reached, and the cache lacks the settings that its vectors depend "
            "on. Connect once, or give a copy of the model's folder."
        )
    module, tokenizer = read_transformer_module(preset), preset.json("tokenizer_config.json")
    keys = "processing_kwargs", "query_length", "document_length", "query_expansion"
    loaders = "model", "tokenizer", "processor", "config"
    passed_on = [f"{loader}_{suffix}" for loader in loaders for suffix in ("args", "kwargs")]
    unused = [key for key in (*keys, *passed_on) if module.get(key)]
    for key, usual in (("truncation_side", "right"), ("split_special_tokens", False)):
        if tokenizer.get(key, usual) != usual:
            unused.append(key)
    if unused:
        raise preset.error(f"kmatch cannot honour its {', '.join(unused)}. {_WAY_OUT}")


def read_prompts(preset: Preset) -> tuple[str, dict[str, str]]:
    """The prompt that goes before every text, which may be empty, and all prompts by name."""
    config = preset.json(_MODEL_SETTINGS)
    prompts, name = config.get("prompts") or {}, config.get("default_prompt_name")
    if not isinstance(prompts, dict) or not all(isinstance(p or "", str) for p in prompts.values()):
        raise preset.error(f"the prompts in {_MODEL_SETTINGS} are not texts by name.")
    if name is not None and name not in list(prompts):
        raise preset.error(f"its default_prompt_name is {name!r}, and it has no such prompt.")
    return prompts.get(name) or "", {name: text for name, text in prompts.items() if text}


def read_sentence_settings(preset: Preset, positions: int) -> dict[str, Any]:
    """The `max_length` and, of a sentence model, `pooling`, `normalize` and `truncate_dim`."""
    settings: dict[str, Any] = {"max_length": read_max_length(preset, positions)}
    if (config := _pooling(preset)) is None:
        return settings
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or [flag.removeprefix("pooling_mode_") for flag in flags]
    pooling = modes if isinstance(modes, str) else "+".join(modes) or "mean"
    return settings | {
        "pooling": _POOLING_FLAGS.get(pooling, pooling),
        "normalize": any(kind == "Normalize" for kind, _ in _modules(preset)),
        "truncate_dim": preset.json(_MODEL_SETTINGS).get("truncate_dim"),
    }


def pools_prompt(preset: Preset) -> bool:
    """Whether a text's vector takes in the states of the prompt."""
    return bool((_pooling(preset) or {}).get("include_prompt", True))


def read_dense_modules(preset: Preset, width: int) -> list[DenseModule]:
    """The layers after pooling. A model with a module that kmatch lacks is refused."""
    layers, before = [], "Transformer"
    for kind, folder in _modules(preset):
        if kind == "Dense" and before in ("Pooling", "Dense"):
            config = preset.json(f"{folder}/config.json")
            if not (obstacle := _obstacle(preset, folder, config)):
                layers.append(_dense(preset, folder, config, width))
                width = layers[-1].arguments["units"]
        elif kind in ("Transformer", "Pooling", "Normalize"):
            obstacle = ""
        else:
            obstacle = "kmatch has only Pooling, Dense and Normalize, in that order"
        if obstacle:
            raise preset.error(f"its {kind} module cannot be run: {obstacle}. {_WAY_OUT}")
        before = kind
    return layers


def _obstacle(preset: Preset, folder: str, config: dict[str, Any]) -> str:
    """Why a Dense module cannot be used, if it cannot."""
    preset.fetch([f"{folder}/{WEIGHTS}"])
    if not config or not preset.has(f"{folder}/{WEIGHTS}"):
        return f"{folder} needs a config.json and a {WEIGHTS}"
    if _activation(config) not in _ACTIVATIONS:
        return f"its activation is {_activation(config)}"
    unusual = (key for key, usual in _PLAIN_DENSE.items() if (config.get(key) or usual) != usual)
    return next((f"it sets {key}" for key in unusual), "")


def _dense(preset: Preset, folder: str, config: dict[str, Any], width: int) -> DenseModule:
    stored, has_bias = Checkpoint(preset, f"{folder}/{WEIGHTS}"), bool(config.get("bias", True))
    weights = [stored["linear.weight"].T, *([stored["linear.bias"]] if has_bias else [])]
    units = weights[0].shape[-1]
    if [each.shape for each in weights] != [(width, units), (units,)][: len(weights)]:
        raise preset.error(f"the weights in {folder} do not fit vectors of width {width}.")
    activation = _ACTIVATIONS[_activation(config)]
    return DenseModule({"units": units, "activation": activation, "use_bias": has_bias}, weights)


def _activation(config: dict[str, Any]) -> str:
    path = str(config.get("activation_function", "torch.nn.Tanh"))
    return path.rpartition(".")[2] if path.startswith("torch.nn.") else path


def _pooling(preset: Preset) -> dict[str, Any] | None:
    folder = dict(_modules(preset)).get("Pooling")
    return None if folder is None else preset.json(f"{folder}/config.json", required=True)


def _modules(preset: Preset) -> list[tuple[str, str]]:
    """Each module's class and folder, in the order in which they run."""
    try:
        return [
            (m["type"].rpartition(".")[2], m["path"]) for m in preset.json("modules.json", list)
        ]
    except (AttributeError, KeyError, TypeError):
        raise preset.error("modules.json does not hold the usual settings.") from None

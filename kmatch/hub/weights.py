"""Copies a Hugging Face checkpoint into a keras-hub backbone."""

from typing import Any

import ml_dtypes  # noqa: F401  Teaches NumPy bfloat16, which some checkpoints use.
import numpy as np
import safetensors

from kmatch.hub.families import FAMILIES
from kmatch.hub.preset import WEIGHTS, Preset
from kmatch.layers.transformer import Transformer

WORD_TABLE = "embeddings.word_embeddings.weight"
_POSITIONS = "embeddings.position_embeddings.weight"
_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"


class Checkpoint:
    """A preset's tensors, read one at a time, by their names in a bare transformers model."""

    def __init__(self, preset: Preset, file: str = WEIGHTS) -> None:
        self.preset, self._name = preset, file
        path = preset.weights_path() if file == WEIGHTS else preset.folder / file
        try:
            self._file = safetensors.safe_open(path, "np")
        except safetensors.SafetensorError:
            raise preset.error(f"{file} is damaged or cut short. Fetch it again.") from None
        stored = self._file.keys()
        self._names = {_plain_name(name): name for name in stored}

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise self.preset.error(
                f"{self._name} lacks {name}. Is it the one for its config.json?"
            )
        return np.asarray(self._file.get_tensor(self._names[name]), np.float32)

    def copy_into(self, transformer: Transformer) -> None:
        """Sets every weight, but leaves the pooler as it is if the checkpoint has none."""
        backbone, family = transformer.backbone, FAMILIES[transformer.architecture.family]
        self._set(backbone.token_embedding.embeddings, WORD_TABLE)
        self._copy_places(transformer)
        layers = {"embeddings.LayerNorm": backbone.embeddings_layer_norm}
        if f"{family.pooler}.weight" in self:
            layers[family.pooler] = transformer.pooler
        for number, block in enumerate(transformer.blocks()):
            names = (name.format(number) for name in family.block)
            layers |= dict(zip(names, block, strict=True))
        for name, layer in layers.items():
            weight, bias = layer.weights
            self._set(weight, f"{name}.weight", transpose=True)
            self._set(bias, f"{name}.bias")

    def _copy_places(self, transformer: Transformer) -> None:
        """Positions count from 0 here, and with one token type only the first is kept."""
        family, shape = FAMILIES[transformer.architecture.family], transformer.architecture
        first = family.first_position(self.preset.json("config.json"))
        self._set(transformer.position_table, _POSITIONS, rows=slice(first, None))
        if transformer.segment_embedding is not None:
            rows = slice(1 if shape.segments == 1 else None)
            self._set(transformer.segment_embedding.embeddings, _TOKEN_TYPES, rows=rows)
        elif _TOKEN_TYPES in self:  # Every token gets this vector, so each position can bring it.
            transformer.position_table.assign_add(self[_TOKEN_TYPES][[0] * shape.positions])

    def _set(
        self, variable: Any, name: str, transpose: bool = False, rows: slice = slice(None)
    ) -> None:
        values = self[name][rows]
        if values.size != np.prod(variable.shape):
            raise self.preset.error(
                f"{name} has the shape {values.shape}, which does not fit config.json."
            )
        variable.assign((values.T if transpose else values).reshape(variable.shape))


def _plain_name(name: str) -> str:
    owner, _, rest = name.partition(".")
    if any(owner == family.weights_prefix for family in FAMILIES.values()):
        name = rest
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")

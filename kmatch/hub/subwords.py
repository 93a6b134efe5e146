"""Reads a pretrained model's subword vectors, for the encoders that read word vectors."""

import os

import numpy as np

from kmatch.hub.preset import Preset
from kmatch.hub.settings import read_tokenizer, read_vocabulary
from kmatch.hub.weights import WORD_TABLE, Checkpoint
from kmatch.text.tokenizer import Tokenizer


def read_subwords(preset: str | os.PathLike[str]) -> tuple[Tokenizer, np.ndarray]:
    """The model's tokenizer, and its `[tokenizer.size, width]` table of input vectors."""
    files = Preset(preset)
    tokenizer = read_tokenizer(files)
    return tokenizer, _table(files, tokenizer.size)


def read_piece_table(preset: str | os.PathLike[str]) -> tuple[list[str], np.ndarray]:
    """The model's subwords, and an input vector for each."""
    files = Preset(preset)
    names = read_vocabulary(files)
    return names, _table(files, len(names))


def _table(files: Preset, size: int) -> np.ndarray:
    table = Checkpoint(files)[WORD_TABLE]
    if len(table) < size:
        raise files.error(f"it has {size:,} tokens, but vectors for {len(table):,}.")
    return table[:size]

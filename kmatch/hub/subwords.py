"""Reads a pretrained model's subword vectors, for the encoders that read word vectors."""

import os

import numpy as np

from kmatch.hub.preset import Preset
from kmatch.hub.settings import read_tokenizer
from kmatch.hub.weights import WORD_TABLE, Checkpoint
from kmatch.text.tokenizer import Tokenizer


def read_subwords(preset: str | os.PathLike[str]) -> tuple[Tokenizer, np.ndarray]:
    """The model's tokenizer, and its `[tokenizer.size, width]` table of input vectors."""
    files = Preset(preset)
    tokenizer = read_tokenizer(files)
    table = Checkpoint(files)[WORD_TABLE]
    if len(table) < tokenizer.size:
        raise files.error(f"it has {tokenizer.size:,} tokens, but vectors for {len(table):,}.")
    return tokenizer, table[: tokenizer.size]

"""Reads a pretrained model's subword vectors, for the encoders that read word vectors."""

import os
import random

import numpy as np
from keras import ops

from kmatch import console
from kmatch.errors import InputError
from kmatch.hub import cache
from kmatch.hub.preset import Preset, at_commit
from kmatch.hub.settings import read_architecture, read_family
from kmatch.hub.tokenizers import read_tokenizer, read_vocabulary
from kmatch.hub.weights import WORD_TABLE, Checkpoint
from kmatch.text.vectors import is_on_hub
from kmatch.tokenizers.tokenizer import Tokenizer

# Subwords * layers * width squared: twice MiniLM-L6's, which takes a CPU about twenty seconds.
_MOST_WORK = 6e10
_ROWS_AT_ONCE = 512


def open_preset(preset: str | os.PathLike[str]) -> Preset:
    """A model's files, at the commit that its cached vectors come from."""
    files = Preset(cache.pinned(preset))
    if is_on_hub(preset):
        cache.pin(preset, at_commit(files.name, files.folder.name))
    return files


def read_subwords(preset: str | os.PathLike[str]) -> tuple[Tokenizer, np.ndarray]:
    """The model's tokenizer, and its `[tokenizer.size, width]` table of input vectors."""
    files = Preset(preset)
    tokenizer = read_tokenizer(files)
    return tokenizer, input_table(files, tokenizer.size)


def read_piece_names(preset: str | os.PathLike[str]) -> list[str]:
    """A WordPiece model's subwords. Its weights are not downloaded."""
    return read_vocabulary(open_preset(preset))


def read_piece_table(preset: str | os.PathLike[str]) -> tuple[list[str], np.ndarray]:
    """The model's subwords, less special ones such as `[CLS]`, and a vector for each.

    That is its input vector and, in a small sentence embedding model, also the embedding of the
    subword alone, which puts words of like meaning closer together.
    """
    files = open_preset(preset)
    names = read_vocabulary(files)
    ids = np.array([n for n, name in enumerate(names) if not (len(name) > 2 and name[0] == "[")])
    tables = [input_table(files, len(names))[ids]]
    if {"[CLS]", "[SEP]"} <= set(names) and can_embed(files, len(ids)):
        tables.append(embed_alone(files, ids, names.index("[CLS]"), names.index("[SEP]")))
    centred = [table - table.mean(axis=0) for table in tables]
    return [names[n] for n in ids], np.hstack([table / table.std() for table in centred])


def can_embed(files: Preset, count: int) -> bool:
    """Whether this is a sentence embedding model that is quick enough for so many subwords."""
    if not files.has("modules.json"):
        return False
    try:
        shape = read_architecture(files)
    except InputError:  # Any family has an input table, and that will do.
        return False
    return count * shape.layers * shape.width**2 <= _MOST_WORK


def embed_alone(files: Preset, ids: np.ndarray, first: int, last: int) -> np.ndarray:
    """The mean of the final states of `[first, id, last]`, for each of `ids`."""
    # Starting weights are drawn from Python's generator, and a run must not depend on the cache.
    state = random.getstate()
    transformer = read_family(files).transformer(read_architecture(files), dtype="float32")
    random.setstate(state)
    Checkpoint(files).copy_into(transformer)
    texts = np.stack([np.full_like(ids, first), ids, np.full_like(ids, last)], 1).astype("int32")
    console.note(f"Embedding the subwords of {files.name}.")
    found = []
    with console.progress("Subwords", len(ids)) as advance:
        for rows in np.array_split(texts, len(ids) // _ROWS_AT_ONCE + 1):
            real = ops.ones(rows.shape, "bool")
            states, _ = transformer(ops.convert_to_tensor(rows), real, ~real, packed=True)
            found.append(ops.convert_to_numpy(ops.mean(states, axis=1)))
            advance(len(rows))
    return np.concatenate(found)


def input_table(files: Preset, size: int) -> np.ndarray:
    """The input vectors of the first `size` token ids."""
    table = Checkpoint(files)[WORD_TABLE]
    if len(table) < size:
        raise files.error(f"it has {size:,} tokens, but vectors for {len(table):,}.")
    return table[:size]

"""A sentence-embedding model in its ONNX form, which needs no TensorFlow."""

import itertools
import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from kmatch import console
from kmatch.inference.cores import cores
from kmatch.inference.session import Session
from kmatch.inference.tokenizers import tokenizer_of
from kmatch.store import names

# Batches of this many tokens keep their activations in the processor's cache.
_BATCH_TOKENS = 1024
_LONGEST_TOKEN = 64


class Embedder:
    """Encodes texts.

    Args:
        files: Its graph and its settings, by name.

    Attributes:
        unrelated_cosine: What unrelated texts get: near 0 from some models, and 0.7 from others.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = dict(files)
        self._settings = json.loads(files[names.EMBEDDER_SETTINGS])
        self._tokenizer = tokenizer_of(**self._settings["tokenizer"])
        self._session = Session(files[names.EMBEDDER])
        self.unrelated_cosine = float(self._settings["unrelated_cosine"])

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """`[texts, width]` float32, each row of length 1."""
        return self._encode(texts, self._settings["document_prompt"])

    def encode_queries(self, texts: Sequence[str]) -> np.ndarray:
        """Likewise. Some models have another prompt for queries."""
        return self._encode(texts, self._settings["query_prompt"])

    def _encode(self, texts: Sequence[str], prompt: str) -> np.ndarray:
        tokens = [self._tokens(prompt + text) for text in texts]
        batches = _batches([len(each) for each in tokens])
        vectors = np.empty((len(texts), self._settings["width"]), np.float32)

        def run(rows: list[int]) -> int:
            arrays = {
                "tokens": np.array([token for row in rows for token in tokens[row]], np.int64),
                "splits": np.cumsum([0, *(len(tokens[row]) for row in rows)], dtype=np.int64),
            }
            vectors[rows] = self._session(arrays)[0]
            return len(rows)

        with (
            console.progress("Encoding", len(texts), shown=len(batches) > 10) as advance,
            ThreadPoolExecutor(cores()) as pool,
        ):
            for done in pool.map(run, batches):
                advance(done)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def _tokens(self, text: str) -> list[int | str]:
        room = self._settings["room"]
        return list(itertools.islice(self._tokenizer.tokens(text[: room * _LONGEST_TOKEN]), room))


def _batches(lengths: list[int]) -> list[list[int]]:
    """The texts' positions, with those of like length together."""
    batches: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * (lengths[row] + 2) > _BATCH_TOKENS:
            batches.append([])
        batches[-1].append(row)
    return batches

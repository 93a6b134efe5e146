"""A tiny table in the place of the default vectors, which most tests are not about."""

from itertools import product
from string import ascii_lowercase, digits

import numpy as np
import pytest

from kmatch.hub import cache

# Spelled out, since asking `kmatch.hub.pretrained` would load TensorFlow for every test file.
_DEFAULT = "hf://sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL = "hf://sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WORDS = "the dog cat man woman runs eats sleeps red blue old park house food"
_PARTS = [*ascii_lowercase, *digits, *map("".join, product(ascii_lowercase, "aeinorstu"))]
PIECES = [
    *_WORDS.split(),
    *map("".join, product("bdgklmpr", ("ax", "en", "ip", "ot", "um"))),
    *_PARTS,
    *(f"##{part}" for part in _PARTS),
]


def cache_with_tiny_vectors(folder):
    """Makes `folder` a cache from which `vectors="auto"` gets `PIECES`, and returns its path."""
    vectors = np.random.default_rng(0).normal(0, 4, (len(PIECES), 16)).astype(np.float16)
    # With no piece that a word could have, the multilingual model is never chosen nor fetched.
    unigrams = {"names": np.frombuffer(b"<unk>", np.uint8), "scores": [0.0]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMATCH_CACHE", str(folder))
        for name in (_DEFAULT, _MULTILINGUAL):
            cache.pin(name, name)  # Or a test that reads the real model would change the key.
        cache.write_cached(_DEFAULT, None, {"names": PIECES, "vectors": vectors})
        cache.write_cached(_MULTILINGUAL, "unigrams", unigrams)
    return str(folder)

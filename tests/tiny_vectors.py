"""A tiny table in the place of the default vectors, which most tests are not about."""

from itertools import product
from string import ascii_lowercase, digits

import numpy as np

# Spelled out, since asking `kmatch.hub.pretrained` would load TensorFlow for every test file.
_FILE = "subwords/05e42be03b1e9b61.npz"
_MULTILINGUAL_FILE = "subwords/3a704be9a60226a9.npz"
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
    (folder / _FILE).parent.mkdir()
    vectors = np.random.default_rng(0).normal(0, 4, (len(PIECES), 16))
    np.savez(folder / _FILE, names=PIECES, vectors=vectors.astype(np.float16))
    # With no piece that a word could have, the multilingual model is never chosen nor fetched.
    np.savez(folder / _MULTILINGUAL_FILE, names=np.frombuffer(b"<unk>", np.uint8), scores=[0.0])
    return str(folder)

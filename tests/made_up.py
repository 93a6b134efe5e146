"""Small made-up inputs that many tests share."""

import dataclasses

import numpy as np

from kmatch.data import Pairs
from kmatch.match import Match, Side

WORDS = "a the dog cat man woman runs eats sleeps red blue old park house food".split()  # noqa: SIM905


def pairs_of(rows, seed=0, positive_share=0.5):
    """Pairs that match when the second text is taken from the first."""
    random = np.random.default_rng(seed)
    texts1, texts2, labels = [], [], []
    for _ in range(rows):
        words, length = random.permutation(WORDS), random.integers(3, 9)
        labels.append("yes" if random.random() < positive_share else "no")
        source = words[:length] if labels[-1] == "yes" else words[length:]
        texts1.append(" ".join(words[:length]))
        texts2.append(" ".join(source[: random.integers(1, 4)]))
    return Pairs(texts1, texts2, labels)


def match_of(vectors1, vectors2, **changes):
    """A `Match` of one-word texts whose word vectors are the other side's vector."""
    from keras import ops  # The light core's tests use this module too.

    vectors = ops.convert_to_tensor(vectors1), ops.convert_to_tensor(vectors2)
    rows = vectors[0].shape[0]
    ids, mask = ops.ones((rows, 1), "int32"), ops.ones((rows, 1), "bool")
    match = Match(
        sides=tuple(Side(ids, mask, b[:, None], a) for a, b in (vectors, vectors[::-1])),
        alignment=None,
        fingerprints=(ops.arange(rows), ops.arange(rows)),
        codes=vectors,
        posteriors=(),
        logits=ops.zeros((rows, 3)),
        classify=lambda features: features[:, :3],
        classifier_width=5,
        labels=ops.zeros(rows, "int32"),
        sample_weights=ops.ones(rows),
        vocabulary_size=2,
        packed=False,
    )
    return dataclasses.replace(match, **changes)

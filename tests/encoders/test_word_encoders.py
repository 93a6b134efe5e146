import keras
import numpy as np
import pytest

import kmatch
from kmatch.encoders import ESIM, RE2
from tests import reference
from tests.made_up import pairs_of
from tests.reference import array, randomise

PAIRS = pairs_of(4)


def test_re2_has_the_published_number_of_weights():
    preprocessor = RE2.from_pairs(PAIRS).preprocessor
    encoder = RE2(preprocessor, vector_width=300, hidden=200, alignment="dense", exact_match=False)
    model = kmatch.Matcher(encoder, ["a", "b", "c"])
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 2_806_608


def assert_vectors_match(encoder, expected, packed):
    batch = encoder.preprocessor(PAIRS.texts1, PAIRS.texts2)
    encoder(batch)
    randomise(encoder)
    sides = encoder(batch, packed=packed).sides
    for row in range(len(PAIRS)):
        words = [array(side.embeddings[row][side.mask[row]]) for side in sides]
        for side, vector in zip(sides, expected(*words), strict=True):
            np.testing.assert_allclose(side.vector[row], vector, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("packed", [False, True])
def test_re2_joins_its_blocks_by_augmented_residuals(packed):
    encoder = RE2.from_pairs(PAIRS, hidden=5, blocks=3, convs=1, exact_match=False)

    def expected(*words):
        def after(block, residuals):
            return reference.block(block, *map(np.hstack, zip(words, residuals, strict=True)))

        first = reference.block(encoder.blocks[0], *words)
        second = after(encoder.blocks[1], first)
        third = after(
            encoder.blocks[2], [(a + b) / 2**0.5 for a, b in zip(first, second, strict=True)]
        )
        return [tokens.max(0) for tokens in third]

    assert_vectors_match(encoder, expected, packed)


def test_esim_follows_the_paper():
    encoder = ESIM.from_pairs(PAIRS, hidden=3, exact_match=False)

    def lstm(layer, x):
        kernel, recurrent, bias = map(array, layer.weights)
        state = memory = np.zeros(3)
        for token in x:
            let_in, keep, new, let_out = np.split(token @ kernel + state @ recurrent + bias, 4)
            memory = memory / (1 + np.exp(-keep)) + np.tanh(new) / (1 + np.exp(-let_in))
            state = np.tanh(memory) / (1 + np.exp(-let_out))
            yield state

    def both_ways(layer, x):
        backward = list(lstm(layer.backward_layer, x[::-1]))[::-1]
        return np.hstack([list(lstm(layer.forward_layer, x)), backward])

    def expected(*words):
        read = [both_ways(encoder.reader, x) for x in words]
        for x, other in (read, read[::-1]):
            a = reference.softmax(x @ other.T) @ other
            enhanced = reference.dense(encoder.projection, np.hstack([x, a, x - a, x * a]))
            composed = both_ways(encoder.composer, enhanced.clip(0))
            yield np.hstack([composed.mean(0), composed.max(0)])

    assert_vectors_match(encoder, expected, packed=True)


def test_a_wrong_option_is_named():
    keras.utils.set_random_seed(0)
    with pytest.raises(kmatch.InputError, match="alignment must be one of 'identity', 'dense'"):
        RE2.from_pairs(PAIRS, alignment="linear")


def test_a_subclass_matches_softly_unless_told_otherwise():
    class Wide(RE2):
        def __init__(self, preprocessor, *, hidden=7, **kwargs):
            super().__init__(preprocessor, hidden=hidden, **kwargs)

    assert Wide.from_pairs(PAIRS).soft_match
    encoder = Wide.from_pairs(PAIRS, soft_match=False)
    assert (encoder.hidden, len(encoder.blocks), encoder.soft_match) == (7, 2, False)
    batch = encoder.preprocessor(["a dog"], ["dog"])
    assert array(encoder.token_features(batch, 1))[0, :, 1].tolist() == [0, 3]

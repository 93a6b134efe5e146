import keras
import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.data import Pairs
from kmatch.exporting import joined_pair
from kmatch.layers.soft_match import Words
from tests.exporting.tiny import TEXTS
from tests.scripts import random_texts

WORDS = [*" ".join(TEXTS[0][:2] + TEXTS[1][:2]).split(), "3.5", "40", "x-ray7", "C++", "?", "dogs"]


def sentences(count, seed, words=WORDS):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(words, random.integers(1, 12))) for _ in range(count)]


def test_a_pair_alone_gets_the_answer_that_it_gets_among_others(calibrated, ask):
    assert joined_pair.suits(calibrated)
    awkward = ["", "?", "a\ndog", "é\n16gb", "dog " * 39, "dog " * 40, "dog " * 41, "x" * 1001]
    texts = [*sentences(20, 0, WORDS[:9]), *sentences(40, 1), *random_texts(60, seed=2), *awkward]
    others = [*texts[1 : -len(awkward) + 1], *["cat"] * len(awkward)]
    together = ask(text1=texts, text2=others)
    alone = [ask(text1=[one], text2=[other]) for one, other in zip(texts, others, strict=True)]
    found = {name: np.concatenate([answer[name] for answer in alone]) for name in together}
    np.testing.assert_allclose(found["probabilities"], together["probabilities"], atol=1e-6)
    assert found["truncated"].tolist() == together["truncated"].tolist()


def test_one_text_against_two_is_refused(ask):
    for texts1, texts2 in ((["a dog"], ["a", "cat"]), (["a dog", "a cat"], np.array([], object))):
        with pytest.raises(tf.errors.InvalidArgumentError, match="as many rows"):
            ask(text1=texts1, text2=texts2)


@pytest.mark.parametrize(
    ("symmetric", "options"),
    [
        (True, {}),
        (False, {"pooling": "max", "positions": False, "projected_width": None}),
        (False, {"convs": 2, "alignment": "dense", "fusion": "full"}),
    ],
)
def test_joined_texts_get_the_logits_of_the_models_own_layers(symmetric, options):
    keras.utils.set_random_seed(0)
    encoder = kmatch.encoders.RE2.from_pairs(Pairs(*TEXTS), hidden=8, **options)
    model = kmatch.Matcher(encoder, ["a", "b", "c"], symmetric=symmetric)
    for weight in model.trainable_weights:  # Large, so that every feature tells.
        weight.assign(np.random.normal(0, 0.3, weight.shape))
    tokenizer, pairs = encoder.preprocessor.tokenizer, (sentences(4, 3), sentences(4, 4))
    expected = model.logits(model.feeder.from_strings(*pairs), packed=False)
    for pair, logits in zip(zip(*pairs, strict=True), expected, strict=True):
        words, cells = tokenizer.splitter.few(tf.constant(pair), printable=True)
        read = tokenizer.ids(words), tokenizer.letters(words), tokenizer.piece_rows(words)
        described = Words(tf.unique(words).idx, *encoder.table.describe(*read))
        found = joined_pair.pair_logits(model, described, cells, np.bincount(cells[:, 0]))
        np.testing.assert_allclose(found[0], logits, rtol=1e-4, atol=1e-4)

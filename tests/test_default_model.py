"""How the default model treats the many ways to write one thing. It needs the hub, once."""

import random

import keras
import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.data import Pairs
from kmatch.hub.pretrained import default_pieces
from kmatch.text.rules import text_rules
from tests.exporting.tiny import served
from tests.scripts import REWRITINGS, random_texts

SAME = [
    *((text, REWRITINGS["NFD"](text)) for text in ("Hélène", "한글", "が")),
    *(("ＡＢＣ１２３", "ABC123"), ("ﬁle", "file"), ("STRASSE", "Straße"), ("İstanbul", "istanbul")),
    ("match\u200bing", "matching"),
]
CLOSE = [
    *(("Hélène Muñoz", "Helene Munoz"), ("KX-TG6700B", "KXTG6700B"), ("16GB", "16 GB")),
    *(("1,000", "1000"), ("don't", "dont"), ("recieve", "receive")),
]
DIFFERENT = [("C++", "C#"), ("-5", "5"), ("3.5", "3/5"), ("A+", "A-"), ("x > 5", "x < 5")]


@pytest.fixture(scope="module")
def real_pieces(real_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMATCH_CACHE", str(real_cache))
        yield default_pieces(text_rules(), None) or pytest.skip("the hub cannot be reached")


@pytest.fixture(scope="module")
def model(real_pieces):
    """Trained to say whether two short texts are the same but for a slip of the hand."""
    draw = random.Random(0)
    words = [name for name in real_pieces.names if name.isalnum()]
    words = [word for word in words if len(word) > 3 and word.isascii()]

    def text():
        return " ".join(draw.choices(words, k=draw.randint(1, 2)))

    def mistyped(own):
        place = draw.randrange(len(own) - 1)
        return own[:place] + own[place : place + 2][:: draw.choice([1, 1, -1])] + own[place + 2 :]

    texts = [text() for _ in range(1600)]
    others = [own if row % 2 else text() for row, own in enumerate(texts)]
    pairs = Pairs(list(map(mistyped, texts)), list(map(mistyped, others)), ["0", "1"] * 800)
    keras.utils.set_random_seed(0)
    model = kmatch.Matcher(kmatch.encoders.RE2.from_pairs(pairs), ["0", "1"])
    model.compile(keras.optimizers.Adam(0.002))
    model.fit(pairs, epochs=2, verbose=0)
    return model


def score(model, texts1, texts2):
    return model.predict((texts1, texts2), verbose=0)[:, 1]


@pytest.mark.parametrize(("text", "other"), SAME)
def test_another_form_scores_as_the_text_against_itself(model, text, other):
    itself, *rewritten = score(model, [text, text, other], [text, other, text])
    assert rewritten == pytest.approx([itself] * 2, abs=1e-6)


@pytest.mark.parametrize(("text", "other"), CLOSE)
def test_another_spelling_scores_close_to_the_text_and_far_from_an_unrelated_one(
    model, text, other
):
    itself, near, unrelated = score(model, [text] * 3, [text, other, "walrus"])
    assert abs(itself - near) < 0.25 * (itself - unrelated)
    assert itself - unrelated > 0.5


@pytest.mark.parametrize(("text", "other"), DIFFERENT)
def test_symbols_that_carry_meaning_give_different_tokens(model, text, other):
    tokens, other_tokens, _ = model.align(text, other)
    assert tokens != other_tokens
    itself, changed = model.logits(model.feeder.from_strings([text] * 2, [text, other]), True)
    assert np.abs(itself - changed).max() > 0.01


def test_form_case_and_width_change_no_score_in_python_or_in_the_export(model, tmp_path):
    texts = random_texts(100)
    others = [" ".join(both) for both in zip(texts[::-1], texts, strict=True)]
    expected = score(model, texts, others)
    assert np.ptp(expected) > 0.1
    model.export(tmp_path / "1", check=False)
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 50e6
    with served(tmp_path / "1") as ask:
        for rewrite in REWRITINGS.values():
            sides = [list(map(rewrite, side)) for side in (texts, others)]
            np.testing.assert_allclose(score(model, *sides), expected, atol=1e-6)
            answer = ask(text1=sides[0], text2=sides[1])["probabilities"][:, 1]
            np.testing.assert_allclose(answer, expected, atol=1e-5)


def test_long_texts_in_blocks_score_as_they_do_at_once(model, monkeypatch):
    batch = model.feeder.from_strings(random_texts(12, 2), random_texts(12, 3))
    expected = model.logits(batch, packed=False)
    for module in ("attention", "soft_match"):
        monkeypatch.setattr(f"kmatch.layers.{module}.SCORES_AT_ONCE", 500)
    assert tf.size(batch["given"]["mask1"]) * batch["given"]["mask2"].shape[1] > 500
    np.testing.assert_allclose(model.logits(batch, packed=True), expected, atol=1e-4)

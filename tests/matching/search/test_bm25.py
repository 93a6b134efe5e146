import bm25s
import numpy as np
import pytest

from kmatch.matching.search.bm25 import K1, B, Bm25
from kmatch.matching.search.passages import PASSAGE_CHARACTERS, passage_spans
from kmatch.matching.search.stems import Stems
from kmatch.text.rules import text_rules

STEMS = Stems(text_rules(), "english", ())


def random_texts(rng, count):
    return [" ".join(f"w{n}" for n in rng.zipf(1.5, rng.integers(1, 30))) for _ in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_scores_after_adding_and_removing_are_those_of_bm25s(seed):
    rng = np.random.default_rng(seed)
    texts, kept = random_texts(rng, 80), np.flatnonzero(rng.random(80) < 0.7)
    own = Bm25.of(STEMS, texts[:50]).adding(texts[50:]).take(kept)
    peer = bm25s.BM25(k1=K1, b=B, method="lucene")
    peer.index([texts[at].split() for at in kept], show_progress=False)
    for query in map(own.read, random_texts(rng, 5)):
        expected = peer.get_scores(query.terms)
        np.testing.assert_allclose(own.scores(query, np.arange(len(own))), expected, atol=1e-5)
        best = own.best(query, 5)
        np.testing.assert_allclose(expected[best], -np.sort(-expected)[: len(best)], atol=1e-5)
    assert set(own.vocabulary) == {word for at in kept for word in texts[at].split()}


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("the cards are in the post", "cards", "card"),
        ("die Karten sind in der Post und nicht hier", "Karten", "Karte"),
        ("las tarjetas están en el correo de la oficina", "tarjetas", "tarjeta"),
        ("карты лежат на почте и не здесь", "карты", "картой"),
    ],
)
def test_words_are_stemmed_in_the_language_of_the_texts(text, one, other):
    first, second = Stems.for_texts([text], text_rules())([one, other])
    assert len(first) == 1 and first == second


@pytest.mark.parametrize("word", ["word ", "Short one. ", "字"])
@pytest.mark.parametrize("length", [PASSAGE_CHARACTERS + 11, 5000, 40_000])
def test_passages_cover_a_text_and_overlap(word, length):
    text = word * (length // len(word))
    starts, ends = np.array(passage_spans(text)).T
    assert (starts[0], ends[-1]) == (0, len(text))
    assert all(starts[1:] <= ends[:-1]) and max(ends - starts) < 1.25 * PASSAGE_CHARACTERS

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from kmatch.matching import candidates, spelling
from kmatch.matching.candidate_scorer import with_margins
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.spelling import Spelling
from kmatch.matching.terms import KINDS, Reader
from kmatch.text.rules import text_rules

TEXTS = [
    "Sony MDR-EX55P earbuds, pink pink",
    "Ex Series Earbuds Pnk MDR EX55/PNK 23.58",
    "Canon SD1100 IS camera",
    "canon powershot sd1100is",
    "東京タワー",
    "...",
    "a",
    "a camera that has far more than twelve words to its name, such as canon and earbuds",
]


def terms_by_hand(text, kind):
    words = text_rules().words(text)
    numbered = [word for word in words if any(map(str.isdigit, word))]
    joined = "".join(words)
    return {
        "words": words,
        "codes": [word for word in numbered if len(word) >= 4 and "." not in word],
        "trigrams": [f" {w} "[i : i + 3] for w in words for i in range(len(w))],
        "digit_trigrams": [f" {w} "[i : i + 3] for w in numbered for i in range(len(w))],
        "opening_trigrams": [f" {w} "[i : i + 3] for w in words[:12] for i in range(len(w))],
        "runs": [joined[i : i + 5] for i in range(len(joined) - 4)],
    }[kind]


@pytest.mark.parametrize("at_once", [50, 10**6])
def test_similarities_equal_scikit_learns(monkeypatch, at_once):
    monkeypatch.setattr(spelling, "_CHARACTERS_AT_ONCE", at_once)
    rows, columns = np.array(list(itertools.product(range(len(TEXTS)), repeat=2))).T
    counted = Spelling(Reader(text_rules())).counting(TEXTS)
    found = counted.similarities(TEXTS, TEXTS, rows, columns)
    for place, kind in enumerate(KINDS):
        peer = TfidfVectorizer(analyzer=lambda t, k=kind: terms_by_hand(t, k), sublinear_tf=True)
        vectors = peer.fit_transform(TEXTS).toarray()
        if kind == "runs":
            vectors = (vectors > 0) * peer.idf_**2
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30
        held = vectors**2 @ (vectors > 0).T
        expected = [vectors @ vectors.T, np.maximum(held, held.T), np.minimum(held, held.T)]
        got = found[:, 3 * place : 3 * place + 3].T.reshape(3, len(TEXTS), -1)
        np.testing.assert_allclose(got, expected, atol=1e-5)


def test_a_cosine_mixes_meaning_and_spelling_by_their_shares():
    table = np.array([[1, 0], [0, 1], [3, 4]], np.float16)
    stage = FirstStage.untrained(
        text_rules(), SimpleNamespace(names=["cat", "##s", "dog"], vectors=table, subwords=True)
    )
    cats, dog, unknown, empty = stage.encode(["Cats", "dog", "qq", "..."])
    meaning = (3 + 4) / 5 / 2**0.5
    assert cats @ dog == pytest.approx((1 - stage.spelling_share) * meaning, abs=1e-6)
    assert unknown @ unknown == pytest.approx(1)
    assert not empty.any()


def test_a_text_has_the_same_vector_in_any_batch():
    stage = FirstStage.untrained(text_rules(), None)
    alone = np.concatenate([stage.encode([text]) for text in TEXTS])
    np.testing.assert_allclose(stage.encode(TEXTS), alone, atol=1e-6)


def test_a_margin_is_over_the_querys_best_other_candidate():
    rng = np.random.default_rng(0)
    rows, columns = np.nonzero(np.triu(rng.random((9, 9)) < 0.4, 1))
    values = rng.integers(1, 5, len(rows)).astype(np.float32)  # With ties.
    found = candidates.Candidates(range(9), range(9), rows, columns, values)
    for n, got in enumerate(with_margins(found, values[:, None])):
        others = [value for m, value in enumerate(values) if m != n and rows[m] == rows[n]]
        margin = values[n] - max(others, default=0)
        assert got.tolist() == [values[n], margin, margin]

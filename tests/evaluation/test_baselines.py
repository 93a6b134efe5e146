import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import kmatch
from kmatch.data import Pairs
from kmatch.evaluation import baselines
from kmatch.evaluation.lexical import TermStatistics
from kmatch.evaluation.metrics import Outcomes
from kmatch.evaluation.terms import PairTerms, count_ngrams, count_words
from kmatch.text.words import WORD
from tests.evaluation.made_up import overlapping


def accuracies(train, dev, test, labels=("no", "yes")):
    positive = 1 if len(labels) == 2 else None
    held_out = {"dev": dev, "test": test}
    found = baselines.fit_baselines(train, held_out, labels, positive, "accuracy")
    truth = test.label_ids(labels)
    return {name: np.mean(one.predicted["test"] == truth) for name, one in found.items()}


def test_words_keep_their_marks_and_unspaced_scripts_go_by_character():
    found = WORD.findall("cafe\u0301, किताब। 北京abc ที่นี่")
    assert found == ["cafe\u0301", "किताब", "北", "京", "abc", "ที่", "นี่"]


def test_the_cosine_matches_scikit_learn():
    texts = ["the dog saw the cat", "The cat ran", "a dog ran far far away", "the end"]
    vectors = TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True).fit_transform(texts)
    terms = PairTerms.count(texts[:3], texts[1:], count_words)
    found = TermStatistics(terms, 10).overlap(terms)[:, 0]
    np.testing.assert_allclose(found, (vectors @ vectors.T).diagonal(1), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_trigram_cosine_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(list("abé7北😀"), random.integers(1, 6))) for _ in range(12)]
    texts = list({" ".join(random.choice(words, random.integers(6))): None for _ in range(8)})
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), sublinear_tf=True)
    vectors = vectorizer.fit_transform([f" {text} " for text in texts])
    terms = PairTerms.count(texts[:-1], texts[1:], count_ngrams)
    found = TermStatistics(terms, 10).overlap(terms)[:, 0]
    np.testing.assert_allclose(found, (vectors @ vectors.T).diagonal(1), atol=1e-6)


def test_ngrams_stay_inside_a_text_and_the_later_kinds_need_a_digit():
    bags = count_ngrams(["abcdef1", "", "xy", "\ud83d\0", "a" * 10_000])
    assert [bag.sum(axis=1).tolist() for bag in bags] == [
        [7, 0, 2, 2, 500],
        [2, 0, 0, 0, 0],
        [2, 0, 0, 0, 0],
        [2, 0, 0, 0, 0],
    ]


def test_ngrams_ignore_case_width_unicode_form_and_the_punctuation_of_codes():
    for bag in count_ngrams(["Caf\u00e9  KX-TG6700/B", "cafe\u0301 \uff4bxtg6700b"]):
        assert bag.nnz and not (bag[[0]] != bag[[1]]).nnz


def test_ngrams_match_codes_that_share_no_word():
    def catalogue(seed):
        codes = np.random.default_rng(seed).integers(10**6, 10**7, (2, 100))
        others = np.where(np.arange(100) % 2, *codes)
        sides = [f"a{code}" for code in codes[0]], [f"b{code}x" for code in others]
        return Pairs(*sides, ["no", "yes"] * 50)

    found = accuracies(*map(catalogue, range(3)))
    assert found["char_ngrams"] > 0.95 > 0.6 > found["tfidf"]


def test_under_f1_a_baseline_finds_rare_matches_that_accuracy_would_give_up():
    # A third of the pairs with the hint match, and no others.
    pairs = Pairs(["a"] * 400, ["hint"] * 120 + ["b"] * 280, ["yes"] * 40 + ["no"] * 360)

    def f1(monitor):
        found = baselines.fit_baselines(pairs, {"dev": pairs}, ("no", "yes"), 1, monitor)
        scores = found["text2_only"].probabilities["dev"], found["text2_only"].predicted["dev"]
        return Outcomes(pairs, ("no", "yes"), *scores, 1).figures()["f1"]

    assert (f1("accuracy"), f1("f1")) == (0, 0.5)


def test_tfidf_matches_unseen_unspaced_words_and_one_side_cannot():
    seen, unseen = ([chr(start + i) for i in range(200)] for start in (0x4E00, 0x5E00))
    train, dev, test = (overlapping(100, i, w, "") for i, w in enumerate([seen, seen, unseen]))
    assert accuracies(train, dev, test) == {
        "majority": 0.5,
        "tfidf": 1,
        "char_ngrams": 1,
        "text1_only": 0.5,
        "text2_only": 0.5,
    }


def test_a_label_that_leaks_through_one_side_is_found_even_with_a_class_missing():
    def leaking(seed):
        pairs = overlapping(100, seed, labels="ac")
        return pairs.replace(texts2=[f"tell{label}" for label in pairs.labels])

    found = accuracies(*map(leaking, range(3)), labels="abc")
    assert found["text2_only"] == 1
    assert found["text1_only"] < 0.7


def test_large_data_is_sampled_and_scored_in_parts(monkeypatch, capsys):
    monkeypatch.setattr(baselines, "MAX_ROWS", 60)
    monkeypatch.setattr(baselines, "_NGRAM_SAMPLE", 2000)
    found = accuracies(overlapping(200, 0), overlapping(50, 1), overlapping(150, 2))
    assert found["tfidf"] == 1
    assert found["char_ngrams"] > 0.95
    notes = capsys.readouterr().err
    assert "a random 60 of 200 pairs" in notes
    assert "char n-gram baseline learns from a random 4" in notes


def test_texts_with_no_words_get_the_majority_but_ngrams_read_symbols():
    pairs = Pairs(["", "?", "!"] * 3, [""] * 9, ["no", "no", "yes"] * 3)
    found = accuracies(pairs, pairs, pairs)
    assert found.pop("char_ngrams") == 1
    assert set(found.values()) == {2 / 3}
    empty = pairs.replace(texts1=[""] * 9)
    assert set(accuracies(empty, empty, empty).values()) == {2 / 3}


def test_one_class_leaves_only_the_majority(capsys):
    train = Pairs(["a"], ["b"], ["yes"])
    assert accuracies(train, overlapping(4, 0), overlapping(4, 1)) == {"majority": 0.5}
    assert "skipped" in capsys.readouterr().err


def test_tfidf_is_strong_on_sick(real_data):
    data = kmatch.data.load(real_data / "sick")
    held_out = {"dev": data.dev, "test": data.test}
    tfidf = baselines.fit_baselines(data.train, held_out, data.labels, None, "accuracy")["tfidf"]
    scores = tfidf.probabilities["test"], tfidf.predicted["test"]
    assert Outcomes(data.test, data.labels, *scores, None).figures()["accuracy"] > 0.84

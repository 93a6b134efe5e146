import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import kmatch
from kmatch.data import Pairs
from kmatch.evaluation import baselines
from kmatch.evaluation.lexical import Lexicon
from kmatch.evaluation.metrics import measure
from kmatch.words import WORD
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
    found = Lexicon(texts, 10).features(texts[:3], texts[1:])[0][:, 0]
    np.testing.assert_allclose(found, (vectors @ vectors.T).diagonal(1), atol=1e-6)


def test_tfidf_matches_unseen_unspaced_words_and_one_side_cannot():
    seen, unseen = ([chr(start + i) for i in range(200)] for start in (0x4E00, 0x5E00))
    train, dev, test = (overlapping(100, i, w, "") for i, w in enumerate([seen, seen, unseen]))
    assert accuracies(train, dev, test) == {
        "majority": 0.5,
        "tfidf": 1,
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
    found = accuracies(overlapping(200, 0), overlapping(50, 1), overlapping(150, 2))
    assert found["tfidf"] == 1
    assert "a random 60 of 200 pairs" in capsys.readouterr().err


def test_texts_with_no_words_get_the_majority():
    pairs = Pairs(["", "?", "!"] * 3, [""] * 9, ["no", "no", "yes"] * 3)
    assert set(accuracies(pairs, pairs, pairs).values()) == {2 / 3}


def test_one_class_leaves_only_the_majority(capsys):
    train = Pairs(["a"], ["b"], ["yes"])
    assert accuracies(train, overlapping(4, 0), overlapping(4, 1)) == {"majority": 0.5}
    assert "skipped" in capsys.readouterr().err


def test_tfidf_is_strong_on_sick(real_data):
    data = kmatch.data.load(real_data / "sick")
    held_out = {"dev": data.dev, "test": data.test}
    tfidf = baselines.fit_baselines(data.train, held_out, data.labels, None, "accuracy")["tfidf"]
    scores = tfidf.probabilities["test"], tfidf.predicted["test"]
    assert measure(data.test, data.labels, *scores, None)["accuracy"] > 0.84

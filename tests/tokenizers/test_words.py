import json
import math

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from kmatch import InputError, KmatchWarning
from kmatch.encoders.word_vocabulary import build_vocabulary
from kmatch.tokenizers.batching import plan_batches, with_count
from kmatch.tokenizers.vocabulary import Vocabulary
from kmatch.tokenizers.word_preprocessor import WordPreprocessor
from kmatch.tokenizers.word_tokenizer import WordTokenizer


def split(text, **options):
    tokens = WordTokenizer([], **options).split(tf.constant([text]))
    return [token.decode() for token in tokens.values.numpy()]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The CAFÉ, ΟΔΟΣ & Straße!", ["the", "café", "οδος", "straße"]),
        ("good 👍🏽 ❤️ x2 ©", ["good", "x2"]),
        (" a\t\u00a0b\u3000c\n", ["a", "b", "c"]),
        ("AB\0CD", ["ab", "cd"]),
        (b"a\xffb", ["a", "b"]),
        ("co\u00adoperate", ["cooperate"]),
        ("???", []),
        ("改pin码", ["改", "pin", "码"]),
        ("한국어 문장", ["한국어", "문장"]),
    ],
)
def test_tokens(text, tokens):
    assert split(text) == tokens


def test_the_filter_can_be_switched_off():
    assert split("C++\u00a0👍?", filter_symbols=False) == ["c", "+", "+", "👍", "?"]


def test_unspaced_scripts_split_and_hindi_keeps_its_vowel_signs(inputs):
    lines = (inputs / "unspaced.jsonl").read_text("utf-8").splitlines()
    *unspaced, hindi = (json.loads(line)["sentence1"] for line in lines)
    for text in unspaced:
        assert len(split(text)) >= 5
        assert "".join(split(text)) == text
    assert split(hindi) == hindi.split()


def test_matches_go_by_the_word_even_where_ids_collide():
    preprocessor = WordPreprocessor(WordTokenizer(["dog"], buckets=1), 100)
    batch = preprocessor(["dog zx81 qq runs", "zx81"], ["ZX81 dogs ww running", "dog"])
    assert batch["ids1"].numpy().tolist() == [[1, 2, 2, 2], [2, 0, 0, 0]]
    by_word, by_stem = batch["shared1"].numpy().transpose(2, 0, 1).tolist()
    assert by_word == [[0, 1, 0, 0], [0, 0, 0, 0]]
    assert by_stem == [[1, 1, 0, 0], [0, 0, 0, 0]]


def test_fingerprints_are_equal_for_equal_texts_alone():
    texts = ["a b", "b a", "A  b!", "a b b", "", "a"]
    prints = WordPreprocessor(WordTokenizer(["a", "b"]), 9)(texts, texts)["fingerprint1"].numpy()
    assert prints[0] == prints[2]
    assert len(set(prints)) == 5


def test_vocabulary_is_a_files_first_words_and_those_common_in_training(tmp_path, capsys):
    path = tmp_path / "vectors.txt"
    path.write_text("the 1 2\nof 3 4\nand 5 6\ndog 7 8\nsmith 9 1\n")
    words = build_vocabulary(["dog dog of smith", *["dog"] * 9, *["zx81"] * 3], path, 4, True)
    assert words.tokenizer.vocabulary == ["the", "of", "and", "dog"]
    assert words.vectors[[0, 1, 4]].tolist() == [[0, 0], [1, 2], [7, 8]]
    assert words.idf[1:5] == pytest.approx([1, 1, 1, math.log(15 / 11, 15)])
    assert sorted(words.idf[5:]) == pytest.approx([math.log(15 / 4, 15), 1, 1, 1])
    assert "75.0%" in capsys.readouterr().err


def test_a_bucket_gets_the_same_vector_in_every_model():
    texts = "zx81", " ".join(f"w{number}" for number in range(200))
    first, second = (build_vocabulary([text] * 2, None, 999, True).vectors for text in texts)
    assert first.tolist() == second[:5].tolist()
    assert second[1:].std() == pytest.approx(0.5, abs=0.01)


def test_narrowed_vectors_are_principal_components_at_the_same_spread():
    tokenizer = build_vocabulary(["a"], None, 9, True).tokenizer
    table = np.random.default_rng(0).normal(size=(50, 6)) * [1, 5, 2, 1, 3, 1] + 2
    words = Vocabulary(tokenizer, table, np.full(50, 0.5))
    narrow, expected = words.narrowed(3).vectors, PCA(3).fit_transform(table)
    np.testing.assert_allclose(narrow, expected * table.std() / expected.std(), atol=1e-6)
    assert words.narrowed(6) is words
    with pytest.raises(InputError, match="only 6 numbers"):
        words.narrowed(7)


def test_narrowing_keeps_what_tells_the_training_words_apart():
    tokenizer = build_vocabulary(["a"], None, 9, True).tokenizer
    table = np.array([[1.0, 0], [-1, 0], [0, 3], [0, -3]])
    narrow = Vocabulary(tokenizer, table, np.array([0, 0, 1, 1])).narrowed(1).vectors
    assert np.sign(narrow.round(9)).ravel().tolist() == [1, -1, 0, 0]


def test_vectors_that_cover_almost_nothing_give_a_warning(inputs):
    with pytest.warns(KmatchWarning, match="covers only 0.0%"):
        build_vocabulary(["ein Hund läuft"], inputs / "vectors-header.vec", 9, True)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 300)), min_size=1), st.integers(1, 9))
def test_batches_hold_each_row_once_and_keep_to_both_caps(lengths, size):
    first, second = np.array(lengths).T
    batches = plan_batches(first, second, size, 256, np.random.default_rng(0))
    for rows in batches:
        assert len(rows) <= size
        assert len(rows) == 1 or len(rows) * (first[rows].max() + second[rows].max()) <= 256
    for count in {max(len(batches) - 1, 1), len(batches), min(len(batches) + 1, len(lengths))}:
        fitted = with_count(batches, count, first + second)
        assert len(fitted) == count
        assert all(map(len, fitted))
        assert sorted(np.concatenate(fitted)) == list(range(len(lengths)))


def test_rounded_batches_of_long_texts_have_few_shapes():
    random = np.random.default_rng(0)
    first, second = np.full(6000, 16), 2 ** random.integers(7, 12, 6000)

    def shapes(rounded):
        found = set()
        for _ in range(10):
            batches = plan_batches(first, second, 32, 16_384, random, rounded)
            assert sorted(np.concatenate(batches)) == list(range(6000))
            found |= {(len(rows), second[rows].max()) for rows in batches}
        return found

    full = {16_384 // (16 + width) for width in second}
    assert {rows for rows, _ in shapes(True)} <= full | {1, 2, 4, 8, 16, 32}
    assert len(shapes(True)) < len(shapes(False)) / 2

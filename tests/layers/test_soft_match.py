import collections
import itertools

import numpy as np
import pytest
from keras import ops

from kmatch.layers import attention, soft_match, spelling
from kmatch.layers.soft_match import PieceTable, best_matches
from tests.reference import array

PIECES = {"cat": [1], "cats": [1, 2], "dog": [3], "recieve": [4, 2], "receive": [4]}


def letters_of(words, width=16):
    return np.array([[*map(ord, word), *[0] * (width - len(word))] for word in words], "int32")


def spelled(word, width=256):
    """By the formula, in Python's own integers."""
    vector, codes = np.zeros(width), [0, *map(ord, word), 0]
    for start in range(len(word)):
        value = 0
        for code in codes[start : start + 3]:
            value = (value + code) * 20_011 % 32_749
        for each in (value, value * 20_011 % 32_749):
            vector[each // 2 % width] += each % 2 * 2 - 1
    return vector


def unit(vector):
    return vector / np.linalg.norm(vector)


def batch_of(texts1, texts2):
    numbers = collections.defaultdict(lambda: len(numbers), {"": 0})
    batch = {}
    for side, texts in (("1", texts1), ("2", texts2)):
        rows = [text.split() for text in texts]
        rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
        batch["words" + side] = np.array([[numbers[word] for word in row] for row in rows], "int32")
        batch["ids" + side] = np.minimum(batch["words" + side], 1)
        batch["mask" + side] = batch["words" + side] > 0
        batch["letters" + side] = np.stack([letters_of(row) for row in rows])
        pieces = [[[*PIECES.get(word, []), 0, 0][:2] for word in row] for row in rows]
        batch["pieces" + side] = np.array(pieces, "int32")
    return {name: ops.convert_to_tensor(values) for name, values in batch.items()}


@pytest.fixture
def table():
    table = PieceTable(size=2, pieces=4, width=8)
    table.vectors.assign(np.pad(np.random.default_rng(0).normal(size=(4, 8)), [(1, 0), (0, 0)]))
    return table


def test_spelling_is_the_signed_hash_of_marked_trigrams():
    words = ["a", "banana", "kxtg6700b", "東", "\U0010fffd\U0001f44d", ""]
    letters = ops.convert_to_tensor(letters_of(words))
    found = spelling.hashed_counts(spelling.trigram_hashes(letters), 256)
    np.testing.assert_array_equal(array(found), list(map(spelled, words)))


def test_unrelated_words_have_spelling_cosines_near_zero():
    random = np.random.default_rng(0)
    vectors = np.array(
        [unit(spelled("".join(random.choice(list("abcdefghijklmnop"), 7)))) for _ in range(200)]
    )
    cosines = (vectors @ vectors.T)[np.triu_indices(200, 1)]
    assert abs(cosines.mean()) < 0.02 and cosines.std() < 0.08


def test_two_chinese_characters_hardly_ever_look_the_same():
    vectors = np.array([spelled(chr(code)) for code in range(0x4E00, 0x5200)])
    cosines = (vectors @ vectors.T / 2)[np.triu_indices(len(vectors), 1)]
    assert np.mean(cosines > 0.9) < 1e-4


def test_a_words_shape_says_whether_it_is_a_number_and_which():
    words = ["129.95", "7", "0", ".5", "1.2.3", "cs3", "cat", "1234567890123", ""]
    length, has_digit, is_number, log = map(
        array, spelling.shape_of(ops.convert_to_tensor(letters_of(words)))
    )
    assert length.tolist() == list(map(len, words))
    assert has_digit.tolist() == [1, 1, 1, 1, 1, 1, 0, 1, 0]
    assert is_number.tolist() == [1, 1, 1, 1, 0, 0, 0, 0, 0]
    np.testing.assert_allclose(log, [*np.log(np.array([129.95, 7, 0, 0.5]) + 0.01), *[0] * 5], 1e-5)


@pytest.mark.parametrize(("packed", "at_once"), [(False, 2**22), (True, 2**22), (True, 12)])
def test_best_matches_are_those_of_the_formulas(table, packed, at_once, monkeypatch):
    for module in (attention, soft_match):
        monkeypatch.setattr(module, "SCORES_AT_ONCE", at_once)
    texts = ["cats recieve 100 zx81 dog", "dog", "cat"], ["receive 50 cat zx80", "dog 7", ""]
    vectors = array(table.vectors)

    def similarities(word, other):
        meanings = [
            unit(vectors[PIECES[each]].sum(0) if each in PIECES else spelled(each, 8))
            for each in (word, other)
        ]
        numbers = sorted(float(each) + 0.01 for each in (word, other) if each.isdigit())
        closeness = numbers[0] / numbers[1] if len(numbers) == 2 else 0
        return (
            word == other,
            unit(spelled(word)) @ unit(spelled(other)),
            np.dot(*meanings),
            closeness,
        )

    found = best_matches(*table.words(batch_of(*texts), packed), blocks=packed)
    for side, (own, others) in zip(found[:2], (texts, texts[::-1]), strict=True):
        for row, text, other in zip(array(side), own, others, strict=True):
            words, other_words = text.split(), other.split()
            table = np.zeros((len(words) + 1, len(other_words) + 1, 5))
            for (i, word), (j, each) in itertools.product(enumerate(words), enumerate(other_words)):
                table[i, j, :4] = np.maximum(similarities(word, each), 0)
            table[:-1, :-1, 4] = table[:-1, :-1, 2] * table[1:, 1:, 2]
            np.testing.assert_allclose(row[: len(words)], table[:-1].max(1), atol=1e-3)

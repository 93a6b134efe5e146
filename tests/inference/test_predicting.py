import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas
import pyarrow
import pytest

import kmatch_lite
from kmatch.data import Pairs
from kmatch.inference import batches, network, tokenizers, words
from kmatch.inference.limits import Limits, tokens_of
from kmatch_lite import InputError, KmatchWarning
from tests.scripts import random_texts

TEXTS1, TEXTS2 = ["A dog runs.", "a cat", "東京"], ["An animal moves.", "the cat sleeps", "Tokyo"]
ROWS = list(zip(TEXTS1, TEXTS2, strict=True))
COLUMNS = {"text1": TEXTS1, "text2": TEXTS2}
MANY = random_texts(120, seed=1), random_texts(120, seed=2)


@pytest.mark.parametrize(
    "arguments",
    [
        (np.array(TEXTS1), tuple(TEXTS2)),
        (pandas.Series(TEXTS1, index=[7, 3, 5]), pyarrow.array(TEXTS2)),
        ([text.encode() for text in TEXTS1], TEXTS2),
        ((TEXTS1, TEXTS2),),
        ([TEXTS1, TEXTS2],),
        (ROWS,),
        (np.array(ROWS),),
        (COLUMNS,),
        (pandas.DataFrame(COLUMNS),),
        (pyarrow.table(COLUMNS),),
        (Pairs(TEXTS1, TEXTS2),),
    ],
)
def test_every_form_of_input_gives_the_same(arguments, model):
    np.testing.assert_array_equal(model.predict(*arguments), model.predict(TEXTS1, TEXTS2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a dog", "a cat"), r"For one pair, pass \[text1\], \[text2\]"),
        ((["a"], ["b", "c"]), "texts1 has 1 rows, and texts2 has 2"),
        ((["a", "b"], ["c", 7]), "texts2, row 2: 7 is not text"),
        (([b"\xff"], ["b"]), "texts1, row 1: the bytes are not UTF-8"),
        ((["a", "b"], ["c", "\ud83d"]), "texts2, row 2: .* surrogate"),
        (({"a", "b"}, ["c", "d"]), "must be a list of texts, not set"),
        ((ROWS[:2],), "two pairs or two columns"),
        ((TEXTS1,), "Row 1: .* is not a pair"),
        (({"q": TEXTS1, "a": TEXTS2},), r"The columns are \['q', 'a'\]"),
    ],
)
def test_bad_input_is_refused_with_its_place(arguments, message, without_fields):
    with pytest.raises(InputError, match=message):
        without_fields.predict(*arguments)


def test_a_missing_text_is_scored_as_an_empty_one(model):
    with pytest.warns(KmatchWarning, match="2 of 3 pairs have a missing text, the first at row 2"):
        found = model.predict(["a", None, np.nan], ["b", pandas.NA, "c"])
    np.testing.assert_array_equal(found, model.predict(["a", "", ""], ["b", "", "c"]))


def test_a_text_of_one_word_gets_the_general_graphs_score(model, monkeypatch):
    pairs = [("dog", "dog"), ("dog", "a cat runs"), ("the dog runs", "cat"), ("a", "the man")] * 9
    found = model.predict(pairs)
    monkeypatch.setattr(batches, "SHORT_PRODUCT", 0)
    np.testing.assert_allclose(found, model.predict(pairs), atol=1e-5)


@pytest.mark.parametrize("format", ["2", "3"])
def test_a_score_does_not_depend_on_its_request(stored, format, monkeypatch):
    def load(threads):
        return kmatch_lite.load(stored.parents[1] / format / "onnx", threads)

    pairs = [*zip(*MANY, strict=True), ("1 dog", "2 dogs of 1"), ("1", "1"), ("", "a")] * 2
    first = load(threads=1)  # It meets each word alone, and the others meet them all at once.
    alone = [first.predict([text1], [text2])[0] for text1, text2 in pairs]
    np.testing.assert_allclose(load(threads=1).predict(pairs), alone, atol=2e-6)
    for name in ("_PART", "_LARGEST_PADDED_PART"):
        monkeypatch.setattr(network, name, 200)
    np.testing.assert_allclose(load(threads=3).predict(pairs), alone, atol=2e-6)


@pytest.mark.parametrize(("word", "is_scored_in_part"), [("dog ", False), ("東", True)])
def test_too_many_tokens_are_refused_at_once_or_else_when_reached(
    word, is_scored_in_part, edited, monkeypatch
):
    monkeypatch.setattr(network, "_LARGEST_PADDED_PART", 20)
    limited = kmatch_lite.load(edited(max_request_tokens=1000), threads=2)
    graph, calls = limited._network._padded, []
    limited._network._padded = lambda arrays: calls.append(1) or graph(arrays)
    with pytest.raises(InputError, match="limit of 1,000 tokens"):
        limited.predict([word * 8] * 100, [word * 8] * 100)
    assert bool(calls) == is_scored_in_part


def test_no_pairs_give_no_rows(model):
    assert model.predict([], []).shape == (0, 2)
    assert model.decide(model.predict([], [])) == []


def test_a_long_text_is_cut_between_characters_and_flagged(edited, model):
    limited = kmatch_lite.load(edited(max_text_bytes=11))
    predictions, truncated = limited.answer(["a dog", "a"], ["the cat 東京", "the cat 東"])
    assert truncated.tolist() == [True, False]
    np.testing.assert_allclose(predictions, model.predict(["a dog", "a"], ["the cat 東"] * 2), 1e-6)
    with pytest.warns(KmatchWarning, match="1 of 1 pairs pass a limit"):
        limited.predict(["x" * 12], ["y" * 12])


def test_a_pair_whose_lengths_multiply_past_the_limit_is_cut(edited, model):
    def text(length):
        return " ".join(["dog", "cat", "runs", "a"][n % 4] for n in range(length))

    limited, cut = (
        kmatch_lite.load(edited(max_length_product=144)),
        Limits(max_length_product=144).cut_length,
    )
    lengths = [(12, 12), (2, 72), (12, 13), (2, 73), (500, 500)]
    kept = [(12, 12), (2, 72), (cut, cut), (2, cut), (cut, cut)]
    predictions, truncated = limited.answer([tuple(map(text, each)) for each in lengths])
    assert truncated.tolist() == [False, False, True, True, True]
    expected = model.predict([tuple(map(text, each)) for each in kept])
    np.testing.assert_allclose(predictions, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "most"), [("pairs", 3), ("bytes", 3 * 120), ("tokens", 3 * tokens_of(20, 30))]
)
def test_a_request_past_a_limit_is_refused_as_a_saved_model_would(name, most, edited):
    limit = {f"max_request_{name}": most}
    limited = kmatch_lite.load(edited(**limit))
    texts1, texts2 = ["é " * 20] * 3, ["b " * 30] * 3
    assert len(limited.predict(texts1, texts2)) == 3
    with pytest.raises(InputError) as refusal:
        limited.predict([*texts1, "c"], [*texts2, ""])
    assert str(refusal.value) == Limits(**limit).refusal(*limit)


def test_threads_get_the_same_answers_while_the_caches_overflow(stored, model, monkeypatch):
    expected = model.predict(*MANY)
    monkeypatch.setattr(words, "_CACHED_WORDS", 100)
    monkeypatch.setattr(tokenizers, "_CACHED_STRETCHES", 20)
    monkeypatch.setattr(network, "_LARGEST_PADDED_PART", 100)
    shared = kmatch_lite.load(stored, threads=2)
    parts = [slice(start, start + size) for size in (1, 5, 60) for start in range(0, 120, size)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda part: shared.predict(MANY[0][part], MANY[1][part]), parts))
    np.testing.assert_allclose(np.concatenate(found), np.tile(expected, [3, 1]), atol=1e-5)
    assert len(shared._tokenizer) < 30
    assert len(shared._network._word_cache._cached[0]) <= 100


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_predicts_after_a_fork_even_while_words_were_being_added(stored, model):
    shared = kmatch_lite.load(stored, threads=2)
    shared.predict([*TEXTS1, ""], [*TEXTS2, ""])
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(shared.predict(*MANY)), daemon=True)
    with shared._network._word_cache._adding:
        child.start()
    assert ours.poll(120)
    np.testing.assert_allclose(ours.recv(), model.predict(*MANY), atol=1e-5)

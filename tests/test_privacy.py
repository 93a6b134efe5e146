"""What a model, its run and its exports keep of the training text."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.encoders import ESIM, RE2
from kmatch.exporting.export import write_next_version
from kmatch.exporting.onnx_export import writer
from kmatch.training.old_vocabulary import without_training_words
from tests.made_up import WORDS, pairs_of
from tests.planted import CARD, NAME, files_holding, planted_pairs
from tests.speed import eagerly
from tests.tiny_backbone import write_tiny_backbone

STORED = Path(__file__).with_name("stored")


def test_the_search_finds_words_that_are_packed_or_in_code_points(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", words=np.array([NAME.upper()] * 99))
    assert files_holding(tmp_path) == ["a.npz/words.npy"]
    for export in ("export", "onnx", "run"):
        assert files_holding(STORED / "2" / export, ["sleeps"])


@pytest.mark.slow
def test_a_trained_run_and_both_its_exports_hold_no_planted_word(tmp_path):
    data = kmatch.data.Splits(planted_pairs(), pairs_of(8, 1), None, ("no", "yes"), "planted")
    settings = kmatch.Settings(epochs=1, batch_size=48, encoder_options={"hidden": 4})
    with eagerly():
        kmatch.train(data, tmp_path / "run", settings)
    run, model = tmp_path / "run", kmatch.load(tmp_path / "run", compile=False)
    for format in ("tf_saved_model", "onnx"):  # Checking an export writes nothing, and is slow.
        write_next_version(model, tmp_path / format, check=False, format=format, source=run)
    assert files_holding(tmp_path) == []


def vectors_file(folder):
    """It has the planted words too, past those that a model takes in any case."""
    words = [*WORDS, *(f"other{number}" for number in range(40)), NAME, CARD]
    rows = (f"{word} {row % 7}.5 {row % 3}.5\n" for row, word in enumerate(words))
    (folder / "vectors.txt").write_text("".join(rows))
    return folder / "vectors.txt"


@pytest.mark.parametrize(
    ("kind", "vectors", "soft_match"),
    [
        (ESIM, lambda _: "none", True),
        (RE2, vectors_file, True),
        (RE2, lambda _: "none", False),
        (RE2, vectors_file, False),
        (RE2, write_tiny_backbone, False),
    ],
    ids=["soft-none", "soft-file", "exact-none", "exact-file", "exact-subwords"],
)
def test_no_other_word_encoder_holds_a_planted_word(kind, vectors, soft_match, tmp_path):
    options = {"soft_match": soft_match, "max_words": 40, "hidden": 2}
    encoder = kind.from_pairs(planted_pairs(), vectors(tmp_path), **options)
    model, out = kmatch.Matcher(encoder, ["no", "yes"]), tmp_path / "out"
    out.mkdir()
    model.save(out / "model.keras")
    (out / "text.json").write_text(json.dumps(writer.text.describe(encoder.preprocessor)))
    assert files_holding(out) == []
    assert not encoder.preprocessor.tokenizer.holds_training_words


@pytest.mark.parametrize("soft_match", [True, False])
def test_the_words_of_a_single_text_leave_no_trace_in_the_tables(soft_match):
    texts = pairs_of(48).texts1
    first, second = (
        RE2.from_pairs(([*texts, last], [*texts, last]), soft_match=soft_match, hidden=2)
        for last in (f"{NAME} {CARD} bax", "Someone 1234 den")
    )
    assert first.preprocessor.get_config() == second.preprocessor.get_config()
    np.testing.assert_equal(first.table.get_weights(), second.table.get_weights())


def test_a_bucket_does_not_confirm_a_card_number():
    encoder = RE2.from_pairs(planted_pairs(), hidden=2)
    guesses = [CARD, *map(str, np.random.default_rng(0).integers(10**15, 10**16, 2000))]
    idf = encoder.table.idf.numpy()[encoder.preprocessor.tokenizer.ids(tf.constant(guesses))]
    assert idf[0] < 1
    assert np.mean(idf[1:] < 1) > 0.1


@pytest.mark.parametrize("old", ["1/re2.keras", "2/esim.keras"])
def test_exporting_an_old_model_says_that_it_lists_its_training_words(old, tmp_path):
    with (
        pytest.warns(kmatch.KmatchWarning, match="lists the words of its training text"),
        pytest.raises(kmatch.InputError, match="int8"),  # This spares the test the export itself.
    ):
        kmatch.export(STORED / old, tmp_path, format="onnx", int8=True)


def test_a_model_that_goes_on_from_an_old_one_drops_its_words_and_keeps_their_rarity():
    old = kmatch.load(STORED / "2/esim.keras", compile=False)
    new = without_training_words(old)
    before, after = (model.encoder.preprocessor.tokenizer for model in (old, new))
    assert before.holds_training_words and not after.holds_training_words
    words = tf.constant(before.vocabulary)
    old_idf = old.encoder.table.idf.numpy()[before.ids(words)]
    new_idf = new.encoder.table.idf.numpy()[after.ids(words)]
    assert np.median(np.abs(new_idf - old_idf)) < 0.01
    np.testing.assert_equal(new.head.get_weights(), old.head.get_weights())

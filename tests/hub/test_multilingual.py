"""`vectors="auto"` on other languages, with a tiny model in the place of the multilingual one."""

import json

import numpy as np
import pytest
import safetensors.numpy

import kmatch
import kmatch_lite
from kmatch.api.models import open_model
from kmatch.data import Pairs
from kmatch.exporting.export import write_next_version
from kmatch.hub import multilingual, pretrained, subwords
from kmatch.text.rules import text_rules
from kmatch.training import assembly
from tests.exporting.tiny import served
from tests.tiny_backbone import WIDTH, write_tiny_backbone
from tests.tiny_vectors import PIECES

VOCABULARY = [
    *("<s>", "<pad>", "</s>", "<unk>", "▁", "▁Hund", "▁hund", "▁der", "▁läuft", "▁Katze", "▁die"),
    *("▁schläft", "▁frisst", "▁Vogel", "e", "n", "▁Собака", "东京", "▁首都", "北京", "是", "大"),
    *("▁یک", "▁كتاب", "▁خوب"),
]
GERMAN = ["Der Hund läuft.", "Die Katze schläft.", "Der Hund frisst."]
MIXED = [*GERMAN, "东京是首都", "北京是大首都", "یک کتاب خوب", "يك كتاب"]


def write_model(folder):
    """A piece is the likelier the earlier it stands."""
    write_tiny_backbone(folder)
    vocabulary = [[piece, -number / 10] for number, piece in enumerate(VOCABULARY)]
    (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    (folder / "modules.json").write_text("[]")
    return folder


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    folder = write_model(tmp_path_factory.mktemp("many"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pretrained, "MULTILINGUAL_VECTORS", str(folder))
        yield folder


@pytest.fixture(scope="module")
def model(folder):
    encoder = kmatch.encoders.RE2.from_pairs(Pairs(MIXED, MIXED), hidden=8, vector_width=8)
    return kmatch.Matcher(encoder, ["no", "yes"])


def test_german_gets_the_pieces_of_its_script_and_is_told_so(folder, capsys):
    source, _, pieces = pretrained.subwords_for(GERMAN, "auto")
    assert source == str(folder) and "is not English" in capsys.readouterr().err
    used, unseen = {"hund", "der", "lauft", "katze", "die", "schlaft", "frisst"}, {"vogel"}
    assert set(pieces.names) == used | unseen | {"##e", "##n"}
    assert np.isfinite(pieces.vectors).all() and pieces.vectors.any(axis=1).all()


def test_english_never_opens_the_multilingual_model(monkeypatch):
    monkeypatch.setattr(multilingual, "read_unigrams", lambda *_: pytest.fail("It looked."))
    source, rules, pieces = pretrained.subwords_for(["The old dog runs."], "auto")
    assert (source, rules, pieces.names) == (pretrained.DEFAULT_VECTORS, text_rules(), PIECES)


@pytest.mark.parametrize("lost", ["tokenizer.json", "model.safetensors"])
def test_with_that_model_out_of_reach_a_warning_says_so(lost, tmp_path, monkeypatch):
    (write_model(tmp_path) / lost).write_text("cut sho")
    monkeypatch.setattr(pretrained, "MULTILINGUAL_VECTORS", str(tmp_path))
    with pytest.warns(kmatch.KmatchWarning, match="may not be English"):
        assert pretrained.subwords_for(GERMAN, "auto").source == pretrained.DEFAULT_VECTORS
    with pytest.raises(kmatch.InputError, match=lost):
        pretrained.subwords_for(GERMAN, tmp_path)


def test_a_wrong_width_is_an_error_and_no_reason_to_fall_back(folder):
    with pytest.raises(kmatch.InputError, match="vector_width is 99"):
        pretrained.subwords_for(GERMAN, folder, width=99)


def test_each_piece_has_its_own_vectors_and_is_embedded_once(tmp_path, monkeypatch):
    folder, embedded = write_model(tmp_path), []

    def embed_alone(files, ids, first, last):
        embedded.append((ids.tolist(), first, last))
        return np.outer(ids, np.arange(WIDTH))

    monkeypatch.setattr(subwords, "embed_alone", embed_alone)
    unigrams = multilingual.read_unigrams(folder, text_rules())
    multilingual.read_table(folder, unigrams, ["katze", "hund"])
    table = multilingual.read_table(folder, unigrams, ["katze", "首都", "hund", "##e"])
    assert embedded == [([5, 9], 0, 2), ([14, 18], 0, 2)]
    ids = [9, 18, 5, 14]
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    inputs = weights["embeddings.word_embeddings.weight"][ids]
    parts = [x / (x - x.mean(0)).std() for x in (inputs, np.outer(ids, np.arange(WIDTH)))]
    np.testing.assert_allclose(table, np.hstack(parts), rtol=1e-4)


def test_rare_pieces_get_outputs_by_regression_on_their_inputs():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(60, 4))
    outputs = inputs @ random.normal(size=(4, 3)) + 1
    np.testing.assert_allclose(multilingual._extended(outputs[:50], inputs), outputs, atol=0.02)


def test_a_run_records_the_choice_and_the_model_reads_each_script(model, folder):
    assert assembly.chosen_vectors(model) == str(folder)
    rules = model.encoder.preprocessor.tokenizer.rules
    assert rules.words("东京是首都 يك كتاب") == ["东京", "是", "首都", "یک", "کتاب"]
    assert {"东京", "首都", "یک", "کتاب"} < set(model.encoder.preprocessor.tokenizer.pieces)


def test_the_saved_model_and_both_exports_agree(model, tmp_path):
    texts = [*MIXED, "Vogel, Hunde 东 Собака"], [*MIXED[1:], "首都东京", ""]
    expected = np.asarray(model(model.feeder.from_strings(*texts)))
    assert np.ptp(expected[:, 1]) > 0.01
    model.save(tmp_path / "model.keras")
    loaded = kmatch.load(tmp_path / "model.keras")
    lite = kmatch_lite.load(
        write_next_version(loaded, tmp_path / "onnx", check=False, format="onnx")
    )
    np.testing.assert_allclose(lite.predict(*texts), expected, atol=1e-5)
    with served(write_next_version(loaded, tmp_path / "served", check=False)) as ask:
        found = ask(text1=texts[0], text2=texts[1])["probabilities"]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_collections_first_stage_reads_the_same_words(model):
    vectors = open_model(model).for_texts(MIXED).encode(["یک کتاب", "يك كتاب", "东京", "北京"])
    np.testing.assert_array_equal(vectors[0], vectors[1])
    table, pieces = model.encoder.table.vectors.numpy(), model.encoder.preprocessor.tokenizer.pieces
    for vector, word in zip(vectors[2:, :8], ("东京", "北京"), strict=True):
        row = table[pieces.index(word) + 1].astype(np.float32)
        np.testing.assert_allclose(*(x / np.linalg.norm(x) for x in (vector, row)), atol=1e-5)

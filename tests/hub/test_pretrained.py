import json
import random
import socket
import time

import huggingface_hub
import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.data import Pairs
from kmatch.encoders.soft_vocabulary import build_soft_vocabulary
from kmatch.exporting import metadata
from kmatch.hub import pretrained
from kmatch.hub.subwords import read_piece_table
from kmatch.training import assembly
from tests.made_up import pairs_of
from tests.speed import eagerly
from tests.tiny_backbone import WIDTH, write_tiny_backbone
from tests.tiny_vectors import PIECES

SETTINGS = kmatch.Settings(epochs=2, batch_size=24, encoder_options={"hidden": 4})


def build(texts, vectors, width=None):
    return build_soft_vocabulary(texts, vectors, 100, None, width)


@pytest.fixture
def no_hub(monkeypatch, tmp_path):
    """Empty caches, and a hub on loopback that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        constants, address = (
            huggingface_hub.constants,
            f"http://127.0.0.1:{server.getsockname()[1]}",
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants,
            "HUGGINGFACE_CO_URL_TEMPLATE",
            address + "/{repo_id}/resolve/{revision}/{filename}",
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("kmatch.hub.preset._PATIENCE_SECONDS", 0.2)
        monkeypatch.setattr("kmatch.hub.preset._PATIENCE_WITHOUT_CACHE", 0.2)
        monkeypatch.setenv("KMATCH_CACHE", str(tmp_path / "cache"))
        server.setblocking(False)
        yield server


@pytest.fixture
def in_hub_cache(no_hub, monkeypatch, tmp_path):
    """Puts a tiny model where the hub's cache would have the default one."""

    def put():
        name = "models--" + pretrained.DEFAULT_VECTORS.removeprefix("hf://").replace("/", "--")
        cached, commit = tmp_path / "hub" / name, "0" * 40
        write_tiny_backbone(cached / "snapshots" / commit)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(commit)
        return cached

    return put


@pytest.mark.parametrize("text", ["a dog", "Der Hund schläft im Park"])
def test_other_tests_get_the_tiny_table_for_the_default(text, monkeypatch):
    monkeypatch.setattr("kmatch.hub.subwords.Preset", lambda _: pytest.fail("It asked."))
    assert list(build([text], "auto").tokenizer.pieces) == PIECES


def test_a_silent_hub_costs_moments_and_a_warning(no_hub):
    began = time.monotonic()
    with pytest.warns(kmatch.KmatchWarning, match="cannot be reached.*spelling alone"):
        assert not build(["a dog"], "auto").tokenizer.pieces
    assert time.monotonic() - began < 30  # A download would try for minutes.
    no_hub.accept()[0].close()


@pytest.mark.parametrize("vectors", ["none", None])
def test_no_vectors_never_go_online(no_hub, vectors):
    assert not kmatch.encoders.RE2.from_pairs(pairs_of(4), vectors).preprocessor.tokenizer.pieces
    with pytest.raises(BlockingIOError):
        no_hub.accept()


def test_the_table_is_narrowed_once_and_then_needs_no_hub(in_hub_cache, monkeypatch, tmp_path):
    in_hub_cache()
    first = build(["a dog runs"], "auto", 3)
    monkeypatch.setattr(
        "kmatch.hub.subwords.read_piece_table", lambda _: pytest.fail("Read again.")
    )
    np.testing.assert_array_equal(build(["a cat"], "auto", 3).vectors, first.vectors)
    assert first.vectors.shape == (len(first.tokenizer.pieces) + 1, 3)


def test_a_half_cached_model_behind_a_silent_hub_is_no_error(in_hub_cache):
    next(in_hub_cache().rglob("vocab.txt")).unlink()
    with pytest.warns(kmatch.KmatchWarning, match="spelling alone"):
        assert not build(["a dog"], "auto").tokenizer.pieces


def test_a_damaged_cache_is_made_again(in_hub_cache, tmp_path):
    in_hub_cache()
    first = build(["a dog runs"], "auto")
    (file,) = (tmp_path / "cache").rglob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    np.testing.assert_array_equal(build(["a dog runs"], "auto").vectors, first.vectors)


@eagerly()
def test_a_run_records_that_it_had_no_vectors_and_resumes_without(
    in_hub_cache, tmp_path, monkeypatch
):
    data = kmatch.data.Splits(pairs_of(24), pairs_of(8, 1), None, ("no", "yes"), "made up")

    def stop(*_):
        raise KeyboardInterrupt

    with (
        monkeypatch.context() as patch,
        pytest.raises(KeyboardInterrupt),
        pytest.warns(match="reached"),
    ):
        patch.setattr("kmatch.training.display.Terminal.on_epoch_end", stop)
        kmatch.train(data, tmp_path / "run", SETTINGS)
    assert json.loads((tmp_path / "run/run.json").read_bytes())["chosen"]["vectors"] is None
    in_hub_cache()
    report = kmatch.train(data, tmp_path / "run", SETTINGS)
    assert report["settings"]["vectors"] is None
    assert "spelling alone" in report["training"]["pretrained"]
    assert "spelling alone" in (tmp_path / "run/report.html").read_text("utf-8")
    described = metadata.describe(kmatch.load(tmp_path / "run"), tmp_path / "run")
    assert described["pretrained"] == report["training"]["pretrained"]
    assert not kmatch.load(tmp_path / "run").encoder.preprocessor.tokenizer.pieces


def test_a_run_names_the_commit_of_its_vectors(in_hub_cache):
    in_hub_cache()
    model = kmatch.Matcher(kmatch.encoders.RE2.from_pairs(pairs_of(8), hidden=4), ["no", "yes"])
    expected = f"{pretrained.DEFAULT_VECTORS}@{'0' * 40}"
    assert assembly.pretrained_source(SETTINGS, model) == expected
    settings = kmatch.Settings(encoder="bert", preset=pretrained.DEFAULT_VECTORS)
    assert assembly.pretrained_source(settings, model) == expected


def test_a_preset_behind_a_silent_hub_comes_from_the_cache(in_hub_cache):
    in_hub_cache()
    assert kmatch.encoders.BERT.from_preset(pretrained.DEFAULT_VECTORS).transformer.weights


def test_a_saved_model_holds_its_vectors(in_hub_cache, tmp_path, monkeypatch):
    in_hub_cache()
    pairs = Pairs(["a dog runs", "the cat"], ["cats", "a dog"], ["0", "1"])
    model = kmatch.Matcher(kmatch.encoders.RE2.from_pairs(pairs, hidden=4), ["0", "1"])
    model.save(tmp_path / "model.keras")
    monkeypatch.setattr(pretrained, "_cached_table", lambda *_: pytest.fail("It looked."))
    loaded = kmatch.load(tmp_path / "model.keras")
    assert "##s" in loaded.encoder.preprocessor.tokenizer.pieces
    assert np.any(loaded.encoder.table.vectors.numpy())
    np.testing.assert_array_equal(
        loaded.encoder.table.vectors.numpy(), model.encoder.table.vectors.numpy()
    )


def test_a_models_folder_serves_as_vectors(no_hub, tmp_path):
    tokenizer = build(["Cats"], write_tiny_backbone(tmp_path / "tiny")).tokenizer
    rows = tokenizer.piece_rows(tf.constant(["cats"])).numpy()[0]
    assert [tokenizer.pieces[row - 1] for row in rows if row] == ["cat", "##s"]


def test_a_sentence_model_of_another_family_gives_its_input_vectors(tmp_path):
    folder = write_tiny_backbone(tmp_path, position_embedding_type="alibi")
    (folder / "modules.json").write_text("[]")
    assert read_piece_table(folder)[1].shape[1] == WIDTH


def test_a_sentence_model_adds_its_embedding_of_each_subword(tmp_path):
    folder = write_tiny_backbone(tmp_path / "tiny")
    names, inputs = read_piece_table(folder)
    (folder / "modules.json").write_text("[]")
    state = random.getstate()
    _, both = read_piece_table(folder)
    assert random.getstate() == state
    np.testing.assert_array_equal(both[:, :WIDTH], inputs)
    words = [row for row, name in enumerate(names) if not name.startswith("##")]
    encoder = kmatch.encoders.SBERT.from_preset(folder, pooling="mean", normalize=False)
    expected = encoder.encode([names[row] for row in words], 128)
    found = both[words, WIDTH:]
    found, expected = (
        (each - each.mean(0)) / (each - each.mean(0)).std() for each in (found, expected)
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_files_words_are_folded_as_text_is(tmp_path):
    (tmp_path / "v.txt").write_text("Café 1 0\ndog 0 1\nnew york 1 1\ne-mail 2 1\n", "utf-8")
    tokenizer = build(["CAFE dogs dog"], tmp_path / "v.txt").tokenizer
    assert tokenizer.piece_rows(tf.constant(["cafe", "dog", "dogs", "email"])).numpy().tolist() == [
        [1],
        [2],
        [0],
        [3],
    ]


@pytest.mark.parametrize("text", ["собака бежит 2024 " * 40 + "dog", "12 34"])
def test_vectors_that_cover_almost_nothing_are_left_out(tmp_path, text):
    (tmp_path / "v.txt").write_text("dog 900 1\n2024 3 4\n")
    with pytest.warns(
        kmatch.KmatchWarning, match=r"covers only \d\.\d% of the text, so it is left out"
    ):
        words = build([text], tmp_path / "v.txt")
    assert not words.tokenizer.pieces and not words.vectors.any()


def test_idf_counts_texts_not_tokens():
    words = build(["dog dog dog zx81", "Dog qq", "dog zx81", *["dog"] * 7], "auto")
    assert words.tokenizer.vocabulary == ["dog"]
    idf = words.idf[words.tokenizer.ids(tf.constant(["dog", "zx81"]))]
    np.testing.assert_allclose(idf, np.log(12 / np.array([11, 3])) / np.log(12), 1e-5)

import json
import shutil
import types
from pathlib import Path

import numpy as np
import pytest
from keras import ops

import kmatch
import kmatch_lite
from kmatch import cli
from kmatch.data import Pairs
from kmatch.exporting import reranker
from kmatch.exporting.export import write_next_version
from kmatch.exporting.onnx_export import general_graph, short_graph
from kmatch.exporting.onnx_export.check import check_export
from kmatch.inference import batches
from kmatch.inference import export as layout
from kmatch.match import Encoding, Side
from kmatch.matching.reranker import OnnxScorer
from tests.exporting.tiny import tiny_re2
from tests.made_up import pairs_of
from tests.scripts import random_texts
from tests.tiny_backbone import write_tiny_backbone

STORED = Path(__file__).parents[1] / "stored"
INT8 = "--format", "onnx", "--int8", "--json"
PLAIN = pairs_of(30)
NUMBERS = "16GB at 3.5 or .5, 0 of 1,000 -7 1234567890123 1.2.3", "32 gb at 3.5 and 999, dogs of 0"
TEXTS = tuple(
    [*plain, *random_texts(60, seed), numbers, "", "dog " * (80 + seed), "the cat eats " * 9 * seed]
    for seed, plain, numbers in zip((1, 2), (PLAIN.texts1, PLAIN.texts2), NUMBERS, strict=True)
)


def keras_answers(model, texts=TEXTS):
    """Run eagerly, which is quicker than the tracing that `predict` does."""
    return np.asarray(model(model.feeder.from_strings(*texts)))


def shaken(model):
    """With weights far from their start, so that every feature and bias counts."""
    random = np.random.default_rng(0)
    for weight in model.trainable_weights:
        weight.assign(weight.numpy() + random.normal(0, 0.15, weight.shape))
    return model


@pytest.fixture(scope="module")
def default():
    encoder = kmatch.encoders.RE2.from_pairs(Pairs(TEXTS[0][:50], TEXTS[1][:50]), hidden=8)
    model = shaken(kmatch.Matcher(encoder, ["a", "b", "c"], symmetric=True))
    model.temperature = 1.7
    return model


@pytest.fixture(scope="module")
def version(default, tmp_path_factory):
    return write_next_version(
        default, tmp_path_factory.mktemp("my modèle"), check=False, format="onnx"
    )


@pytest.mark.parametrize("graph", ["short", "general"])
def test_each_graph_of_the_default_model_agrees_with_keras(graph, default, version, monkeypatch):
    if graph == "general":
        monkeypatch.setattr(batches, "SHORT_PRODUCT", 0)
    lite, expected = kmatch_lite.load(version), keras_answers(default)
    assert (version / "short.onnx").exists() and expected.std(0).min() > 0.01
    np.testing.assert_allclose(lite.predict(*TEXTS), expected, atol=1e-5)
    alone = [lite.predict([text1], [text2])[0] for text1, text2 in zip(*TEXTS, strict=True)]
    np.testing.assert_allclose(alone, expected, atol=1e-5)
    assert lite.decide(expected) == default.decide(expected)


def test_long_texts_agree_though_they_are_read_in_blocks(default, version):
    texts = tuple([" ".join(f"{text} {n}" for n in range(420))] for text in ("a b c d", "d c b e"))
    found = kmatch_lite.load(version).predict(*texts)
    np.testing.assert_allclose(found, keras_answers(default, texts), atol=1e-4)


def test_the_check_passes_its_model_and_fails_another(default, version, tmp_path, capsys):
    check_export(default, version)
    assert "its probabilities are within" in capsys.readouterr().err
    default.temperature = 1.71
    try:
        with pytest.raises(kmatch.KmatchError, match="differ from the model's"):
            check_export(default, version)
    finally:
        default.temperature = 1.7
    (shutil.copytree(version, tmp_path / "1") / "short.onnx").unlink()
    with pytest.raises(kmatch.KmatchError, match=r"could not run it.*short\.onnx is missing"):
        check_export(default, tmp_path / "1")


@pytest.mark.parametrize("name", ["1/re2", "1/bert", "1/sbert", "2/esim"])
def test_every_encoder_agrees_with_keras(name, tmp_path):
    model = shaken(kmatch.load(STORED / f"{name}.keras", compile=False))
    model.export(tmp_path, format="onnx", check=False)
    batch = model.feeder.from_strings(*TEXTS)
    predictions, truncated = kmatch_lite.load(tmp_path).answer(*TEXTS)
    expected = np.asarray(model(batch))
    assert expected.std(0).min() > 1e-3
    np.testing.assert_allclose(predictions, expected, atol=1e-5)
    np.testing.assert_array_equal(truncated, batch["given"]["truncated"])


def test_int8_quantises_a_transformer_and_a_score_does_not_depend_on_the_batch(tmp_path, capsys):
    preset = write_tiny_backbone(tmp_path / "reranker", "reranker")
    with pytest.raises(SystemExit) as stop:
        cli.main(["export", str(preset), str(tmp_path / "out"), *INT8])
    out, err = capsys.readouterr()
    assert not stop.value.code
    version = Path(json.loads(out)["path"])
    assert "int8 moved its probabilities by" in " ".join(err.split())
    assert b"MatMulInteger" in (version / "model.onnx").read_bytes()
    assert layout.read_metadata(version)["int8"]
    lite = kmatch_lite.load(version)
    alone = [lite.predict([text1], [text2])[0] for text1, text2 in zip(*TEXTS, strict=True)]
    np.testing.assert_array_equal(lite.predict(*TEXTS), alone)


def test_a_model_of_over_2_gb_is_refused_before_it_is_traced():
    weights = [types.SimpleNamespace(shape=(550_000, 1024))]
    table = types.SimpleNamespace(weights=weights, preprocessor=None)
    model = types.SimpleNamespace(encoder=table, head=types.SimpleNamespace(weights=[]))
    with pytest.raises(kmatch.InputError, match=r"take 2\.3 GB.*at most 2 GB.*SavedModel"):
        general_graph.convert(model)


def test_int8_is_refused_where_it_would_do_nothing(default, tmp_path):
    with pytest.raises(kmatch.InputError, match="is for transformers"):
        default.export(tmp_path / "1", format="onnx", int8=True)
    with pytest.raises(kmatch.InputError, match="--int8 needs --format onnx"):
        kmatch.export("absent", tmp_path, int8=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("soft_match", "message"), [(False, "no ONNX form.*Erfinv"), (True, "a WordEncoder's embed")]
)
def test_what_onnx_lacks_for_an_encoder_is_named(soft_match, message, tmp_path):
    class Odd(kmatch.encoders.Encoder):
        def call(self, batch, packed=False, training=False):
            masks = [ops.cast(batch[f"mask{n}"], "float32")[..., None] for n in "12"]
            vectors = [ops.erfinv(ops.mean(mask, 1) / 2) for mask in masks]
            sides = [Side(None, None, None, vector) for vector in vectors]
            return Encoding(tuple(sides), None)

    model = tiny_re2(soft_match=soft_match)
    model = kmatch.Matcher(Odd(model.encoder.preprocessor), model.labels)
    with pytest.raises(kmatch.InputError, match=message):
        model.export(tmp_path / "1", format="onnx")


def test_collections_are_reranked_in_onnx_and_a_text_with_no_word_matches_nothing():
    model = shaken(kmatch.load(STORED / "2/score.keras", compile=False))
    scorer, words = reranker.pair_scorer(model), model.encoder.preprocessor.tokenizer.rules.words
    have_words = [all(map(words, pair)) for pair in zip(*TEXTS, strict=True)]
    expected = np.where(have_words, model.task.match_strength(keras_answers(model)), 0)
    np.testing.assert_allclose(scorer.score(*TEXTS), expected, atol=1e-4)
    assert type(scorer) is OnnxScorer


def test_the_short_graphs_read_no_further_than_the_models_max_length():
    model = shaken(tiny_re2(max_length=6))
    scorer, texts = reranker.pair_scorer(model), (PLAIN.texts1, [f"{x} {x}" for x in PLAIN.texts2])
    expected = keras_answers(model, texts)[:, 1]
    np.testing.assert_allclose(scorer.score(*texts), expected, atol=1e-5)
    np.testing.assert_allclose(scorer.score(texts[0][:1], texts[1][:1]), expected[:1], atol=1e-5)


def test_a_reranker_with_other_layers_is_stored_with_its_general_graph():
    scorer = reranker.pair_scorer(kmatch.load(STORED / "1/re2.keras", compile=False))
    stored = OnnxScorer(scorer.files()["reranker.zip"], Path("reranker.zip"))
    np.testing.assert_allclose(stored.score(*TEXTS), scorer.score(*TEXTS), atol=1e-4)


def test_a_model_with_other_layers_gets_no_short_graph():
    assert short_graph.suits(tiny_re2())
    assert not short_graph.suits(tiny_re2(pooling="max"))

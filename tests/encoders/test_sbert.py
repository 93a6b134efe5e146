import json

import keras
import numpy as np
import pytest
import tensorflow as tf

from kmatch import InputError, KmatchWarning, Matcher
from kmatch.encoders import SBERT
from kmatch.exporting.graph import serving_module
from kmatch.inference.limits import Limits
from tests.tiny_backbone import VOCABULARY, WIDTH, write_tiny_backbone

pytestmark = pytest.mark.filterwarnings("error::kmatch.KmatchWarning")

TEXTS = ["the cat sleeps on the dog", "", "a dog", "no bird eats"]


def write_sentence_model(folder, pooling, modules=("Transformer", "Pooling", "Normalize")):
    write_tiny_backbone(folder)
    listed = [{"type": f"sentence_transformers.models.{m}", "path": f"1_{m}"} for m in modules]
    (folder / "modules.json").write_text(json.dumps(listed))
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    return folder


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return SBERT.from_preset(write_sentence_model(folder, {"pooling_mode_mean_tokens": True}))


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [(None, lambda x: x.max(0)), ("mean", lambda x: x.mean(0)), ("cls", lambda x: x[0])],
)
def test_vectors_pool_the_backbones_states_of_each_text_alone(tmp_path, pooling, pool):
    encoder = SBERT.from_preset(write_tiny_backbone(tmp_path, "distilbert"), pooling=pooling)
    expected = []
    for text in TEXTS:
        ids = np.array([[VOCABULARY.index(token) for token in f"[CLS] {text} [SEP]".split()]])
        states = encoder.transformer.backbone({"token_ids": ids, "padding_mask": ids > 0})
        expected.append(pool(states[0].numpy()))
    np.testing.assert_allclose(encoder.encode(TEXTS, batch_size=3), expected, atol=1e-5)
    for packed in (True, False):
        sides = encoder(encoder.preprocessor(TEXTS, TEXTS[::-1]), packed=packed).sides
        np.testing.assert_allclose(sides[0].vector, expected, atol=1e-5)
        np.testing.assert_allclose(sides[1].vector, expected[::-1], atol=1e-5)


def test_a_sentence_model_brings_its_settings(encoder):
    assert (encoder.pooling, encoder.preprocessor.max_length) == ("mean", 8)
    np.testing.assert_allclose(np.linalg.norm(encoder.encode(TEXTS), axis=1), 1, atol=1e-6)


def test_arguments_override_the_models_settings(tmp_path):
    folder = write_sentence_model(tmp_path, {"pooling_mode": "lasttoken"})
    with pytest.raises(InputError, match=r"pooling must be one of .* not 'lasttoken'"):
        SBERT.from_preset(folder)
    encoder = SBERT.from_preset(folder, 20, pooling="max", normalize=False)
    assert (encoder.preprocessor.max_length, encoder.pooling) == (20, "max")
    assert not encoder.normalize


def test_a_part_that_cannot_run_is_refused_and_an_unused_head_gets_a_warning(tmp_path):
    with pytest.raises(InputError, match="Dense module cannot be run"):
        pooling = {"pooling_mode": "mean"}
        SBERT.from_preset(write_sentence_model(tmp_path / "a", pooling, ["Pooling", "Dense"]))
    with pytest.warns(KmatchWarning, match="the trained head"):
        SBERT.from_preset(write_tiny_backbone(tmp_path / "b", "reranker"))


def test_saving_and_serving_keep_the_vectors_and_flag_cut_texts(encoder, tmp_path):
    texts = [*TEXTS, TEXTS[0] + " woman"]
    with pytest.warns(KmatchWarning, match="1 of 5 texts pass the limit of 8 tokens"):
        vectors = encoder.encode(texts)
    np.testing.assert_allclose(vectors[4], vectors[0], atol=1e-6)
    model = Matcher(encoder, ["0", "1"])
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(reloaded.encode(TEXTS), vectors[:4], atol=1e-6)
    _, signatures = serving_module(model, Limits(max_text_bytes=100, max_request_tokens=40))
    served = signatures["encode"](text=tf.constant(texts))
    np.testing.assert_allclose(served["vector"], vectors, atol=1e-6)
    assert served["truncated"].numpy().tolist() == [False] * 4 + [True]
    assert signatures["encode"](text=tf.constant([], tf.string))["vector"].shape[0] == 0
    served = signatures["encode"](text=tf.constant([TEXTS[0].ljust(100) + "woman"]))
    np.testing.assert_allclose(served["vector"], vectors[:1], atol=1e-6)
    assert served["truncated"].numpy().tolist() == [True]
    with pytest.raises(tf.errors.InvalidArgumentError, match="limit of 40 tokens"):
        signatures["encode"](text=tf.constant(["a dog"] * 21))


def test_encode_takes_only_a_list_of_strings(encoder):
    assert encoder.encode([]).shape == (0, WIDTH)
    with pytest.raises(InputError, match=r"pass \[text\]"):
        encoder.encode("a dog")
    with pytest.raises(InputError, match=r"texts\[1\] is None"):
        encoder.encode(["a dog", None])


@pytest.mark.parametrize("collide", [False, True])
def test_a_repeated_query_is_read_once(encoder, monkeypatch, collide):
    batch = encoder.preprocessor(["a dog"] * 4, TEXTS)
    if collide:
        batch |= {f"fingerprint{side}": tf.zeros(4, tf.int32) for side in "12"}
    expected, read, rows = encoder(batch), encoder._read, []
    monkeypatch.setattr(
        encoder, "_read", lambda ids, *rest: rows.append(len(ids)) or read(ids, *rest)
    )
    for ours, theirs in zip(encoder(batch, packed=True).sides, expected.sides, strict=True):
        np.testing.assert_allclose(ours.vector, theirs.vector, atol=1e-5)
    assert rows == [4]

import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from kmatch import Head, InputError, KmatchWarning, Matcher, objectives
from kmatch.encoders import BERT
from tests.tiny_backbone import VOCABULARY, write_tiny_backbone

pytestmark = pytest.mark.filterwarnings("error::kmatch.KmatchWarning")

TEXTS = (["A dog runs.", "The cat sleeps, no?"], ["An animal plays", "woman"])
UNEVEN = (["a dog runs in the park", "", "cat"], ["no", "", "the bird eats, the man sleeps"])
NLI = {
    "architectures": ["DistilBertForSequenceClassification"],
    "id2label": {"0": "entailment", "1": "neutral", "2": "contradiction"},
}
# Tiny classifiers, and the logits that transformers 5.27 gives them for TEXTS.
PEER = {
    "exact gelu": ("reranker", {}, [[0.319821], [0.324493]]),
    "tanh gelu": ("reranker", {"hidden_act": "gelu_new"}, [[0.319789], [0.324451]]),
    "relu, two layers": (
        "reranker",
        {"hidden_act": "relu", "layer_norm_eps": 0.01, "num_hidden_layers": 2},
        [[-0.211012], [0.038073]],
    ),
    "distilbert": (
        "distilbert",
        NLI,
        [[0.46684, -0.48599, -0.145954], [0.710128, -0.563313, 0.043027]],
    ),
}


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    return BERT.from_preset(write_tiny_backbone(tmp_path_factory.mktemp("tiny"), "reranker"))


def logits_of(model, packed=True):
    return np.asarray(model.logits(model.feeder.from_strings(*TEXTS), packed))


@pytest.mark.parametrize(("kind", "settings", "expected"), PEER.values(), ids=PEER)
def test_a_reloaded_classifier_scores_as_in_transformers(tmp_path, kind, settings, expected):
    folder = write_tiny_backbone(tmp_path / "tiny", kind, **settings)
    Matcher.from_preset(folder).save(tmp_path / "model.keras")
    shutil.rmtree(folder)
    model = keras.saving.load_model(tmp_path / "model.keras")
    if kind == "reranker":
        expected = np.multiply(expected, [-0.5, 0.5])
    assert model.labels == tuple(settings.get("id2label", {0: "0", 1: "1"}).values())
    for packed in (True, False):
        np.testing.assert_allclose(logits_of(model, packed), expected, atol=3e-6)


@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_packed_outputs_and_gradients_equal_the_backbones(tmp_path, kind):
    encoder = BERT.from_preset(write_tiny_backbone(tmp_path, kind, num_hidden_layers=2))
    batch, results = encoder.preprocessor(*UNEVEN), []
    for packed in (True, False):
        with tf.GradientTape() as tape:
            encoding = encoder(batch, packed=packed)
            outputs = [encoding.pooled, *(side.vector for side in encoding.sides)]
            loss = tf.reduce_sum(tf.sin(outputs))
        gradients = tape.gradient(loss, encoder.trainable_weights)
        results.append([*outputs, *map(tf.convert_to_tensor, gradients)])
    for lean, stock in zip(*results, strict=True):
        np.testing.assert_allclose(lean, stock, atol=1e-4)


def test_each_side_is_made_of_its_own_tokens(reranker):
    encoding = reranker(reranker.preprocessor(["a dog", "a b c d"], ["the cat runs", "e"]))
    tokens = ["[CLS]", "a", "dog", "[SEP]", "the", "cat", "runs", "[SEP]"]
    ids = [VOCABULARY.index(token) for token in tokens]
    inputs = {"token_ids": [ids], "segment_ids": [[0] * 4 + [1] * 4], "padding_mask": [[1] * 8]}
    backbone = reranker.transformer.backbone
    states = backbone({k: np.array(v) for k, v in inputs.items()})["sequence_output"][0].numpy()
    first, second = states[1:3], states[4:7]
    np.testing.assert_allclose(encoding.sides[0].vector[0], first.max(0), atol=1e-5)
    np.testing.assert_allclose(encoding.sides[1].vector[0], second.max(0), atol=1e-5)
    table = backbone.token_embedding.embeddings.numpy()
    np.testing.assert_array_equal(encoding.sides[1].embeddings[0], table[ids[4:7]])
    weights = np.exp(first @ second.T / 4)
    expected = weights / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(encoding.alignment()[0, :2], expected, atol=1e-5)


def test_dropout_acts_only_in_training(reranker):
    batch = reranker.preprocessor(*TEXTS)
    for training in (False, True):
        one, other = (reranker(batch, packed=True, training=training).pooled for _ in range(2))
        assert np.array_equal(one, other) != training


@pytest.mark.parametrize("kind", ["bert", "distilbert", "reranker"])
def test_every_trainable_weight_has_a_gradient_even_after_unfreezing(tmp_path, kind):
    encoder = BERT.from_preset(write_tiny_backbone(tmp_path, kind), trainable=False)
    model = Matcher(encoder, ["0", "1"])
    assert not encoder.trainable_weights
    encoder.trainable = True
    with tf.GradientTape() as tape:
        logits = model.logits(model.feeder.from_strings(*TEXTS), packed=True)
    assert all(each is not None for each in tape.gradient(logits, model.trainable_weights))
    assert len(encoder.non_trainable_weights) == (0 if kind == "reranker" else 2)


def test_the_trained_head_follows_the_order_of_the_labels(reranker):
    given, swapped = (logits_of(Matcher(reranker, labels)) for labels in (["0", "1"], ["1", "0"]))
    np.testing.assert_array_equal(given, swapped[:, ::-1])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (lambda: {"labels": ["a", "b", "c"]}, "labels are 0, 1, not a, b, c"),
        (lambda: {"labels": ["0", "1"], "head": Head()}, "another head"),
        (lambda: {"labels": ["0", "1"], "objectives": [objectives.RMIB()]}, "needs codes"),
    ],
)
def test_replacing_the_trained_head_warns(reranker, arguments, reason):
    with pytest.warns(KmatchWarning, match=reason):
        assert Matcher(reranker, **arguments()).head.features == "full"


def test_a_reranker_fine_tunes_under_xla_and_reports_cut_rows(tmp_path):
    keras.utils.set_random_seed(0)
    encoder = BERT.from_preset(write_tiny_backbone(tmp_path, "reranker"), 12, dropout=0.0)
    model = Matcher(encoder, ["0", "1"])
    model.compile(keras.optimizers.SGD(0.05), jit_compile=True)
    with pytest.warns(KmatchWarning, match="2 of 3 pairs pass the limit of 12 tokens"):
        history = model.fit(
            (["a " * 10, "a " * 9, "dog"], ["", "", "b " * 9]), [0, 1, 1], epochs=4, verbose=0
        )
    assert history.history["loss"][-1] < history.history["loss"][0]


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_precision_is_the_global_one_and_is_not_saved(tmp_path, policy):
    keras.config.set_dtype_policy(policy)
    try:
        model = Matcher.from_preset(write_tiny_backbone(tmp_path / "tiny", "reranker"))
        for packed in (True, False):
            encoding = model.encoder(model.encoder.preprocessor(*TEXTS), packed=packed)
            assert encoding.pooled.dtype.name == policy.removeprefix("mixed_")
            assert logits_of(model, packed)[0, 1] == pytest.approx(0.319821 / 2, abs=0.02)
        model.save(tmp_path / "model.keras")
    finally:
        keras.config.set_dtype_policy("float32")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert logits_of(reloaded, packed=False)[0, 1] == pytest.approx(0.319821 / 2, abs=3e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": 65}, "reads at most 64 tokens"),
        ({"max_length": 0}, "max_length must be a whole number"),
        ({"dropout": 1}, "dropout must be"),
    ],
)
def test_impossible_options_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        BERT.from_preset(write_tiny_backbone(tmp_path), **options)


def test_importing_the_encoders_loads_no_transformer_library():
    code = (
        "import gc, sys; gc.disable(); import kmatch.encoders;"
        "print({'keras_hub', 'tensorflow_text'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "set()"

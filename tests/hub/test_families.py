"""RoBERTa, XLM-RoBERTa and a BERT with a Unigram tokenizer, from loading to serving."""

import shutil

import numpy as np
import pytest
import scipy.special
import tensorflow as tf

import kmatch
import kmatch_lite
from kmatch.encoders import BERT
from kmatch.exporting import ops
from tests.tiny_backbone import write_tiny_backbone

pytestmark = pytest.mark.filterwarnings("error::kmatch.KmatchWarning")

TEXTS = (["The dog runs.", "a café  it's", ""], ["an animal plays", "東京 1111", "a <mask>"])
LABELS = ("contradiction", "entailment", "neutral")
CLASSIFIERS = {"roberta": "Roberta", "xlm-roberta": "XLMRoberta", "unigram-bert": "Bert"}
# What sentence-transformers 6.3 gives for TEXTS.
LOGITS = {
    "roberta": [
        [1.283825, -0.81346, 0.596271],
        [1.255701, -0.871728, 0.404639],
        [1.074875, -0.573766, 0.346597],
    ],
    "xlm-roberta": [
        [1.348176, -0.884792, 0.420992],
        [1.393517, -0.988548, 0.307464],
        [1.085192, -0.514731, 0.479028],
    ],
    "unigram-bert": [
        [-0.556446, 0.157307, 0.018232],
        [-0.72799, 0.26182, -0.302373],
        [-0.677995, 0.056813, 0.440658],
    ],
}


def write_classifier(folder, kind):
    names = [f"{CLASSIFIERS[kind]}ForSequenceClassification"]
    return write_tiny_backbone(folder, kind, architectures=names, id2label=dict(enumerate(LABELS)))


@pytest.fixture(scope="module", params=CLASSIFIERS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def model(kind, tmp_path_factory):
    """A classifier that was saved, and loaded with its preset gone."""
    folder = tmp_path_factory.mktemp("tiny")
    kmatch.Matcher.from_preset(write_classifier(folder / "preset", kind)).save(folder / "a.keras")
    shutil.rmtree(folder / "preset")
    return kmatch.load(folder / "a.keras")


def test_a_classifier_scores_as_in_sentence_transformers(model, kind):
    assert model.labels == LABELS
    assert model.encoder.preprocessor.max_length == (64 if kind == "unigram-bert" else 62)
    for packed in (True, False):
        logits = model.logits(model.feeder.from_strings(*TEXTS), packed)
        np.testing.assert_allclose(logits, LOGITS[kind], atol=3e-6)


def test_every_trainable_weight_has_a_gradient(model):
    with tf.GradientTape() as tape:
        logits = model.logits(model.feeder.from_strings(*TEXTS), packed=True)
    assert all(each is not None for each in tape.gradient(logits, model.trainable_weights))


@pytest.mark.parametrize("kind", ["roberta", "xlm-roberta"], indirect=True)
def test_both_exports_score_as_in_sentence_transformers(model, kind, tmp_path):
    expected = scipy.special.softmax(LOGITS[kind], 1)
    model.export(tmp_path / "saved/1", check=False)
    assert ops.unservable(tmp_path / "saved/1") == set()
    serve = tf.saved_model.load(str(tmp_path / "saved/1"))
    texts = {"text1": tf.constant(TEXTS[0]), "text2": tf.constant(TEXTS[1])}
    served = serve.signatures["serving_default"](**texts)["probabilities"]
    np.testing.assert_allclose(served, expected, atol=3e-6)
    model.export(tmp_path / "onnx/1", format="onnx", check=False)
    np.testing.assert_allclose(
        kmatch_lite.load(tmp_path / "onnx").predict(*TEXTS), expected, atol=3e-6
    )


def test_the_second_text_starts_after_two_separators(tmp_path):
    encoder = BERT.from_preset(write_tiny_backbone(tmp_path, "roberta"))
    batch = encoder.preprocessor(["1"], ["?!"])
    inputs = {"token_ids": batch["sequence"].numpy(), "padding_mask": np.ones((1, 7), "int32")}
    states = encoder.transformer.backbone(inputs)[0].numpy()
    first, second = (side.vector[0] for side in encoder(batch).sides)
    np.testing.assert_allclose([first, second], [states[1], states[4:6].max(0)], atol=1e-5)

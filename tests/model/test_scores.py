import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import special

import kmatch
from kmatch import InputError, KmatchWarning, Matcher
from kmatch.objectives import RMIB, Distillation
from tests.evaluation.made_up import graded
from tests.tiny_backbone import write_tiny_backbone

PAIRS = graded(10, 0)
TEXTS = list(PAIRS.texts1), list(PAIRS.texts2)


def encoder():
    return kmatch.encoders.RE2.from_pairs(PAIRS, vectors=None, hidden=8, blocks=1, convs=1)


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    model = Matcher(encoder(), scale=(1, 5))
    model.compile(metrics=["mse"], run_eagerly=True)
    return model


def test_the_loss_is_binary_cross_entropy_and_metrics_are_on_the_scale(model):
    truth, scores = PAIRS.scores(), model.predict(TEXTS, verbose=0)
    wanted, given = (truth - 1) / 4, (scores - 1) / 4
    expected = {
        "loss": -np.mean(wanted * np.log(given) + (1 - wanted) * np.log(1 - given)),
        "mae": np.abs(scores - truth).mean(),
        "mse": np.square(scores - truth).mean(),
    }
    dataset = tf.data.Dataset.from_tensor_slices((TEXTS, truth))
    for data in (PAIRS,), (TEXTS, truth), (dataset,):
        found = model.evaluate(*data, return_dict=True, verbose=0)
        assert found == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(model(TEXTS), scores, atol=1e-5)


def test_callbacks_know_that_a_lower_error_is_better(model):
    stop = keras.callbacks.EarlyStopping("val_mae")
    model.fit(PAIRS, validation_data=PAIRS, callbacks=[stop], verbose=0)
    assert stop.monitor_op(0, 1)


def test_mistakes_show_the_way(model):
    with pytest.raises(InputError, match=r"Matcher\(encoder, scale=data.scale\)"):
        Matcher(model.encoder, ())
    with pytest.raises(InputError, match="lowest and the highest"):
        Matcher(model.encoder, scale=(5, 5))
    with pytest.raises(InputError, match="RMIB needs classes"):
        Matcher(model.encoder, objectives=[RMIB()], scale=(0, 1))
    with pytest.raises(InputError, match="accuracy needs classes"):
        model.compile(metrics=["accuracy"])
    with pytest.raises(InputError, match=r'row 1: score "high" is not a number'):
        model.evaluate((["a"], ["b"]), ["high"])
    with pytest.warns(KmatchWarning, match="1 of 1 scores lie beyond the scale"):
        model.test_on_batch((["a"], ["b"]), [7])


def test_a_reranker_keeps_its_head_for_scores_and_can_be_taught(tmp_path):
    preset = write_tiny_backbone(tmp_path, "reranker")
    chances = kmatch.load(preset).predict(TEXTS, verbose=0)
    student = Matcher(kmatch.encoders.BERT.from_preset(preset), (), [Distillation()], scale=(1, 5))
    student.compile(run_eagerly=True)
    np.testing.assert_allclose(student(TEXTS), 1 + 4 * chances[:, 1], atol=1e-5)
    taught = PAIRS.replace(teacher_logits=special.log_softmax([[0, 9]] * 10, axis=1))
    assert student.train_on_batch(taught, return_dict=True)["distillation"] > 0


def test_long_texts_are_aligned_by_their_starts(model):
    with pytest.warns(KmatchWarning, match="first 2,000 tokens"):
        tokens1, _, weights = model.align("a " * 20_000, "b " * 20_000)
    assert (len(tokens1), weights.shape) == (2000, (2000, 2000))

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import special

import kmatch
from kmatch import InputError, KmatchWarning
from kmatch.data import Pairs
from kmatch.model import step
from kmatch.model.feed import PairBatches
from kmatch.objectives import Distillation
from tests.made_up import pairs_of

LABELS = ("no", "yes")
PAIRS = pairs_of(6)
LOGITS = np.random.default_rng(0).normal(0, 4, (6, 2))
LOGITS[[0, 4]] = np.nan
MIXED = PAIRS.replace(labels=["yes", "no", None, None, None, None], teacher_logits=LOGITS)


def new_model(objectives, pairs=PAIRS, **options):
    keras.utils.set_random_seed(0)
    encoder = kmatch.encoders.RE2.from_pairs(pairs, hidden=8, blocks=1, convs=1, dropout=0.0)
    model = kmatch.Matcher(encoder, LABELS, objectives, **options)
    model.compile(keras.optimizers.SGD(0.0), run_eagerly=True)
    return model


@pytest.mark.parametrize(("symmetric", "padded"), [(False, False), (True, True)])
def test_each_loss_is_a_mean_over_the_rows_that_it_can_judge(symmetric, padded):
    model = new_model([Distillation(0.5, 3.0)], symmetric=symmetric)
    logs = np.log(model.predict(MIXED, verbose=0))
    teacher, student = (special.softmax(each / 3, axis=1) for each in (LOGITS, logs))
    distillation = 9 * np.nanmean(special.rel_entr(teacher, student).sum(axis=1))
    task = -(logs[0, 1] + logs[1, 0]) / 2
    expected = {"task": task, "distillation": distillation, "loss": task + distillation / 2}
    found = model.train_on_batch(MIXED, return_dict=True)
    assert {name: found[name] for name in expected} == pytest.approx(expected, 1e-4)
    # However the rows fall into batches, and under XLA.
    model.compile(keras.optimizers.SGD(0.0), run_eagerly=not padded, jit_compile=padded)
    history = model.fit(MIXED, batch_size=3, verbose=0).history
    assert {name: history[name][0] for name in expected} == pytest.approx(expected, 1e-4)


def test_a_student_learns_a_rule_from_rows_that_only_the_teacher_scored():
    pairs, held_out = pairs_of(320), pairs_of(100, 1)
    with np.errstate(divide="ignore"):
        certain = np.log(np.eye(2)[pairs.label_ids(LABELS)])
    model = new_model([Distillation()], pairs)
    model.compile(keras.optimizers.Adam(0.02))
    model.fit(Pairs(pairs.texts1, pairs.texts2, teacher_logits=certain), epochs=5, verbose=0)
    decided = model.predict(held_out, verbose=0).argmax(axis=1)
    assert np.mean(decided == held_out.label_ids(LABELS)) > 0.9


def test_a_replica_with_no_rows_gets_a_blank_one_that_counts_for_nothing():
    model = new_model([Distillation()])
    feed = PairBatches(model.feeder, MIXED.take([1]), 4)
    x, y, weights = step.with_a_row(next(iter(feed.endless(lambda: 0, True, slice(1, 2), 2))))
    _, terms, _ = model._gradients(x, y, weights, 0.0, tf.constant([0, 0]))
    assert float(terms["distillation"]) == 0


def test_missing_misshapen_and_unread_scores_are_pointed_out():
    model = new_model([Distillation()])
    for train in (model.fit, model.train_on_batch):
        with pytest.raises(InputError, match="these pairs have none"):
            train(PAIRS)
    with pytest.raises(InputError, match="has 3 columns"):
        model.fit(PAIRS.replace(teacher_logits=np.zeros((6, 3))))
    with pytest.warns(KmatchWarning, match="No objective reads"):
        new_model([]).train_on_batch(MIXED)
    with pytest.raises(InputError, match="above zero"):
        Distillation(temperature=0)


def test_logits_stay_with_their_rows():
    joined = MIXED.take([3]) + MIXED.take([1])
    assert (joined.texts1, joined.labels) == ((PAIRS.texts1[3], PAIRS.texts1[1]), (None, "no"))
    np.testing.assert_allclose(joined.teacher_logits, LOGITS[[3, 1]], 1e-6)
    assert MIXED.replace(teacher_logits=-LOGITS) != MIXED
    for logits, message in (
        (LOGITS[:2], "has 2"),
        ([[0, np.nan]] * 6, "row 1"),
        ([1] * 6, "shape"),
    ):
        with pytest.raises(InputError, match=message):
            PAIRS.replace(teacher_logits=logits)
    with pytest.raises(InputError, match="still to be drawn"):
        MIXED.replace(labels=None, negatives="random")
    with pytest.raises(InputError, match="Only one part"):
        MIXED + PAIRS

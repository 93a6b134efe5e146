"""Weights that are set from gradients, against gradients worked out by hand."""

import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.model.balancing import balanced_weights
from kmatch.objectives import TIM, Objective
from tests.made_up import match_of, pairs_of


class Scaled(Objective):
    """A term that is `scale` times a sum over the first vectors."""

    gradient_share, largest_weight = 0.25, 2.0

    def __init__(self, scale=1.0, weight=None):
        super().__init__(weight)
        self.scale = scale

    def call(self, match):
        return {"scaled": self.scale * keras.ops.sum(match.sides[0].vector)}


@pytest.mark.parametrize(
    ("task_slopes", "term_slope", "expected"),
    [
        ((3, 4, 0), 10, 0.25 * 5 / 10),
        ((0, 0, 5), 10, 0.25 * 5 / 10),  # A head that reads only the pair's own vector.
        ((3, 4, 0), 0.1, 2.0),
        ((3, 4, 0), 0, 2.0),
        ((0, 0, 0), 10, 2.0),  # No labels.
    ],
)
def test_a_term_gets_its_share_of_the_tasks_gradient(task_slopes, term_slope, expected):
    vectors, objective = [tf.ones([2, 3]) for _ in range(3)], Scaled(term_slope)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(vectors)
        match = dataclasses.replace(match_of(*vectors[:2]), pooled=vectors[2])
        task = sum(slope * tf.reduce_sum(x) for slope, x in zip(task_slopes, vectors, strict=True))
        terms = {"scaled": objective(match)["scaled"], "apart": tf.constant(1.0)}
    found = balanced_weights(tape, match, task, {k: (objective, x) for k, x in terms.items()})
    assert float(found["scaled"]) == pytest.approx(expected)
    assert float(found["apart"]) == 2.0


def one_step(objective):
    keras.utils.set_random_seed(0)
    pairs = pairs_of(8)
    encoder = kmatch.encoders.RE2.from_pairs(pairs, hidden=6, blocks=1, convs=1, soft_match=False)
    model = kmatch.Matcher(encoder, ("no", "yes"), [objective], seed=0)
    model.compile(keras.optimizers.SGD(0.5), run_eagerly=True)
    logs = model.fit(pairs, batch_size=8, verbose=0).history
    return {name: values[0] for name, values in logs.items()}, model.get_weights()


def test_a_step_is_the_one_that_the_logged_weight_would_give():
    logs, found = one_step(Scaled(10.0))
    assert 0 < logs["weight_scaled"] < 2
    assert logs["loss"] == pytest.approx(logs["task"] + logs["weight_scaled"] * logs["scaled"])
    fixed_logs, expected = one_step(Scaled(10.0, logs["weight_scaled"]))
    assert "weight_scaled" not in fixed_logs
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_estimates_have_no_weight():
    logs, _ = one_step(TIM("segment", units=4))
    assert {name for name in logs if "weight" in name} == {
        "weight_tim_segment1",
        "weight_tim_segment2",
    }

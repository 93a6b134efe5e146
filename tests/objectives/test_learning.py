"""What the objectives find, or remove, once trained."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from sklearn.linear_model import LogisticRegression

from kmatch.objectives import TIM, DDRMatch, Estimate, Inadequacy
from tests.made_up import match_of


def minimise(loss, weights, steps, rate=0.01):
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(rate, steps))
    optimizer.build(weights)

    @tf.function(autograph=False)
    def step():
        with tf.GradientTape() as tape:
            value = loss()
        optimizer.apply(tape.gradient(value, weights), weights)

    for _ in range(steps):
        step()


def total(terms):
    return sum(term for term in terms.values() if not isinstance(term, Estimate))


@pytest.mark.parametrize(("bound", "rho"), [("dv", 0.7), ("jsd", 0.7), ("infonce", 0.7), ("dv", 0)])
def test_a_trained_critic_recovers_the_information_of_gaussians(bound, rho):
    keras.utils.set_random_seed(0)
    tim = TIM("word", map_size=1, bound=bound, units=32)

    def terms(rows=256):
        x, noise = tf.unstack(tf.random.normal([2, rows, 2]))
        return tim(match_of(x, rho * x + (1 - rho**2) ** 0.5 * noise))

    terms()
    minimise(lambda: total(terms()), tim.trainable_weights, 400)
    estimate = np.mean([terms(1000)["information_word1"].value for _ in range(12)])
    assert estimate == pytest.approx(-2 / 2 * np.log(1 - rho**2), abs=0.07 if rho else 0.02)


def test_the_wasserstein_critic_finds_the_distance_between_shifted_samples():
    keras.utils.set_random_seed(0)
    x, objective = tf.random.normal([128, 3]), DDRMatch("wd")
    match = match_of(x, x + tf.constant([3.0, 4.0, 0.0]))
    objective(match)
    minimise(lambda: total(objective(match)), objective.trainable_weights, 300, 0.05)
    assert float(objective(match)["distance_wd"].value) == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize("distance", ["mmd", "js", "wd"])
def test_ddr_draws_the_sides_together(distance):
    keras.utils.set_random_seed(0)
    x, objective, moved = tf.random.normal([64, 2]), DDRMatch(distance), keras.Variable([0.0, 0.0])

    def shift():  # Slow beside the critic, which has to keep up.
        return 0.2 * moved + tf.constant([1.0, -1.0])

    objective(match_of(x, x))
    weights = [moved, *objective.trainable_weights]
    minimise(lambda: total(objective(match_of(x, x + shift()))), weights, 500, 0.04)
    # It starts at 1.4, and circles zero as the critic and the shift chase each other.
    assert np.linalg.norm(shift()) < 0.5


def test_adversarial_inadequacy_hides_a_label_that_leaks_through_one_side():
    # The label is whether two bits agree. The second side also gives it away, most of the time.
    random = np.random.default_rng(0)
    bit1, bit2 = random.choice([-1.0, 1.0], (2, 1500))
    labels = (bit1 == bit2).astype("int32")
    leak = (2 * labels - 1) + random.normal(0, 0.5, 1500)
    x1, x2 = (np.stack(x, 1).astype("float32") for x in ([bit1, 0 * leak], [bit2, leak]))

    def readable_after_training(weight):
        keras.utils.set_random_seed(0)
        encode = keras.layers.Dense(4, "tanh")
        classify = keras.Sequential([keras.layers.Dense(16, "relu"), keras.layers.Dense(2)])
        objective = Inadequacy(form="adversarial")

        def loss():
            codes = encode(x1[:500]), encode(x2[:500])
            codes = [code + tf.random.normal(code.shape, 0, 0.1) for code in codes]
            logits = classify(tf.concat(codes, 1))
            task = tf.nn.sparse_softmax_cross_entropy_with_logits(labels[:500], logits)
            match = match_of(*codes, logits=logits, labels=tf.constant(labels[:500]))
            return tf.reduce_mean(task) + weight * total(objective(match))

        loss()
        layers = encode, classify, objective
        minimise(loss, [w for layer in layers for w in layer.trainable_weights], 600, 0.02)
        codes = encode(x2).numpy() + random.normal(0, 0.1, (1500, 4))
        probe = LogisticRegression().fit(codes[500:1000], labels[500:1000])
        return probe.score(codes[1000:], labels[1000:])

    assert readable_after_training(0.0) > 0.85
    assert readable_after_training(1.0) < 0.65

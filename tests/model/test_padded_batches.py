"""The batches that XLA trains on. It compiles once for each shape of its inputs."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.model import inputs
from kmatch.model.feed import Collator, PairBatches
from kmatch.tokenizers.buckets import MOST_SHAPES, Buckets
from kmatch.training import defaults
from tests.made_up import pairs_of
from tests.speed import eagerly


def shapes_of(batches):
    return Counter(str([each.shape for each in tf.nest.flatten(batch)]) for batch in batches)


def padded_feed(preprocessor, pairs, batch_size, tokens, labels=("no", "yes"), replicas=1):
    targets = inputs.targets(kmatch.model.tasks.task_for(labels, None, None))
    collator = Collator(preprocessor, False, tokens, rounded=True)
    return PairBatches(collator, pairs, batch_size, targets, replicas=replicas)


def test_a_default_run_on_the_built_in_corpus_has_at_most_ten_shapes():
    data = kmatch.data.load("docstrings")
    chosen = defaults.for_data(kmatch.Settings(), data)
    encoder = kmatch.encoders.RE2.from_pairs(data.train, None, **chosen["encoder_options"])
    caps = chosen["batch_size"], encoder.batch_tokens
    feed = padded_feed(encoder.preprocessor, data.train, *caps, data.labels)
    steps = feed.steps_per_pass() * chosen["epochs"]
    shapes = shapes_of(feed.endless(lambda: 0).take(steps))
    assert shapes.total() == steps
    assert 1 < len(shapes) <= 10


@pytest.mark.parametrize("seed", range(6))
def test_buckets_hold_each_pair_once_within_both_caps(seed):
    random = np.random.default_rng(seed)
    lengths = np.ceil(random.lognormal(3, 1.5, (2, 10 ** (seed % 3 + 1)))).astype(int)
    replicas = seed % 2 * 2 + 1
    plan = Buckets(*lengths, 32, 4096, replicas).plan(*lengths, random)
    assert sorted(np.concatenate([rows for rows, _ in plan])) == list(range(lengths.shape[1]))
    assert len({bucket for _, bucket in plan}) <= MOST_SHAPES
    for rows, bucket in plan:
        assert (lengths[:, rows].max(axis=1) <= bucket.lengths).all()
        assert len(rows) <= min(bucket.rows, 32) and bucket.rows % replicas == 0
        assert bucket.rows == replicas or bucket.rows * (sum(bucket.lengths) + 4) <= 4096


def test_a_filled_batch_has_the_loss_of_its_real_rows():
    pairs = pairs_of(3)
    options = {"hidden": 4, "blocks": 1, "convs": 1, "dropout": 0.0, "soft_match": False}
    model = kmatch.Matcher(kmatch.encoders.RE2.from_pairs(pairs, **options), ("no", "yes"))
    model.compile()
    feed = padded_feed(model.encoder.preprocessor, pairs, 8, 4096, replicas=4)
    (batch,) = feed.endless(lambda: 0).take(1)
    assert len(batch[1]) == 4
    with eagerly():
        probabilities = model.predict(pairs, verbose=0)[range(3), pairs.label_ids(model.labels)]
        loss = float(model.train_step(batch)["loss"])
    assert loss == pytest.approx(-np.log(probabilities).mean(), abs=1e-5)


def test_resuming_gives_the_same_batches():
    pairs = pairs_of(30)
    preprocessor = kmatch.encoders.RE2.from_pairs(pairs, soft_match=False).preprocessor
    feed = padded_feed(preprocessor, pairs, 8, 4096)
    whole, rest = (list(feed.endless(lambda n=n: n).take(9 - n)) for n in (0, 3))
    np.testing.assert_equal(
        *([x["given"]["ids1"].numpy() for x, *_ in b] for b in (whole[3:], rest))
    )

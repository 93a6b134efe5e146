"""The packed layout writes its gradients out. The padded one's are automatic."""

import numpy as np
import pytest
import tensorflow as tf

from kmatch.layers import attention
from kmatch.layers.layouts import Features, Packed, Padded
from kmatch.layers.masked import masked_max
from kmatch.layers.re2_block import RE2Block
from tests.reference import randomise


@pytest.mark.parametrize(("dense", "scores"), [(True, 10**6), (False, 10**6), (False, 30)])
@pytest.mark.parametrize("shapes_known", [True, False])
def test_packed_gradients_equal_padded_ones(monkeypatch, dense, scores, shapes_known):
    monkeypatch.setattr(attention, "SCORES_AT_ONCE", scores)
    block = RE2Block(3, alignment="dense" if dense else "identity")
    block.build([(None, None, 4)] * 2)
    randomise(block)
    sides = [tf.random.stateless_normal([4, n, 4], [n, 0]) for n in (7, 5)]
    masks = tf.sequence_mask([7, 0, 3, 1], 7), tf.sequence_mask([5, 2, 0, 4], 5)

    def gradients(kind, side1, side2, *masks):
        with tf.GradientTape() as tape:
            tape.watch([side1, side2])
            layout = kind(*masks)
            tokens, _ = block.on_layout(Features(None, layout.join(side1, side2)), layout)
            loss = tf.sin(tf.concat(list(map(masked_max, layout.split(tokens), masks)), 0))
        return tape.gradient(loss, [side1, side2, *block.trainable_weights])

    specs = [tf.TensorSpec([None, None, 4])] * 2 + [tf.TensorSpec([None, None], tf.bool)] * 2
    packed = tf.function(
        lambda *x: gradients(Packed, *x), None if shapes_known else specs, autograph=False
    )
    for ours, theirs in zip(packed(*sides, *masks), gradients(Padded, *sides, *masks), strict=True):
        assert np.abs(theirs).max() > 0
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-3)

import numpy as np
import tensorflow as tf

from kmatch.layers import attention


def test_the_written_out_gradient_equals_the_automatic_one(monkeypatch):
    monkeypatch.setattr(attention, "SCORES_AT_ONCE", 30)
    inputs = [tf.random.stateless_normal([3, n, 4], [n, seed]) for seed, n in enumerate((7, 5, 5))]
    mask = tf.sequence_mask([5, 2, 0], 5)

    def gradients(attend, mask, *inputs):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            loss = tf.reduce_sum(tf.sin(attend(*inputs, mask)))
        return tape.gradient(loss, inputs)

    specs = [tf.TensorSpec([None, None], tf.bool), *[tf.TensorSpec([None, None, 4])] * 3]
    automatic = gradients(attention.attend, mask, *inputs)
    for signature in (None, specs):
        in_blocks = tf.function(
            lambda *x: gradients(attention.attend_in_blocks, *x), signature, autograph=False
        )
        for ours, theirs in zip(in_blocks(mask, *inputs), automatic, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)

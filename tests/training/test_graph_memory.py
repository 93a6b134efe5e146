import gc
import weakref

import tensorflow as tf

from kmatch.training.graph_memory import released_afterwards


def traced_graph():
    @tf.function
    def squared(x):
        return tf.custom_gradient(lambda x: (x * x, lambda upstream: 2 * x * upstream))(x)

    return weakref.ref(squared.get_concrete_function(tf.TensorSpec([])).graph)


def test_only_the_graphs_that_were_traced_in_the_block_are_freed():
    earlier = traced_graph()
    with released_afterwards():
        inside = traced_graph()
    gc.collect()
    assert inside() is None and earlier() is not None

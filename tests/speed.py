"""Making a graph of a tiny model takes far longer than running it. These cut that cost.

The light core's tests import this module too, so it does not import TensorFlow as it loads.
"""

import contextlib


def optimise_graphs(wanted):
    """Turns Grappler on or off. A `Session`, and so each check of an export, has it regardless."""
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": not wanted})


@contextlib.contextmanager
def eagerly():
    """Traces nothing. For up to ten steps, of a model that another test runs as a graph."""
    import tensorflow as tf

    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(before)

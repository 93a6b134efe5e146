"""An export in a plain TensorFlow Session, as TF Serving runs it. This imports no kmatch."""

import os
from collections.abc import Callable

from rounds import Work, serve


def _load(export: str) -> Callable[[list[str], list[str]], object]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    with tf.Graph().as_default():
        session = tf.compat.v1.Session()
        graph = tf.compat.v1.saved_model.load(session, ["serve"], export)
    signature = graph.signature_def["serving_default"]
    outputs = [output.name for output in signature.outputs.values()]
    return session.make_callable(outputs, [signature.inputs[f"text{n}"].name for n in (1, 2)])


def predict(texts1: list[str], texts2: list[str], _: list[int], export: str) -> Work:
    ask = _load(export)
    return lambda: ask(texts1, texts2)


def one_by_one(texts1: list[str], texts2: list[str], _: list[int], export: str) -> Work:
    ask = _load(export)
    return lambda: [ask([a], [b]) for a, b in zip(texts1, texts2, strict=True)]


if __name__ == "__main__":
    serve(globals())

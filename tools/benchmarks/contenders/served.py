"""An export in a plain TensorFlow Session, as TF Serving runs it. This imports no kmatch."""

import os
from collections.abc import Callable
from functools import cache
from typing import Any

from rounds import Texts, Work, serve


@cache
def _load(export: str) -> Callable[[Texts, Texts], object]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")
    with tf.Graph().as_default():
        session = tf.compat.v1.Session()
        graph = tf.compat.v1.saved_model.load(session, ["serve"], export)
    signature = graph.signature_def["serving_default"]
    outputs = [output.name for output in signature.outputs.values()]
    return session.make_callable(outputs, [signature.inputs[f"text{n}"].name for n in (1, 2)])


def _warmed(export: str, warm_up: Any) -> Callable[[Texts, Texts], object]:
    ask = _load(export)
    if warm_up:
        ask(*(texts[:32] for texts in warm_up))
    return ask


def predict(texts1: Texts, texts2: Texts, _: Any, export: str, warm_up: Any = None) -> Work:
    ask = _warmed(export, warm_up)
    return lambda: ask(texts1, texts2)


def one_by_one(texts1: Texts, texts2: Texts, _: Any, export: str, warm_up: Any = None) -> Work:
    ask = _warmed(export, warm_up)
    return lambda: [ask([a], [b]) for a, b in zip(texts1, texts2, strict=True)]


if __name__ == "__main__":
    serve(globals())

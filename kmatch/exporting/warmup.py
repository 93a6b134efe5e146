"""Requests that TF Serving runs before a version takes traffic, so the first user does not wait."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from kmatch.inference.limits import Limits

FILE_NAME = "tf_serving_warmup_requests"

# Few rows: with batching on, a request larger than a batch would stop the version from loading.
_TEXTS = ["A dog runs.", "An animal is moving across the park, and two children follow it."]
# One pair goes its own way, and the server prepares each part of a graph when it is first run.
_ALONE = "Zoë reads qwzx."


def write(path: Path, signatures: Mapping[str, Any], limits: Limits) -> None:
    """Writes requests for each signature that has inputs. Batching refuses one that has none."""
    requests = [
        [text for text, _ in limits.untouched(zip(texts, texts, strict=True))]
        for texts in (_TEXTS, [_ALONE])
    ]
    with tf.io.TFRecordWriter(str(path)) as writer:
        for name, signature in signatures.items():
            if specs := tf.nest.flatten(signature.structured_input_signature):
                for rows in requests:
                    writer.write(_prediction_log(name, [spec.name for spec in specs], rows))


def _prediction_log(signature: str, inputs: list[str], rows: list[str]) -> bytes:
    """Encoded here, since the package that has these protos would pin users' TensorFlow."""
    texts = tf.make_tensor_proto(rows, tf.string).SerializeToString()
    model_spec = _field(1, _field(3, signature.encode()))
    entries = [_field(2, _field(1, name.encode()) + _field(2, texts)) for name in inputs]
    return _field(6, _field(1, model_spec + b"".join(entries)))  # predict_log.request


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protocol buffer field."""
    header, size = [number << 3 | 2], len(content)
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + content

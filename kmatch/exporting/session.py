"""Runs an export as TF Serving does: in a Session, with no Keras and no kmatch.

This is a script, to be run by its path in the export's folder. It reads a job as JSON from standard
input, and writes the answers as one line of JSON.
"""

import json
import sys
from typing import Any

BLOCKED = ("keras", "tf_keras", "keras_hub", "keras_nlp", "kmatch")


def main() -> None:
    # TensorFlow imports Keras when it can. A None here makes the import fail.
    sys.modules.update(dict.fromkeys(BLOCKED))  # type: ignore[arg-type]
    import tensorflow as tf

    job = json.load(sys.stdin)
    for library in job["libraries"]:
        tf.load_op_library(library)
    answers = []
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], ".").signature_def
        for name, inputs in job["requests"]:
            signature = signatures[name]
            feeds = {signature.inputs[key].name: texts for key, texts in inputs.items()}
            fetches = {key: output.name for key, output in signature.outputs.items()}
            answers.append(session.run(fetches, feeds))
    print(json.dumps(answers, default=_plain))


def _plain(value: Any) -> Any:
    return value.decode() if isinstance(value, bytes) else value.tolist()


if __name__ == "__main__":
    main()

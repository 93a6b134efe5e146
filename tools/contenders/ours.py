"""kmatch's cases. Speed does not depend on what the weights have learned, so they are random."""

import dataclasses
from pathlib import Path
from typing import Any

from rounds import MINILM, Texts, Work, serve

import kmatch
from kmatch import encoders, objectives

# isort: split
import keras
import numpy as np
import tensorflow as tf

from kmatch.exporting.check import run_in_session
from kmatch.model.feed import prefetched
from kmatch.training import defaults
from kmatch.training.assembly import new_model

_BATCH = 128
_AGREEMENT = 1e-4


def published_re2(texts1: Texts, texts2: Texts, objective: str = "") -> kmatch.Matcher:
    """Hidden 200, 2 blocks, 2 convs, dense alignment and 300-wide vectors."""
    keras.utils.set_random_seed(0)
    fitted = encoders.RE2.from_pairs(kmatch.data.Pairs(texts1, texts2), exact_match=False)
    sizes: dict[str, Any] = {"vector_width": 300, "hidden": 200, "alignment": "dense"}
    encoder = encoders.RE2(fitted.preprocessor, **sizes, exact_match=False, dropout=0.2)
    encoder.table.idf.assign(fitted.table.idf)
    encoder.table.vectors.assign(np.random.normal(0, 0.4, encoder.table.vectors.shape))
    terms = [objectives.RMIB() if objective == "rmib" else objectives.TIM(objective or "word")]
    model = kmatch.Matcher(encoder, ["0", "1", "2"], terms if objective else [])
    model.compile(keras.optimizers.Adam(global_clipnorm=5), jit_compile=False)
    return model


def train_re2(
    texts1: Texts, texts2: Texts, labels: list[int], objective: str = "", padded: bool = False
) -> Work:
    model = published_re2(texts1, texts2, objective)
    model.packed = not padded
    return lambda: model.fit((texts1, texts2), labels, _BATCH, shuffle=not padded, verbose=0)


def train_default(
    texts1: Texts, texts2: Texts, labels: list[int], trained_on: str, objective: str = "none"
) -> Work:
    """With the model and the size of batch that `kmatch train` chooses for a set."""
    data, given = kmatch.data.load(trained_on), kmatch.Settings(objectives=[objective])
    settings = dataclasses.replace(given, **defaults.for_data(given, data))
    model = new_model(settings, data)
    model.compile(keras.optimizers.Adam(global_clipnorm=5), jit_compile=False)
    return lambda: model.fit((texts1, texts2), labels, settings.batch_size, verbose=0)


def predict_padded(texts1: Texts, texts2: Texts, _: list[int]) -> Work:
    model = published_re2(texts1, texts2)
    model.packed = False
    batches = tf.data.Dataset.from_tensor_slices((texts1, texts2)).batch(_BATCH)
    prepared = prefetched(batches.map(lambda *texts: (model.feeder.from_strings(*texts),)))
    return lambda: model.predict(prepared, verbose=0)


def export(texts1: Texts, texts2: Texts, _: list[int], export: str, trained_on: str) -> Work:
    """Writes the export that `served.py` times, and checks it against the padded path."""
    # An export holds products for its training text's words, so it must not know the test text.
    train = kmatch.data.load(trained_on).train
    model = published_re2(list(train.texts1), list(train.texts2))
    model.export(export, check=False)
    some = {"text1": texts1[:256], "text2": texts2[:256]}
    (answer,) = run_in_session(Path(export), [("serving_default", some)])
    model.packed = False
    plain = model(model.feeder.from_strings(*some.values()))
    gap = np.abs(answer["probabilities"] - plain.numpy()).max()
    print(f"The export is within {gap:.0e} of the padded path.")
    if not gap < _AGREEMENT:
        raise SystemExit(f"That is more than {_AGREEMENT}.")
    return lambda: None


def train_bert(texts1: Texts, texts2: Texts, labels: list[int]) -> Work:
    model = kmatch.Matcher.from_preset(f"hf://{MINILM}")
    model.compile(keras.optimizers.Adam(2e-5, global_clipnorm=1), jit_compile=False)
    return lambda: model.fit((texts1, texts2), [min(y, 1) for y in labels], 32, verbose=0)


def predict_bert(texts1: Texts, texts2: Texts, _: list[int]) -> Work:
    model = kmatch.Matcher.from_preset(f"hf://{MINILM}")
    return lambda: model.predict((texts1, texts2), verbose=0)


def multiply(*_: object) -> Work:
    """The limit for a given amount of arithmetic: one of RE2's larger products, over and over."""
    tokens, kernel = tf.random.normal([2048, 700]), tf.random.normal([700, 600])

    def work() -> None:
        for _ in range(40):
            tokens @ kernel

    vars(work)["amount"] = 40 * 2048 * 700 * 600 / 1e9
    return work


if __name__ == "__main__":
    serve(globals())

"""The default model's training steps."""

import dataclasses

from rounds import Texts, Work, serve

import kmatch

# isort: split
import keras

from kmatch.training import defaults
from kmatch.training.assembly import new_model


def train_default(
    texts1: Texts, texts2: Texts, labels: list[int], trained_on: str, objective: str = "none"
) -> Work:
    """With the model and the size of batch that `kmatch train` chooses for a set."""
    data, given = kmatch.data.load(trained_on), kmatch.Settings(objectives=[objective])
    settings = dataclasses.replace(given, **defaults.for_data(given, data))
    model = new_model(settings, data)
    model.compile(keras.optimizers.Adam(global_clipnorm=5), jit_compile=False)
    return lambda: model.fit((texts1, texts2), labels, settings.batch_size, verbose=0)


if __name__ == "__main__":
    serve(globals())

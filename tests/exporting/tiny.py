"""Tiny untrained models, and a Session to run their exports in."""

import contextlib

import keras
import tensorflow as tf

import kmatch
from kmatch.data import Pairs

TEXTS = (
    ["A dog runs.", "The cat sleeps on a mat.", "", "東京は首都です", "a man\x00 plays"],
    ["An animal moves.", "A cat sleeps.", "hello", "東京", "no man plays"],
)


def tiny_re2(labels=("no", "yes"), objectives=(), **options):
    keras.utils.set_random_seed(0)
    encoder = kmatch.encoders.RE2.from_pairs(Pairs(*TEXTS), hidden=8, blocks=1, convs=1, **options)
    return kmatch.Matcher(encoder, labels, objectives)


@contextlib.contextmanager
def served(folder):
    """Yields `ask(signature, **inputs)`."""
    with tf.Graph().as_default():
        session = tf.compat.v1.Session()
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(folder)).signature_def

    def ask(name="serving_default", **inputs):
        signature = signatures[name]
        assert set(inputs) == set(signature.inputs)
        feeds = {signature.inputs[key].name: texts for key, texts in inputs.items()}
        return session.run({key: each.name for key, each in signature.outputs.items()}, feeds)

    with contextlib.closing(session):
        yield ask

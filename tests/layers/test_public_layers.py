"""The public layers in a user's own model. Set KERAS_BACKEND to try another backend."""

import doctest
import subprocess
import sys

import keras
import numpy as np
import pytest

import kmatch
from kmatch.layers import DIMDiscriminator, ESIMAttention, RE2Block
from tests.reference import array

OPTIONS = {"convs": 1, "alignment": "dense", "fusion": "full", "dropout": 0.1, "weight_norm": False}
IDS = [np.array([[1, 2, 3], [4, 0, 0], [5, 6, 0]]), np.array([[2, 1], [3, 5], [6, 0]])]
TARGETS = [np.array([[1.0], [0.0], [1.0]]), (IDS[0] > 0) * 1.0]


@pytest.fixture(scope="module")
def trained():
    """A functional model of all three, its first weights, and its losses."""
    keras.utils.set_random_seed(0)
    ids = [keras.Input([None], dtype="int32") for _ in range(2)]
    embed = keras.layers.Embedding(7, 4, "normal", mask_zero=True)
    tokens = ESIMAttention()(RE2Block(4, **OPTIONS)([embed(each) for each in ids]))
    vector = keras.layers.concatenate([keras.layers.GlobalAveragePooling1D()(x) for x in tokens])
    scores = DIMDiscriminator(8)([tokens[0], vector])
    model = keras.Model(ids, [keras.layers.Dense(1)(vector), scores])
    start = model.get_weights()
    model.compile(keras.optimizers.SGD(0.1), ["mse", "mse"], jit_compile=False)
    return model, start, [model.train_on_batch(IDS, TARGETS)[0] for _ in range(20)]


def outputs(model, ids):
    return [array(each) for each in model(ids)]


def test_a_functional_model_trains_every_weight(trained):
    model, start, losses = trained
    assert losses[-1] < losses[0] / 2
    assert all(np.any(a != b) for a, b in zip(start, model.get_weights(), strict=True))


def test_a_padded_batch_equals_its_rows_alone(trained):
    logits, scores = outputs(trained[0], [np.pad(ids, [(0, 0), (0, 2)]) for ids in IDS])
    for row in range(3):
        logit, score = outputs(trained[0], [ids[row][ids[row] > 0][None] for ids in IDS])
        np.testing.assert_allclose(logits[row], logit[0], atol=1e-6)
        np.testing.assert_allclose(scores[row], np.pad(score[0], (0, 5 - score.size)), atol=1e-6)


def test_a_saved_model_loads_after_a_bare_import(trained, tmp_path):
    trained[0].save(tmp_path / "model.keras")
    code = (
        "import gc; gc.disable();"
        "import sys, kmatch, keras, numpy as np; assert 'kmatch.layers' not in sys.modules;"
        "model = keras.saving.load_model(sys.argv[1] + '/model.keras', compile=False);"
        f"found = model([np.array(ids) for ids in {[ids.tolist() for ids in IDS]}]);"
        "np.savez(sys.argv[1] + '/found.npz', *map(keras.ops.convert_to_numpy, found));"
        "assert any(type(layer) is kmatch.layers.RE2Block for layer in model.layers)"
    )
    subprocess.run([sys.executable, "-c", code, str(tmp_path)], check=True)
    with np.load(tmp_path / "found.npz") as found:
        for ours, expected in zip(found.values(), outputs(trained[0], IDS), strict=True):
            np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_a_block_keeps_its_options_and_drops_out_only_in_training():
    keras.utils.set_random_seed(0)
    layer = RE2Block.from_config(RE2Block(4, **OPTIONS).get_config())
    assert layer.get_config().items() >= OPTIONS.items()
    sides = [np.ones((2, 9, 4), "float32")] * 2
    np.testing.assert_array_equal(array(layer(sides)[0]), array(layer(sides)[0]))
    assert np.any(array(layer(sides, training=True)[0]) != array(layer(sides)[0]))


@pytest.mark.parametrize(("kind", "second"), [(RE2Block, (2, 3, 4)), (DIMDiscriminator, (2, 4))])
def test_precision_and_freezing_reach_the_inner_layers(kind, second):
    layer = kind(4, dtype="mixed_float16", trainable=False)
    found = layer([np.ones((2, 3, 4), "float32"), np.ones(second, "float32")])[0]
    assert keras.backend.standardize_dtype(found.dtype) == "float16"
    assert {weight.trainable for weight in layer.weights} == {False}


@pytest.mark.parametrize(
    ("make", "shapes", "message"),
    [
        (lambda: RE2Block(4), (5, 4), r"takes \[x1, x2\]"),
        (lambda: RE2Block(0), (5, 4), "hidden must be"),
        (ESIMAttention, [(5, 4), (5, 3)], "got 4 and 3"),
        (lambda: DIMDiscriminator(4), [(4,), (5, 4)], r"takes \[local_features, vector\]"),
    ],
)
def test_wrong_inputs_are_refused(make, shapes, message):
    inputs = list(map(keras.Input, shapes)) if isinstance(shapes, list) else keras.Input(shapes)
    with pytest.raises(kmatch.InputError, match=message):
        make()(inputs)


@pytest.mark.parametrize("name", kmatch.layers.__all__)
def test_the_docstrings_example_holds(name):
    names = {"keras": keras, "kmatch": kmatch}
    text = getattr(kmatch.layers, name).__doc__
    result = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, names, name, "", 0)
    )
    assert result.attempted > result.failed == 0

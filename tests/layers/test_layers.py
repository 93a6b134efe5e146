"""Each layer against NumPy. These need no TensorFlow: set KERAS_BACKEND to try another backend."""

import keras
import numpy as np
import pytest
from keras import ops

from kmatch.layers import (
    DIMDiscriminator,
    ESIMAttention,
    RE2Block,
    attention,
)
from kmatch.layers.bottleneck import GaussianBottleneck
from kmatch.layers.dense import WeightNormConv, WeightNormDense
from kmatch.layers.head import Head
from kmatch.layers.layouts import Features, Packed, Padded
from kmatch.layers.masked import masked_max, masked_mean
from kmatch.layers.rows import TokenDropout
from kmatch.layers.word_table import WordTable, position_features
from kmatch.match import Encoding, Side
from tests import reference
from tests.reference import array, padded, randomise

WIDTH = 6
both_layouts = pytest.mark.parametrize("layout_class", [Padded, Packed])


def close(actual, expected):
    np.testing.assert_allclose(array(actual), expected, atol=2e-5, rtol=1e-4)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


@pytest.fixture
def texts():
    random = np.random.default_rng(1)
    lengths = [(3, 1, 0, 5, 0), (2, 4, 3, 0, 0)]
    return [[random.normal(size=(n, WIDTH)) for n in side] for side in lengths]


def lay_out(layout_class, texts):
    (x1, mask1), (x2, mask2) = map(padded, texts)
    layout = layout_class(mask1, mask2)
    tokens = layout.join(x1, x2)
    return layout, Features(tokens[..., :4], tokens[..., 4:])


def assert_rows_match(sides, texts, expected):
    for row, pair in enumerate(zip(*texts, strict=True)):
        for side, text, wanted in zip(sides, pair, expected(*pair), strict=True):
            close(side[row, : len(text)], wanted)


def built_block(**options):
    keras.utils.set_random_seed(0)
    layer = RE2Block(5, **options)
    layer.build([(None, None, WIDTH)] * 2)
    randomise(layer)
    return layer


def assert_call_matches(layer, texts, expected):
    """The public way in: plain tensors and masks, with zeros at padded places."""
    inputs, masks = zip(*map(padded, texts), strict=True)
    sides = layer(list(inputs), mask=list(masks))
    assert_rows_match(sides, texts, expected)
    for side, mask in zip(sides, masks, strict=True):
        assert not array(side)[array(mask) == 0].any()
    shapes = layer.compute_output_shape([tuple(x.shape) for x in inputs])
    assert shapes == [tuple(side.shape) for side in sides]
    unmasked = [side[0][None].astype("float32") for side in texts]
    assert_rows_match(layer(unmasked), unmasked, expected)


def test_weight_norm_dense():
    layer = WeightNormDense.between(WIDTH, 3)
    randomise(layer)
    close(layer(normal(4, WIDTH)), reference.dense(layer, normal(4, WIDTH)))


@pytest.mark.parametrize(("kind", "fan_in"), [(WeightNormDense, 200), (WeightNormConv, 600)])
def test_kernels_start_at_the_papers_spread(kind, fan_in):
    assert array(kind.between(200, 50).kernel).std() == pytest.approx((2 / fan_in) ** 0.5, rel=0.01)


@both_layouts
def test_convolution_stops_at_the_ends_of_each_text(layout_class, texts):
    layer = WeightNormConv.between(WIDTH, 3)
    randomise(layer)
    layout, x = lay_out(layout_class, texts)
    sides = layout.split(layer.on_layout(x, layout))
    assert_rows_match(sides, texts, lambda *pair: [reference.conv(layer, text) for text in pair])


each_block = pytest.mark.parametrize(
    "options",
    [{"alignment": "dense"}, {"fusion": "simple"}, {"fusion": "single", "weight_norm": False}],
)


@each_block
def test_re2_block(options, texts):
    layer = built_block(**options, dropout=0.5)
    assert_call_matches(layer, texts, lambda x1, x2: reference.block(layer, x1, x2))


@both_layouts
@each_block
def test_re2_block_on_a_layout(layout_class, options, texts):
    layer = built_block(**options, dropout=0.5)
    layout, x = lay_out(layout_class, texts)
    sides = layout.split(layer.on_layout(x, layout)[0])
    assert_rows_match(sides, texts, lambda x1, x2: reference.block(layer, x1, x2))


def test_token_dropout_keeps_the_rate_and_the_mean_and_varies_by_row():
    keras.utils.set_random_seed(0)
    layer, ones = TokenDropout(0.2), np.ones((2000, 300), "float32")
    dropped = array(layer(ones, training=True))
    assert np.unique(dropped) == pytest.approx([0, 1.25])
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert len(np.unique(dropped, axis=0)) == 128
    close(layer(ones), ones)


def test_esim_attention(texts):
    assert_call_matches(ESIMAttention(), texts, reference.esim_attention)


@both_layouts
def test_esim_attention_on_a_layout(layout_class, texts):
    (x1, mask1), (x2, mask2) = map(padded, texts)
    layout = layout_class(mask1, mask2)
    tokens, weights = ESIMAttention().on_layout(x1, x2, layout)
    assert_rows_match(layout.split(tokens), texts, reference.esim_attention)
    close(weights()[0, :3, :2], reference.softmax(texts[0][0] @ texts[1][0].T))


def test_attention_in_blocks_equals_attention_at_once(monkeypatch):
    monkeypatch.setattr(attention, "SCORES_AT_ONCE", 20)
    mask = ops.array([[True] * 5, [True] * 2 + [False] * 3])
    inputs = [ops.array(normal(2, n, 3, seed=seed)) for seed, n in enumerate((7, 5, 5))]
    close(attention.attend_in_blocks(*inputs, mask), array(attention.attend(*inputs, mask)))


def test_pooling_skips_padding_and_gives_zeros_for_an_empty_text(texts):
    x, mask = padded(texts[0])
    close(masked_max(x, mask), [t.max(0) if len(t) else np.zeros(WIDTH) for t in texts[0]])
    close(masked_mean(x, mask), [t.mean(0) if len(t) else np.zeros(WIDTH) for t in texts[0]])


def test_bottleneck_samples_only_in_training():
    keras.utils.set_random_seed(0)
    layer, x = GaussianBottleneck(4), normal(4000, WIDTH)
    code, posterior = layer(x)
    close(code, np.maximum(reference.dense(layer.mean, x), 0))
    close(posterior.std, np.log1p(np.exp(reference.dense(layer.std, x))))
    noise = (array(layer(x, training=True)[0]) - array(code)) / array(posterior.std)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.03)


def test_discriminator_is_a_1x1_convolution_on_the_concatenation(texts):
    keras.utils.set_random_seed(0)
    layer, (x, mask), vectors = DIMDiscriminator(8), padded(texts[0]), normal(5, 3)
    layer([x, vectors])
    randomise(layer)
    expected = np.zeros(layer.compute_output_shape([x.shape, vectors.shape]))
    for row, text, vector in zip(expected, texts[0], vectors, strict=True):
        row[: len(text)] = reference.discriminate(layer, text, vector)
    close(layer([x, vectors], mask=[mask, None]), expected)


def test_discriminator_scores_each_map_against_its_owners():
    keras.utils.set_random_seed(0)
    layer, maps, vectors = DIMDiscriminator(8), normal(3, 2, 4), normal(2, 5, seed=1)
    owners = np.array([[0, 0, 1], [1, 1, 0]], "int32")
    layer.score_owners(maps, vectors, owners)
    randomise(layer)
    expected = np.zeros((2, 3, 2))
    for choice, number in np.ndindex(owners.shape):
        vector = vectors[owners[choice, number]]
        expected[choice, number] = reference.discriminate(layer, maps[number], vector)
    close(layer.score_owners(maps, vectors, owners), expected)


def test_match_features():
    table = WordTable(3, 2)
    table.idf.assign([1.0, 0.5, 0.25])
    features = table.match_features(ops.array([1, 2]), ops.array([[1, 1], [0, 1]]))
    close(features, 3 * np.array([[0.5, 1, 1, 0.5, 0.5], [0.25, 0, 1, 0, 0.25]]))


@pytest.mark.parametrize(
    ("features", "join"),
    [
        ("simple", lambda a, b: [a, b]),
        ("full", lambda a, b: [a, b, a - b, a * b]),
        ("abs_diff", lambda a, b: [a, b, abs(a - b), a * b]),
        ("distance", lambda a, b: [a, b, abs(a - b)]),
    ],
)
def test_head(features, join):
    vectors = normal(2, 4, WIDTH)
    encoding = Encoding(tuple(Side(None, None, None, ops.array(v)) for v in vectors), None)
    head = Head(features, hidden=5)
    head.prepare(encoding, 3)
    head(encoding=encoding)
    randomise(head)
    hidden = reference.gelu(reference.dense(head.hidden_layer, np.hstack(join(*vectors))))
    close(head(encoding=encoding).logits, reference.dense(head.output_layer, hidden))


def test_position_features():
    features = position_features(ops.array([[True, True, False]]))
    length = np.log(3) / 2 - 1.3
    close(features[0, :2], 3 * np.array([[1, length], [0.75, length]]))

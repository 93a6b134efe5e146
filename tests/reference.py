"""Plain NumPy versions of the layers, one text at a time, straight from the papers' formulas."""

import numpy as np
from keras import ops


def array(x):
    return np.asarray(ops.convert_to_numpy(x), np.float64)


def randomise(layer, seed=0):
    """Moves biases and scales off their tidy starting values, which would hide mistakes."""
    random = np.random.default_rng(seed)
    for weight in layer.trainable_weights:
        weight.assign(array(weight) + random.normal(0, 0.1, weight.shape))


def padded(texts):
    """`[length, width]` arrays as one batch, with rubbish for padding, and its mask."""
    longest = max(1, *map(len, texts))
    batch = np.full((len(texts), longest, texts[0].shape[1]), 7.0, np.float32)
    for row, text in zip(batch, texts, strict=True):
        row[: len(text)] = text
    mask = np.arange(longest) < np.array([len(text) for text in texts])[:, None]
    return ops.convert_to_tensor(batch), ops.convert_to_tensor(mask)


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def softmax(x):
    if not x.size:
        return x
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def kernel(layer):
    if hasattr(layer, "matrix"):
        return array(layer.matrix)
    direction = array(layer.direction)
    return (
        direction * array(layer.scale) / np.linalg.norm(direction.reshape(-1, layer.units), axis=0)
    )


def dense(layer, x):
    weights = kernel(layer) if hasattr(layer, "direction") else array(layer.kernel)
    return x @ weights + (0 if layer.bias is None else array(layer.bias))


def conv(layer, x):
    edged = np.pad(x, [(1, 1), (0, 0)])
    taps = kernel(layer)
    return sum(edged[n : n + len(x)] @ taps[n] for n in range(3)) + array(layer.bias)


def align(layer, x1, x2):
    keys1, keys2 = (gelu(dense(layer.projection, x)) if layer.projection else x for x in (x1, x2))
    scores = array(layer.temperature) * keys1 @ keys2.T
    return softmax(scores) @ x2, softmax(scores.T) @ x1


def fuse(layer, x, a):
    if not hasattr(layer, "views"):
        return gelu(dense(layer.layer, np.hstack([x, a, x - a, x * a])))
    views = [
        gelu(dense(view, np.hstack([x, other])))
        for view, other in zip(layer.views, [a, x - a, x * a], strict=False)
    ]
    return gelu(dense(layer.merge, np.hstack(views))) if layer.merge else views[0]


def block(layer, x1, x2):
    def encode(x):
        context = x
        for each in layer.convs:
            context = gelu(conv(each, context))
        return np.hstack([x, context])

    x1, x2 = encode(x1), encode(x2)
    a1, a2 = align(layer.alignment, x1, x2)
    return fuse(layer.fusion, x1, a1), fuse(layer.fusion, x2, a2)


def esim_attention(x1, x2):
    mixes = softmax(x1 @ x2.T) @ x2, softmax(x2 @ x1.T) @ x1
    return [np.hstack([x, a, x - a, x * a]) for x, a in zip((x1, x2), mixes, strict=True)]


def discriminate(layer, local_features, vector):
    first = np.vstack([array(layer.local.kernel), array(layer.summary.kernel)])
    joined = np.hstack([local_features, np.tile(vector, (len(local_features), 1))])
    hidden = np.maximum(joined @ first + array(layer.summary.bias), 0)
    return dense(layer.score, np.maximum(dense(layer.hidden, hidden), 0))[:, 0]

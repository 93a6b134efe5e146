"""What a word's letters say of it. `letters` is `[words, count]`: code points, then zeros."""

from keras import ops

from kmatch.match import Tensor

SPELLING_WIDTH = 256
# The hash never leaves 31 bits, so every backend and runtime gets the same numbers.
_PRIME, _MULTIPLIER = 32_749, 20_011
_ZERO, _NINE, _POINT = map(ord, "09.")
_LONGEST_NUMBER = 12


def trigram_hashes(letters: Tensor) -> Tensor:
    """`[words, 2 * count]`: two hashes of each letter with its neighbours, and -1 for padding.

    Past a word's ends there are zeros. With one hash, a word of one character, as all are in
    Chinese, would often look exactly like another.
    """
    padded = ops.pad(letters, [[0, 0], [1, 1]])
    hashes = 0
    for part in (padded[:, :-2], letters, padded[:, 2:]):
        hashes = (hashes + part) % _PRIME * _MULTIPLIER % _PRIME
    both = hashes, hashes * _MULTIPLIER % _PRIME
    return ops.concatenate([ops.where(letters > 0, each, -1) for each in both], 1)


def hashed_counts(hashes: Tensor, width: int) -> Tensor:
    """`[words, width]`: each hash adds 1 or -1 to one place."""
    count = ops.shape(hashes)[0]
    signs = ops.where(hashes >= 0, hashes % 2 * 2 - 1, 0)
    places = ops.arange(count, dtype="int32")[:, None] * width + hashes // 2 % width
    sums = ops.segment_sum(
        ops.cast(ops.reshape(signs, [-1]), "float32"), ops.reshape(places, [-1]), count * width
    )
    return ops.reshape(sums, [-1, width])


def shape_of(letters: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each word's length, whether it holds a digit, whether it is a number, and that number's log.

    A number is up to 12 digits, with at most one decimal point among them.
    """
    length = ops.sum(ops.cast(letters > 0, "float32"), 1)
    is_digit = ops.cast(ops.logical_and(letters >= _ZERO, letters <= _NINE), "float32")
    is_point = ops.cast(letters == _POINT, "float32")
    digits, points = ops.sum(is_digit, 1), ops.sum(is_point, 1)
    fits = ops.logical_and(digits + ops.minimum(points, 1.0) == length, digits <= _LONGEST_NUMBER)
    has_digit = ops.minimum(digits, 1.0)
    is_number = has_digit * ops.cast(fits, "float32")
    whole_digits = ops.sum(is_digit * (1 - ops.cumsum(is_point, 1)), 1, keepdims=True)
    powers = (whole_digits - ops.cumsum(is_digit, 1)) * is_number[:, None]
    value = ops.sum(is_digit * ops.cast(letters - _ZERO, "float32") * 10.0**powers, 1)
    return length, has_digit, is_number, is_number * ops.log(value + 0.01)

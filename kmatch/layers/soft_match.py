"""How well each token is matched in the other text: by equality, by spelling and by meaning."""

from typing import Any, NamedTuple

from keras import ops

from kmatch.layers import spelling
from kmatch.layers.attention import (
    SCORES_AT_ONCE,
    Hints,
    Sides,
    all_scores_fit,
    dot_products,
    over_blocks,
)
from kmatch.layers.input_table import InputTable, WordInputs
from kmatch.layers.rows import take
from kmatch.match import Batch, Tensor

SOFT_MATCH_FEATURES = 18
# A word's spelling stands in for its meaning only where the table has nothing for it.
_SPELLING_SHARE = 1e-4


class Words(NamedTuple):
    """The tokens of one side, `[batch, length, ...]`. Padding has zeros throughout.

    Attributes:
        identity: Integers that are equal for equal words.
        meaning: The sum of the word's pieces' vectors, at length 1.
        spelling: Its hashed character trigrams, at length 1.
        traits: Along the last axis, the four numbers of `spelling.shape_of`, then the IDF.
    """

    identity: Tensor
    meaning: Tensor
    spelling: Tensor
    traits: Tensor


class PieceTable(InputTable):
    """The input layer for soft matches, with a frozen vector for each piece of a word."""

    match_width, gain = SOFT_MATCH_FEATURES, 5.0

    def __init__(self, size: int, pieces: int, width: int, **kwargs: Any) -> None:
        # Half precision halves a saved model, and is finer than the vectors are accurate.
        super().__init__(size, (pieces + 1, width), "float16", **kwargs)

    def read(self, batch: Batch, packed: bool, matches: bool) -> WordInputs:
        def cast(side1: Tensor, side2: Tensor) -> Sides:
            return ops.cast(side1, self.compute_dtype), ops.cast(side2, self.compute_dtype)

        words1, words2 = self.words(batch, packed)
        meanings = cast(words1.meaning, words2.meaning)
        if not matches:
            return WordInputs(meanings, None)
        best1, best2, cosines = best_matches(words1, words2, blocks=packed)
        features = (
            match_features(words1, words2, best1, 1),
            match_features(words2, words1, best2, 2),
        )
        hints = Hints([meanings, cast(words1.spelling, words2.spelling)], cosines)
        return WordInputs(meanings, features, hints)

    def words(self, batch: Batch, packed: bool) -> tuple[Words, Words]:
        """Both sides of a `SoftMatchPreprocessor`'s batch. `packed` reads each word only once."""
        if "meaning" in batch:  # kmatch-lite describes the words itself, and numbers them by row.
            tables = [batch[name] for name in Words._fields[1:]]
            ready1, ready2 = (
                Words(rows, *(take(table, rows) for table in tables))
                for rows in (batch["words1"], batch["words2"])
            )
            return ready1, ready2
        identity, ids, letters, pieces = (
            ops.concatenate([batch[f"{name}1"], batch[f"{name}2"]], 1)
            for name in ("words", "ids", "letters", "pieces")
        )
        tokens = ops.arange(ops.size(identity), dtype="int32")
        letters, pieces = (ops.reshape(x, [-1, ops.shape(x)[2]]) for x in (letters, pieces))
        ids, rows = ops.reshape(ids, [-1]), tokens
        if packed:
            distinct, rows = ops.unique(
                ops.reshape(identity, [-1]), sorted=False, return_inverse=True
            )
            examples = ops.segment_max(tokens, rows, ops.shape(distinct)[0])
            ids, letters, pieces = (take(each, examples) for each in (ids, letters, pieces))
        about = self.describe(ids, letters, pieces, packed)
        rows, length1 = ops.reshape(rows, ops.shape(identity)), ops.shape(batch["mask1"])[1]
        words1, words2 = (
            Words(batch[f"words{side}"], *(take(each, part) for each in about))
            for side, part in (("1", rows[:, :length1]), ("2", rows[:, length1:]))
        )
        return words1, words2

    def describe(
        self, ids: Tensor, letters: Tensor, pieces: Tensor, packed: bool = False
    ) -> tuple[Tensor, ...]:
        """The `meaning`, `spelling` and `traits` of `Words`, with a row for each word."""
        hashes = spelling.trigram_hashes(letters)
        if packed:  # Or one word of many pieces would widen every word to as many vectors.
            count, width = ops.shape(pieces)
            places = ops.nonzero(ops.reshape(pieces, [-1]))[0]
            vectors = take(self.vectors, take(ops.reshape(pieces, [-1]), places))
            meaning = ops.segment_sum(ops.cast(vectors, "float32"), places // width, count)
        else:
            meaning = ops.sum(ops.cast(take(self.vectors, pieces), "float32"), 1)
        meaning += _SPELLING_SHARE * spelling.hashed_counts(hashes, self.vectors.shape[1])
        spelled = spelling.hashed_counts(hashes, spelling.SPELLING_WIDTH)
        traits = ops.stack([*spelling.shape_of(letters), take(self.idf, ids)], 1)
        return _unit(meaning), _unit(spelled), traits


def match_features(words: Words, others: Words, best: Tensor, side: int) -> Tensor:
    """`[batch, length, SOFT_MATCH_FEATURES]` for side 1 or 2, given its `best_matches`."""
    length, has_digit, is_number, log_value, idf = ops.split(words.traits, 5, -1)
    matches, is_equal = best[..., :3], best[..., :1]
    gist = _unit(ops.einsum("bkw,bk->bw", others.meaning, others.traits[..., 4]))
    features = [
        best,
        matches * idf,
        best[..., :2] * has_digit,
        (1 - is_equal) * idf,
        2 * ops.matmul(words.meaning, gist[..., None]),
        *(idf, has_digit, is_number, log_value / 8, ops.log1p(length) / 2 - 0.8),
        ops.zeros_like(idf) + (side - 1.5),
    ]
    return ops.concatenate(features, -1)


def best_matches(words1: Words, words2: Words, blocks: bool = False) -> tuple[Tensor, ...]:
    """`[batch, length, 5]` a side: each token's highest `similarities` to the other text, from 0.

    Third comes the sum of the two cosines, as `Hints.products`.
    With `blocks`, memory stays linear in the lengths. XLA cannot compile that.
    """

    def at_once() -> tuple[Tensor, ...]:
        scores = similarities(words1, words2)
        return _highest(scores, 2), _highest(scores, 1), scores[1] + scores[2]

    def in_blocks() -> tuple[Tensor, ...]:
        unread = ops.zeros([1, 1, 1], "float32")
        return _highest_in_blocks(words1, words2), _highest_in_blocks(words2, words1), unread

    if not blocks:
        return at_once()
    return ops.cond(all_scores_fit(words1.identity, words2.identity), at_once, in_blocks)


def similarities(words: Words, others: Words) -> list[Tensor]:
    """Equality; the cosines of spelling and of meaning; the smaller of two numbers over the larger;
    and, for word order, the cosine of meaning times that of the two words that follow.

    Each is `[batch, length, other length]`, and zero where the other token is padding.
    """
    is_equal = ops.equal(words.identity[:, :, None], others.identity[:, None])
    both_numbers = words.traits[:, :, None, 2] * others.traits[:, None, :, 2]
    log_ratio = words.traits[:, :, None, 3] - others.traits[:, None, :, 3]
    meaning = dot_products(words.meaning, others.meaning)
    alike = ops.relu(meaning)
    return [
        ops.cast(is_equal, "float32"),
        dot_products(words.spelling, others.spelling),
        meaning,
        both_numbers * ops.exp(-ops.abs(log_ratio)),
        alike * ops.pad(alike[:, 1:, 1:], [[0, 0], [0, 1], [0, 1]]),
    ]


def _highest(scores: list[Tensor], axis: int) -> Tensor:
    return ops.relu(ops.stack([ops.max(each, axis) for each in scores], -1))


def _highest_in_blocks(words: Words, others: Words) -> Tensor:
    def highest(block: slice) -> tuple[Tensor, ...]:
        with_next = Words(*(each[:, block.start : block.stop + 1] for each in words))
        return (_highest(similarities(with_next, others), 2)[:, :size],)

    size = SCORES_AT_ONCE // (ops.size(others.identity) + 1) + 1
    return over_blocks(highest, ops.shape(words.identity)[1], size)[0]


def _unit(vectors: Tensor) -> Tensor:
    return vectors * ops.rsqrt(ops.sum(ops.square(vectors), 1, keepdims=True) + 1e-20)

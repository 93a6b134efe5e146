import itertools

import pytest
import tensorflow as tf

from kmatch import InputError
from kmatch.tokenizers.subword_preprocessor import PairPreprocessor, SentencePreprocessor
from kmatch.tokenizers.wordpiece import WordPieceTokenizer

CLS, SEP, A, B = 2, 3, 4, 5


@pytest.fixture(scope="module")
def tokenizer():
    return WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "b"])


def cut_one_by_one(length1, length2, room):
    """Takes tokens off the longer text. At a tie, the one that started longer keeps its token."""
    first_yields = length1 <= length2
    while length1 + length2 > room:
        if length1 > length2 or (length1 == length2 and first_yields):
            length1 -= 1
        else:
            length2 -= 1
    return length1, length2


@pytest.mark.parametrize("limit", [10, 11])
def test_the_longer_text_is_cut_first_and_the_row_flagged(tokenizer, limit):
    lengths = list(itertools.product(range(13), repeat=2))
    texts = ["a " * n for n, _ in lengths], ["b " * n for _, n in lengths]
    batch = {k: v.numpy() for k, v in PairPreprocessor(tokenizer, limit)(*texts).items()}
    for row, given in enumerate(lengths):
        kept1, kept2 = kept = cut_one_by_one(*given, limit - 3)
        sequence = [CLS, *[A] * kept1, SEP, *[B] * kept2, SEP]
        assert batch["sequence"][row].tolist() == sequence + [0] * (limit - len(sequence))
        assert (batch["mask1"][row].sum(), batch["mask2"][row].sum()) == kept
        assert batch["ids2"][row].tolist() == [B] * kept2 + [0] * (limit - 3 - kept2)
        assert batch["truncated"][row] == (kept != given)


def test_sentences_are_framed_and_cut_alone(tokenizer):
    batch = SentencePreprocessor(tokenizer, 5)(["a b a", ""], ["b", "b a b a"])
    assert batch["sequence"].numpy().tolist() == [
        [[CLS, A, B, A, SEP], [CLS, B, SEP, 0, 0]],
        [[CLS, SEP, 0, 0, 0], [CLS, B, A, B, SEP]],
    ]
    assert batch["truncated"].numpy().tolist() == [False, True]


@pytest.mark.parametrize(("tokens", "width"), [(1, 16), (10, 32), (30, 40)])
def test_rounded_widths_stop_at_the_limit(tokenizer, tokens, width):
    preprocessor = PairPreprocessor(tokenizer, 40)
    side = preprocessor.tokenize(tf.constant(["a " * tokens]))
    assert preprocessor.assemble(side, side, rounded=True)["sequence"].shape == (1, width)


def test_the_limit_must_leave_room_for_text(tokenizer):
    with pytest.raises(InputError, match="at least 5"):
        PairPreprocessor(tokenizer, 4)

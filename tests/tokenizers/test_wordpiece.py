import random
import sys

import pytest
import tensorflow as tf
import tokenizers

from kmatch import InputError, KmatchError
from kmatch.tokenizers.wordpiece import SPECIAL_TOKENS, WordPieceTokenizer

LETTERS = "aAeEéÉñßİıiΣσςΆα한각\u1112\u1161\u11ab\u1100\u11a8中文あก่ﬁЖйи😀\u0301"
SYMBOLS = "$+.'—«[]#"
BLANKS = " \t\n\r\x00\x01\x0b\x1c\x85\xa0\xad\u2003\u200b\u2028\u3000\ue000\ufeff\ufffd"
PIECES = [*LETTERS[1:], "a", "aa", "cafe", "café", "ing"]
VOCABULARY = [*SPECIAL_TOKENS.values(), *SYMBOLS, *PIECES, *(f"##{piece}" for piece in PIECES)]


@pytest.fixture(scope="module")
def tokenizer():
    return WordPieceTokenizer(VOCABULARY)


@pytest.mark.parametrize(
    ("lowercase", "strip_accents", "split_chinese"),
    [(True, True, True), (False, False, True), (True, False, False), (False, True, True)],
)
def test_ids_are_those_of_the_tokenizers_library(lowercase, strip_accents, split_chinese):
    ids = {piece: index for index, piece in enumerate(VOCABULARY)}
    peer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, max_input_chars_per_word=100))
    peer.normalizer = tokenizers.normalizers.BertNormalizer(
        True, split_chinese, strip_accents, lowercase
    )
    peer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    peer.add_special_tokens(list(SPECIAL_TOKENS.values()))
    compiled = peer.compile()
    parts = [*LETTERS, *SYMBOLS, *BLANKS, "Café", "ing", "[SEP]", "[sep]", "?", "z"]
    draw = random.Random(0)
    texts = ["".join(draw.choices(parts, k=draw.randint(0, 20))) for _ in range(1000)]
    texts += ["a" * 100, "a" * 101, "é" * 100, ""]

    own = WordPieceTokenizer(VOCABULARY, lowercase, strip_accents, split_chinese)

    expected = [list(compiled.encode(text, add_special_tokens=False).ids) for text in texts]
    assert own.encode(tf.constant(texts)).to_list() == expected


def test_split_gives_the_pieces_and_marks_unknown_words(tokenizer):
    texts = tf.constant(["CAFÉing\xa0zebra."])
    assert tokenizer.split(texts).to_list() == [[b"cafe", b"##ing", b"[UNK]", b"."]]
    unknown = tokenizer.is_unknown(tokenizer.encode(texts).values)
    assert unknown.numpy().tolist() == [False, False, True, False]


def test_broken_bytes_and_empty_batches_are_read(tokenizer):
    assert tokenizer.split(tf.constant([b"ca\xfffe", b"\xc3"])).to_list() == [[b"cafe"], []]
    assert tokenizer.encode(tf.constant([], tf.string)).to_list() == []


def test_a_vocabulary_needs_its_special_tokens():
    with pytest.raises(InputError, match=r'lacks the token "\[CLS\]"'):
        WordPieceTokenizer(["[UNK]", "[SEP]", "a"])


def test_what_needs_tensorflow_text_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_text", None)
    with pytest.raises(KmatchError, match=r"needs tensorflow-text.*Windows"):
        WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]"])

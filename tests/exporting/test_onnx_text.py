"""kmatch-lite's text step against TensorFlow's."""

import json
import random

import pytest
import tensorflow as tf

from kmatch.exporting.onnx_export import text
from kmatch.inference.farmhash import fingerprint
from kmatch.inference.tokenizers import tokenizer_of
from kmatch.text.rules import text_rules
from kmatch.text.steps import Steps
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer
from kmatch.tokenizers.word_preprocessor import WordPreprocessor
from kmatch.tokenizers.word_tokenizer import WordTokenizer, normalize
from kmatch.tokenizers.wordpiece import WordPieceTokenizer
from tests.scripts import random_texts
from tests.tiny_backbone import VOCABULARY

PIECES = [*VOCABULARY, *"ABΣσςé東京한ᄒ", "##σ", "##ς", "##é", "##ᅡ", "##ᆫ"]
TOKENIZERS = {
    "soft": lambda: SoftMatchTokenizer(text_rules(), []),
    "soft, no symbols": lambda: SoftMatchTokenizer(text_rules(True), []),
    "soft, all symbols": lambda: SoftMatchTokenizer(text_rules(False), []),
    "hashed": lambda: WordTokenizer(["a", "dog", "東"]),
    "hashed, all symbols": lambda: WordTokenizer(["a", "?"], filter_symbols=False),
    "wordpiece": lambda: WordPieceTokenizer(PIECES),
    "wordpiece, cased": lambda: WordPieceTokenizer(PIECES, False, False, False),
}
AWKWARD = [
    *("ΟΔΟΣ ΟΔΟΣ. Σ ΑΣ'Σ ΑΣ\u0301Α Α.Σ", "a[SEP]b [sep] [MASK]", "a\x0bb\x1cc\x85d\re\nf{0}"),
    *("a" * 32, "A" * 33, "b" * 100, "b" * 101, "Dogs running played 16GB 1,000 U.S.A. B- C++"),
]


def settings_of(tokenizer):
    return json.loads(json.dumps(text.describe(WordPreprocessor(tokenizer, 10))["tokenizer"]))


def decoded(rows):
    return [[x.decode() if isinstance(x, bytes) else x for x in row] for row in rows]


@pytest.mark.parametrize("kind", TOKENIZERS)
def test_random_text_gets_the_same_tokens(kind):
    tokenizer, texts = TOKENIZERS[kind](), [*AWKWARD, *random_texts(500)]
    lite = tokenizer_of(**settings_of(tokenizer))
    expected = decoded(tokenizer.encode(tf.constant(texts)).to_list())
    assert [list(lite.tokens(each)) for each in texts] == expected


@pytest.mark.parametrize("kind", ["soft", "hashed", "wordpiece"])
def test_every_code_point_gets_the_same_words(kind):
    """Words are compared, since ids would hide a difference among unknown ones."""
    # Planes 4 to 13 are empty, and the last two are private. Their ends and a sample will do.
    uniform = {*range(4, 14), 15, 16}
    codes = [*range(0xD800), *range(0xE000, 0x110000)]
    codes = [x for x in codes if x >> 16 not in uniform or (x + 2) % 256 < 4]
    texts = ["".join(map(chr, codes[start : start + 4096])) for start in range(0, len(codes), 4096)]
    texts = ["a".join(each) if each < "\U00020000" else each for each in texts]
    tokenizer = TOKENIZERS[kind]()
    if kind == "soft":
        words = tokenizer.split(tf.constant(texts))
        expected = tf.strings.reduce_join(words, 1, separator=" ")
    else:
        expected = (normalize if kind == "hashed" else tokenizer._normalize)(tf.constant(texts))
    rules = Steps(**settings_of(tokenizer)["rules"])
    for each, spaced in zip(texts, expected.numpy(), strict=True):
        assert " ".join(rules.words(each)).encode() == b" ".join(spaced.split())


def test_the_hash_is_tensorflows_at_every_length():
    words = [random.Random(size).randbytes(size) for size in range(300)]
    expected = tf.strings.to_hash_bucket_fast(words, 2**63 - 1).numpy().tolist()
    assert [fingerprint(word) % (2**63 - 1) for word in words] == expected

import sys

import numpy as np
import pytest
import tensorflow as tf
import tokenizers

from kmatch.text.rules import text_rules
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer
from kmatch.tokenizers.splitter import Splitter
from tests.scripts import REWRITINGS, random_texts


def split(texts, filter_symbols=None):
    rows = Splitter(text_rules(filter_symbols))(tf.constant(texts, tf.string)).to_list()
    return [[word.decode() for word in row] for row in rows]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The dog's well-known, (really)!", "the dogs wellknown really"),
        ("Hélène Muñoz, Łódź; STRAẞE ᾠδή", "helene munoz lodz strasse ωιδη"),
        ("KX-TG6700B a-b-c-d U.S.A. os.path", "kxtg6700b abcd usa os path"),
        ("16GB 1,000,000.50 3/5 3.5 -5 1990–95", "16 gb 1000000.50 3/5 3.5 -5 1990-95"),
        ("C++, C# A+ (A-) x>5 1+1 50% €3 👍", "c++ c# a+ a- x > 5 1 + 1 50 % € 3 👍"),
        ("-$5 $-5 (−€5) $5-$9 $5", "$ -5 $ -5 € -5 $ 5 $ 9 $ 5"),
        ("1.5e-3 1.5E3 p<1e-05 -2e-3 12E-100", "1.5 e -3 1.5e3 p < 1 e -05 -2 e -3 12e100"),
        ("東京tower。กิน ۱۲۳", "東 京 tower กิ น 123"),
        ("16GB/32GB black/white AW110J/H 2.5-inch", "16 gb 32 gb black white aw110jh 2.5 inch"),
        ("x != 2^3 3,1415", "x != 2 ^ 3 3 1415"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("a\0b\u00a0c\ufffdd", "a b c d"),
        ("x" * 70, f"{'x' * 32} {'x' * 32} xxxxxx"),
        (" ?! ", ""),
    ],
)
def test_words_are_as_the_manual_says(text, words):
    assert split([text]) == [words.split()]


def test_an_explicit_symbol_filter_drops_or_keeps_every_symbol():
    assert split(["C++\u00a0-5 👍?"], filter_symbols=True) == [["c", "5"]]
    assert split(["C++\u00a0-5 👍?"], filter_symbols=False) == [
        ["c", "+", "+", "-", "5", "👍", "?"]
    ]


def test_no_texts_and_broken_bytes_are_no_error():
    assert split([]) == []
    assert split([b"a\xffb", b""]) == [["a", "b"], []]


@pytest.mark.parametrize("rewriting", REWRITINGS)
def test_another_form_case_or_width_gives_the_same_words(rewriting):
    texts = random_texts(1500)
    assert split(list(map(REWRITINGS[rewriting], texts))) == split(texts)


@pytest.mark.parametrize("filter_symbols", [None, True, False])
def test_plain_python_gets_the_same_words_from_the_stored_rules(filter_symbols):
    texts, rules = random_texts(1000, seed=1), text_rules(filter_symbols)
    assert split(texts, filter_symbols) == [rules.words(text) for text in texts]


def test_plain_python_agrees_on_every_assigned_code_point_and_a_sample_of_the_rest():
    codes = [*range(0xD800), *range(0xE000, 0x20000), *range(0x20000, sys.maxunicode, 97)]
    text = " ".join(f"a{chr(code)}1" for code in codes)
    assert split([text]) == [text_rules().words(text)]


def test_pieces_are_those_of_hugging_faces_wordpiece():
    random = np.random.default_rng(0)

    def strings(count, longest):
        return [
            "".join(random.choice(list("abя"), random.integers(1, longest))) for _ in range(count)
        ]

    starts = ["a", "b", "я", *strings(30, 6)]
    pieces = list(dict.fromkeys([*starts, *(f"##{piece}" for piece in starts[:18])]))
    peer = tokenizers.models.WordPiece({piece: n for n, piece in enumerate(["[UNK]", *pieces])})
    words = strings(200, 33)
    rows = SoftMatchTokenizer(text_rules(), [], pieces, True).piece_rows(tf.constant(words)).numpy()
    encode = tokenizers.Tokenizer(peer).compile().encode
    assert [row[row > 0].tolist() for row in rows] == [list(encode(word).ids) for word in words]


def test_a_character_with_no_piece_is_passed_over_and_whole_words_are_never_cut():
    words, pieces = tf.constant(["a?b", "??", "ab"]), ["a", "##b"]
    rows = SoftMatchTokenizer(text_rules(), [], pieces, True).piece_rows(words).numpy()
    assert [row[row > 0].tolist() for row in rows] == [[1, 2], [], [1, 2]]
    assert not np.any(SoftMatchTokenizer(text_rules(), [], pieces, False).piece_rows(words))

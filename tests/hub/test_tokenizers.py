"""Byte-pair and Unigram tokenizers, in TensorFlow and in kmatch-lite, against the original."""

import json

import pytest
import tensorflow as tf
import tokenizers

from kmatch import InputError
from kmatch.exporting.onnx_export import text
from kmatch.hub.preset import Preset
from kmatch.hub.tokenizers import read_pair_format, read_tokenizer
from kmatch.inference.tokenizers import tokenizer_of
from kmatch.tokenizers.subword_preprocessor import SentencePreprocessor
from tests.tiny_tokenizers import awkward_texts, byte_pairs, template, unigram

FILES = {
    "byte pairs": byte_pairs,
    "byte pairs after a space": lambda: byte_pairs(prefix_space=True),
    "unigram": unigram,
    "unigram with folds": lambda: unigram(folds=True),
}


def preset_of(folder, content, **config):
    (folder / "tokenizer.json").write_text(json.dumps(content))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return Preset(folder)


@pytest.mark.parametrize("kind", FILES)
def test_ids_are_those_of_the_tokenizers_library(tmp_path, kind):
    own, texts = read_tokenizer(preset_of(tmp_path, FILES[kind]())), awkward_texts(600)
    peer = tokenizers.Tokenizer.from_file(tmp_path / "tokenizer.json").compile()
    expected = [list(peer.encode(each, add_special_tokens=False).ids) for each in texts]
    stored = own.from_config(json.loads(json.dumps(own.get_config())))
    assert stored.encode(tf.constant(texts)).to_list() == expected
    described = json.dumps(text.describe(SentencePreprocessor(own, 10))["tokenizer"])
    lite = tokenizer_of(**json.loads(described))
    assert [list(lite.tokens(each)) for each in texts] == expected
    assert own.encode(tf.constant([], tf.string)).to_list() == []
    broken, whole = own.encode(tf.constant([b"do\xffg", b"dog"])).to_list()
    assert broken == whole


def test_byte_pairs_are_shown_as_text(tmp_path):
    pieces = read_tokenizer(preset_of(tmp_path, byte_pairs())).split(tf.constant(["a a ñ</s>"]))
    assert [piece.decode() for piece in pieces.values.numpy()] == [
        *("a", "▁a", "▁", r"\xc3", r"\xb1", "</s>")
    ]


@pytest.mark.parametrize(
    ("make", "changes", "message"),
    [
        (unigram, {"normalizer": {"type": "Lowercase"}}, "in its own way"),
        (unigram, {"pre_tokenizer": {"type": "Whitespace"}}, "in its own way"),
        (byte_pairs, {"normalizer": {"type": "NFC"}}, "in its own way"),
        (byte_pairs, {"pre_tokenizer": None}, "in its own way"),
        (unigram, {"model": {"vocab": [["a"]]}}, "does not hold the usual settings"),
    ],
)
def test_another_way_to_split_text_is_refused(tmp_path, make, changes, message):
    with pytest.raises(InputError, match=message):
        read_tokenizer(preset_of(tmp_path, make() | changes))


def test_a_pair_has_token_types_only_if_its_tokenizer_gives_them(tmp_path):
    typed = unigram() | {"post_processor": template("<s> A </s> B </s>", [0, 0, 0, 1, 1])}
    assert read_pair_format(preset_of(tmp_path, typed, tokenizer_class="BertTokenizer")) == (
        1,
        True,
    )
    for config in (
        {"tokenizer_class": "PreTrainedTokenizerFast"},
        {"model_input_names": ["input_ids"]},
    ):
        assert read_pair_format(preset_of(tmp_path, typed, **config)) == (1, False)
    assert read_pair_format(preset_of(tmp_path, unigram())) == (2, False)
    with pytest.raises(InputError, match="joins a pair as <s> A B </s>"):
        read_pair_format(preset_of(tmp_path, typed | {"post_processor": template("<s> A B </s>")}))

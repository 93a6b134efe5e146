import json

import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from kmatch import InputError, KmatchWarning, Matcher
from kmatch.data import Pairs
from kmatch.encoders import BERT, RE2
from kmatch.hub.subwords import read_subwords
from tests.tiny_backbone import VOCABULARY, write_tiny_backbone

TABLE = "embeddings.word_embeddings.weight"


@pytest.fixture
def folder(tmp_path):
    return write_tiny_backbone(tmp_path / "tiny")


def write_full_tokenizer(folder, **changes):
    model = {"continuing_subword_prefix": "##", "vocab": {p: n for n, p in enumerate(VOCABULARY)}}
    content = {"normalizer": {"type": "BertNormalizer", "lowercase": False}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps(content | changes))


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        ("bert_base_en", "not a folder.*hf://NAME"),
        ("hf://a/b/c", "looks like hf://OWNER/MODEL"),
        ("hf://nobody/nothing", "no such public model"),
    ],
)
def test_a_wrong_name_says_what_to_write(hub, preset, message):
    with pytest.raises(InputError, match=message):
        BERT.from_preset(preset)


def test_with_no_network_the_cache_serves_or_the_error_says_what_to_do(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="hf download some/model --local-dir"):
        BERT.from_preset("hf://some/model")
    cached, commit = tmp_path / "cache/models--some--model", "0" * 40
    write_tiny_backbone(cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    encoder = RE2.from_pairs(Pairs(["a dog"], ["Cats"], ["1"]), "hf://some/model", soft_match=False)
    batch = encoder.preprocessor(["a dog"], ["Cats"])
    assert [VOCABULARY[n] for n in batch["ids2"][0]] == ["cat", "##s"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "mpnet"}, 'model_type is "mpnet"'),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type is 'relative_key'"),
        ({"hidden_act": "mish"}, "sets hidden_act to 'mish'"),
        ({"hidden_size": "wide"}, "sets hidden_size to 'wide'"),
        ({"num_attention_heads": 3}, "heads do not divide"),
        ({"vocab_size": 10}, "but vectors for 10"),
        ({"intermediate_size": 8}, "intermediate.dense.weight has the shape"),
        ({"num_hidden_layers": 2}, "lacks encoder.layer.1"),
    ],
)
def test_an_unusable_config_is_named(folder, settings, message):
    config = folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    with pytest.raises(InputError, match=message):
        BERT.from_preset(folder)


@pytest.mark.parametrize("name", ["config.json", "vocab.txt", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    path = folder / name
    for damage in (path.read_bytes()[:100] + b"\xff", None):
        path.unlink() if damage is None else path.write_bytes(damage)
        with pytest.raises(InputError, match=f"tiny: {name} is"):
            BERT.from_preset(folder)


def test_a_model_with_no_head_is_no_reranker(folder):
    with pytest.raises(InputError, match="no trained head"):
        Matcher.from_preset(folder)


def test_subwords_are_the_checkpoints_own_table(folder):
    tokenizer, table = read_subwords(folder)
    assert tokenizer.vocabulary == VOCABULARY
    stored = safetensors.numpy.load_file(folder / "model.safetensors")
    np.testing.assert_array_equal(table, stored[TABLE])


def test_old_names_and_half_precision_load(folder):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    weights = {name: values.astype(ml_dtypes.bfloat16) for name, values in weights.items()}
    renamed = {
        "bert."
        + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values
        for name, values in weights.items()
    }
    safetensors.numpy.save_file(renamed, folder / "model.safetensors")
    gamma = BERT.from_preset(folder).transformer.backbone.embeddings_layer_norm.gamma
    np.testing.assert_array_equal(gamma, weights["embeddings.LayerNorm.weight"].astype("float32"))


def test_tokenizer_json_alone_gives_the_vocabulary_and_the_casing(folder):
    (folder / "vocab.txt").unlink()
    (folder / "tokenizer_config.json").unlink()
    write_full_tokenizer(folder)
    pieces = read_subwords(folder)[0].split(tf.constant(["Dog dogs"]))
    assert pieces.to_list() == [[b"[UNK]", b"dog", b"##s"]]


def test_other_tokenizers_are_refused_and_added_tokens_reported(folder):
    write_full_tokenizer(folder, model={"type": "WordLevel", "vocab": {}})
    with pytest.raises(InputError, match="not WordPiece"):
        read_subwords(folder)
    write_full_tokenizer(folder, normalizer={"type": "NFKC"})
    with pytest.raises(InputError, match="in its own way"):
        read_subwords(folder)
    write_full_tokenizer(folder, added_tokens=[{"content": "[SEP]"}, {"content": "<query>"}])
    with pytest.warns(KmatchWarning, match='such as "<query>"'):
        read_subwords(folder)

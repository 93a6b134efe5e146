"""Against figures measured with sentence-transformers 6.3."""

import huggingface_hub
import numpy as np
import pytest
import tensorflow as tf
import tokenizers

import kmatch
from kmatch import InputError, Matcher
from kmatch.encoders import SBERT
from kmatch.hub.preset import Preset
from kmatch.hub.tokenizers import read_tokenizer

QUESTION = "Where do otters sleep?"
ANSWERS = ["Sea otters sleep afloat, wrapped in kelp.", "The café in Zürich opens at nine."]
VECTORS = [[0.012686, 0.088206, 0.048792, 0.068254], [0.042453, -0.04003, 0.018054, 0.014543]]


def fetched(name):
    try:
        Preset(name).weights_path()
    except InputError as error:
        if isinstance(error.__cause__, huggingface_hub.errors.LocalEntryNotFoundError):
            pytest.skip(f"needs {name}, and the hub cannot be reached")
        raise
    return name


def test_the_reranker_gives_its_own_scores():
    model = Matcher.from_preset(fetched("hf://cross-encoder/ms-marco-MiniLM-L6-v2"))
    logits = np.asarray(model.logits(model.feeder.from_strings([QUESTION] * 2, ANSWERS), True))
    assert (model.labels, model.encoder.preprocessor.max_length) == (("0", "1"), 512)
    np.testing.assert_allclose(logits[:, 1] - logits[:, 0], [5.107402, -11.209761], atol=1e-4)


def test_an_index_holds_its_embedder_and_its_vectors_are_the_models_own(tmp_path):
    path = tmp_path / "otters.index"
    kmatch.index(fetched("hf://sentence-transformers/all-MiniLM-L6-v2"), ANSWERS[:1], path)
    kmatch.add(path, [ANSWERS[1], "The physician examined the child."])
    index = kmatch.load_index(path)
    np.testing.assert_allclose(index.corpus.vectors.vectors_at([0, 1])[:, :4], VECTORS, atol=1e-3)
    assert index.search("a doctor sees a kid")[0]["id"] == "3"


def test_the_sentence_model_gives_its_own_vectors():
    encoder = SBERT.from_preset(fetched("hf://sentence-transformers/all-MiniLM-L6-v2"))
    assert encoder.preprocessor.max_length == 256
    np.testing.assert_allclose(encoder.encode(ANSWERS)[:, :4], VECTORS, atol=1e-5)


def test_ids_are_those_of_the_models_own_tokenizer():
    preset = Preset(fetched("hf://cross-encoder/ms-marco-MiniLM-L6-v2"))
    texts = [
        *ANSWERS,
        "한국어 문장입니다",
        "北京は遠い。",
        "10\xa0000\u2009km\x00\tΟΔΟΣ [SEP] İstanbul 😀",
    ]
    peer = tokenizers.Tokenizer.from_file(preset.folder / "tokenizer.json").compile()
    expected = [list(peer.encode(text, add_special_tokens=False).ids) for text in texts]
    assert read_tokenizer(preset).encode(tf.constant(texts)).to_list() == expected

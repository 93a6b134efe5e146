"""What a sentence-transformers model says of its prompt, its layers and its vectors' width."""

import json

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

import kmatch
import kmatch_lite
from kmatch import InputError, KmatchWarning
from kmatch.encoders import BERT, SBERT
from tests.tiny_backbone import WIDTH, write_tiny_backbone

pytestmark = pytest.mark.filterwarnings("error::kmatch.KmatchWarning")

TEXTS = ["The dog runs.", "", "a cat sleeps " * 20]
PROMPTS = {"prompts": {"query": "a woman plays ", "document": ""}, "default_prompt_name": "query"}
MODELS = {
    "mean": ("xlm-roberta", {"pooling_mode": "mean"}),
    "max past the prompt": ("roberta", {"pooling_mode": "max", "include_prompt": False}),
    "cls past the prompt": ("unigram-bert", {"pooling_mode": "cls", "include_prompt": False}),
}
# What sentence-transformers 6.3 gives for TEXTS.
VECTORS = {
    "mean": [
        [0.431551, 0.149462, -0.433015],
        [0.451864, 0.167307, -0.481167],
        [0.387197, 0.271071, -0.465725],
    ],
    "max past the prompt": [
        [0.516248, 0.606506, -0.499113],
        [0.255358, -0.876947, 0.32107],
        [0.491096, 0.636405, -0.516329],
    ],
    "cls past the prompt": [
        [-0.000326, -0.49345, -0.433969],
        [0.692748, -0.198097, -0.499802],
        [0.012083, -0.082762, -0.464515],
    ],
}


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def update(path, **changes):
    write(path, (json.loads(path.read_text()) if path.exists() else {}) | changes)


def write_model(folder, name="mean", modules=("Pooling", "Dense", "Dense", "Normalize")):
    kind, pooling = MODELS[name]
    write_tiny_backbone(folder, kind)
    update(folder / "tokenizer_config.json", model_max_length=30)
    paths = {"": "Transformer"} | {f"{n}_{module}": module for n, module in enumerate(modules, 1)}
    listed = [
        {"name": str(n), "path": path, "type": f"sentence_transformers.models.{module}"}
        for n, (path, module) in enumerate(paths.items())
    ]
    write(folder / "modules.json", listed)
    write(folder / "config_sentence_transformers.json", PROMPTS | {"truncate_dim": 3})
    write(folder / "1_Pooling/config.json", {"embedding_dimension": WIDTH, **pooling})
    normal = np.random.RandomState(0).normal
    linear = {"bias": False, "activation_function": "torch.nn.modules.linear.Identity"}
    for path, width, units, options in (("2_Dense", WIDTH, 8, {}), ("3_Dense", 8, 5, linear)):
        write(
            folder / path / "config.json", {"in_features": width, "out_features": units, **options}
        )
        shapes = {"linear.weight": (units, width)} | ({} if options else {"linear.bias": units})
        weights = {key: normal(0, 0.3, shape).astype("float32") for key, shape in shapes.items()}
        safetensors.numpy.save_file(weights, folder / path / "model.safetensors")
    return folder


@pytest.mark.parametrize("name", MODELS)
def test_vectors_are_those_of_sentence_transformers(tmp_path, name):
    encoder = SBERT.from_preset(write_model(tmp_path, name))
    with pytest.warns(KmatchWarning, match="1 of 3 texts pass the limit of 30 tokens"):
        np.testing.assert_allclose(encoder.encode(TEXTS), VECTORS[name], atol=3e-6)
    # The head reads the same vectors, unscaled.
    read = encoder(encoder.preprocessor(TEXTS, TEXTS)).sides[0].vector
    directions = (tf.math.l2_normalize(each, 1) for each in (read, VECTORS[name]))
    np.testing.assert_allclose(*directions, atol=2e-5)


@pytest.mark.filterwarnings("ignore:.*pass")
def test_saving_and_both_exports_keep_the_settings(tmp_path):
    name = "cls past the prompt"
    first = kmatch.Matcher(SBERT.from_preset(write_model(tmp_path / "tiny", name)), ["0", "1"])
    first.save(tmp_path / "model.keras")
    model = kmatch.load(tmp_path / "model.keras")
    assert model.align("dog", "cat")[0] == ["▁a", "▁woman", "▁plays", "▁dog"]
    model.export(tmp_path / "saved/1", check=False)
    served = tf.saved_model.load(str(tmp_path / "saved/1"))
    vectors = served.signatures["encode"](text=tf.constant(TEXTS))["vector"]
    np.testing.assert_allclose(vectors, VECTORS[name], atol=3e-6)
    model.export(tmp_path / "onnx/1", format="onnx", check=False)
    answer = kmatch_lite.load(tmp_path / "onnx").answer(TEXTS, TEXTS[::-1])
    expected = first(first.feeder.from_strings(TEXTS, TEXTS[::-1]))
    np.testing.assert_allclose(answer.predictions, expected, atol=3e-6)
    assert answer.truncated.tolist() == [True, False, True]


def test_prompts_with_no_default_are_left_to_the_user(tmp_path):
    update(write_model(tmp_path) / "config_sentence_transformers.json", default_prompt_name=None)
    with pytest.warns(KmatchWarning, match="'query': 'a woman plays '.*none is its default"):
        assert SBERT.from_preset(tmp_path).preprocessor.prompt == ""
    encoder = SBERT.from_preset(tmp_path, prompt="", truncate_dim=2)
    vector = encoder.encode(["a woman plays " + TEXTS[0]])[0]
    np.testing.assert_allclose(vector, VECTORS["mean"][0][:2], atol=3e-6)


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("3_Dense/config.json", {"use_residual": True}, "Dense module.*sets use_residual"),
        ("2_Dense/config.json", {"activation_function": "own.Tanh"}, "activation is own.Tanh"),
        ("sentence_bert_config.json", {"config_kwargs": {"a": 1}}, "honour its config_kwargs"),
        ("sentence_bert_config.json", {"do_lower_case": True}, "sets do_lower_case"),
        ("tokenizer_config.json", {"truncation_side": "left"}, "honour its truncation_side"),
    ],
)
def test_a_setting_that_would_be_left_out_is_refused(tmp_path, file, changes, message):
    update(write_model(tmp_path) / file, **changes)
    with pytest.raises(InputError, match=message):
        SBERT.from_preset(tmp_path)


def test_modules_in_another_order_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"Dense module.*in that order"):
        SBERT.from_preset(write_model(tmp_path, modules=("Pooling", "Normalize", "Dense")))


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config_sentence_transformers.json", {"default_prompt_name": "x"}, "no such prompt"),
        ("config_sentence_transformers.json", {"prompts": ["x"]}, "not texts by name"),
        ("tokenizer_config.json", {"model_max_length": 5}, "prompt has 3 tokens"),
        ("tokenizer_config.json", {"cls_token": "<pad>"}, "reads a text A as <s> A </s>"),
    ],
)
def test_an_unusable_setting_is_refused(tmp_path, file, changes, message):
    update(write_model(tmp_path) / file, **changes)
    with pytest.raises(InputError, match=message):
        SBERT.from_preset(tmp_path)


def test_a_reranker_has_its_tokenizers_limit_and_token_types(tmp_path):
    folder = write_tiny_backbone(tmp_path, "reranker")
    inputs = ["input_ids", "attention_mask"]
    update(folder / "tokenizer_config.json", model_max_length=9, model_input_names=inputs)
    model = kmatch.Matcher(BERT.from_preset(folder), ["0", "1"])
    logits = model.logits(
        model.feeder.from_strings(["a woman plays a dog"], ["the cat runs"]), True
    )
    # From sentence-transformers too.
    assert 2 * float(logits[0, 1]) == pytest.approx(0.481245, abs=3e-6)


def test_a_reranker_that_needs_a_prompt_is_refused(tmp_path):
    folder = write_tiny_backbone(tmp_path, "reranker")
    write(folder / "config_sentence_transformers.json", PROMPTS)
    with pytest.raises(InputError, match="expects 'a woman plays ' before each text1"):
        BERT.from_preset(folder)


def test_token_types_that_kmatch_would_leave_out_are_refused(tmp_path):
    folder = write_tiny_backbone(tmp_path, "xlm-roberta", type_vocab_size=2)
    update(folder / "tokenizer.json", post_processor=None)
    update(folder / "tokenizer_config.json", model_input_names=["input_ids", "token_type_ids"])
    with pytest.raises(InputError, match="gives each text a token type"):
        BERT.from_preset(folder)


def test_a_new_head_for_scores_reads_the_distance_between_the_sides(tmp_path):
    encoder = BERT.from_preset(write_tiny_backbone(tmp_path))
    heads = (encoder.choose_head(None, labels, False) for labels in ((), ("0", "1")))
    assert [head.features for head in heads] == ["abs_diff", "full"]

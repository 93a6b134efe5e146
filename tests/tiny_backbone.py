"""Writes tiny transformers with random weights, as Hugging Face would store them."""

import json
import string
from pathlib import Path

import numpy as np
import safetensors.numpy

from tests import tiny_tokenizers

WIDTH, INNER_WIDTH, POSITIONS = 16, 24, 64
WORDS = "the an is are of in on dog cat man woman bird animal run runs sleeps eats plays no not"
VOCABULARY = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
    *string.ascii_lowercase + string.digits + ".,?!'-",
    *(f"##{letter}" for letter in string.ascii_lowercase + string.digits),
    *WORDS.split(),
]

_SIZES = {"vocab_size": len(VOCABULARY), "max_position_embeddings": POSITIONS}
_BERT = {
    "model_type": "bert",
    "architectures": ["BertModel"],
    "hidden_size": WIDTH,
    "intermediate_size": INNER_WIDTH,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
    "hidden_act": "gelu",
}
_ROBERTA = {**_BERT, "vocab_size": 330, "type_vocab_size": 1, "layer_norm_eps": 1e-5}
_CONFIGS = {
    "roberta": {**_ROBERTA, "model_type": "roberta", "architectures": ["RobertaModel"]},
    "xlm-roberta": {**_ROBERTA, "model_type": "xlm-roberta", "architectures": ["XLMRobertaModel"]},
    "unigram-bert": {**_BERT, "vocab_size": 330},
    "bert": _BERT,
    "reranker": {
        **_BERT,
        "architectures": ["BertForSequenceClassification"],
        "id2label": {"0": "LABEL_0"},
    },
    "distilbert": {
        "model_type": "distilbert",
        "architectures": ["DistilBertModel"],
        "dim": WIDTH,
        "hidden_dim": INNER_WIDTH,
        "n_heads": 2,
        "n_layers": 1,
        "activation": "gelu",
    },
}
_UNNAMED_TOKENIZER = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "pad_token": "<pad>",
    "sep_token": "</s>",
}
_SQUARE, _NORM, _UP, _DOWN = (WIDTH, WIDTH), (WIDTH,), (INNER_WIDTH, WIDTH), (WIDTH, INNER_WIDTH)
_BERT_BLOCK = {
    **{f"attention.self.{name}": _SQUARE for name in ("query", "key", "value")},
    "attention.output.dense": _SQUARE,
    "attention.output.LayerNorm": _NORM,
    "intermediate.dense": _UP,
    "output.dense": _DOWN,
    "output.LayerNorm": _NORM,
}
_DISTILBERT_BLOCK = {
    **{f"attention.{name}_lin": _SQUARE for name in ("q", "k", "v", "out")},
    "sa_layer_norm": _NORM,
    "ffn.lin1": _UP,
    "ffn.lin2": _DOWN,
    "output_layer_norm": _NORM,
}


def write_tiny_backbone(folder, kind="bert", **settings):
    """Writes a model of a kind in `_CONFIGS`. `settings` go into its config.json."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    config = {**_SIZES, **_CONFIGS[kind], **settings}
    (folder / "config.json").write_text(json.dumps(config))
    options = {"do_lower_case": True}
    if kind in ("roberta", "xlm-roberta", "unigram-bert"):
        make = tiny_tokenizers.byte_pairs if kind == "roberta" else tiny_tokenizers.unigram
        (folder / "tokenizer.json").write_text(json.dumps(make()))
        options = _UNNAMED_TOKENIZER if kind == "unigram-bert" else {}
    else:
        (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n")
    (folder / "tokenizer_config.json").write_text(json.dumps(options))
    safetensors.numpy.save_file(_weights(config), folder / "model.safetensors")
    return folder


def _weights(config):
    family = config["model_type"].removeprefix("xlm-")
    is_bert = family != "distilbert"
    classifies = config["architectures"][0].endswith("Classification")
    body = f"{family}." if classifies else ""
    tables = {"word": config["vocab_size"], "position": POSITIONS}
    if is_bert:
        tables["token_type"] = config.get("type_vocab_size", 2)
    layers = {f"{body}embeddings.LayerNorm": _NORM}
    for number in range(config["num_hidden_layers" if is_bert else "n_layers"]):
        stack = f"{body}{'encoder' if is_bert else 'transformer'}.layer.{number}"
        block = _BERT_BLOCK if is_bert else _DISTILBERT_BLOCK
        layers |= {f"{stack}.{name}": shape for name, shape in block.items()}
    poolers = {"bert": f"{body}pooler.dense", "distilbert": "pre_classifier"}
    if family == "bert" or classifies:
        layers[poolers.get(family, "classifier.dense")] = _SQUARE
    if classifies:
        last = "classifier.out_proj" if family == "roberta" else "classifier"
        layers[last] = (len(config["id2label"]), WIDTH)
    # NumPy promises that this generator's numbers never change, and tests hold scores made by it.
    normal = np.random.RandomState(0).normal
    weights = {
        f"{body}embeddings.{name}_embeddings.weight": normal(0, 0.3, (rows, WIDTH))
        for name, rows in tables.items()
    }
    for name, shape in layers.items():
        weights[f"{name}.weight"] = normal(1 if shape == _NORM else 0, 0.25, shape)
        weights[f"{name}.bias"] = normal(0, 0.1, shape[0])
    return {name: values.astype(np.float32) for name, values in weights.items()}

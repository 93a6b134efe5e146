"""Turns a pretrained sentence-embedding model into the ONNX form that an index holds."""

import json
import os

import numpy as np
import tensorflow as tf

from kmatch.encoders.sbert import SBERT
from kmatch.errors import InputError
from kmatch.exporting.onnx_export import general_graph, text
from kmatch.hub import sentence_model
from kmatch.hub.preset import Preset
from kmatch.matching.search.embedder import Embedder
from kmatch.store import names

_TOLERANCE = 1e-3
_UNRELATED_TEXTS = [
    "How do I reset my password?",
    "Acme KX-670 phone, black, $49.99",
    "a dog runs",
    "The treaty was signed in the autumn, after four years of war.",
    "Simmer the lentils until they are soft.",
    "Which planet has the most moons?",
]


def embedder_of(preset: str | os.PathLike[str]) -> Embedder:
    """Converts `hf://NAME` or a folder, and checks that its vectors stay the same."""
    files = Preset(preset)
    sentence_model.fetch_settings(files)
    default, prompts = sentence_model.read_prompts(files)
    encoder = SBERT.from_preset(preset, prompt=default, normalize=True)
    query_prompt = default or prompts.get("query", "")
    expected = encoder.encode([query_prompt * (not default) + x for x in _UNRELATED_TEXTS])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    described = text.describe(encoder.preprocessor)
    settings = {
        "tokenizer": described["tokenizer"],
        "room": described["limits"]["room"],
        "width": expected.shape[1],
        "query_prompt": query_prompt,
        "document_prompt": default or prompts.get("document") or prompts.get("passage", ""),
        "unrelated_cosine": float(
            (expected @ expected.T)[np.triu_indices(len(expected), 1)].mean()
        ),
    }

    def vectors(tokens: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
        return encoder.encode_tokens(
            tf.RaggedTensor.from_row_splits(tokens, splits, validate=False)
        )

    specs = [tf.TensorSpec([None], tf.int64, name) for name in ("tokens", "splits")]
    graph = general_graph.graph_of(vectors, specs, encoder.weights).SerializeToString()
    converted = Embedder(
        {names.EMBEDDER: graph, names.EMBEDDER_SETTINGS: json.dumps(settings).encode()}
    )
    if (gap := np.abs(converted.encode_queries(_UNRELATED_TEXTS) - expected).max()) > _TOLERANCE:
        raise InputError(f"{files.name}: converting it to ONNX moves its vectors by {gap:.2g}.")
    return converted

"""What TF Serving's and Cohere's clients get, and what a search gives."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmatch
import kmatch_lite
from tests.server.held import EXPORT, INDEX, PAIR, STORED, copy_export, holding
from tools.client import Client as RestClient

TEXTS1, TEXTS2 = json.loads((STORED / "3/onnx_answers.json").read_bytes())["texts"]
FIELDS = {"text1": ["name_a", "price_a"], "text2": ["name_b", "price_b"]}
PREDICT, SEARCH = "/v1/models/mine:predict", "/v1/indexes/partitioned:search"
RERANK = {"model": "mine", "query": "old man", "documents": ["a dog", "old man", "a man", ""]}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    paths = [
        copy_export(folder / "mine/3").parent,
        copy_export(folder / "shop/1", fields=FIELDS, max_request_pairs=3, max_text_bytes=50),
        copy_export(folder / "stars", labels=[], positive_label=None, scale=[1, 5]),
    ]
    with holding(*paths, INDEX) as client:
        yield client


@pytest.fixture(scope="module")
def model():
    return kmatch_lite.load(EXPORT)


def near(expected):
    return pytest.approx(np.asarray(expected), abs=1e-5)


def test_rows_and_columns_get_the_models_answers(client, model):
    expected = model.answer(TEXTS1, TEXTS2).predictions
    outputs = client.post(PREDICT, {"inputs": {"text1": TEXTS1, "text2": TEXTS2}}).json["outputs"]
    assert outputs["probabilities"] == near(expected)
    assert outputs["label"] == model.decide(expected)
    instances = [{"text1": a, "text2": b} for a, b in zip(TEXTS1, TEXTS2, strict=True)]
    rows = client.post("/v1/models/mine/versions/3:predict", {"instances": instances})
    assert {name: [row[name] for row in rows.json["predictions"]] for name in outputs} == outputs


def test_the_client_for_tf_serving_works_unchanged(client, model):
    (answer,) = RestClient(client.url, "mine", 3).predict([("a dog", "a cat")])
    expected = dict(zip(model.labels, model.predict(["a dog"], ["a cat"])[0], strict=True))
    assert answer["probabilities"] == pytest.approx(expected)


def test_a_text_may_be_base64(client):
    coded = {"b64": base64.b64encode("café".encode()).decode()}
    both = [{"text1": text, "text2": "cafe"} for text in ("café", coded)]
    plain, decoded = client.post(PREDICT, {"instances": both}).json["predictions"]
    assert plain["probabilities"] == near(decoded["probabilities"])


def test_a_model_of_scores_gives_them_on_its_scale_and_reranks_from_0_to_1(client, model):
    share = model.predict(["A dog runs."], ["An animal moves."])[0, 1]
    (row,) = client.post("/v1/models/stars:predict", PAIR).json["predictions"]
    assert row == {"score": pytest.approx(1 + 4 * share), "truncated": False}
    body = {"model": "stars", "query": "A dog runs.", "documents": ["An animal moves."]}
    assert client.post("/v2/rerank", body).json["results"][0]["relevance_score"] == near(share)


@pytest.mark.parametrize(
    "body",
    [
        {"instances": [{"price_b": None, "name_b": "dog", "name_a": "cat", "price_a": 9.5}]},
        {"inputs": {"name_a": ["cat"], "price_a": ["9.50"], "name_b": ["dog"], "price_b": [""]}},
        {"instances": [{"text1": {"price": 9.5, "id": 7, "name": "cat"}, "text2": "dog"}]},
    ],
)
def test_a_model_of_records_takes_named_fields(client, model, body):
    answer = client.post("/v1/models/shop:predict", body).json
    found = answer["outputs"] if "inputs" in body else answer["predictions"][0]
    assert np.ravel(found["probabilities"]) == near(model.predict(["cat 9.5"], ["dog"])[0])


def test_status_and_metadata_are_tf_servings(client):
    state = {"version": "3", "state": "AVAILABLE"}
    state["status"] = {"error_code": "OK", "error_message": ""}
    for path in ("/v1/models/mine", "/v1/models/mine/versions/3"):
        assert client.get(path).json == {"model_version_status": [state]}
    found = client.get("/v1/models/mine/versions/3/metadata").json
    assert found["model_spec"] == {"name": "mine", "signature_name": "", "version": "3"}
    default = found["metadata"]["signature_def"]["signature_def"]["serving_default"]
    assert list(default["inputs"]) == ["text1", "text2"]
    shape = default["outputs"]["probabilities"]["tensor_shape"]
    assert [each["size"] for each in shape["dim"]] == ["-1", "2"]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("/v1/models/other:predict", PAIR, 404, "Servable not found for request: Latest(other)"),
        ("/v1/models/mine/versions/2:predict", PAIR, 404, "Specific(mine, 2)"),
        ("/v1/models/other", None, 404, "Could not find any versions of model other"),
        ("/v1/models/mine/versions/2", None, 404, "Could not find version 2 of model mine"),
        (PREDICT, {}, 400, "'instances' and 'inputs'"),
        (PREDICT, PAIR | {"inputs": {}}, 400, "'instances' and 'inputs'"),
        (PREDICT, PAIR | {"signature_name": "x"}, 400, '"x" not found in signature def'),
        (PREDICT, {"instances": []}, 400, "instances is empty"),
        (PREDICT, {"instances": [{"text1": "a", "text2": None}]}, 400, "instances[0].text2 must"),
        (PREDICT, {"instances": [*PAIR["instances"], {"text1": "a"}]}, 400, "instances[1] must"),
        (PREDICT, {"inputs": {"text1": ["a"], "text2": ["\ud800"]}}, 400, "inputs.text2[0] is not"),
        (PREDICT, {"inputs": {"text1": ["a"], "text2": ["b", "c"]}}, 400, "the same length"),
        (PREDICT, b'{"instances": [', 400, "not valid JSON"),
        (PREDICT, b"\xff\xfe\xfd", 400, "not valid JSON"),
        pytest.param(PREDICT, b"[" * 100_000, 400, "nested too deeply", id="deep"),
        ("/v1/models/shop:predict", {"instances": [{"name_a": "a"}]}, 400, "reads the fields"),
        ("/v1/models/shop:predict", {"instances": PAIR["instances"] * 4}, 413, "limit of 3 pairs"),
        ("/v2/rerank", RERANK | {"model": "rerank-v3.5"}, 404, "has: mine, shop, stars"),
        ("/v2/rerank", RERANK | {"top_n": 0}, 400, "top_n must be a whole number from 1"),
        ("/v2/rerank", RERANK | {"documents": ["a", 3]}, 400, "documents[1] must be a string"),
        ("/v2/rerank", RERANK | {"query": "a" * 10**4, "documents": [""] * 500}, 413, "query"),
        ("/v1/indexes/other:search", {"query": "a"}, 404, "has: partitioned"),
        (SEARCH, {"query": " "}, 400, "empty"),
        (SEARCH, {"query": "a", "threshold": 2}, 400, "threshold"),
        (SEARCH, {"query": "a" * 100_001}, 413, "100,000 characters"),
    ],
)
def test_a_refusal_has_its_status_and_cause(client, path, body, status, message):
    answer = client.get(path) if body is None else client.post(path, body)
    assert answer.status == status
    assert message in answer.json["message" if "rerank" in path else "error"]


@pytest.mark.parametrize("path", ["/v1/rerank", "/v2/rerank"])
def test_rerank_gives_the_best_first_with_the_probability_of_a_match(client, model, path):
    chances = model.predict([RERANK["query"]] * 4, RERANK["documents"])[:, 1]
    results = client.post(path, RERANK | {"top_n": 3}).json["results"]
    assert [each["index"] for each in results] == np.argsort(-chances)[:3].tolist()
    assert [each["relevance_score"] for each in results] == near(np.sort(chances)[::-1][:3])


@pytest.mark.parametrize(
    ("document", "options"),
    [
        ({"text": "old dog", "url": "x"}, {}),
        ({"answer": "old dog", "text": "the model's own field comes first"}, {}),
        ({"b": "dog", "c": "cat", "a": "old"}, {"rank_fields": ["a", "b", "z"]}),
        ({"text": "old dog eats food"}, {"max_tokens_per_doc": 2}),
    ],
)
def test_rerank_reads_the_right_part_of_a_document_and_returns_it(client, model, document, options):
    body = RERANK | {"documents": [document], "return_documents": True} | options
    (result,) = client.post("/v1/rerank", body).json["results"]
    assert result["relevance_score"] == near(model.predict(["old man"], ["old dog"])[0, 1])
    assert result["document"] == document


def test_rerank_says_when_it_cut_a_document(client):
    body = {"model": "shop", "query": "a", "documents": ["dog " * 20, "cat"]}
    assert client.post("/v2/rerank", body).json["meta"]["warnings"][0].startswith("1 of the")


def test_a_search_gives_the_indexs_results_for_a_text_or_a_record(client):
    text = "Acme toaster Z-2033"
    expected = kmatch.search(INDEX, text, top=3, threshold=0.1)
    for query in (text, {"title": text}):
        answer = client.post(SEARCH, {"query": query, "top": 3, "threshold": 0.1}).json
        assert answer == {"query": query, "matches": expected}


KEYS = ("instances", "inputs", "signature_name", "text1", "text2", "text", "b64", "title", "top")
KEYS += ("query", "documents", "top_n", "rank_fields", "return_documents", "threshold", "name")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(value=JSON, key=st.sampled_from(KEYS))
def test_no_json_makes_the_server_fail(client, value, key):
    for path, body in (
        (PREDICT, {"inputs": {"text1": [value], "text2": ["a"]}, key: value}),
        ("/v1/models/shop:predict", {"instances": [value]}),
        ("/v1/rerank", RERANK | {"documents": [value], "return_documents": True, key: value}),
        (SEARCH, {"query": "a", key: value}),
    ):
        assert client.post(path, body).status in (200, 400)


def test_every_route_in_the_openapi_file_exists(client):
    paths = client.get("/openapi.json").json["paths"]
    assert len(paths) == 12
    for path, methods in paths.items():
        path = path.format(name="partitioned" if "indexes" in path else "mine", version=3)
        answer = client.get(path) if "get" in methods else client.post(path, {})
        assert answer.status == (200 if "get" in methods else 400), path

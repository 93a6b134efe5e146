"""The OpenAPI description of `kmatch serve`, with the names that this server holds."""

from typing import Any

from kmatch import __version__
from kmatch.matching.search.index import TOP
from kmatch.server.catalogue import Catalogue

Schema = dict[str, Any]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _some(items: Schema) -> Schema:
    return _list(items) | {"minItems": 1}


def _object(*required: str, **properties: Schema) -> Schema:
    return {"type": "object", "required": list(required), "properties": properties}


def _named(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values, "minProperties": 1}


def _any(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


_TEXT, _NUMBER, _FLAG = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
_WHOLE, _NULL, _OBJECT = {"type": "integer"}, {"type": "null"}, {"type": "object"}
_COUNT = {"type": ["integer", "null"], "minimum": 1}
_SHARE = {"type": "number", "minimum": 0, "maximum": 1}
_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_SIDE, _RECORD = _ref("TextOrRecord"), _ref("Record")
_SIGNATURE = {"enum": ["serving_default", "label_names", ""]}
_OUTPUTS = {"label": _TEXT, "probabilities": _list(_NUMBER), "score": _NUMBER, "truncated": _FLAG}
_OUTPUTS["stage"] = {"type": "integer", "enum": [1, 2]}
_PAIR = _any(_object("text1", "text2", text1=_SIDE, text2=_SIDE), _RECORD)
_PAIRS = _object("text1", "text2", text1=_some(_SIDE), text2=_some(_SIDE))

_SCHEMAS = {
    "Field": _any(_SCALAR, _list(_SCALAR)),
    "Record": _named(_ref("Field")),
    "TextOrRecord": _any(_TEXT, _RECORD),
    "PredictRequest": _any(
        _object("instances", signature_name=_SIGNATURE, instances=_some(_PAIR)),
        _object(
            "inputs", signature_name=_SIGNATURE, inputs=_any(_PAIRS, _named(_some(_ref("Field"))))
        ),
    ),
    "PredictResponse": _object(
        predictions=_list(_any(_object("truncated", **_OUTPUTS), _list(_TEXT))),
        outputs=_any(
            _object("truncated", **{name: _list(each) for name, each in _OUTPUTS.items()}),
            _list(_list(_TEXT)),
        ),
    ),
    "StatusResponse": _object(
        "model_version_status",
        model_version_status=_some(
            _object(
                version=_TEXT,
                state={"enum": ["AVAILABLE", "END"]},
                status=_object(error_code=_TEXT, error_message=_TEXT),
            )
        ),
    ),
    "MetadataResponse": _object("model_spec", "metadata", model_spec=_OBJECT, metadata=_OBJECT),
    "RerankRequest": _object(
        "query",
        "documents",
        model=_ref("ModelName"),
        query=_SIDE,
        documents=_some(_SIDE),
        top_n=_COUNT,
        max_tokens_per_doc=_COUNT,
        rank_fields=_any(_some(_TEXT), _NULL),
        return_documents=_any(_FLAG, _NULL),
    ),
    "RerankResponse": _object(
        "results",
        id=_TEXT,
        results=_some(
            _object(
                "index", "relevance_score", index=_WHOLE, relevance_score=_SHARE, document=_RECORD
            )
        ),
        meta=_object(api_version=_object(version=_TEXT), warnings=_list(_TEXT)),
    ),
    "SearchRequest": _object(
        "query", query=_SIDE, top=_COUNT | {"default": TOP}, threshold=_any(_SHARE, _NULL)
    ),
    "SearchResponse": _object(
        "query",
        "matches",
        query=_SIDE,
        matches=_list(
            _object(
                id=_TEXT, text=_TEXT, passage=_TEXT, probability=_SHARE, is_match=_FLAG, row=_OBJECT
            )
        ),
    ),
    "ServedResponse": _object("models", "indexes", models=_list(_OBJECT), indexes=_list(_OBJECT)),
    "HealthResponse": _object("status", status=_TEXT),
    "Error": _object("error", error=_TEXT),
}
_REFUSALS = {
    "400": "The request is wrong. The message says where and why.",
    "401": "The API key is missing or wrong.",
    "403": "The request names another host, or comes from another site's page.",
    "404": "Nothing is served under that name or version.",
    "408": "The request arrived too slowly.",
    "413": "The request passes a limit on size or work.",
    "429": "The queue is full. Try again after `Retry-After` seconds.",
}


def document(catalogue: Catalogue) -> Schema:
    """`GET /openapi.json`."""
    name = _in_path("name", _ref("ModelName"))
    versions = [source.current[0].number for source in catalogue.models.values()]
    version = _in_path("version", {"type": "integer", "minimum": 0, "examples": versions})
    paths = {}
    for model, parameters in (
        ("/v1/models/{name}", [name]),
        ("/v1/models/{name}/versions/{version}", [name, version]),
    ):
        paths[f"{model}:predict"] = _post("Predict", "Score pairs, as TF Serving does", parameters)
        paths[model] = _get("Status", "A model's versions", parameters)
        paths[f"{model}/metadata"] = _get("Metadata", "A model's signatures", parameters)
    for path in ("/v1/rerank", "/v2/rerank"):
        paths[path] = _post("Rerank", "Order documents for a query, as Cohere's API does", [])
    index = _in_path("name", _ref("IndexName"))
    paths["/v1/indexes/{name}:search"] = _post("Search", "Find an index's best rows", [index])
    paths["/v1/served"] = _get("Served", "The models and indexes of this server", [])
    paths["/health"] = _get("Health", "Whether the server answers", [], security=[])
    text = {"description": "Prometheus's text format", "content": {"text/plain": {}}}
    paths["/metrics"] = {"get": {"summary": "Metrics", "responses": {"200": text}}}
    names = {"ModelName": _names(list(catalogue.models))}
    names["IndexName"] = _names(list(catalogue.indexes))
    return {
        "openapi": "3.1.0",
        "info": {"title": "kmatch serve", "version": __version__},
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {
            "schemas": _SCHEMAS | names,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _names(names: list[str]) -> Schema:
    return _TEXT | {"enum": names} if names else _TEXT


def _in_path(name: str, schema: Schema) -> Schema:
    return {"name": name, "in": "path", "required": True, "schema": schema}


def _json(schema: str, **more: Any) -> Schema:
    return {"content": {"application/json": {"schema": _ref(schema)}}, **more}


def _get(kind: str, summary: str, parameters: list[Schema], **more: Any) -> Schema:
    responses = {"200": _json(f"{kind}Response", description="The answer")}
    responses |= {status: _json("Error", description=why) for status, why in _REFUSALS.items()}
    return {"get": {"summary": summary, "parameters": parameters, "responses": responses, **more}}


def _post(kind: str, summary: str, parameters: list[Schema]) -> Schema:
    body = _json(f"{kind}Request", required=True)
    return {"post": _get(kind, summary, parameters, requestBody=body)["get"]}

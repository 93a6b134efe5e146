"""Cohere's rerank API. Each of its two versions takes all that either does."""

import uuid
from typing import Any

import numpy as np

from kmatch.errors import InputError
from kmatch.inference.limits import OverLimitError
from kmatch.inference.model import Answer
from kmatch.server import values
from kmatch.server.batching import Scoring
from kmatch.server.catalogue import Catalogue, not_found
from kmatch.server.servables import ServedModel
from kmatch.tables.record_text import record_text


def rerank(catalogue: Catalogue, body: dict[str, Any], version: str, max_bytes: int) -> Scoring:
    """`POST /v1/rerank` and `/v2/rerank`: the documents' places and scores, best first."""
    served = _find(catalogue, body.get("model"))
    top = values.a_count(body.get("top_n"), "top_n")
    returns_documents = body.get("return_documents")
    if not isinstance(returns_documents, bool | None):
        raise values.wrong("return_documents", "true or false", returns_documents)
    query = served.text_of(body.get("query"), 0, "query")
    given = values.a_list(body.get("documents"), "documents")
    served.check_count(len(given))
    documents = [values.a_text_or_record(x, f"documents[{n}]") for n, x in enumerate(given)]
    texts = _texts(served, documents, body)
    if len(query) * len(texts) + sum(map(len, texts)) > max_bytes:
        raise OverLimitError(
            f"With the query counted once for each document, the request passes {max_bytes:,} "
            "characters. Send it in parts, or start the server with a higher --max-body-bytes."
        )

    def reply(answer: Answer) -> dict[str, Any]:
        predictions, truncated = answer
        scores = served.task.match_strength(predictions).clip(0, 1)
        # Where a probability rounds to 1, what is left for the others still tells rows apart.
        rest = predictions.reshape(len(texts), -1).sum(1, np.float64) - scores
        results = []
        for index in np.lexsort((rest, -scores))[:top].tolist():
            results.append({"index": index, "relevance_score": float(scores[index])})
            if returns_documents:
                found = documents[index]
                results[-1]["document"] = {"text": found} if isinstance(found, str) else found
        meta: dict[str, Any] = {"api_version": {"version": version}}
        if cut := int(truncated.sum()):
            meta["warnings"] = [f"{cut:,} of the documents were cut at the model's limits."]
        return {"id": str(uuid.uuid4()), "results": results, "meta": meta}

    return Scoring(served, [query] * len(texts), texts, reply)


def _find(catalogue: Catalogue, name: Any) -> ServedModel:
    names = list(catalogue.models)
    name = names[0] if name is None and len(names) == 1 else values.a_text(name, "model")
    if name not in catalogue.models:
        raise not_found("model", name, names)
    return catalogue.models[name].current[1]


def _texts(served: ServedModel, documents: list[Any], body: dict[str, Any]) -> list[str]:
    """What the model reads of each document."""
    fields = body.get("rank_fields")
    if fields is not None:
        names = (values.a_text(x, "rank_fields") for x in values.a_list(fields, "rank_fields"))
        fields = {name: place for place, name in enumerate(dict.fromkeys(names))}
    texts = [_text(served, x, fields, f"documents[{n}]") for n, x in enumerate(documents)]
    most = values.a_count(body.get("max_tokens_per_doc"), "max_tokens_per_doc")
    return [_first_words(text, most) for text in texts] if most else texts


def _text(served: ServedModel, document: Any, fields: dict[str, int] | None, place: str) -> str:
    if isinstance(document, str):
        return document
    if fields:
        names = sorted(filter(fields.__contains__, document), key=fields.__getitem__)
        if not names:
            raise InputError(f"{place} has none of the rank_fields.")
        return record_text([document[name] for name in names])
    own = served.model.fields
    if "text" in document and not (own and own.in_records(list(document), 1)):
        return values.a_text(document["text"], f"{place}.text")
    return served.text_of(document, 1, place)


def _first_words(text: str, most: int) -> str:
    words = text.split(maxsplit=most)
    return text if len(words) <= most else text[: -len(words[-1])]

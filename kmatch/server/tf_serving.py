"""TF Serving's REST API, with the signatures that a SavedModel of the same model has."""

from collections.abc import Callable, Mapping
from typing import Any

from starlette.exceptions import HTTPException

from kmatch.errors import InputError
from kmatch.inference.model import Answer
from kmatch.server import values
from kmatch.server.batching import Scoring
from kmatch.server.catalogue import Catalogue, Version
from kmatch.server.jobs import Work
from kmatch.server.servables import ServedModel
from kmatch.tables.field_names import lacking
from kmatch.tables.record_text import record_text

Columns = dict[str, list[Any]]

_DEFAULT, _LABEL_NAMES = "serving_default", "label_names"
_SECONDS_PER_LABEL = 1e-6


def predict(
    catalogue: Catalogue, path: Mapping[str, Any], body: dict[str, Any]
) -> Scoring | Work[Any]:
    """`POST /v1/models/NAME:predict`: `instances` give rows, and `inputs` give columns."""
    _, served = _find(catalogue, path)
    signature = values.a_text(body.get("signature_name", ""), "signature_name") or _DEFAULT
    if signature != _DEFAULT and not (signature == _LABEL_NAMES and served.model.labels):
        raise InputError(f'Serving signature name: "{signature:.80}" not found in signature def')
    has_rows = "instances" in body
    if has_rows == ("inputs" in body):
        raise InputError("The body must have one of the keys 'instances' and 'inputs'.")
    given = body["instances" if has_rows else "inputs"]
    if signature == _LABEL_NAMES:
        return _label_names(served, given, has_rows)

    columns = _columns_of_rows(served, given) if has_rows else _columns(served, given)
    place = ("instances[{1}].{0:.40}" if has_rows else "inputs.{0:.40}[{1}]").format
    texts1, texts2 = _texts(served, columns, place)

    def reply(answer: Answer) -> dict[str, Any]:
        outputs = _outputs(served, answer)
        if not has_rows:
            return {"outputs": outputs}
        rows = zip(*outputs.values(), strict=True)
        return {"predictions": [dict(zip(outputs, row, strict=True)) for row in rows]}

    return Scoring(served, texts1, texts2, reply)


def status(catalogue: Catalogue, path: Mapping[str, Any]) -> dict[str, Any]:
    """`GET /v1/models/NAME`: the version that answers, and newer ones that do not load."""
    source, wanted = catalogue.models.get(path["name"]), path.get("version")
    if source is None:
        raise HTTPException(404, f"Could not find any versions of model {path['name']}")
    states = {each.number: ("END", "UNKNOWN", why) for each, why in source.failures.items()}
    states = {source.current[0].number: ("AVAILABLE", "OK", "")} | {
        number: state for number, state in states.items() if number > source.current[0].number
    }
    listed = [
        {"version": str(n), "state": state, "status": {"error_code": code, "error_message": why}}
        for n, (state, code, why) in states.items()
        if wanted in (None, n)
    ]
    if not listed:
        raise HTTPException(404, f"Could not find version {wanted} of model {source.name}")
    return {"model_version_status": listed}


def metadata(catalogue: Catalogue, path: Mapping[str, Any]) -> dict[str, Any]:
    """`GET /v1/models/NAME/metadata`: each signature's inputs and outputs."""
    version, served = _find(catalogue, path)
    width = len(served.model.labels)
    texts = {"text1": ("DT_STRING",), "text2": ("DT_STRING",)}
    classes = {"label": ("DT_STRING",), "probabilities": ("DT_FLOAT", width)}
    outputs = (classes if width else {"score": ("DT_FLOAT",)}) | {"truncated": ("DT_BOOL",)}
    if served.model.assistant:
        outputs["stage"] = ("DT_INT32",)
    signatures = {_DEFAULT: _signature(texts, outputs)}
    if width:
        names = {"labels": ("DT_STRING", width)}
        signatures[_LABEL_NAMES] = _signature({"text": ("DT_STRING",)}, names)
    return {
        "model_spec": {"name": path["name"], "signature_name": "", "version": str(version.number)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }


def _find(catalogue: Catalogue, path: Mapping[str, Any]) -> tuple[Version, ServedModel]:
    name, wanted = path["name"], path.get("version")
    if name in catalogue.models:
        version, served = catalogue.models[name].current
        if wanted in (None, version.number):
            return version, served
    request = f"Latest({name})" if wanted is None else f"Specific({name}, {wanted})"
    raise HTTPException(404, f"Servable not found for request: {request}")


def _columns_of_rows(served: ServedModel, given: Any) -> Columns:
    rows = values.a_list(given, "instances")
    served.check_count(len(rows))
    names = values.names_of(rows[0], "instances[0]")
    for number, row in enumerate(rows):
        if not isinstance(row, dict) or row.keys() != rows[0].keys():
            raise InputError(f"instances[{number}] must be an object with the first one's keys.")
    return {name: [row[name] for row in rows] for name in names}


def _columns(served: ServedModel, given: Any) -> Columns:
    names = values.names_of(given, "inputs")
    lengths = {len(values.a_list(given[name], f"inputs.{name:.40}")) for name in names}
    if len(lengths) > 1:
        raise InputError("The lists in inputs must all have the same length.")
    served.check_count(*lengths)
    return given


def _texts(served: ServedModel, columns: Columns, place: Callable[..., str]) -> list[list[str]]:
    """Both sides' texts, from `text1` and `text2` or from the columns that the model knows."""
    if "text1" in columns and "text2" in columns:
        return [
            [served.text_of(cell, side, place(name, row)) for row, cell in enumerate(columns[name])]
            for side, name in enumerate(("text1", "text2"))
        ]
    fields, names = served.model.fields, list(columns)
    sides = fields and fields.in_pairs(names)
    if not sides:
        if fields and not fields.are_whole_texts:
            raise lacking(fields.text1 + fields.text2, names)
        raise InputError(f"Missing named input: {'text2' if 'text1' in columns else 'text1'}.")

    def checked(name: str) -> list[Any]:
        return [values.a_field(cell, place(name, row)) for row, cell in enumerate(columns[name])]

    records = (zip(*(checked(names[at]) for at in side), strict=True) for side in sides)
    return [list(map(record_text, side)) for side in records]


def _outputs(served: ServedModel, answer: Answer) -> Columns:
    predictions, truncated = answer
    flags = {"truncated": truncated.tolist()}
    if answer.stages is not None:
        flags["stage"] = answer.stages.tolist()
    if not served.model.labels:
        return {"score": predictions.tolist(), **flags}
    labels = served.model.decide(predictions)
    return {"label": labels, "probabilities": predictions.tolist(), **flags}


def _label_names(served: ServedModel, given: Any, has_rows: bool) -> Work[Any]:
    """The labels, once for each text. TF Serving lets a lone input or output go unnamed."""
    if not has_rows and isinstance(given, dict):
        given = given.get("text")
    count = len(values.a_list(given, "instances" if has_rows else "inputs.text"))
    served.check_count(count)
    key, labels = "predictions" if has_rows else "outputs", served.model.labels
    return Work(lambda: {key: [labels] * count}, count * len(labels) * _SECONDS_PER_LABEL)


def _signature(inputs: Mapping[str, tuple], outputs: Mapping[str, tuple]) -> dict[str, Any]:
    return {
        "inputs": {name: _tensor(name, *spec) for name, spec in inputs.items()},
        "outputs": {name: _tensor(name, *spec) for name, spec in outputs.items()},
        "method_name": "tensorflow/serving/predict",
    }


def _tensor(name: str, dtype: str, *sizes: int) -> dict[str, Any]:
    dimensions = [{"size": str(size), "name": ""} for size in (-1, *sizes)]
    shape = {"dim": dimensions, "unknown_rank": False}
    return {"dtype": dtype, "tensor_shape": shape, "name": f"{name}:0"}

"""The OpenAPI description of the bodies, from their msgspec types.

The routes read their bodies directly, for speed and to stream, so FastAPI cannot infer these.
"""

from __future__ import annotations

from contextlib import suppress
from copy import deepcopy
from typing import Any

import msgspec

from arcspan.document import ArcspanError
from arcspan.server.batching import Job
from arcspan.server.descriptions import ANSWERS
from arcspan.server.parse import EXAMPLE, Models, ParsedDocument, ParseRequest, parse
from arcspan.server.udpipe import Processed, ProcessRequest, process

Schema = dict[str, Any]


class ModelList(msgspec.Struct):
    models: dict[str, tuple[str, ...]]
    default_model: str


class Health(msgspec.Struct):
    status: str
    models: list[str]
    requests: int


class Fault(msgspec.Struct):
    detail: str


_JSON, _TEXT = "application/json", "text/plain"
_ERRORS = {
    "400": "A bad request.",
    "408": "The body stopped coming.",
    "413": "The body is too large.",
    "503": "The queue is full, or the server is stopping. `Retry-After` says when to try again.",
}
_PARSE_EXAMPLES: dict[str, Schema] = {
    "Raw text": {"text": EXAMPLE},
    "Words that are already split": {"sentences": [["Owls", "hunt", "."]]},
    "A sentence on each line": {"text": "Owls\nThey hunt at night", "line_breaks": "sentence"},
    "CoNLL-U with the enhanced graph": {
        "text": "She tried to leave.",
        "enhanced": True,
        "format": "conllu",
    },
    "Trees in brackets": {"text": EXAMPLE, "format": "trees"},
    "Entities as IOB2": {"text": "Maria Costa lives in Peru.", "format": "iob2"},
}


def _reference(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _types(*kinds: type) -> dict[str, Schema]:
    """The schemas of some types and of those inside them, by name."""
    return msgspec.json.schema_components(kinds, ref_template=_reference("{name}")["$ref"])[1]


def _described(kind: type) -> dict[str, Schema]:
    """As `_types`, for an answer, with the meaning of each field."""
    schemas = _types(kind)
    for name, schema in schemas.items():
        title, meanings = ANSWERS[name]
        schema["description"] = f"{title}."
        for field in meanings.keys() & schema["properties"]:
            schema["properties"][field]["description"] = meanings[field]
    return schemas


def _answer(kind: type, content: Schema) -> Schema:
    """Status 200. Swagger UI folds a schema away, so its fields also stand in Markdown tables."""
    tables = [
        f"**{ANSWERS[name][0]}**\n\n| Field | Meaning |\n|---|---|\n"
        + "".join(f"| `{field}` | {meaning} |\n" for field, meaning in ANSWERS[name][1].items())
        for name in _types(kind)
    ]
    content[_JSON]["schema"] = _reference(kind.__name__)
    return {"200": {"description": "\n".join(tables), "content": content}}


def _errors(media_type: str, schema: Schema) -> Schema:
    return {
        status: {"description": meaning, "content": {media_type: {"schema": schema}}}
        for status, meaning in _ERRORS.items()
    }


def _run(job: Job) -> Any:
    body = b"".join(job.serialise(job.parse_alone()))
    return msgspec.json.decode(body) if job.media_type == _JSON else body.decode()


def _parse_operation(models: Models) -> Schema:
    """An example is shown with the default model's answer, and left out if that has none."""
    requests = {}
    answers: Schema = {
        _JSON: {"examples": {}},
        _TEXT: {"schema": {"type": "string"}, "examples": {}},
    }
    for name, request in _PARSE_EXAMPLES.items():
        with suppress(ArcspanError):
            job = parse(msgspec.json.encode(request), models)
            answers[job.media_type]["examples"][name] = {"value": _run(job)}
            requests[name] = {"value": request}
    content = {_JSON: {"schema": _reference("ParseRequest"), "examples": requests}}
    return {
        "requestBody": {"required": True, "content": content},
        "responses": _answer(ParsedDocument, answers) | _errors(_JSON, _reference("Fault")),
    }


def _process_responses(models: Models) -> Schema:
    job = process(ProcessRequest(EXAMPLE, tokenizer="", tagger="", parser=""), models)
    return _answer(Processed, {_JSON: {"example": _run(job)}}) | _errors(_TEXT, {"type": "string"})


def describe(routes: Schema, models: Models) -> Schema:
    """Complete FastAPI's description of the routes. This parses the examples."""
    api, schemas = deepcopy(routes), _types(ParseRequest, ProcessRequest)
    for kind in (ParsedDocument, Processed, ModelList, Health, Fault):
        schemas |= _described(kind)
    paths, form = api["paths"], {"schema": _reference("ProcessRequest")}
    paths["/parse"]["post"] |= _parse_operation(models)
    responses = _process_responses(models)
    paths["/process"]["post"] |= {
        "responses": responses,
        "requestBody": {
            "content": {"application/x-www-form-urlencoded": form, "multipart/form-data": form}
        },
    }
    paths["/process"]["get"] |= {
        "responses": responses,
        "parameters": [
            {"name": name, "in": "query", "required": name == "data", "schema": schema}
            | {"description": schema["description"]}
            for name, schema in schemas["ProcessRequest"]["properties"].items()
        ],
    }
    paths["/models"]["get"]["responses"] = _answer(ModelList, {_JSON: {}})
    paths["/health"]["get"]["responses"] = _answer(Health, {_JSON: {}})
    return api | {"components": {"schemas": schemas}}

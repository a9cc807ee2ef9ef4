"""The OpenAPI description of the bodies, from their msgspec types.

The routes read their bodies directly, for speed and to stream, so FastAPI cannot infer these.
"""

from __future__ import annotations

from typing import Any

import msgspec

from arcspan.server.parse import EXAMPLE, ParsedDocument, ParseRequest
from arcspan.server.udpipe import Processed, ProcessRequest


class Fault(msgspec.Struct):
    detail: str


(_REQUEST, _DOCUMENT, _FIELDS, _PROCESSED, _FAULT), SCHEMAS = msgspec.json.schema_components(
    [ParseRequest, ParsedDocument, ProcessRequest, Processed, Fault],
    ref_template="#/components/schemas/{name}",
)
_JSON, _TEXT = "application/json", {"text/plain": {"schema": {"type": "string"}}}
_ERRORS = {"400": "A bad request.", "413": "The body is too large.", "503": "The queue is full."}


def _responses(result: dict[str, Any], error: dict[str, Any]) -> dict[str, Any]:
    return {"200": {"description": "The result.", "content": result}} | {
        status: {"description": meaning, "content": error} for status, meaning in _ERRORS.items()
    }


PARSE = {
    "requestBody": {
        "required": True,
        "content": {_JSON: {"schema": _REQUEST, "example": {"text": EXAMPLE}}},
    },
    "responses": _responses({_JSON: {"schema": _DOCUMENT}, **_TEXT}, {_JSON: {"schema": _FAULT}}),
}
_PROCESS = {"responses": _responses({_JSON: {"schema": _PROCESSED}}, _TEXT)}
_FORM = {"schema": _FIELDS}
PROCESS_POST = _PROCESS | {
    "requestBody": {
        "content": {"application/x-www-form-urlencoded": _FORM, "multipart/form-data": _FORM}
    }
}
PROCESS_GET = _PROCESS | {
    "parameters": [
        {"name": name, "in": "query", "required": name == "data", "schema": schema}
        | {"description": schema["description"]}
        for name, schema in SCHEMAS["ProcessRequest"]["properties"].items()
    ]
}

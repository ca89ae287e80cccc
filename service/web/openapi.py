"""The parts of the OpenAPI document that FastAPI cannot see for itself."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from driftline.service.files import MEDIA_TYPES, FileOptions
from driftline.service.web import documents
from driftline.service.web.access import is_public

DESCRIPTION = """
A live ensemble over data that keeps changing. Post labelled rows to `/observations` and ask
`/predict`; nothing has to be set up first. The examples run as they are, from the top of this page down.
"""
_COMPONENT = "#/components/schemas/{model}"


def row_operation(
    query: type[BaseModel],
    csv: str,
    body: type[BaseModel] | None = None,
    examples: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """`openapi_extra` for a route that reads its own query and body: a file, or JSON if `body` is given."""
    content: dict[str, Any] = {}
    if body and examples:
        content[documents.MEDIA_TYPE] = {
            "schema": body.model_json_schema(ref_template=_COMPONENT),
            "examples": {name: {"value": value} for name, value in examples.items()},
        }
    content |= {kind: {"schema": {"type": "string", "format": "binary"}} for kind in MEDIA_TYPES}
    content["text/csv"] = {"schema": {"type": "string"}, "example": csv}
    parameters = [*_parameters(query, ""), *_parameters(FileOptions, "For a file. ")]
    return {"parameters": parameters, "requestBody": {"required": True, "content": content}}


def _parameters(model: type[BaseModel], preface: str) -> list[dict[str, Any]]:
    """With no defaults: the page would send them, and they would contradict the body."""
    return [
        {
            "name": name,
            "in": "query",
            "description": preface + schema["description"],
            "schema": {
                key: value for key, value in schema.get("anyOf", [schema])[0].items() if key != "default"
            },
        }
        for name, schema in model.model_json_schema()["properties"].items()
    ]


def complete(api: FastAPI) -> None:
    """Add the keys and the schemas that `row_operation` refers to, when the document is first asked for."""
    generate = api.openapi

    def completed() -> dict[str, Any]:
        if api.openapi_schema:
            return api.openapi_schema
        document = generate()
        document["info"]["description"] = DESCRIPTION
        components = document["components"]
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in document["paths"].items():
            for operation in operations.values():
                if not is_public(path):
                    operation["security"] = [{"key": []}, {}]
                for media in operation.get("requestBody", {}).get("content", {}).values():
                    components["schemas"] |= media["schema"].pop("$defs", {})
        return document

    api.openapi = completed  # type: ignore[method-assign]

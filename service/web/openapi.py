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
    parameters = {
        name: {"name": name, "in": "query", "description": schema.pop("description", ""), "schema": schema}
        for model in (FileOptions, query)
        for name, schema in model.model_json_schema()["properties"].items()
    }
    content: dict[str, Any] = {}
    if body and examples:
        content[documents.MEDIA_TYPE] = {
            "schema": body.model_json_schema(ref_template=_COMPONENT),
            "examples": {name: {"value": value} for name, value in examples.items()},
        }
    content |= {kind: {"schema": {"type": "string", "format": "binary"}} for kind in MEDIA_TYPES}
    content["text/csv"] = {"schema": {"type": "string"}, "example": csv}
    own_first = sorted(parameters.values(), key=lambda parameter: parameter["name"] not in query.model_fields)
    return {"parameters": own_first, "requestBody": {"required": True, "content": content}}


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

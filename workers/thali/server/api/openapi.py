"""What FastAPI cannot work out for the OpenAPI document: keys, problems, bodies read by hand."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from thali.server.problems import MEDIA_TYPE
from thali_schema.complaints import Batch
from thali_schema.problems import Problem


def _reference(name: str) -> dict[str, Any]:
    return {"schema": {"$ref": f"#/components/schemas/{name}"}}


_FORM = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "text": {"type": "string"},
        "photos": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "audio": {"type": "array", "items": {"type": "string", "format": "binary"}},
        "messages": {"type": "string", "description": "A JSON array."},
        "metadata": {"type": "string", "description": "A JSON object. Other fields join it."},
    },
}
_EXAMPLE = {"id": "c-17", "text": "दाल में कीड़े थे", "metadata": {"school_id": "09150101001"}}
COMPLAINT_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/json": {**_reference("Submission"), "example": _EXAMPLE},
            "multipart/form-data": {"schema": _FORM},
        },
    }
}
BATCH_BODY = {
    "requestBody": {"required": True, "content": {"application/json": _reference("Batch")}}
}
_PROBLEM = {"description": "What went wrong.", "content": {MEDIA_TYPE: _reference("Problem")}}


def complete(app: FastAPI) -> None:
    generate = app.openapi

    def document() -> dict[str, Any]:
        found = generate()
        components = found["components"]
        _, extra = models_json_schema(
            [(Batch, "validation"), (Problem, "serialization")],
            ref_template="#/components/schemas/{model}",
        )
        components["schemas"] |= extra["$defs"]
        for unused in ("HTTPValidationError", "ValidationError"):
            components["schemas"].pop(unused, None)
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in found["paths"].items():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = _PROBLEM
                if path.startswith("/v1/"):
                    operation["security"] = [{"key": []}]
        return found

    app.openapi = document  # type: ignore[method-assign]  # FastAPI's documented way

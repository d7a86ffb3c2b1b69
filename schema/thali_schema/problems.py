"""Errors over HTTP (RFC 9457)."""

from pydantic import BaseModel, Field


class FieldProblem(BaseModel):
    field: str
    cause: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The field, where there is one, and the cause.")
    errors: list[FieldProblem] = []

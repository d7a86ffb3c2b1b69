"""The one place where errors become HTTP responses (RFC 9457)."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from thali.domain import errors
from thali_schema.problems import FieldProblem, Problem
from thali_schema.values import storable

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
EXPECTED = (errors.ThaliError, ValidationError, RequestValidationError, HTTPException)
_STATUS: Mapping[type[Exception], int] = {
    errors.Malformed: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.OutOfScope: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Erased: 410,
    errors.TooLarge: 413,
    errors.BadInput: 422,
    errors.Overloaded: 429,
    errors.ThaliError: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
_MOST_FIELDS_NAMED = 20


def problem_for(error: Exception) -> Problem:
    fields: list[FieldProblem] = []
    if isinstance(error, ValidationError | RequestValidationError):
        status, fields = 422, _invalid_fields(error.errors())
        detail = "; ".join(f"{each.field}: {each.cause}" for each in fields)
    elif isinstance(error, HTTPException):
        status, detail = error.status_code, error.detail
    elif isinstance(error, errors.ThaliError):
        status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
        detail = str(error)
        if isinstance(error, errors.BadInput) and error.field:
            fields = [FieldProblem(field=storable(error.field), cause=storable(error.cause))]
        if isinstance(error, errors.Unavailable):
            # What follows the colon names hosts and users: it is for the operator.
            log.warning("%s", error)
            detail = detail.partition(":")[0]
    else:
        status, detail = 500, "an unexpected error; the server's log has its trace"
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, detail=storable(detail), errors=fields)


def _invalid_fields(found: Sequence[Any]) -> list[FieldProblem]:
    fields = []
    for each in found[:_MOST_FIELDS_NAMED]:
        path = [str(step) for step in each["loc"]]
        if len(path) > 1 and path[0] in ("body", "query", "path"):
            del path[0]
        cause = each["msg"].removeprefix("Value error, ")
        fields.append(FieldProblem(field=storable(".".join(path)) or "body", cause=storable(cause)))
    return fields


def response_for(error: Exception) -> Response:
    problem = problem_for(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)

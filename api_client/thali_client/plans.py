"""Calls without I/O: a plan yields requests and is sent replies, so sync and async share it."""

import logging
import math
import random
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from thali_client import errors
from thali_schema.problems import FieldProblem, Problem

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

_log = logging.getLogger("thali_client")
_WORTH_RETRYING = (408, 429, 502, 503, 504)
_LONGEST_PAUSE = 10
_LONGEST_RETRY_AFTER = 300
_ERRORS = {
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    410: errors.Erased,
    429: errors.Busy,
}


@dataclass(frozen=True)
class Request:
    """Must be safe to send twice."""

    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    body: bytes | None = None
    patient: bool = False
    """Retry for as long as the server is unavailable."""
    backfill: bool = False
    """Retry for as long as the server says that its backlog is full."""


Plan: TypeAlias = Generator[Request, httpx.Response, T]
Stream: TypeAlias = Generator[Request | T, httpx.Response, None]
"""A plan that also yields items for the caller."""


class Attempts:
    """After each failed attempt at one request, gives the seconds to the next, or raises."""

    def __init__(self, request: Request, url: str, retry_seconds: float) -> None:
        self._request = request
        self._url = url
        self._allowed = math.inf if request.patient else retry_seconds
        self._failing_since: float | None = None
        self._back_off = 0.25

    def pause_after_failure(self, failure: httpx.RequestError) -> float:
        cause = str(failure) or type(failure).__name__
        return self._pause(errors.Unreachable(f"cannot reach thali at {self._url}: {cause}"), 0)

    def pause_after_refusal(self, response: httpx.Response) -> float:
        error = error_for(_problem(response))
        if response.status_code not in _WORTH_RETRYING:
            raise error
        if response.status_code == 429 and self._request.backfill:
            self._failing_since = None
        asked = response.headers.get("Retry-After", "")
        return self._pause(error, min(int(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0)

    def _pause(self, error: errors.ClientError, asked: float) -> float:
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = now
        left = self._allowed - (now - self._failing_since)
        if left <= 0:
            raise error
        pause = max(asked, min(left, self._back_off * random.uniform(0.5, 1)))
        self._back_off = min(2 * self._back_off, _LONGEST_PAUSE)
        _log.log(logging.WARNING if pause > 2 else logging.INFO, "%s; retrying", error)
        return pause


def ask(model: type[Model], request: Request) -> Plan[Model]:
    response = yield request
    try:
        return model.model_validate_json(response.content, extra="ignore")  # from a later release
    except ValidationError as error:
        raise errors.Unreachable(f"what answers at {response.url.host} is not thali") from error


def error_for(problem: Problem) -> errors.ApiError:
    usual = errors.Busy if problem.status >= 500 else errors.Invalid
    return _ERRORS.get(problem.status, usual)(problem)


@contextmanager
def checked() -> Iterator[None]:
    """Input that the server would refuse raises the same error here."""
    try:
        yield
    except ValidationError as error:
        found = [
            FieldProblem(
                field=".".join(map(str, problem["loc"])),
                cause=problem["msg"].removeprefix("Value error, "),
            )
            for problem in error.errors()
        ]
        detail = "; ".join(f"{p.field}: {p.cause}" if p.field else p.cause for p in found)
        problem = Problem(title="Unprocessable Content", status=422, detail=detail, errors=found)
        raise errors.Invalid(problem) from None


def _problem(response: httpx.Response) -> Problem:
    try:
        return Problem.model_validate_json(response.content)
    except ValidationError:  # a proxy's page, or another service's
        title = response.reason_phrase
        moved = f" to {response.headers['Location']}" if response.has_redirect_location else ""
        detail = f"{response.url.host} answered '{title}'{moved}"
        return Problem(title=title, status=response.status_code, detail=detail)

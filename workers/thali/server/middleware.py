"""Checks each request before any of its body is read."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thali.domain.errors import ThaliError
from thali.server.service import Service
from thali_schema import limits

Refuse = Callable[[Request, Exception], Awaitable[Response]]


def _too_large() -> HTTPException:
    # Not thali's own error, which FastAPI would turn into a 400 while it reads a body.
    return HTTPException(413, f"a request holds at most {limits.REQUEST_BYTES // 2**20} MB")


class AccessMiddleware:
    """Checks the key and the size, and routes on the path as it was sent."""

    def __init__(self, app: ASGIApp, service: Service, refuse: Refuse) -> None:
        self._app = app
        self._service = service
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Decoded first, the ID "a/results" would be taken for the revisions of "a".
        scope["path"] = scope["raw_path"].decode("latin-1")
        headers = Headers(scope=scope)
        try:
            if scope["path"].startswith("/v1/"):
                await self._service.check_schema_once()
                authorization = headers.get("authorization", "")
                scope["thali.caller"] = await self._service.keyring.from_header(authorization)
            if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
                raise _too_large()
        except (ThaliError, HTTPException) as error:
            refusal = await self._refuse(Request(scope), error)
            return await refusal(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.REQUEST_BYTES:
                raise _too_large()
            return message

        return await self._app(scope, receive_within_limit, send)

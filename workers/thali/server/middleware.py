"""Checks each request before any of its body is read."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from fastapi import Request, Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from thali.domain.errors import ThaliError
from thali.server import access, bodies, uploads
from thali.server.service import Service
from thali_schema import limits

log = logging.getLogger(__name__)
Refuse = Callable[[Request, Exception], Awaitable[Response]]


class AccessMiddleware:
    """Checks the key and the size, and routes on the path as it was sent."""

    def __init__(self, app: ASGIApp, service: Service, refuse: Refuse) -> None:
        self._app = app
        self._service = service
        self._refuse = refuse
        self._uploads = uploads.Uploads()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Decoded first, the ID "a/results" would be taken for the revisions of "a".
        scope["path"] = scope["raw_path"].decode("latin-1")
        headers = Headers(scope=scope)
        try:
            if scope["path"].startswith("/v1/channels/"):  # each checks its own secret and size
                return await self._app(scope, receive, send)
            await self._check(scope, headers)
            size = int(headers.get("content-length", 0))
            if size > limits.REQUEST_BYTES:
                raise uploads.too_large()
            async with AsyncExitStack() as room:
                if size > uploads.SMALL_BYTES or "transfer-encoding" in headers:
                    is_json = scope["path"] == "/v1/batches" or not bodies.is_form(headers)
                    admitted = self._uploads.admitted(scope, receive, is_json=is_json)
                    receive = await room.enter_async_context(admitted)
                await self._app(scope, receive, send)
        except ClientDisconnect:
            log.warning("an upload was cut off, and nothing of it was kept")
        except (ThaliError, HTTPException) as error:
            await (await self._refuse(Request(scope), error))(scope, receive, send)

    async def _check(self, scope: Scope, headers: Headers) -> None:
        if scope["path"].startswith("/v1/"):
            await self._service.check_schema_once()
            digest = scope["thali.key_digest"] = access.digest_in(headers.get("authorization", ""))
            scope["thali.caller"] = await self._service.keyring.from_digest(digest)

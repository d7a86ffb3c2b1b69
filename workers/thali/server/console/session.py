"""The console's session cookie, and its protection of forms against other sites (CSRF)."""

import hmac
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import Forbidden, Unauthenticated
from thali.server import access
from thali.server.service import service_of
from thali.store import sessions
from thali.store.keys import Caller
from thali_schema.words import Role

SESSION_COOKIE, LANGUAGE_COOKIE = "thali_session", "thali_language"
VISIT_COOKIE = "thali_visit"
SESSION_SECONDS = 7 * 24 * 3600


class StaleForm(Forbidden):
    """The form belongs to an earlier session, or to another site."""


def token_of(request: Request) -> str:
    """Before sign-in it belongs to no session, and only protects the sign-in form from CSRF."""
    return request.cookies.get(SESSION_COOKIE) or request.cookies.get(VISIT_COOKIE, "")


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> None:
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")


def form_token(token: str) -> str:
    return hmac.new(token.encode(), b"form", "sha256").hexdigest()


def is_from_this_site(request: Request) -> bool:
    # A page on another port or subdomain can plant a cookie, but cannot forge this header.
    return request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")


def check_form(request: Request, given: object) -> None:
    token = token_of(request)
    matches = hmac.compare_digest(str(given).encode(), form_token(token).encode())
    if not (token and matches and is_from_this_site(request)):
        raise StaleForm("this page was out of date")


def local_path(path: str) -> str:
    """Where to go next, if that is on this site."""
    is_local = path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable()
    return path if is_local else "/"


async def signed_in(request: Request) -> Caller:
    service = service_of(request)
    await service.check_schema_once()

    def look_up() -> str | None:
        with service.store.read() as connection:
            return sessions.key_of(connection, token_of(request))

    digest = await run_in_threadpool(look_up) if token_of(request) else None
    if digest is None:
        raise Unauthenticated("your session has ended: it expired, or you signed out")
    request.scope["thali.key_digest"] = digest
    caller = request.scope["thali.caller"] = await service.keyring.from_digest(digest)
    return caller


def _having(roles: frozenset[Role]) -> Callable[[Request], Coroutine[Any, Any, Caller]]:
    async def caller(request: Request) -> Caller:
        return access.permit(await signed_in(request), roles)

    return caller


Anyone = Annotated[Caller, Depends(signed_in)]
Reader = Annotated[Caller, Depends(_having(access.READERS))]
Sender = Annotated[Caller, Depends(_having(access.SENDERS))]
Reviewer = Annotated[Caller, Depends(_having(access.REVIEWERS))]
Admin = Annotated[Caller, Depends(_having(access.ADMINS))]

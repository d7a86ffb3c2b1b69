"""Signing in by key or by link, signing out, and the choice of language."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from thali.server.console import pages, session
from thali.server.service import Shared
from thali.store import keys, sessions
from thali.store.sessions import Kind

router = pages.new_router()
Field = Annotated[str, Form()]
_YEAR_SECONDS = 365 * 24 * 3600


@router.get("/sign-in")
def sign_in_page(request: Request, link: str = "", to: str = "/") -> Response:
    """A link is spent only by the form, so a messenger's preview of it does not use it up."""
    token = session.token_of(request) or sessions.new_token()
    values = {"link": link, "to": to, "refusal": None, "csrf": session.form_token(token)}
    response = pages.render(request, "sign_in.html", 200, **values)
    session.set_cookie(request, response, session.SESSION_COOKIE, token, session.SESSION_SECONDS)
    return response


@router.post("/sign-in")
def sign_in(
    request: Request,
    service: Shared,
    csrf: Field = "",
    key: Field = "",
    link: Field = "",
    to: Field = "/",
) -> Response:
    session.check_form(request, csrf)
    service.store.check_schema()
    with service.store.write() as connection:
        digest = sessions.end(connection, Kind.LINK, link) if link else keys.digest_of(key.strip())
        if digest is None or keys.find(connection, digest) is None:
            refusal = "link" if link else "key"
            return pages.render(request, "sign_in.html", 403, link="", to=to, refusal=refusal)
        sessions.end(connection, Kind.SESSION, session.token_of(request))
        token = sessions.start(connection, Kind.SESSION, digest, session.SESSION_SECONDS)
    response = pages.see(session.local_path(to))
    session.set_cookie(request, response, session.SESSION_COOKIE, token, session.SESSION_SECONDS)
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Shared, csrf: Field = "") -> Response:
    session.check_form(request, csrf)
    with service.store.write() as connection:
        sessions.end(connection, Kind.SESSION, session.token_of(request))
    response = pages.see("/sign-in")
    response.delete_cookie(session.SESSION_COOKIE)
    response.headers["Clear-Site-Data"] = '"cache", "storage"'  # the phone may be shared
    return response


@router.get("/language/{code}")
def choose_language(request: Request, code: Literal["en", "hi"], to: str = "/") -> Response:
    response = pages.see(session.local_path(to))
    session.set_cookie(request, response, session.LANGUAGE_COOKIE, code, _YEAR_SECONDS)
    return response

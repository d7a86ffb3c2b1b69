"""Signing in by key or by link, signing out, and the choice of language."""

from typing import Annotated, Literal

from fastapi import Form, Request, Response

from thali.domain.errors import Unauthenticated
from thali.server.console import failures, pages, session
from thali.server.console.drafts import Draft
from thali.server.service import Service, Shared
from thali.store import keys, sessions
from thali.store.sessions import Kind

router = pages.new_router()
Field = Annotated[str, Form()]
_YEAR_SECONDS = 365 * 24 * 3600
_SPENT_LINK = "This link was already used or has expired. Ask for a new one, or use your key."


def _came_by(request: Request, service: Service, link: str) -> bool:
    """A link that has signed this browser in leads on, after Back or a late tap."""
    if not link:
        return False
    with service.store.read() as connection:
        return sessions.began_with(connection, session.token_of(request), link)


@router.get("/sign-in")
def sign_in_page(request: Request, service: Shared, link: str = "", to: str = "/") -> Response:
    """A link is spent only by the form, so a messenger's preview of it does not use it up."""
    if _came_by(request, service, link):
        return pages.see(session.local_path(to))
    return failures.sign_in_page(request, 200, [], link=link, to=to)


@router.post("/sign-in")
def sign_in(
    request: Request,
    service: Shared,
    csrf: Field = "",
    key: Field = "",
    link: Field = "",
    to: Field = "/",
    draft: Field = "",
) -> Response:
    service.store.check_schema()
    if _came_by(request, service, link):
        return pages.see(session.local_path(to))
    session.check_form(request, csrf)
    if not (link or key):
        raise Unauthenticated("you are not signed in yet")
    browser = session.token_of(request)
    with service.store.write() as connection:
        digest = sessions.claim(connection, link, browser) if link else keys.digest_of(key.strip())
        if digest is None or (caller := keys.find(connection, digest)) is None:
            raise Unauthenticated(_SPENT_LINK if link else "This key is unknown or revoked.")
        sessions.end(connection, browser)
        token = sessions.start(connection, Kind.SESSION, digest, session.SESSION_SECONDS, link)
    if carried := Draft.unpack(draft):
        request.scope["thali.caller"] = caller
        unsaved = failures.Unsaved(carried, [], needs_only_a_press=True)
        response = failures.form_again(request, unsaved, 200, csrf=session.form_token(token))
    else:
        response = pages.see(session.local_path(to))
    session.set_cookie(request, response, session.SESSION_COOKIE, token, session.SESSION_SECONDS)
    response.delete_cookie(session.VISIT_COOKIE)
    return response


@router.post("/sign-out")
def sign_out(request: Request, service: Shared, csrf: Field = "") -> Response:
    if session.SESSION_COOKIE not in request.cookies:  # signed out in another tab
        return pages.see("/sign-in")
    session.check_form(request, csrf)
    with service.store.write() as connection:
        sessions.end(connection, session.token_of(request))
    response = pages.see("/sign-in")
    response.delete_cookie(session.SESSION_COOKIE)
    response.delete_cookie(session.VISIT_COOKIE)
    response.headers["Clear-Site-Data"] = '"cache", "storage"'  # the phone may be shared
    return response


@router.get("/language/{code}")
def choose_language(request: Request, code: Literal["en", "hi"], to: str = "/") -> Response:
    response = pages.see(session.local_path(to))
    session.set_cookie(request, response, session.LANGUAGE_COOKIE, code, _YEAR_SECONDS)
    return response

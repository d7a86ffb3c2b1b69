"""Renders pages, and gives every console response its security headers."""

from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from thali.domain.places.area import TIERS
from thali.server import access
from thali.server.console import names, session
from thali.server.console.language import Language
from thali.triage import views
from thali_schema.fields import field_named
from thali_schema.words import CATEGORIES, LEVELS, Outcome

_DONE_COOKIE = "thali_done"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "media-src 'self' blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # an address can hold a search
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def complaint_path(complaint_id: str) -> str:
    return f"/complaints/{quote(complaint_id, safe='')}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(path=complaint_path, brief=views.brief)
    templates.globals.update(LEVELS=LEVELS, OUTCOMES=Outcome, VERSION=version("thali"))
    templates.globals.update(CATEGORIES=CATEGORIES, TIERS=TIERS, field_named=field_named)
    templates.globals.update(FIELDS=names.FIELDS, NAMES=names.NAMES)
    return templates


def language_of(request: Request) -> Language:
    wanted = request.cookies.get(session.LANGUAGE_COOKIE) or request.headers.get("accept-language")
    return Language("hi" if wanted and wanted[:2] == "hi" else "en")


def address_of(request: Request) -> str:
    """The page to come back to after signing in. For a form that was posted, it is the queue."""
    query = request.scope["query_string"].decode("latin-1")
    path: str = request.scope["path"]
    return "/" if request.method != "GET" else f"{path}?{query}" if query else path


def is_for_script(request: Request) -> bool:
    return "thali-script" in request.headers


def render(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    caller = request.scope.get("thali.caller")
    role = caller and caller.role
    # A refresh in another tab must not use up the confirmation.
    is_shown = caller and not is_for_script(request)
    told = request.cookies.get(_DONE_COOKIE, "") if is_shown else ""
    done, done_to, done_place, *_ = map(unquote, f"{told}::".split(":"))
    common: dict[str, object] = {
        "t": language_of(request),
        "caller": caller,
        "may_read": role in access.READERS,
        "may_send": role in access.SENDERS,
        "may_review": role in access.REVIEWERS,
        "is_admin": role in access.ADMINS,
        "csrf": session.form_token(session.token_of(request)),
        "here": address_of(request),
        "unsaved": None,
        "options": {},
        "now": datetime.now(UTC),
        "done": done,
        "done_to": done_to and session.local_path(done_to),
        "done_place": done_place,
    }
    response = HTMLResponse(_templates().get_template(template).render(common | values), status)
    if done:
        response.delete_cookie(_DONE_COOKIE)
    return response


def see_done(
    request: Request, path: str, action: str, subject: str = "", place: str = ""
) -> Response:
    """The page at `path` confirms the action once, with a link to the `subject`'s page."""
    response = see(path)
    told = ":".join(quote(each, safe="") for each in (action, subject, place[:120]))
    session.set_cookie(request, response, _DONE_COOKIE, told, 60)
    return response


def see(path: str) -> Response:
    return RedirectResponse(path, 303)


def protect(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        answer = super().get_route_handler()

        async def answer_as_a_page(request: Request) -> Response:
            response = await answer(request)
            if response.status_code == 303 and is_for_script(request):
                response.status_code = 200  # forms.js goes there itself, so the page loads once
            return protect(response)

        return answer_as_a_page


def new_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)

"""The page for any request that fails. If it was a form, the page gives back what was typed."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from thali.domain.errors import ThaliError, Unauthenticated
from thali.server import problems
from thali.server.console import alert_rules, drafts, filing, pages, refusals, session
from thali.server.console.drafts import Draft
from thali.store import sessions


@dataclass(frozen=True, slots=True)
class Unsaved:
    draft: Draft
    causes: list[str]
    needs_only_a_press: bool = False
    another_key_may_help: bool = False


async def answer(request: Request, error: Exception) -> Response:
    response = pages.protect(await _page_for(request, error))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


async def _page_for(request: Request, error: Exception) -> Response:
    signed_out, is_stale = isinstance(error, Unauthenticated), isinstance(error, session.StaleForm)
    if signed_out and request.method != "POST":
        back = pages.address_of(request)
        return pages.see("/sign-in" + ("" if back == "/" else f"?{urlencode({'to': back})}"))
    status = 403 if signed_out else problems.problem_for(error).status
    causes = refusals.explain(pages.language_of(request), error, status)
    if status < 500 and not signed_out and "thali.caller" not in request.scope:
        with suppress(ThaliError):  # the page's header shows who is signed in, if anyone is
            await session.signed_in(request)

    path = request.scope["path"]
    fields, had_files = await drafts.posted(request)
    if path == "/sign-in" and request.method == "POST":
        draft = Draft.unpack(fields.get("draft", ""))
        if draft and is_stale and "thali.caller" in request.scope:  # signed in from another tab
            return form_again(request, Unsaved(draft, [], needs_only_a_press=True), status)
        link = "" if signed_out else fields.get("link", "")
        return sign_in_page(request, status, causes, draft, link, fields.get("to", "/"))
    is_of_rules = path.startswith(alert_rules.PATH)  # a rule's address may hold a password
    is_form = bool(fields) and path != "/sign-out" and not is_of_rules
    draft = drafts.of_form(path, fields, had_files) if is_form else None
    if signed_out:
        return sign_in_page(request, status, causes, draft, to=path if is_of_rules else "/")
    if draft is None:
        return pages.render(request, "problem.html", status, status=status, causes=causes)
    unsaved = Unsaved(draft, causes, is_stale, status in (403, 404) and not is_stale)
    return form_again(request, unsaved, status)


def form_again(request: Request, unsaved: Unsaved, status: int, **values: object) -> Response:
    """Nothing is sent until she presses its button."""
    if unsaved.draft.address == "/new":
        return filing.form(request, unsaved.draft.typed, status, unsaved=unsaved, **values)
    return pages.render(
        request, "unsaved_note.html", status, status=status, unsaved=unsaved, **values
    )


def sign_in_page(
    request: Request,
    status: int,
    causes: list[str],
    draft: Draft | None = None,
    link: str = "",
    to: str = "/",
) -> Response:
    """It carries a draft unseen, as the phone may be in other hands by now."""
    token = session.token_of(request) or sessions.new_token()
    response = pages.render(
        request,
        "sign_in.html",
        status,
        causes=causes,
        unsaved=draft and Unsaved(draft, causes),
        link=link,
        to=to,
        csrf=session.form_token(token),
    )
    if not session.token_of(request):
        session.set_cookie(request, response, session.VISIT_COOKIE, token, session.SESSION_SECONDS)
    return response

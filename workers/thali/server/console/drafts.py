"""What was typed into a form that was not saved. It goes back in the reply, and nowhere else."""

from contextlib import suppress
from email import message_from_bytes
from urllib.parse import parse_qsl

from fastapi import Request
from pydantic import BaseModel, ValidationError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thali.server.console import session

_KEPT_BYTES = 2**18  # the longest text fits, however it is encoded; forms put their files last
_NEVER_SENT_AGAIN = ("csrf", "action", "candidate", "key", "link")


class Draft(BaseModel):
    address: str
    typed: dict[str, str]
    had_files: bool = False

    @classmethod
    def unpack(cls, packed: str) -> "Draft | None":
        """The sign-in form carries a draft as JSON."""
        with suppress(ValidationError):
            draft = cls.model_validate_json(packed)
            return draft if draft.address == session.local_path(draft.address) else None
        return None


class _BodyStart:
    """Passes a body on, and keeps its start: the whole may be unread, spent or too large."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._kept = b""
        self._has_more = True

    async def __call__(self) -> Message:
        message = await self._receive()
        self._kept += message.get("body", b"")[: _KEPT_BYTES - len(self._kept)]
        self._has_more = message.get("more_body", False)
        return message

    async def read(self) -> bytes:
        while self._has_more and len(self._kept) < _KEPT_BYTES:
            await self()
        return self._kept


class DraftMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and not scope["path"].startswith("/v1/"):
            receive = scope["thali.body_start"] = _BodyStart(receive)
        await self._app(scope, receive, send)


async def posted(request: Request) -> tuple[dict[str, str], bool]:
    """The fields of a form from this site, and whether it had files."""
    start: _BodyStart | None = request.scope.get("thali.body_start")
    if start is None or not session.is_from_this_site(request):
        return {}, False
    body, kind = await start.read(), request.headers.get("content-type", "")
    if not kind.startswith("multipart/"):
        return dict(parse_qsl(body.decode(errors="replace"))), False
    fields, had_files = {}, False
    # Unlike the server's own parser, this one takes a body that is cut short.
    with suppress(RecursionError):
        for part in message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).walk():
            name = part.get_param("name", header="content-disposition")
            if part.get_filename():
                had_files = True
            elif isinstance(name, str) and isinstance(
                value := part.get_payload(decode=True), bytes
            ):
                fields[name] = value.decode(errors="replace")
    return fields, had_files


def of_form(address: str, fields: dict[str, str], had_files: bool) -> Draft:
    """Without the button that was pressed: a forged form must not come back one tap from acting."""
    typed = {name: value for name, value in fields.items() if name not in _NEVER_SENT_AGAIN}
    return Draft(address=session.local_path(address), typed=typed, had_files=had_files)

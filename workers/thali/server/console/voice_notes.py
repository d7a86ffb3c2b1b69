"""A complaint's voice notes, for the players on its page."""

from typing import Annotated

from fastapi import Path, Request, Response

from thali.server import voice_notes
from thali.server.console import pages
from thali.server.console.session import Reader
from thali.server.service import Id, Shared

router = pages.new_router()


@router.get("/complaints/{id}/audio/{n}")
async def voice_note(
    request: Request,
    service: Shared,
    caller: Reader,
    complaint_id: Id,
    n: Annotated[int, Path(ge=0)],
) -> Response:
    return await voice_notes.answer(request, service, caller.scope, complaint_id, n)

"""The route that serves a complaint's voice notes."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from thali.server import voice_notes
from thali.server.service import Id, Reader, Shared

router = APIRouter(prefix="/v1", tags=["complaints"])


@router.get(
    "/complaints/{id}/audio/{n}",
    response_class=Response,
    responses={200: {"content": {"audio/mpeg": {}}}},
)
async def get_voice_note(
    request: Request,
    service: Shared,
    caller: Reader,
    complaint_id: Id,
    n: Annotated[int, Path(ge=0)],
) -> Response:
    """A voice note as an MP3 with no tags. The first is number 0."""
    return await voice_notes.answer(request, service, caller.scope, complaint_id, n)

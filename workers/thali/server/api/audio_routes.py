"""The route that serves a complaint's voice notes."""

import re
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.decoding.sound import playable
from thali.domain.errors import BadInput, NotFound
from thali.server.service import Id, Reader, Shared
from thali.store import complaints

router = APIRouter(prefix="/v1", tags=["complaints"])
_RANGE = re.compile(r"bytes=(\d{1,12})-(\d{0,12})")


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

    def cleaned() -> tuple[bytes, str]:
        with service.store.read() as connection:
            row = complaints.find(connection, complaint_id, caller.scope)
            original = service.store.photos.voice_note(connection, row.key, n)
        try:
            return playable(original)
        except BadInput as error:
            raise NotFound(f"this voice note could not be read: {error.cause}", "n") from error

    async with request.app.state.decoders:
        sound, media_type = await run_in_threadpool(cleaned)
    headers = {"Cache-Control": "no-store", "Accept-Ranges": "bytes"}
    # Safari plays nothing from a server that cannot give a range.
    if wanted := _RANGE.fullmatch(request.headers.get("range", "")):
        first, last = int(wanted[1]), min(int(wanted[2] or len(sound)), len(sound) - 1)
        if first <= last:
            headers["Content-Range"] = f"bytes {first}-{last}/{len(sound)}"
            return Response(sound[first : last + 1], 206, headers, media_type)
    return Response(sound, headers=headers, media_type=media_type)

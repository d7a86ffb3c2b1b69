"""Answers a player's request for a voice note, for the API and the console."""

import re
from functools import lru_cache

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool

from thali.decoding.sound import playable
from thali.domain.errors import BadInput, NotFound
from thali.server.service import Service
from thali.store import complaints
from thali.store.scope import Scope

_RANGE = re.compile(r"bytes=(?:(\d{1,12})-(\d{0,12})|-(\d{1,12}))")
# A player asks for one note range by range. Each request still has to find the original.
_playable = lru_cache(maxsize=2)(playable)


async def answer(
    request: Request, service: Service, scope: Scope, complaint_id: str, n: int
) -> Response:
    def cleaned() -> tuple[bytes, str]:
        with service.store.read() as connection:
            row = complaints.find(connection, complaint_id, scope)
            original = service.store.photos.voice_note(connection, row.key, n)
        try:
            return _playable(original)
        except BadInput as error:
            raise NotFound(f"this voice note could not be read: {error.cause}", "n") from error

    async with request.app.state.players:
        sound, media_type = await run_in_threadpool(cleaned)
    return _in_range(request.headers.get("range", ""), sound, media_type)


def _in_range(header: str, sound: bytes, media_type: str) -> Response:
    """Safari plays nothing from a server that cannot give a range."""
    headers, size = {"Cache-Control": "no-store", "Accept-Ranges": "bytes"}, len(sound)
    if not (wanted := _RANGE.fullmatch(header)):
        return Response(sound, 200, headers, media_type)
    start, end, tail = wanted.groups()
    first = int(start) if start else max(0, size - int(tail))
    last = min(int(end or size), size - 1)
    if first > last:
        return Response(None, 416, headers | {"Content-Range": f"bytes */{size}"})
    headers["Content-Range"] = f"bytes {first}-{last}/{size}"
    return Response(sound[first : last + 1], 206, headers, media_type)

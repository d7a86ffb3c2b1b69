"""A complaint's photos, as pages show them."""

from typing import Annotated, Literal

from fastapi import Path, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.decoding.jobs import clean_jpeg
from thali.decoding.pool import FOR_SERVING
from thali.domain.errors import BadInput, NotFound
from thali.server.console import pages
from thali.server.console.session import Reader
from thali.server.service import Id, Shared
from thali.store import complaints, photos

router = pages.new_router()
_PHOTO_SIDES = {"small": 240, "large": 1600}


@router.get("/complaints/{id}/photos/{n}")
async def photo(
    request: Request,
    service: Shared,
    caller: Reader,
    complaint_id: Id,
    n: Annotated[int, Path(ge=0)],
    size: Literal["small", "large"] = "large",
) -> Response:
    """The browser may keep it, but must ask each time whether it may still be shown."""

    def answer() -> Response:
        with service.store.read() as connection:
            key = complaints.find(connection, complaint_id, caller.scope).key
            headers = {"Cache-Control": "private, no-cache"}
            if n < len(shown := photos.shown(photos.load(connection, [key])[key])):
                headers["ETag"] = f'"{shown[n].digest}"'
                if request.headers.get("if-none-match") == headers["ETag"]:
                    return Response(status_code=304, headers=headers)
            original = service.store.photos.numbered(connection, key, n)
        try:
            served = FOR_SERVING.run(clean_jpeg, original, _PHOTO_SIDES[size])
        except BadInput as error:
            raise NotFound(error.cause) from error
        return Response(served, 200, headers, "image/jpeg")

    async with request.app.state.decoders:
        return await run_in_threadpool(answer)

"""The route that serves a complaint's photos."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from starlette.concurrency import run_in_threadpool

from thali.decoding.jobs import clean_jpeg
from thali.decoding.pool import FOR_SERVING
from thali.domain.errors import BadInput, NotFound
from thali.server.service import Id, Reader, Shared
from thali.store import complaints

router = APIRouter(prefix="/v1", tags=["complaints"])


@router.get(
    "/complaints/{id}/photos/{n}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
async def get_photo(
    request: Request,
    service: Shared,
    caller: Reader,
    complaint_id: Id,
    n: Annotated[int, Path(ge=0)],
) -> Response:
    """A photo as an upright JPEG with no EXIF. The first is number 0."""

    def cleaned() -> bytes:
        with service.store.read() as connection:
            row = complaints.find(connection, complaint_id, caller.scope)
            original = service.store.photos.numbered(connection, row.key, n)
        try:
            return FOR_SERVING.run(clean_jpeg, original)
        except BadInput as error:
            raise NotFound(f"this photo could not be read: {error.cause}", "n") from error

    async with request.app.state.decoders:  # the others wait with no thread, and no file in memory
        served = await run_in_threadpool(cleaned)
    return Response(served, media_type="image/jpeg", headers={"Cache-Control": "no-store"})

"""Request bodies, as submissions."""

import json
from typing import Any

from fastapi import Request
from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, UploadFile

from thali.domain.errors import BadInput, Malformed, TooLarge
from thali.domain.photos import check_photo
from thali.domain.sound import check_sound
from thali_schema import limits, values
from thali_schema.complaints import Submission

_SMALL_BYTES = 50_000  # parsing these is quicker than handing them to a thread
_MOST_FILES = limits.PHOTOS + limits.VOICE_NOTES
_WRITTEN = ("id", "text", "messages", "metadata")
_MOST_FIELD_BYTES = 7 * limits.METADATA_CHARACTERS  # JSON may spell a character in six


class _UncheckedBatch(values.Request):
    complaints: list[Any] = Field(max_length=limits.BATCH_COMPLAINTS)
    backfill: bool = False


def _parse_json(document: bytes | bytearray | str, field: str) -> Any:
    # Unlike the faster parsers, this one takes NaN and lone surrogates, which are then tidied.
    try:
        return json.loads(document)
    except (ValueError, RecursionError) as error:
        cause = str(error) if isinstance(error, ValueError) else "it is nested too deeply"
        raise Malformed(f"not valid JSON: {cause}", field) from error


async def read_body(request: Request) -> bytearray:
    """Unlike `request.body()`, it leaves no copy behind once the caller is done with it."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
    return body


def _take_json(body: bytearray) -> Any:
    document = _parse_json(body, "body")
    body.clear()
    return document


def is_form(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_submission(request: Request) -> Submission:
    if is_form(request.headers):
        return Submission.model_validate(await read_form(request))
    body = await read_body(request)
    if len(body) < _SMALL_BYTES:
        return Submission.model_validate(_take_json(body))
    return await run_in_threadpool(lambda: Submission.model_validate(_take_json(body)))


async def read_form(request: Request) -> dict[str, Any]:
    """Files are photos or voice notes. `metadata` is a JSON object; any other field joins it."""
    found: dict[str, Any] = {}
    files: dict[str, list[bytes | str]] = {"photos": [], "audio": []}
    async with request.form(max_fields=limits.FIELDS + 2 * _MOST_FILES) as form:
        for name, value in form.multi_items():
            given = await value.read() if isinstance(value, UploadFile) else value
            is_file = isinstance(value, UploadFile) and name not in _WRITTEN
            if is_file or name in ("photo", "photos", "audio"):
                if given or getattr(value, "filename", None):  # skips an empty file input
                    files[_kind_of(name, given)].append(given)
            elif len(given) > _MOST_FIELD_BYTES:
                raise TooLarge("is larger than any text or metadata may be", name)
            elif name in found:
                raise BadInput("is given twice", name)
            else:
                found[name] = given.decode(errors="replace") if isinstance(given, bytes) else given
    complaint_id, text = found.pop("id", None) or None, found.pop("text", None)
    written = found.pop("messages", None)
    metadata = _parse_json(found.pop("metadata", None) or "{}", "metadata")
    if not isinstance(metadata, dict):
        raise BadInput("must be a JSON object", "metadata")
    if twice := sorted(metadata.keys() & found.keys()):
        raise BadInput("is given twice", f"metadata.{twice[0]}")
    said = {"text": text, "messages": _parse_json(written or "[]", "messages")}
    return {"id": complaint_id, **said, **files, "metadata": metadata | found}


def _kind_of(name: str, file: bytes | str) -> str:
    is_sound = isinstance(file, bytes) and check_photo(file) and not check_sound(file)
    return "audio" if name == "audio" or is_sound else "photos"


def parse_batch(body: bytearray) -> tuple[list[Submission | tuple[Any, ValidationError]], bool]:
    """Each item, or its ID as given and its error; and whether the batch is backfill."""
    batch = _UncheckedBatch.model_validate(_take_json(body))
    items: list[Submission | tuple[Any, ValidationError]] = []
    for item in batch.complaints:
        try:
            items.append(Submission.model_validate(item))
        except ValidationError as error:
            items.append((item.get("id") if isinstance(item, dict) else None, error))
    return items, batch.backfill

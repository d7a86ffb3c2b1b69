"""Bounds the memory that requests' bodies take, however many arrive at once.

A large body is first received whole, on disk if need be, so that a slow phone holds up nobody.
It then waits for room to be parsed in.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile

import numpy as np
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from thali.domain.errors import Unavailable
from thali_schema import limits

SMALL_BYTES = 2**16  # these need no bounds
_SPOOLED_BYTES = 32 * 2**20  # of all that is arriving; the rest goes to files with no name
_ROOM_BYTES = 96 * 2**20
_ROOM_FOR_ONE = 64 * 2**20  # so that a complaint with a photo fits beside the largest request
_BYTES_PER_VALUE = 50  # what a parsed value weighs, against a byte of a photo
_CHUNK_BYTES = 2**20


def too_large(cause: str = f"{limits.REQUEST_BYTES // 2**20} MB") -> HTTPException:
    # Not thali's own error, which FastAPI would turn into a 400 while it reads a body.
    return HTTPException(413, f"a request holds at most {cause}")


def _values_in(chunk: bytes) -> int:
    """Commas and opening brackets: never fewer than the values that JSON would make of it."""
    codes = np.frombuffer(chunk, np.uint8)
    return sum(int(np.count_nonzero(codes == mark)) for mark in b",[{")


class Uploads:
    def __init__(self) -> None:
        self._spooled = self._parsed = 0
        self._waiting: dict[asyncio.Event, int] = {}  # with their weights

    @asynccontextmanager
    async def admitted(
        self, scope: Scope, receive: Receive, *, is_json: bool
    ) -> AsyncIterator[Receive]:
        """Gives the body again, once there is room for it."""
        with SpooledTemporaryFile() as spool, ExitStack() as held:
            try:
                size, weight = await self._receive(receive, spool, held, is_json=is_json)
            except OSError as error:
                with suppress(OSError):  # closing writes what is left
                    spool.close()
                raise Unavailable(f"the API has no room for an upload: {error}") from error
            await self._take_room(min(weight, _ROOM_FOR_ONE), held)
            scope["thali.release"] = held.close
            spool.seek(0)

            async def receive_again() -> Message:
                if spool.closed:
                    return await receive()
                body = spool.read(_CHUNK_BYTES)
                if not (has_more := spool.tell() < size):
                    spool.close()
                return {"type": "http.request", "body": body, "more_body": has_more}

            yield receive_again

    async def _receive(
        self,
        receive: Receive,
        spool: SpooledTemporaryFile[bytes],
        held: ExitStack,
        *,
        is_json: bool,
    ) -> tuple[int, int]:
        size = values = 0
        is_ascii = has_more = in_memory = True
        while has_more:
            if (message := await receive())["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, has_more = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            if size > limits.REQUEST_BYTES:
                raise too_large()
            if is_json:
                values, is_ascii = values + _values_in(chunk), is_ascii and chunk.isascii()
                if values > limits.JSON_VALUES:
                    raise too_large(f"{limits.JSON_VALUES:,} commas and brackets")
            if in_memory := in_memory and self._spooled + len(chunk) <= _SPOOLED_BYTES:
                self._spooled += len(chunk)
                held.callback(self._unspool, len(chunk))
            else:
                spool.rollover()
            spool.write(chunk)
        # One letter outside ASCII makes Python widen every character of the document.
        return size, size * (1 if is_ascii else 2) + _BYTES_PER_VALUE * values

    def _unspool(self, size: int) -> None:
        self._spooled -= size

    async def _take_room(self, weight: int, held: ExitStack) -> None:
        while self._parsed + weight > _ROOM_BYTES:
            freed = asyncio.Event()
            self._waiting[freed] = weight
            await freed.wait()
        self._parsed += weight
        held.callback(self._free, weight)

    def _free(self, weight: int) -> None:
        self._parsed -= weight
        for freed in sorted(self._waiting, key=self._waiting.__getitem__):
            freed.set()
        self._waiting.clear()


def release(request: Request) -> None:
    """Its body is done with, though its reply is held."""
    if free := request.scope.get("thali.release"):
        free()

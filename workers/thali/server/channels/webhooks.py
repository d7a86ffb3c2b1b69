"""What the channels' routes share. They take no key, so each proves its caller in its own way."""

import hmac
import json
from typing import Any

from fastapi import Request

from thali.domain.errors import Malformed, NotFound, TooLarge

_MOST_BYTES = 4 * 2**20  # Meta's largest is 3 MB


def require(secret: str) -> str:
    if not secret:
        raise NotFound("this channel is not set up")
    return secret


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise TooLarge(f"a channel's request holds at most {_MOST_BYTES // 2**20} MB")
    return bytes(body)


def parse(body: bytes) -> dict[str, Any]:
    try:
        found = json.loads(body.decode("utf-8-sig", errors="replace"), strict=False)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise Malformed("must be a JSON object", "body")
    return found

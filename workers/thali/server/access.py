"""Who is calling, and what their role allows."""

import asyncio
import time

from fastapi import Request
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from thali.domain.errors import Forbidden, Unauthenticated
from thali.store import keys
from thali.store.keys import Caller
from thali.store.store import Store
from thali_schema.words import Role

SENDERS = frozenset({Role.INGEST, Role.REVIEW, Role.ADMIN})
READERS = frozenset({Role.READ, Role.REVIEW, Role.ADMIN})
REVIEWERS = frozenset({Role.REVIEW, Role.ADMIN})
ADMINS = frozenset({Role.ADMIN})


class Keyring:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, tuple[Caller, float]] = {}
        self._asked: dict[str, asyncio.Future[Caller]] = {}

    async def from_digest(self, digest: str) -> Caller:
        if (known := self._known.get(digest)) and time.monotonic() < known[1]:
            return known[0]
        if digest not in self._asked:  # a sender's many connections share one look-up
            asked = asyncio.ensure_future(run_in_threadpool(self._look_up, digest))
            asked.add_done_callback(lambda _: self._asked.pop(digest))
            self._asked[digest] = asked
        return await asyncio.shield(self._asked[digest])

    def _look_up(self, digest: str) -> Caller:
        clock = time.monotonic()
        with self._store.read() as connection:
            caller = look_up(connection, digest)
        self._known[digest] = caller, clock + keys.CACHE_SECONDS
        return caller


def digest_in(authorization: str) -> str:
    scheme, _, key = authorization.partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Unauthenticated("send a key in the header 'Authorization: Bearer KEY'")
    return keys.digest_of(key.strip())


def look_up(connection: Connection, digest: str) -> Caller:
    if (caller := keys.find(connection, digest)) is None:
        raise Unauthenticated("this key is unknown or revoked")
    return caller


def permit(caller: Caller, roles: frozenset[Role]) -> Caller:
    if caller.role not in roles:
        needed = " or ".join(role for role in Role if role in roles)
        raise Forbidden(f"this needs a key with the role {needed}, not {caller.role}")
    return caller


def caller_of(request: Request, roles: frozenset[Role]) -> Caller:
    return permit(request.scope["thali.caller"], roles)

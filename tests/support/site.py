"""The console on a real port, over a rig, so that a browser's test decides what is scored when."""

import asyncio
import threading

from sqlalchemy import select, update

from thali.server.app import build_app
from thali.server.service import Service
from thali.store import keys, sessions
from thali.store.dialects import now
from thali.store.scope import Scope
from thali_schema.db import tables
from thali_schema.words import Role


class Site:
    """The console over the rig's database. A test can hold back its replies to forms."""

    def __init__(self, rig):
        self.rig, self.app = rig, build_app(Service(rig.store, rig.wake))
        self.posts, self.may_reply = [], threading.Event()
        self.may_reply.set()

    async def __call__(self, scope, receive, send):
        async def send_when_allowed(message):
            if scope["method"] == "POST" and message["type"] == "http.response.start":
                self.posts.append(scope["path"])
                await asyncio.to_thread(self.may_reply.wait, 20)
            await send(message)

        await self.app(scope, receive, send_when_allowed)

    def key(self, role="review", district="Gaya"):
        with self.rig.store.write() as connection:
            return keys.create(connection, keys.Caller("asha", Role(role), Scope(None, district)))

    def link(self):
        digest = keys.digest_of(self.key())
        with self.rig.store.write() as connection:
            return f"/sign-in?link={sessions.start(connection, sessions.Kind.LINK, digest, 60)}"

    def stored(self, column):
        with self.rig.store.read() as connection:
            return [value.replace("\r", "") for value in connection.scalars(select(column))]

    def texts(self):
        return sorted(self.stored(tables.complaints.c.text))

    def expire_sessions(self):
        with self.rig.store.write() as connection:
            connection.execute(update(tables.sessions).values(expires_at=now(-1)))

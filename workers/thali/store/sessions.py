"""The console's sessions and sign-in links. Each stands for a key, and ends with it."""

import secrets
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, and_, delete, insert, select

from thali.store.dialects import now
from thali.store.keys import digest_of
from thali_schema.db.tables import keys, sessions

c = sessions.c


class Kind(StrEnum):
    SESSION = "session"
    LINK = "link"


def new_token() -> str:
    return secrets.token_urlsafe(32)


def start(connection: Connection, kind: Kind, key_digest: str, seconds: float) -> str:
    """Gives the token, of which only the hash is stored."""
    connection.execute(delete(sessions).where(c.expires_at < now()))
    token = new_token()
    values = {"digest": digest_of(token), "kind": kind, "key_digest": key_digest}
    connection.execute(insert(sessions).values(expires_at=now(seconds), **values))
    return token


def _is_live(kind: Kind, token: str) -> ColumnElement[bool]:
    return and_(c.digest == digest_of(token), c.kind == kind, c.expires_at > now())


def key_of(connection: Connection, token: str) -> str | None:
    """The digest of a session's key."""
    found: str | None = connection.scalar(select(c.key_digest).where(_is_live(Kind.SESSION, token)))
    return found


def end(connection: Connection, kind: Kind, token: str) -> str | None:
    """Gives the key's digest to one caller only, so a link works once."""
    ended = delete(sessions).where(_is_live(kind, token)).returning(c.key_digest)
    found: str | None = connection.scalar(ended)
    return found


def newest_key_named(connection: Connection, name: str) -> str | None:
    query = select(keys.c.digest).where(keys.c.name == name, keys.c.revoked_at.is_(None))
    found: str | None = connection.scalar(query.order_by(keys.c.created_at.desc()).limit(1))
    return found

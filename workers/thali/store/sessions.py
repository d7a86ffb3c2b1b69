"""The console's sessions and sign-in links. Each stands for a key, and ends with it."""

import secrets
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, and_, delete, insert, select, update

from thali.store.dialects import now
from thali.store.keys import digest_of
from thali_schema.db.tables import sessions

c = sessions.c


class Kind(StrEnum):
    SESSION = "session"
    LINK = "link"
    CLAIMED_LINK = "claimed link"


def new_token() -> str:
    return secrets.token_urlsafe(32)


def _mark(link: str) -> str:
    return link and f".{digest_of(link)[:16]}"


def start(
    connection: Connection, kind: Kind, key_digest: str, seconds: float, link: str = ""
) -> str:
    """Gives the token, of which only the hash is stored."""
    connection.execute(delete(sessions).where(c.expires_at < now()))
    token = new_token() + _mark(link)
    values = {"digest": digest_of(token), "kind": kind, "key_digest": key_digest}
    connection.execute(insert(sessions).values(expires_at=now(seconds), **values))
    return token


def _is_live(kind: Kind, token: str) -> ColumnElement[bool]:
    return and_(c.digest == digest_of(token), c.kind == kind, c.expires_at > now())


def key_of(connection: Connection, token: str, kind: Kind = Kind.SESSION) -> str | None:
    """The digest of a session's key."""
    found: str | None = connection.scalar(select(c.key_digest).where(_is_live(kind, token)))
    return found


def end(connection: Connection, token: str) -> None:
    connection.execute(delete(sessions).where(_is_live(Kind.SESSION, token)))


def claim(connection: Connection, link: str, browser: str) -> str | None:
    """The digest of a link's key, for the first browser that brings the link and no other.

    That browser may bring it again, since a tap or a reload can make it miss the reply.
    """
    both = f"{link} {browser}"
    unclaimed = update(sessions).where(_is_live(Kind.LINK, link))
    connection.execute(unclaimed.values(kind=Kind.CLAIMED_LINK, digest=digest_of(both)))
    return key_of(connection, both, Kind.CLAIMED_LINK)


def began_with(connection: Connection, token: str, link: str) -> bool:
    """Whether this is a live session that the link started."""
    return bool(link) and token.endswith(_mark(link)) and key_of(connection, token) is not None

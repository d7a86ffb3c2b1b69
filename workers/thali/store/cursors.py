"""Cursors of the feed: a position, followed by a checksum of the revision that stands there.

After a restore the feed uses its positions again, for other revisions. The checksum shows that,
however far the feed has grown since.
"""

import zlib

from sqlalchemy import Connection, Executable, bindparam, select

from thali.errors import Conflict
from thali.store.dialects import prepared
from thali_schema.db.tables import results

_CHECKSUMS = 10**6


@prepared
def _document(_: str) -> Executable:
    return select(results.c.document).where(results.c.position == bindparam("position"))


def _checksum(connection: Connection, position: int) -> int | None:
    """None if that revision was erased, or is yet to come."""
    document = connection.scalar(_document(connection), {"position": position})
    return None if document is None else zlib.crc32(document.encode()) % _CHECKSUMS


def at(connection: Connection, position: int) -> str:
    return str(position * _CHECKSUMS + (_checksum(connection, position) or 0))


def position_of(connection: Connection, cursor: str | None) -> int:
    position, checksum = divmod(int(cursor or 0), _CHECKSUMS)
    known = _checksum(connection, position) if position else 0
    if known not in (None, checksum):
        raise Conflict(
            "this cursor is not of this feed, as after a restore from a backup; "
            "read again from the start",
            "after",
        )
    return position

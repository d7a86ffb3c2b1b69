"""The feed, which hands each revision to a poller once and in order.

A cursor is a position followed by a checksum of the revision that stands there. After a restore
from a backup the feed uses its positions again, for other revisions, and the checksum shows that.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, insert, or_, select, true, tuple_, update

from thali.domain.errors import Conflict
from thali.domain.places.area import Area
from thali.store.complaint_rows import ComplaintRow
from thali.store.dialects import given_rows, pack, prepared
from thali.store.results import as_served
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.db.tables import complaints, feed, moves, results
from thali_schema.results import Result
from thali_schema.words import Severity

c = results.c
_CHECKSUMS = 10**6
_ADVANCE = update(feed).values(head=feed.c.head + bindparam("count")).returning(feed.c.head)
_insert = prepared(lambda d: insert(results).from_select(list(c), select(given_rows(d, *c))))
_HEAD = select(feed.c.head)
_DOCUMENT = select(c.document).where(c.position == bindparam("position"))


def append(connection: Connection, rows: Sequence[dict[str, object]]) -> None:
    """Give these rows of `results` the next positions. Call it last in a transaction.

    The counter's row lock is held until commit, so positions become visible in order. With a
    sequence a poller would pass over positions whose transactions commit late.
    """
    last = connection.execute(_ADVANCE, {"count": len(rows)}).scalar_one()
    numbered = (row | {"position": n} for n, row in enumerate(rows, last - len(rows) + 1))
    connection.execute(_insert(connection), pack(numbered))


def head(connection: Connection) -> int:
    position: int = connection.execute(_HEAD).scalar_one()
    return position


def read(
    connection: Connection,
    after: int,
    limit: int,
    scope: Scope = EVERYWHERE,
    min_severity: Severity | None = None,
) -> tuple[list[str], int]:
    """Results as JSON, and the position to go on from."""
    last = head(connection)
    if after > last:
        raise _stale_cursor("is beyond the end of the feed")
    is_own = true() if scope == EVERYWHERE else or_(scope.condition(), complaints.c.erased)
    query = select(c.position, c.document, is_own).where(c.position > after, c.position <= last)
    if scope != EVERYWHERE:
        left = select(moves.c.complaint_key).where(scope.condition(moves))
        of_its_move = tuple_(c.complaint_key, c.revision).in_(left.add_columns(moves.c.revision))
        of_its_erasure = and_(complaints.c.erased, c.complaint_key.in_(left))
        query = query.join(complaints).where(or_(scope.condition(), of_its_move, of_its_erasure))
    if min_severity:
        query = query.where(c.reach >= min_severity.rank)
    rows = connection.execute(query.order_by(c.position).limit(limit)).all()
    documents = [as_served(each) if own else _moved(each) for _, each, own in rows]
    return documents, rows[-1].position if len(rows) == limit else last


def note_move(connection: Connection, row: ComplaintRow, new: Area) -> None:
    """If it leaves a place, that place's pollers get an empty revision."""
    if not row.area.holds(*new.folded.values()):
        move = {"complaint_key": row.key, "revision": row.revision + 1, **row.area.folded}
        connection.execute(insert(moves).values(move))


def _moved(document: str) -> str:
    """Its status is `erased`, which every client knows, and tells a poller to drop its copy."""
    blank = Result.model_validate_json(document).as_erased()
    return blank.model_copy(update={"moved": True}).model_dump_json()


class Change(NamedTuple):
    complaint_id: str
    reach: int
    state: str | None
    district: str | None
    block: str | None


def changes(connection: Connection, after: int, last: int) -> set[Change]:
    """The revisions in between, with each place whose pollers may get them."""
    between = and_(c.position > after, c.position <= last)
    k, m = complaints.c, moves.c
    query = select(k.id, c.reach, k.state, k.district, k.block, m.state, m.district, m.block)
    query = query.select_from(results.join(complaints).outerjoin(moves)).where(between)
    found = set()
    for complaint_id, reach, *places in connection.execute(query):
        found |= {
            Change(complaint_id, reach, *places[:3]),
            Change(complaint_id, reach, *places[3:]),
        }
    return found


def changed_keys(connection: Connection, after: int, last: int) -> Sequence[int]:
    between = c.position.between(after + 1, last)
    return connection.scalars(select(c.complaint_key).where(between).distinct()).all()


def _checksum(connection: Connection, position: int) -> int | None:
    """None if that revision was erased, or is yet to come."""
    document = connection.scalar(_DOCUMENT, {"position": position})
    return None if document is None else zlib.crc32(document.encode()) % _CHECKSUMS


def cursor_at(connection: Connection, position: int) -> str:
    return str(position * _CHECKSUMS + (_checksum(connection, position) or 0))


def position_of(connection: Connection, cursor: str | None) -> int:
    position, checksum = divmod(int(cursor or 0), _CHECKSUMS)
    known = _checksum(connection, position) if position else 0
    if known not in (None, checksum):
        raise _stale_cursor("is not of this feed")
    return position


def _stale_cursor(fault: str) -> Conflict:
    cause = f"this cursor {fault}, as after a restore from a backup; read again from the start"
    return Conflict(cause, "after")

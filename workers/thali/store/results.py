"""Revisions, and the feed that hands each to a poller once."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, Executable, Select, and_, bindparam, insert, select, update

from thali.errors import Conflict
from thali.store import cases
from thali.store.dialects import AnyRow, given_rows, pack, prepared
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.db.tables import complaints, feed, results
from thali_schema.results import Result
from thali_schema.words import Severity

c = results.c
_NEWEST = and_(c.complaint_key == complaints.c.key, c.revision == complaints.c.revision)
_CURRENT = and_(_NEWEST, complaints.c.scored_version == complaints.c.version)


def _reach(result: Result) -> int:
    if result.needs_review or result.status == "erased":
        return Severity.CRITICAL.rank
    return max((level.rank for level in (result.severity, result.label) if level), default=0)


@prepared
def _note_newest(dialect: str) -> Executable:
    names = ("revision", "severity", "needs_review", "reach", "scored_version")
    given = given_rows(dialect, complaints.c.key, *(complaints.c[name] for name in names))
    values = {name: given.c[name] for name in names}
    return update(complaints).where(complaints.c.key == given.c.key).values(values)


@prepared
def _advance(_: str) -> Executable:
    return update(feed).values(head=feed.c.head + bindparam("count")).returning(feed.c.head)


@prepared
def _insert(dialect: str) -> Executable:
    return insert(results).from_select(list(c), select(given_rows(dialect, *c)))


def append(
    connection: Connection, revisions: Sequence[tuple[AnyRow, Result]], *, scored: bool
) -> None:
    """Publish a new revision of each locked complaint, as the transaction's last step.

    The counter's row lock is held until commit, so positions become visible in order. With a
    sequence a poller would pass over positions whose transactions commit late.
    """
    if not revisions:
        return
    standing = [
        {
            "key": complaint.key,
            "revision": result.revision,
            "severity": result.severity.rank if result.severity else None,
            "needs_review": result.needs_review,
            "reach": max(complaint.reach, _reach(result)),
            "scored_version": complaint.version if scored else complaint.scored_version,
        }
        for complaint, result in revisions
    ]
    documents = [result.model_dump_json() for _, result in revisions]
    connection.execute(_note_newest(connection), pack(standing))
    cases.refresh(connection, [complaint.key for complaint, _ in revisions])
    last = connection.execute(_advance(connection), {"count": len(revisions)}).scalar_one()
    rows = (
        {
            "position": position,
            "complaint_key": row["key"],
            "revision": row["revision"],
            "reach": row["reach"],
            "document": document,
        }
        for position, (row, document) in enumerate(
            zip(standing, documents, strict=True), last - len(revisions) + 1
        )
    )
    connection.execute(_insert(connection), pack(rows))


@prepared
def _head(_: str) -> Executable:
    return select(feed.c.head)


def head(connection: Connection) -> int:
    position: int = connection.execute(_head(connection)).scalar_one()
    return position


def read_feed(
    connection: Connection,
    after: int,
    limit: int,
    scope: Scope = EVERYWHERE,
    min_severity: Severity | None = None,
) -> tuple[list[str], int]:
    """Results as JSON, and the position to go on from."""
    last = head(connection)
    if after > last:
        raise Conflict(
            "this cursor is beyond the end of the feed, as after a restore from a backup; "
            "read again from the start",
            "after",
        )
    query = select(c.position, c.document).where(c.position > after, c.position <= last)
    if scope != EVERYWHERE:
        query = query.join(complaints).where(scope.condition)
    if min_severity:
        query = query.where(c.reach >= min_severity.rank)
    rows = connection.execute(query.order_by(c.position).limit(limit)).all()
    return [row.document for row in rows], rows[-1].position if len(rows) == limit else last


def changed_ids(connection: Connection, after: int, last: int) -> set[str]:
    between = and_(c.position > after, c.position <= last)
    return set(connection.scalars(select(complaints.c.id).join(results).where(between)))


def history(connection: Connection, key: int) -> list[Result]:
    query = select(c.document).where(c.complaint_key == key).order_by(c.revision)
    return [Result.model_validate_json(document) for document in connection.scalars(query)]


def newest(connection: Connection, keys: Collection[int]) -> dict[int, Result]:
    if not keys:
        return {}
    query = select(c.complaint_key, c.document).join(complaints, _NEWEST)
    rows = connection.execute(query.where(complaints.c.key.in_(keys)))
    return {key: Result.model_validate_json(document) for key, document in rows}


def current_by_id(
    connection: Connection, ids: Iterable[str], scope: Scope = EVERYWHERE
) -> dict[str, Result]:
    """Only results that have seen their complaint's present inputs."""
    query = select(complaints.c.id, c.document).join(results, _CURRENT)
    rows = connection.execute(query.where(complaints.c.id.in_(ids), scope.condition))
    return {complaint_id: Result.model_validate_json(document) for complaint_id, document in rows}


@prepared
def _current(_: str) -> Select[str]:
    joined = select(c.document).select_from(complaints.outerjoin(results, _CURRENT))
    return joined.where(complaints.c.id == bindparam("id"))


def current(connection: Connection, complaint_id: str, scope: Scope) -> tuple[bool, Result | None]:
    """Whether the scope holds this complaint, and the newest result of its present inputs."""
    query = (
        _current(connection) if scope == EVERYWHERE else _current(connection).where(scope.condition)
    )
    row = connection.execute(query, {"id": complaint_id}).first()
    if row is None or row.document is None:
        return row is not None, None
    return True, Result.model_validate_json(row.document)

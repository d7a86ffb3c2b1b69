"""Photos' files in the database. An empty file marks a copy in the bucket for deletion."""

from collections.abc import Collection
from typing import TypeAlias

from sqlalchemy import ColumnElement, Connection, and_, delete, func, select

from thali.store import audit as trail
from thali.store import binary_copy
from thali.store.dialects import now, upsert
from thali_schema.db.tables import audit, complaints, photo_files

Name: TypeAlias = tuple[int, str]  # the complaint's key, and the file's SHA-256
c = photo_files.c
_IS_MARK = func.length(c.data) == 0
_MOVE = ("move", "photo store")


def _named(name: Name) -> ColumnElement[bool]:
    return and_(c.complaint_key == name[0], c.digest == name[1])


def add(connection: Connection, name: Name, data: bytes) -> None:
    """The caller holds the complaint's lock."""
    if connection.dialect.name != "postgresql":
        _insert(connection, name, data)
    elif connection.scalar(select(c.digest).where(_named(name))) is None:
        binary_copy.insert_row(connection, photo_files, (*name, data))


def _insert(connection: Connection, name: Name, data: bytes) -> None:
    insert = upsert(connection.dialect.name, photo_files).on_conflict_do_nothing()
    connection.execute(insert, {"complaint_key": name[0], "digest": name[1], "data": data})


def read(connection: Connection, name: Name) -> bytes | None:
    query = select(c.data).where(_named(name))
    if connection.dialect.name == "postgresql":
        return binary_copy.select_bytes(connection, query) or None
    return connection.scalar(query) or None


def remove_file(connection: Connection, name: Name) -> None:
    connection.execute(delete(photo_files).where(_named(name), ~_IS_MARK))


def remove_all(connection: Connection, key: int) -> None:
    connection.execute(delete(photo_files).where(c.complaint_key == key))


def files(connection: Connection, limit: int) -> set[Name]:
    query = select(c.complaint_key, c.digest).where(~_IS_MARK).order_by(c.complaint_key)
    return {(key, digest) for key, digest in connection.execute(query.limit(limit))}


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(photo_files)).scalar_one()


def mark_for_deletion(connection: Connection, names: Collection[Name]) -> None:
    for name in names:
        _insert(connection, name, b"")


def marked(connection: Connection, older_than_seconds: float, limit: int) -> set[Name]:
    lately = select(audit.c.key).where(
        audit.c.subject == complaints.c.id, audit.c.at > now(-older_than_seconds)
    )
    query = select(c.complaint_key, c.digest).join(complaints).where(_IS_MARK, ~lately.exists())
    return {(key, digest) for key, digest in connection.execute(query.limit(limit))}


def remove_mark(connection: Connection, name: Name) -> None:
    connection.execute(delete(photo_files).where(_named(name)))


def is_erased(connection: Connection, key: int) -> bool:
    return bool(connection.scalar(select(complaints.c.erased).where(complaints.c.key == key)))


def moved_to(connection: Connection) -> str | None:
    """The bucket that files are moved to, if any ever was."""
    return trail.last_detail(connection, *_MOVE)


def set_moved_to(connection: Connection, address: str) -> None:
    if moved_to(connection) != address:
        trail.record(connection, "thali", *_MOVE, address)

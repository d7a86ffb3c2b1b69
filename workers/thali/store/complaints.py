"""Complaints' rows. A complaint's row lock guards all that belongs to it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Select, delete, select, true, update

from thali.domain.errors import Erased, NotFound
from thali.domain.evidence import Content
from thali.domain.text import fold
from thali.store.dialects import among_keys, given_rows, now, pack, prepared, upsert
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.complaints import ComplaintFilter
from thali_schema.db.tables import complaints, edits, jobs, notes, photos, results, vectors
from thali_schema.values import Scalar, tidy_field

c = complaints.c
_PLACES = ("state", "district", "school_id", "kitchen_id")
_INPUTS = ("text", "metadata", "urgent", *_PLACES)


@dataclass(slots=True)
class ComplaintHead:
    """What a new revision needs of a complaint. `tables.py` explains the columns."""

    key: int
    id: str
    urgent: bool
    label: str | None
    erased: bool
    version: int
    scored_version: int
    revision: int
    reach: int
    now: datetime  # the database's clock when the row was read


@dataclass(slots=True)
class ComplaintRow(ComplaintHead):
    sender: str
    received_at: datetime
    text: str | None
    metadata: dict[str, Scalar]
    state: str | None
    district: str | None
    school_id: str | None
    kitchen_id: str | None
    severity: int | None
    label_note: str | None
    progress: str
    handled_severity: int | None
    handled_urgent: bool | None


def selecting(row: type[ComplaintHead] = ComplaintRow) -> Select[*tuple[Any, ...]]:
    return select(*(now() if each.name == "now" else c[each.name] for each in fields(row)))


def _rows(connection: Connection, query: Executable) -> list[ComplaintRow]:
    return [ComplaintRow(*row) for row in connection.execute(query)]


def inputs(text: str | None, metadata: Mapping[str, Scalar], urgent: bool) -> dict[str, object]:
    """The columns that follow from a complaint's inputs."""
    places = {name: fold(metadata[name]) for name in _PLACES if name in metadata}
    return {"text": text, "metadata": metadata, "urgent": urgent, **places}


@prepared
def _insert(dialect: str) -> Executable:
    names = ("id", "sender", *_INPUTS)
    given = given_rows(dialect, *(c[name] for name in names))
    return (
        upsert(dialect, complaints)
        .from_select([*names, "received_at"], select(given, now()).where(true()))
        .on_conflict_do_nothing(index_elements=["id"])
        .returning(c.id, c.key)
    )


def insert_unknown(connection: Connection, rows: Mapping[str, dict[str, object]]) -> dict[str, int]:
    """Insert the rows whose IDs are new, and give their keys by ID."""
    # In order of ID, or two overlapping batches would wait for each other.
    ordered = pack({"id": complaint_id, **rows[complaint_id]} for complaint_id in sorted(rows))
    return {row[0]: row[1] for row in connection.execute(_insert(connection), ordered).all()}


@prepared
def _update_inputs(dialect: str) -> Executable:
    given = given_rows(dialect, c.key, *(c[name] for name in _INPUTS))
    values = {name: given.c[name] for name in _INPUTS}
    return update(complaints).where(c.key == given.c.key).values(version=c.version + 1, **values)


def update_inputs(connection: Connection, rows: Mapping[int, dict[str, object]]) -> None:
    if rows:
        packed = pack({"key": key, **row} for key, row in rows.items())
        connection.execute(_update_inputs(connection), packed)


def _locking(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return query.order_by(c.key).with_for_update(key_share=True)  # FOR NO KEY UPDATE


def lock_by_id(connection: Connection, ids: Collection[str]) -> list[ComplaintRow]:
    return _rows(connection, _locking(selecting().where(c.id.in_(ids))))


@prepared
def _lock(dialect: str) -> Executable:
    return _locking(selecting(ComplaintHead).where(among_keys(dialect, c.key)))


def lock(connection: Connection, keys: Collection[int]) -> dict[int, ComplaintHead]:
    rows = connection.execute(_lock(connection), {"keys": keys})
    return {row.key: ComplaintHead(*row) for row in rows}


def find(
    connection: Connection, complaint_id: str, scope: Scope = EVERYWHERE, *, locked: bool = False
) -> ComplaintRow:
    """A complaint outside the scope gives the same error as one that does not exist."""
    query = selecting().where(c.id == complaint_id, scope.condition())
    rows = _rows(connection, _locking(query) if locked else query)
    if not rows:
        raise NotFound("no complaint has this ID", "id")
    if rows[0].erased:
        raise Erased("this complaint was erased", "id")
    return rows[0]


def visible(
    connection: Connection, keys: Collection[int], scope: Scope = EVERYWHERE
) -> dict[int, ComplaintRow]:
    """Those of these complaints that are in the scope and not erased, in the order given."""
    query = selecting().where(c.key.in_(keys), ~c.erased, scope.condition())
    found = {row.key: row for row in _rows(connection, query)}
    return {key: found[key] for key in keys if key in found}


def labelled(connection: Connection) -> list[ComplaintRow]:
    return _rows(connection, selecting().where(c.label.is_not(None)).order_by(c.key))


def newest_unlabelled(connection: Connection, limit: int) -> list[ComplaintRow]:
    query = selecting().where(c.label.is_(None), ~c.erased)
    return _rows(connection, query.order_by(c.key.desc()).limit(limit))


@prepared
def _contents(dialect: str) -> Executable:
    return select(c.key, c.text, c.metadata).where(among_keys(dialect, c.key))


def contents(connection: Connection, keys: Iterable[int]) -> dict[int, Content]:
    rows = connection.execute(_contents(connection), {"keys": keys})
    return {key: Content(text, metadata) for key, text, metadata in rows}


def keys_after(connection: Connection, key: int, limit: int) -> list[int]:
    query = select(c.key).where(c.key > key, ~c.erased).order_by(c.key).limit(limit)
    return list(connection.scalars(query))


def expired(connection: Connection, seconds: float, after: int, limit: int) -> dict[int, str]:
    """IDs by key: the complaints that follow `after`, up to the first that is not this old."""
    query = select(c.key, c.id, c.received_at < now(-seconds)).where(c.key > after, ~c.erased)
    rows = connection.execute(query.order_by(c.key).limit(limit)).all()
    return {row.key: row.id for row in takewhile(lambda row: row[2], rows)}


def conditions(wanted: ComplaintFilter) -> list[ColumnElement[bool]]:
    found = [~c.erased]
    for name in _PLACES:
        if (place := getattr(wanted, name)) is not None:
            found.append(c[name] == fold(tidy_field(name, place)))
    for name in ("needs_review", "urgent"):
        if (flag := getattr(wanted, name)) is not None:
            found.append(c[name] == flag)
    if wanted.severity:
        found.append(c.severity == wanted.severity.rank)
    if wanted.min_severity:
        found.append(c.severity >= wanted.min_severity.rank)
    if wanted.since:
        found.append(c.received_at >= wanted.since)
    if wanted.until:
        found.append(c.received_at < wanted.until)
    return found


def page(
    connection: Connection, scope: Scope, wanted: ComplaintFilter, before: int | None, limit: int
) -> list[ComplaintRow]:
    query = selecting().where(scope.condition(), *conditions(wanted))
    if before is not None:
        query = query.where(c.key < before)
    return _rows(connection, query.order_by(c.key.desc()).limit(limit))


def leave_tombstone(connection: Connection, key: int) -> None:
    """Delete all that belongs to a complaint, except the files in the photo store.

    State and district stay, so that the district's pollers learn of the erasure.
    """
    for table in (jobs, vectors, photos, edits, notes, results):
        connection.execute(delete(table).where(table.c.complaint_key == key))
    verdict = ("label", "label_note", "judged_model", "judged_severity")
    blanks = dict.fromkeys(("text", "school_id", "kitchen_id", *verdict))
    values: dict[str, object] = {**blanks, "metadata": {}, "urgent": False, "erased": True}
    connection.execute(update(complaints).where(c.key == key).values(values))

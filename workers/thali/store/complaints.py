"""Reads and writes complaints' rows. A complaint's row lock guards all that belongs to it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from datetime import datetime
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection, Executable, Select, delete, or_, select, true, update

from thali.domain.errors import Erased, NotFound
from thali.domain.evidence import Content
from thali.domain.sections import whole_text
from thali.store.complaint_rows import (
    CASE_COLUMNS,
    PLACE_COLUMNS,
    ComplaintHead,
    ComplaintRow,
    case_values,
)
from thali.store.dialects import among_keys, given_rows, now, pack, prepared, upsert
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.db.tables import (
    chats,
    complaints,
    downloads,
    edits,
    jobs,
    messages,
    notes,
    photos,
    results,
    vectors,
)
from thali_schema.words import Outcome

c = complaints.c
_INPUTS = ("text", "further_text", "metadata", "size", "urgent", *PLACE_COLUMNS)


def selecting(row: type[ComplaintHead] = ComplaintRow) -> Select[*tuple[Any, ...]]:
    return select(*(now() if each.name == "now" else c[each.name] for each in fields(row)))


def _rows(connection: Connection, query: Executable) -> list[ComplaintRow]:
    return [ComplaintRow(*row) for row in connection.execute(query)]


@prepared
def _insert(dialect: str) -> Executable:
    home = ("sender_state", "sender_district", "sender_block")
    names = ("id", "sender", *home, "reported_at", "is_backfill", "is_archive", "band", *_INPUTS)
    given = given_rows(dialect, *(c[name] for name in names))
    return (
        upsert(dialect, complaints)
        .from_select(
            [*names, "received_at", "waiting_since"],
            select(given, now(), now().label("again")).where(true()),
        )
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
    names = (*_INPUTS, "chosen_place")
    given = given_rows(dialect, c.key, *(c[name] for name in names))
    values = {name: given.c[name] for name in names}
    return update(complaints).where(c.key == given.c.key).values(version=c.version + 1, **values)


def update_inputs(connection: Connection, rows: Mapping[int, dict[str, object]]) -> None:
    if rows:
        packed = pack({"key": key, **row} for key, row in rows.items())
        connection.execute(_update_inputs(connection), packed)


def updating(dialect: str, *names: str) -> Executable:
    """Sets these columns from the rows that `pack` made, which also have the `key`."""
    given = given_rows(dialect, c.key, *(c[name] for name in names))
    values = {name: given.c[name] for name in names}
    return update(complaints).where(c.key == given.c.key).values(values)


_save_cases = prepared(lambda dialect: updating(dialect, *CASE_COLUMNS))


def save_cases(connection: Connection, rows: Iterable[ComplaintHead]) -> None:
    connection.execute(_save_cases(connection), pack(map(case_values, rows)))


_save_dates = prepared(lambda dialect: updating(dialect, "reported_at"))


def save_dates(connection: Connection, reported_at: Mapping[int, datetime]) -> None:
    if reported_at:
        rows = ({"key": key, "reported_at": moment} for key, moment in reported_at.items())
        connection.execute(_save_dates(connection), pack(rows))


def note_news(connection: Connection, keys: Collection[int]) -> None:
    """These are archives no longer."""
    if keys:
        connection.execute(update(complaints).where(c.key.in_(keys)).values(is_archive=False))


_DERIVED = (*CASE_COLUMNS, *PLACE_COLUMNS, "chosen_place")
_save_derived = prepared(lambda dialect: updating(dialect, *_DERIVED))


def save_derived(connection: Connection, rows: Iterable[ComplaintRow]) -> None:
    """Save the cases and the places."""
    values = ({name: getattr(row, name) for name in ("key", *_DERIVED)} for row in rows)
    connection.execute(_save_derived(connection), pack(values))


def _locking(query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return query.order_by(c.key).with_for_update(key_share=True)  # FOR NO KEY UPDATE


def senders(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    """By ID, for those that are known."""
    rows = connection.execute(select(c.id, c.sender).where(c.id.in_(ids)))
    return {row.id: row.sender for row in rows}


def lock_by_id(connection: Connection, ids: Collection[str]) -> list[ComplaintRow]:
    return _rows(connection, _locking(selecting().where(c.id.in_(ids))))


_lock = prepared(
    lambda dialect: _locking(selecting(ComplaintHead).where(among_keys(dialect, c.key)))
)
_load = prepared(lambda dialect: selecting().where(among_keys(dialect, c.key)).order_by(c.key))


def lock(connection: Connection, keys: Collection[int]) -> dict[int, ComplaintHead]:
    rows = connection.execute(_lock(connection), {"keys": keys})
    return {row.key: ComplaintHead(*row) for row in rows}


def load(connection: Connection, keys: Collection[int]) -> list[ComplaintRow]:
    return [ComplaintRow(*row) for row in connection.execute(_load(connection), {"keys": keys})]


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
    judged = or_(c.label.is_not(None), c.outcome == Outcome.NOT_A_COMPLAINT)
    rows = _rows(connection, selecting().where(judged, ~c.erased).order_by(c.key))
    return [row for row in rows if row.taught_level]


def newest_unlabelled(connection: Connection, limit: int) -> list[ComplaintRow]:
    query = selecting().where(c.label.is_(None), ~c.erased)
    rows = _rows(connection, query.order_by(c.key.desc()).limit(limit))
    return [row for row in rows if not row.taught_level]


@prepared
def _contents(dialect: str) -> Executable:
    return select(c.key, c.text, c.further_text, c.metadata).where(among_keys(dialect, c.key))


def contents(connection: Connection, keys: Iterable[int]) -> dict[int, Content]:
    rows = connection.execute(_contents(connection), {"keys": keys})
    return {
        key: Content(whole_text(text, further), fields, has_messages=further is not None)
        for key, text, further, fields in rows
    }


def texts(connection: Connection, keys: Collection[int]) -> dict[int, str | None]:
    query = select(c.key, c.text, c.further_text).where(among_keys(connection.dialect.name, c.key))
    rows = connection.execute(query, {"keys": keys}) if keys else ()
    return {key: whole_text(text, further) for key, text, further in rows}


def keys_after(
    connection: Connection, key: int, limit: int, scope: Scope = EVERYWHERE
) -> list[int]:
    query = select(c.key).where(c.key > key, ~c.erased, scope.condition())
    return list(connection.scalars(query.order_by(c.key).limit(limit)))


def expired(connection: Connection, seconds: float, after: int, limit: int) -> dict[int, str]:
    """IDs by key: the complaints that follow `after`, up to the first that is not this old."""
    query = select(c.key, c.id, c.received_at < now(-seconds)).where(c.key > after, ~c.erased)
    rows = connection.execute(query.order_by(c.key).limit(limit)).all()
    return {row.key: row.id for row in takewhile(lambda row: row[2], rows)}


def leave_tombstone(connection: Connection, key: int) -> None:
    """Delete all that belongs to a complaint, except the files in the photo store.

    State, district and block stay, so that the district's pollers learn of the erasure.
    """
    for table in (jobs, vectors, photos, messages, edits, notes, results, chats, downloads):
        connection.execute(delete(table).where(table.c.complaint_key == key))
    verdict = ("label", "label_note", "label_version", "judged_model", "judged_severity")
    place = ("school_id", "kitchen_id", "place", "unplaced", "chosen_place")
    blanks = dict.fromkeys(("text", "further_text", *place, *verdict))
    values: dict[str, object] = {
        **blanks,
        "metadata": {},
        "size": 0,
        "urgent": False,
        "erased": True,
    }
    connection.execute(update(complaints).where(c.key == key).values(values))

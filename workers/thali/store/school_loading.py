"""Writes the school list, and the index of terms that is derived from it."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import NamedTuple

from sqlalchemy import Connection, Delete, Insert, delete, insert, select

from thali.domain.places.school import School
from thali.domain.places.school_terms import rules_digest, terms_of
from thali.domain.text import fold, kitchen_code
from thali.store.dialects import given_rows, insert_or_replace, pack, prepared, take_turns
from thali.store.school_rows import COLUMNS
from thali_schema.db.tables import school_terms, schools

_LOCK = 0x7468_616C_5343
_FIELDS = [field.name for field in fields(School)]
_AREAS = ("state", "district", "block")
# One row of the index belongs to no school: its term names the rules that made the others.
_IS_STAMP = school_terms.c.school_id == ""
_save = prepared(lambda dialect: insert_or_replace(dialect, schools))


class Packed(NamedTuple):
    """Made before the transaction, since intake waits while one is open on SQLite."""

    schools: dict[str, str]
    terms: dict[str, str]


def packed(listed: Sequence[School]) -> Packed:
    rows, terms = [], []
    for school in listed:
        place = {f"{name}_key": fold(getattr(school, name)) or "" for name in _AREAS}
        row = {name: getattr(school, name) for name in _FIELDS}
        rows.append(row | place | {"kitchen_key": kitchen_code(school.kitchen_id or "")})
        terms += [{"school_id": school.id, "term": term, **place} for term in terms_of(school)]
    return Packed(pack(rows), pack(terms))


@prepared
def _forget_terms(dialect: str) -> Delete:
    given = given_rows(dialect, schools.c.id)
    return delete(school_terms).where(school_terms.c.school_id.in_(select(given.c.id)))


@prepared
def _add_terms(dialect: str) -> Insert:
    given = given_rows(dialect, *school_terms.c)
    return insert(school_terms).from_select(list(school_terms.c), select(given))


def save(connection: Connection, listed: Sequence[School] | Packed) -> None:
    """In place of the schools with the same IDs."""
    rows = listed if isinstance(listed, Packed) else packed(listed)
    take_turns(connection, _LOCK)
    connection.execute(_save(connection), rows.schools)
    connection.execute(_forget_terms(connection), rows.schools)
    connection.execute(_add_terms(connection), rows.terms)


def remove(connection: Connection, ids: Iterable[str]) -> int:
    wanted = list(ids)
    take_turns(connection, _LOCK)
    connection.execute(_forget_terms(connection), pack({"id": each} for each in wanted))
    return connection.execute(delete(schools).where(schools.c.id.in_(wanted))).rowcount


def after(connection: Connection, last_id: str, limit: int) -> list[School]:
    """The next schools by ID. No import changes them until this transaction ends."""
    take_turns(connection, _LOCK)
    query = select(*COLUMNS).where(schools.c.id > last_id).order_by(schools.c.id).limit(limit)
    return [School(*row) for row in connection.execute(query)]


def terms_are_current(connection: Connection) -> bool:
    stamp: str | None = connection.scalar(select(school_terms.c.term).where(_IS_STAMP))
    return stamp == _stamp()


def stamp_terms(connection: Connection) -> None:
    take_turns(connection, _LOCK)
    connection.execute(delete(school_terms).where(_IS_STAMP))
    nowhere = {f"{name}_key": "" for name in _AREAS}
    connection.execute(insert(school_terms).values(school_id="", term=_stamp(), **nowhere))


def _stamp() -> str:
    return f"#{rules_digest()}"


def analyse(connection: Connection) -> None:
    """Postgres would plan for the tables' former size until its autovacuum comes by."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("ANALYZE schools, school_terms")

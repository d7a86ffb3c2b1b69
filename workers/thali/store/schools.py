"""Looks schools up in the school list. A state, district or block is folded, or None for any."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Select, func, select

from thali.domain.places.school import School
from thali.store.dialects import given_rows, pack, prepared
from thali.store.school_rows import COLUMNS, area
from thali.store.school_search import match, search
from thali_schema.db.tables import schools
from thali_schema.values import storable

__all__ = [
    "any_listed",
    "blocks",
    "by_id",
    "count",
    "has_district",
    "match",
    "search",
]
_ANY = select(schools.c.id).limit(1)


@prepared
def _by_id(dialect: str) -> Select[Any]:
    given = given_rows(dialect, schools.c.id)
    return select(*COLUMNS).where(schools.c.id.in_(select(given.c.id)))


def by_id(connection: Connection, ids: Iterable[str]) -> dict[str, School]:
    if not (wanted := [{"id": storable(each)} for each in set(ids)]):
        return {}
    return {row.id: School(*row) for row in connection.execute(_by_id(connection), pack(wanted))}


def blocks(connection: Connection, state: str | None, district: str | None) -> list[str]:
    """As the list spells them."""
    query = select(func.min(schools.c.block)).filter_by(**area(state, district))
    query = query.where(schools.c.block_key != "").group_by(schools.c.block_key)
    return sorted(filter(None, connection.scalars(query)), key=str.casefold)


def has_district(connection: Connection, state: str | None, district: str | None) -> bool:
    query = select(schools.c.id).filter_by(**area(state, district)).limit(1)
    return bool(district) and connection.scalar(query) is not None


def any_listed(connection: Connection) -> bool:
    return connection.scalar(_ANY) is not None


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(schools)).scalar_one()

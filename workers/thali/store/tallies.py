"""Complaints counted by day, district and level, so that no plot has to read them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Protocol

from sqlalchemy import ColumnElement, Connection, Executable, Table, func, select, true

from thali.store.dialects import AnyRow, given_rows, pack, prepared, upsert
from thali.store.scope import Scope, fold
from thali_schema.db.tables import tallies
from thali_schema.words import LEVELS

c = tallies.c
COUNTS = ("unscored", *(level.value for level in LEVELS))
_SUMS = [func.sum(c[name]).label(name) for name in COUNTS]


class Counted(Protocol):
    @property
    def day(self) -> date: ...
    @property
    def state(self) -> str | None: ...
    @property
    def district(self) -> str | None: ...
    @property
    def level(self) -> int | None: ...


@prepared
def _add(dialect: str) -> Executable:
    rows = select(given_rows(dialect, *c)).where(true())
    insert = upsert(dialect, tallies).from_select(list(c), rows)
    sums = {name: c[name] + insert.excluded[name] for name in COUNTS}
    return insert.on_conflict_do_update(index_elements=[c.day, c.state, c.district], set_=sums)


def move(connection: Connection, gone: Iterable[Counted], come: Iterable[Counted]) -> None:
    changes: defaultdict[tuple[date, str, str], Counter[str]] = defaultdict(Counter)
    for step, cases in ((-1, gone), (1, come)):
        for case in cases:
            name = COUNTS[0 if case.level is None else case.level + 1]
            changes[case.day, case.state or "", case.district or ""][name] += step
    # In one order, or two fusion workers would wait for each other.
    rows = [
        {"day": day, "state": state, "district": district, **{n: counts[n] for n in COUNTS}}
        for (day, state, district), counts in sorted(changes.items())
        if any(counts.values())
    ]
    if rows:
        connection.execute(_add(connection), pack(rows))


def within(scope: Scope, table: Table = tallies) -> list[ColumnElement[bool]]:
    """`Scope.condition`, for a table that has its own copy of the places."""
    places = ((table.c.state, scope.state), (table.c.district, scope.district))
    return [column == fold(name) for column, name in places if name is not None]


def last_day(connection: Connection, scope: Scope, until: date) -> date | None:
    counted = c.unscored + c.low + c.medium + c.high + c.critical > 0
    query = select(c.day).where(counted, c.day <= until, *within(scope))
    found: date | None = connection.scalar(query.order_by(c.day.desc()).limit(1))
    return found


def by_day(connection: Connection, scope: Scope, first: date, last: date) -> Sequence[AnyRow]:
    query = select(c.day, *_SUMS).where(c.day.between(first, last), *within(scope)).group_by(c.day)
    return connection.execute(query).all()


def by_district(
    connection: Connection, scope: Scope, first: date, last: date, limit: int
) -> Sequence[AnyRow]:
    """Those with the most grave complaints."""
    total = func.sum(c.unscored + c.low + c.medium + c.high + c.critical)
    query = (
        select(c.state, c.district, *_SUMS)
        .where(c.day.between(first, last), *within(scope))
        .group_by(c.state, c.district)
        .having(total > 0)
        .order_by(func.sum(c.high + c.critical).desc(), total.desc(), c.district)
    )
    return connection.execute(query.limit(limit)).all()

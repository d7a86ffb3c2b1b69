"""Complaints counted by day, district and level, so that no plot has to read them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, Executable, func, select, true

from thali.store.dialects import given_rows, pack, prepared, upsert
from thali.store.scope import Scope
from thali_schema.db.tables import tallies
from thali_schema.words import LEVELS

c = tallies.c
COUNTS = (*(level.value for level in reversed(LEVELS)), "unscored")  # gravest first
_SUMS = [func.sum(c[name]).label(name) for name in COUNTS]
_TOTAL = c.unscored + c.low + c.medium + c.high + c.critical
Counts = dict[str, int]


class Counted(NamedTuple):
    """Where one case is counted."""

    day: date
    state: str | None
    district: str | None
    level: int | None


@prepared
def _add(dialect: str) -> Executable:
    rows = select(given_rows(dialect, *c)).where(true())
    insert = upsert(dialect, tallies).from_select(list(c), rows)
    sums = {name: c[name] + insert.excluded[name] for name in COUNTS}
    return insert.on_conflict_do_update(index_elements=[c.day, c.state, c.district], set_=sums)


def update(connection: Connection, removed: Iterable[Counted], added: Iterable[Counted]) -> None:
    changes: defaultdict[tuple[date, str, str], Counter[str]] = defaultdict(Counter)
    for step, cases in ((-1, removed), (1, added)):
        for case in cases:
            name = "unscored" if case.level is None else LEVELS[case.level].value
            changes[case.day, case.state or "", case.district or ""][name] += step
    # In one order, or two fusion workers would wait for each other.
    rows = [
        {"day": day, "state": state, "district": district, **{n: counts[n] for n in COUNTS}}
        for (day, state, district), counts in sorted(changes.items())
        if any(counts.values())
    ]
    if rows:
        connection.execute(_add(connection), pack(rows))


def first_and_last(connection: Connection, scope: Scope) -> list[date]:
    """The first and the last day with a complaint, or nothing if there is no such day."""
    days = select(c.day).where(_TOTAL > 0, scope.condition(tallies)).limit(1)
    first = list(connection.scalars(days.order_by(c.day)))
    return first and [*first, *connection.scalars(days.order_by(c.day.desc()))]


def by_day(connection: Connection, scope: Scope, first: date, last: date) -> dict[date, Counts]:
    query = select(c.day, *_SUMS).where(c.day.between(first, last), scope.condition(tallies))
    return {row.day: _counts(row[1:]) for row in connection.execute(query.group_by(c.day))}


def by_grave_district(
    connection: Connection, scope: Scope, first: date, last: date
) -> dict[tuple[str, str], Counts]:
    """By state and district, for those that have a grave complaint."""
    query = (
        select(c.state, c.district, *_SUMS)
        .where(c.day.between(first, last), scope.condition(tallies))
        .group_by(c.state, c.district)
        .having(func.sum(c.high + c.critical) > 0)
    )
    return {(row.state, row.district): _counts(row[2:]) for row in connection.execute(query)}


def _counts(sums: Sequence[int]) -> Counts:
    return dict(zip(COUNTS, map(int, sums), strict=True))

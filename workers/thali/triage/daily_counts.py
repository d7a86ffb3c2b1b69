"""Complaints counted by day, place and level, so that no plot has to read them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Select, Table, func, select, true

from thali.domain.places.area import TIERS
from thali.store.dialects import given_rows, pack, prepared, upsert
from thali.store.scope import Scope
from thali_schema.db.tables import block_tallies, tallies
from thali_schema.words import LEVELS

COUNTS = (*(level.value for level in reversed(LEVELS)), "unscored")  # gravest first
Counts = dict[str, int]
Folded = tuple[str, str, str]  # a state, district and block; "" is not known


class Names(NamedTuple):
    """Of a place, as they are shown."""

    state: str | None = None
    district: str | None = None
    block: str | None = None


class Counted(NamedTuple):
    """Where one case is counted."""

    day: date
    state: str | None
    district: str | None
    block: str | None
    level: int | None


class Tally(NamedTuple):
    names: Names
    counts: Counts


def _add(table: Table, dialect: str) -> Executable:
    rows = select(given_rows(dialect, *table.c)).where(true())
    insert = upsert(dialect, table).from_select(list(table.c), rows)
    new = insert.excluded
    sums = {name: table.c[name] + new[name] for name in COUNTS}
    names = {c.name: func.coalesce(new[c.name], c) for c in table.c if c.name.endswith("_name")}
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=sums | names)


_ADD = {table: prepared(partial(_add, table)) for table in (tallies, block_tallies)}


def update(
    connection: Connection, removed: Iterable[Counted], added: Iterable[tuple[Counted, Names]]
) -> None:
    steps = [*((case, Names(), -1) for case in removed), *((*each, 1) for each in added)]
    _change(connection, tallies, TIERS[:2], steps)
    _change(connection, block_tallies, TIERS, [each for each in steps if each[0].block])


def _change(
    connection: Connection,
    table: Table,
    tiers: Sequence[str],
    steps: Iterable[tuple[Counted, Names, int]],
) -> None:
    changes: defaultdict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    spelt: dict[tuple[object, ...], Names] = {}
    for case, names, step in steps:
        key = (case.day, *(getattr(case, tier) or "" for tier in tiers))
        changes[key]["unscored" if case.level is None else LEVELS[case.level].value] += step
        spelt[key] = names
    # In one order, or two fusion workers would wait for each other.
    rows = [
        dict(zip(("day", *tiers), key, strict=True))
        | {f"{tier}_name": getattr(spelt[key], tier) for tier in tiers}
        | {name: counts[name] for name in COUNTS}
        for key, counts in sorted(changes.items())
        if any(counts.values())
    ]
    if rows:
        connection.execute(_ADD[table](connection), pack(rows))


def _table_for(scope: Scope) -> Table:
    return block_tallies if scope.block else tallies


def first_and_last(connection: Connection, scope: Scope) -> list[date]:
    """The first and the last day with a complaint, or nothing if there is no such day."""
    table = _table_for(scope)
    c = table.c
    total = c.unscored + c.low + c.medium + c.high + c.critical
    days = select(c.day).where(total > 0, scope.condition(table)).limit(1)
    first = list(connection.scalars(days.order_by(c.day)))
    return first and [*first, *connection.scalars(days.order_by(c.day.desc()))]


def _sums(
    table: Table, scope: Scope, first: date, last: date, *by: str
) -> Select[*tuple[Any, ...]]:
    groups = [table.c[name] for name in by]
    query = select(*groups, *(func.sum(table.c[name]) for name in COUNTS)).group_by(*groups)
    return query.where(table.c.day.between(first, last), scope.condition(table))


def by_day(connection: Connection, scope: Scope, first: date, last: date) -> dict[date, Counts]:
    query = _sums(_table_for(scope), scope, first, last, "day")
    return {day: _counts(sums) for day, *sums in connection.execute(query)}


def by_district(
    connection: Connection, scope: Scope, first: date, last: date
) -> dict[Folded, Tally]:
    query = _sums(tallies, scope, first, last, "state", "district", "state_name", "district_name")
    found: dict[Folded, Tally] = {}
    for state, district, state_name, name, *sums in connection.execute(query):
        _include(found, (state, district, ""), Names(state_name, name), sums)
    return found


def by_block(connection: Connection, scope: Scope, first: date, last: date) -> dict[Folded, Tally]:
    """Each district's complaints with no block are under ""."""
    found = by_district(connection, scope, first, last)
    query = _sums(block_tallies, scope, first, last, *TIERS, "block_name")
    for state, district, block, name, *sums in connection.execute(query):
        if rest := found.get((state, district, "")):  # else it came between the two queries
            _include(found, (state, district, block), rest.names._replace(block=name), sums)
            _include(found, (state, district, ""), rest.names, [-n for n in sums])
    return found


def _include(found: dict[Folded, Tally], place: Folded, names: Names, sums: Sequence[int]) -> None:
    """Of two spellings of one name, the one with capitals is shown."""
    counts = _counts(sums)
    if other := found.get(place):
        names = min(names, other.names, key=str)
        counts = {level: n + other.counts[level] for level, n in counts.items()}
    found[place] = Tally(names, counts)


def _counts(sums: Sequence[int]) -> Counts:
    return dict(zip(COUNTS, map(int, sums), strict=True))

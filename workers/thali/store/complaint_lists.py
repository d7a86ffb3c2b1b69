"""Lists of complaints: their filters, and pages that fit in memory."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from sqlalchemy import ColumnElement, Connection, FromClause, and_, func, select

from thali.domain.days import month_span
from thali.domain.places.rule import Stated
from thali.domain.text import fold, kitchen_code
from thali.store.category_index import ENTRIES
from thali.store.dialects import among_keys
from thali.store.scope import EVERYWHERE, Scope
from thali_schema.complaints import ComplaintFilter
from thali_schema.db.tables import complaints

c = complaints.c
_MOST_CHARACTERS = 1_000_000
FIRST_REPORTED = func.coalesce(c.reported_at, c.received_at)  # in its index's very words


def reported_in(month: str) -> ColumnElement[bool]:
    start, end = month_span(month)
    return and_(start <= FIRST_REPORTED, end > FIRST_REPORTED)


def conditions(wanted: ComplaintFilter) -> list[ColumnElement[bool]]:
    """All but `overdue`, which is a rule of `triage`."""
    found = [~c.erased, Scope(wanted.state, wanted.district, wanted.block).condition()]
    if code := wanted.school_id:
        found.append(c.school_id == fold(Stated.of({"school_id": code}).school_id or code))
    if wanted.kitchen_id:
        found.append(c.kitchen_id == kitchen_code(wanted.kitchen_id))
    if wanted.unplaced is not None:
        found.append(c.unplaced.is_not(None) if wanted.unplaced else c.unplaced.is_(None))
    for name in ("needs_review", "urgent", "progress"):
        if (value := getattr(wanted, name)) is not None:
            found.append(c[name] == value)
    if wanted.severity:
        found.append(c.level == wanted.severity.rank)
    if wanted.min_severity:
        found.append(c.level >= wanted.min_severity.rank)
    if wanted.category:
        found += [ENTRIES.c.key == c.key, ENTRIES.c.category == wanted.category]
    if wanted.since:
        found.append(c.received_at >= wanted.since)
    if wanted.until:
        found.append(c.received_at < wanted.until)
    if wanted.month:
        found.append(reported_in(wanted.month))
    return found


def ordering_table(wanted: ComplaintFilter) -> FromClause:
    """The table whose indexes have these complaints in order. Sort by its columns."""
    return ENTRIES if wanted.category else complaints


def page(
    connection: Connection,
    wanted: ComplaintFilter,
    where: Iterable[ColumnElement[bool]],
    before: int | None,
    limit: int,
) -> list[int]:
    """Keys, newest first. `where` includes the `conditions` of what is `wanted`."""
    key = ordering_table(wanted).c.key
    query = select(c.key).where(*where)
    if before is not None:
        query = query.where(key < before)
    return list(connection.scalars(query.order_by(key.desc()).limit(limit)))


def sizes(
    connection: Connection, keys: Collection[int], scope: Scope = EVERYWHERE
) -> dict[int, int]:
    """In characters, for those that are in the scope and not erased, in the order given."""
    query = select(c.key, c.size).where(among_keys(connection.dialect.name, c.key), ~c.erased)
    rows = connection.execute(query.where(scope.condition()), {"keys": keys})
    found = {row.key: row.size for row in rows}
    return {key: found[key] for key in keys if key in found}


def fitting(connection: Connection, keys: Sequence[int]) -> Sequence[int]:
    """As many of the first as may be in memory together, and at least one."""
    found = sizes(connection, keys)
    totals = list(accumulate(found.get(key, 0) for key in keys))
    return keys[: max(1, bisect_right(totals, _MOST_CHARACTERS))]

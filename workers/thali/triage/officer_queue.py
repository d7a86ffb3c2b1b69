"""The officers' queue: new complaints above acknowledged ones, in bands, by their wait."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    and_,
    false,
    func,
    literal,
    literal_column,
    or_,
    select,
    tuple_,
)

from thali.store import complaint_lists
from thali.store.dialects import now
from thali.store.scope import Scope
from thali.triage import search
from thali.triage.case_rule import TIME_ALLOWED, Band
from thali_schema.complaints import ComplaintFilter
from thali_schema.db.tables import AWAITS_REVIEW, OPEN_AND_UNPLACED, complaints, summaries
from thali_schema.words import Progress

c = complaints.c
_FIRST_LOOK = 800


class Shelf(NamedTuple):
    """The complaints of one band that have the same progress."""

    band: Band
    progress: Progress

    def condition(self, table: FromClause = complaints) -> ColumnElement[bool]:
        return and_(table.c.band == int(self.band), table.c.progress == self.progress)

    def overdue(self, table: FromClause = complaints) -> ColumnElement[bool]:
        allowed = TIME_ALLOWED.get(self)
        return table.c.waiting_since < now(-allowed.total_seconds()) if allowed else false()


OPEN = [
    Shelf(band, progress)
    for progress in (Progress.NEW, Progress.ACKNOWLEDGED)
    for band in Band
    if band is not Band.CLOSED
]
CLOSED = Shelf(Band.CLOSED, Progress.CLOSED)
OVERDUE = or_(*(and_(shelf.condition(), shelf.overdue()) for shelf in OPEN))


def conditions(scope: Scope, wanted: ComplaintFilter) -> list[ColumnElement[bool]]:
    found = [scope.condition(), *complaint_lists.conditions(wanted)]
    if wanted.overdue is not None:
        found.append(OVERDUE if wanted.overdue else ~OVERDUE)
    return found


@dataclass(frozen=True)
class Selection:
    scope: Scope
    shelves: Sequence[Shelf]
    wanted: ComplaintFilter
    needs_review: bool = False
    search: str | None = None

    @cached_property
    def conditions(self) -> list[ColumnElement[bool]]:
        """All but the shelves, the search and `overdue`, which depends on the shelf."""
        found = [self.scope.condition(), *complaint_lists.conditions(self.wanted)]
        return [*found, literal_column(f"({AWAITS_REVIEW})")] if self.needs_review else found

    def may_match(self, shelf: Shelf) -> bool:
        """Postgres would read all of a band to learn that it holds no such level."""
        return not self.wanted.severity or shelf.band.may_hold(self.wanted.severity)


@dataclass(frozen=True, slots=True)
class Reading:
    """Where to start on a shelf, and which way. `after` is the last key of the page before."""

    shelf: Shelf
    limit: int
    after: int | None = None
    newest_first: bool = False

    def order(self, table: FromClause) -> list[ColumnElement[Any]]:
        order = (table.c.waiting_since, table.c.key)
        return [by.desc() if self._is_reversed else by for by in order]

    def condition(self, table: FromClause) -> ColumnElement[bool]:
        on_shelf = self.shelf.condition(table)
        if self.after is None:
            return on_shelf
        mark = complaints.alias()
        time = select(mark.c.waiting_since).where(mark.c.key == self.after).scalar_subquery()
        place = tuple_(table.c.waiting_since, table.c.key)
        last = tuple_(time, literal(self.after, c.key.type))
        return and_(on_shelf, place < last if self._is_reversed else place > last)

    @property
    def _is_reversed(self) -> bool:
        return self.newest_first or self.shelf == CLOSED


def read(connection: Connection, selection: Selection, reading: Reading) -> list[int]:
    if not selection.may_match(reading.shelf):
        return []
    table = complaint_lists.ordering_table(selection.wanted)
    query = select(c.key).where(reading.condition(table), *selection.conditions)
    query = query.order_by(*reading.order(table))
    if selection.wanted.overdue:
        query = query.where(reading.shelf.overdue(table))
    if selection.wanted.unplaced and reading.shelf != CLOSED:
        query = query.where(literal_column(OPEN_AND_UNPLACED))  # in its index's very words
    if selection.search:
        return _search(connection, selection.search, query, reading)
    return list(connection.scalars(query.limit(reading.limit)))


def count_overdue(connection: Connection, selection: Selection, limit: int) -> int:
    """Up to `limit`. It takes no account of a search."""
    late = replace(selection, wanted=selection.wanted.model_copy(update={"overdue": True}))
    count = 0
    for shelf in set(selection.shelves) - {CLOSED}:
        if count < limit:
            count += len(read(connection, late, Reading(shelf, limit - count)))
    return count


def named(connection: Connection, selection: Selection) -> list[int]:
    """The complaints whose ID is the search, whatever the filters."""
    return search.named(connection, selection.search) if selection.search else []


def _search(connection: Connection, words: str, shelf: Select[int], reading: Reading) -> list[int]:
    """A common word is found soonest along the shelf, and a rare one by the index of words.

    Left to guess which it is, Postgres may read through every complaint.
    """
    word = search.shelf_word(int(reading.shelf.band), reading.shelf.progress)
    matching = select(summaries.c.complaint_key).where(search.matches(connection, words, word))
    start = shelf.add_columns(c.waiting_since).limit(_FIRST_LOOK).subquery()
    match = matching.where(summaries.c.complaint_key == start.c.key).scalar_subquery()
    along = select(start.c.key).where(match.is_not(None)).order_by(*reading.order(start))
    found = list(connection.scalars(along.limit(reading.limit)))
    if len(found) == reading.limit:
        return found
    if connection.execute(select(func.count()).select_from(start)).scalar_one() < _FIRST_LOOK:
        return found
    indexed = matching.cte().prefix_with("MATERIALIZED", dialect="postgresql")
    by_index = shelf.join(indexed, indexed.c.complaint_key + 0 == c.key).limit(reading.limit)
    return list(connection.scalars(by_index))

"""A month's cases, which the database sums by place and level, and the figures of those groups.

SQLite has no percentiles, so each group brings its cases' times along, as one text.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import date, datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Text, case, cast, func, or_, select

from thali.domain.places.rule import Place
from thali.store.complaint_lists import FIRST_REPORTED
from thali.store.dialects import among_keys, unix_seconds
from thali.triage.daily_counts import COUNTS
from thali.triage.officer_queue import OVERDUE
from thali_schema.db.tables import complaints
from thali_schema.reports import Counts, ViolationCounts
from thali_schema.words import CATEGORIES, LEVELS, Outcome, Progress

c = complaints.c
Key = TypeVar("Key", bound=Hashable)
_LEVEL_NAMES = {None: "unscored"} | {level.rank: level.value for level in LEVELS}
_DAY_SECONDS = 86_400


class Group(NamedTuple):
    """The cases of one level in one block. Unplaced ones have no district and no block."""

    erased: bool
    state: str | None
    district: str | None
    block: str | None
    level: int | None
    first_key: int
    size: int
    new: int
    closed: int
    reopened: int
    overdue: int
    overdue_new: int
    # A value for each case that has one, parted by commas.
    to_acknowledge: str | None
    to_close: str | None
    days: str
    categories: str | None
    outcomes: str | None

    @property
    def level_name(self) -> str:
        return _LEVEL_NAMES[self.level]


def load(connection: Connection, wanted: ColumnElement[bool], start: datetime) -> list[Group]:
    def seconds(moment: ColumnElement[Any]) -> ColumnElement[int]:
        return unix_seconds(connection.dialect.name, moment)

    is_placed, is_closed = c.unplaced.is_(None), c.progress == Progress.CLOSED
    is_new = c.progress == Progress.NEW
    place = (case((is_placed, c[tier])).label(f"its_{tier}") for tier in ("district", "block"))
    by = (c.erased, c.state, *place, c.level)
    counted = (
        is_new,
        is_closed,
        or_(c.reopened, c.resume_progress.is_not(None)),
        ~is_closed & OVERDUE,
        is_new & OVERDUE,
    )
    listed = (
        seconds(c.acknowledged_at) - seconds(c.received_at),
        case((is_closed, seconds(c.waiting_since) - seconds(c.received_at))),
        (seconds(FIRST_REPORTED) - int(start.timestamp())) // _DAY_SECONDS,
        func.nullif(c.categories, ""),
        case((is_closed, c.outcome)),
    )
    query = select(
        *(*by, func.min(c.key), func.count()),
        *(func.count().filter(each) for each in counted),
        *(func.aggregate_strings(cast(each, Text), ",") for each in listed),
    )
    return list(map(Group._make, connection.execute(query.where(wanted).group_by(*by))))


def overdue_before(connection: Connection, wanted: ColumnElement[bool], start: datetime) -> Counts:
    query = select(c.level, func.count()).where(wanted, OVERDUE, start > FIRST_REPORTED)
    found = connection.execute(query.group_by(c.level))
    return Counts(**_by_level((_LEVEL_NAMES[level], n) for level, n in found))


def shown_places(connection: Connection, keys: Collection[int]) -> dict[int, Place]:
    """These complaints' places as they are spelt, since the columns hold them folded."""
    query = select(c.key, c.place).where(among_keys(connection.dialect.name, c.key))
    return {key: Place(**place or {}) for key, place in connection.execute(query, {"keys": keys})}


def split(groups: Iterable[Group], key: Callable[[Group], Key]) -> defaultdict[Key, list[Group]]:
    found = defaultdict(list)
    for group in groups:
        found[key(group)].append(group)
    return found


def figures(groups: Sequence[Group]) -> dict[str, Any]:
    """The fields of `Figures`."""
    found: dict[str, Any] = _by_level((each.level_name, each.size) for each in groups)
    for name in ("new", "closed", "reopened", "overdue"):
        found[name] = sum(map(attrgetter(name), groups))
    found["acknowledged"] = found["complaints"] - found["new"] - found["closed"]
    return found | {name: _times(_numbers(groups, name)) for name in ("to_acknowledge", "to_close")}


def by_day(levels: dict[str, list[Group]], start: datetime, end: datetime) -> dict[date, Counts]:
    length = (end - start).days
    sizes = {
        level: np.bincount(_numbers(own, "days"), minlength=length) for level, own in levels.items()
    }
    return {
        start.date() + timedelta(n): Counts(**_by_level((lv, s[n]) for lv, s in sizes.items()))
        for n in range(length)
    }


def by_violation(groups: Sequence[Group]) -> dict[str, ViolationCounts]:
    found = {name: ViolationCounts(complaints=0, as_gravest=0) for name in (*CATEGORIES, "none")}
    tally = _tally(groups, "categories")
    tally[""] = sum(each.size for each in groups) - tally.total()
    for together, n in tally.items():
        names = [each.value for each in CATEGORIES if each in together.split()] or ["none"]
        found[names[0]].as_gravest += n
        for name in names:
            found[name].complaints += n
    return found


def by_outcome(levels: dict[str, list[Group]]) -> dict[str, Counts]:
    tallies = {level: _tally(own, "outcomes") for level, own in levels.items()}
    for level, tally in tallies.items():
        tally["not_given"] = sum(each.closed for each in levels[level]) - tally.total()
        tally["open"] = sum(each.size for each in levels[level]) - tally.total()
    return {
        name: Counts(**_by_level((level, tally[name]) for level, tally in tallies.items()))
        for name in (*Outcome, "not_given", "open")
    }


def overdue(groups: Sequence[Group]) -> dict[str, Counts]:
    new = ((each.level_name, each.overdue_new) for each in groups)
    taken = ((each.level_name, each.overdue - each.overdue_new) for each in groups)
    return {"to_acknowledge": Counts(**_by_level(new)), "to_close": Counts(**_by_level(taken))}


def _by_level(sizes: Iterable[tuple[str, int]]) -> dict[str, int]:
    found = dict.fromkeys(COUNTS, 0)
    for level, n in sizes:
        found[level] += int(n)
    return found | {"complaints": sum(found.values())}


def _joined(groups: Iterable[Group], field: str) -> str:
    return ",".join(filter(None, map(attrgetter(field), groups)))


def _numbers(groups: Iterable[Group], field: str) -> NDArray[np.int64]:
    return np.fromstring(_joined(groups, field), np.int64, sep=",")


def _tally(groups: Iterable[Group], field: str) -> Counter[str]:
    return Counter(filter(None, _joined(groups, field).split(",")))


def _times(seconds: NDArray[np.int64]) -> dict[str, int | None]:
    seconds.sort()
    median, p90 = (_percentile(seconds, n) if len(seconds) else None for n in (50, 90))
    return {"cases": len(seconds), "median_seconds": median, "p90_seconds": p90}


def _percentile(ordered: NDArray[np.int64], percent: int) -> int:
    """A spreadsheet's PERCENTILE, rounded down. numpy's would take a second for India's blocks."""
    at, part = divmod((len(ordered) - 1) * percent, 100)
    below, above = int(ordered[at]), int(ordered[at + bool(part)])
    return below + (above - below) * part // 100

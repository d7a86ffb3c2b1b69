"""A month's cases, read as one array for each column.

The database only scans them. Sorting them by place took it longer than numpy takes to count.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Integer, Text, case, cast, func, or_, select

from thali.domain.places.rule import Place
from thali.store.complaint_lists import FIRST_REPORTED
from thali.store.dialects import among_keys, json_list, unix_seconds
from thali.triage.daily_counts import COUNTS
from thali.triage.officer_queue import OVERDUE
from thali_schema.db.tables import complaints
from thali_schema.reports import Counts
from thali_schema.words import LEVELS, Outcome, Progress

c = complaints.c
Numbers = NDArray[np.int64]
OUTCOMES = (*Outcome, "not_given", "open")
NOT_YET = -1  # in place of a time
_DAY_SECONDS = 86_400
_LEVEL = case(
    {level.rank: COUNTS.index(level) for level in LEVELS},
    value=c.level,
    else_=COUNTS.index("unscored"),
)


class Names(NamedTuple):
    """A column of texts."""

    distinct: list[str | None]  # in order, with None last
    numbers: Numbers  # into `distinct`


class Cases(NamedTuple):
    """All arrays are in the same order. Unplaced cases have no district and no block."""

    key: Numbers
    level: Numbers  # into COUNTS
    progress: Numbers  # its rank
    outcome: Numbers  # into OUTCOMES
    reopened: Numbers
    overdue: Numbers
    to_acknowledge: Numbers  # in seconds
    to_close: Numbers
    day: Numbers  # of the month, from 0
    categories: Names
    state: Names
    district: Names
    block: Names
    erased: int  # how many are left out


def load(connection: Connection, wanted: ColumnElement[bool], start: datetime) -> Cases:
    dialect = connection.dialect.name
    numbers = _numbers(dialect, start)
    place = (case((c.unplaced.is_(None), c[tier])) for tier in ("district", "block"))
    columns = (*numbers, c.categories, c.state, *place)
    lists = (cast(json_list(dialect, each).filter(~c.erased), Text) for each in columns)
    query = select(func.count().filter(c.erased), *lists).where(wanted)
    erased, *texts = connection.execute(query).one()
    values = (orjson.loads(text or "[]") for text in texts)
    arrays: list[Any] = [np.array(next(values), np.int64) for _ in numbers]
    return Cases._make([*arrays, *map(_names, values), erased])


def _numbers(dialect: str, start: datetime) -> list[ColumnElement[Any]]:
    def since_arrival(moment: ColumnElement[Any]) -> ColumnElement[int]:
        return unix_seconds(dialect, moment) - unix_seconds(dialect, c.received_at)

    is_closed = c.progress == Progress.CLOSED
    outcome = case(
        {each.value: OUTCOMES.index(each) for each in Outcome},
        value=c.outcome,
        else_=OUTCOMES.index("not_given"),
    )
    return [
        c.key,
        _LEVEL,
        case({each.value: each.rank for each in Progress}, value=c.progress),
        case((is_closed, outcome), else_=OUTCOMES.index("open")),
        cast(or_(c.reopened, c.resume_progress.is_not(None)), Integer),
        cast(~is_closed & OVERDUE, Integer),
        func.coalesce(since_arrival(c.acknowledged_at), NOT_YET),
        case((is_closed, since_arrival(c.waiting_since)), else_=NOT_YET),
        (unix_seconds(dialect, FIRST_REPORTED) - int(start.timestamp())) // _DAY_SECONDS,
    ]


def _names(values: list[str | None]) -> Names:
    distinct = sorted(set(values), key=lambda name: (name is None, name or ""))
    numbers = {name: n for n, name in enumerate(distinct)}
    return Names(distinct, np.fromiter(map(numbers.__getitem__, values), np.int64, len(values)))


def overdue_before(connection: Connection, wanted: ColumnElement[bool], start: datetime) -> Counts:
    level = _LEVEL.label("its_level")
    query = select(level, func.count()).where(wanted, OVERDUE, start > FIRST_REPORTED)
    sizes = {COUNTS[n]: size for n, size in connection.execute(query.group_by(level))}
    return Counts(complaints=sum(sizes.values()), **sizes)


def shown_places(connection: Connection, keys: Collection[int]) -> dict[int, Place]:
    """These complaints' places as they are spelt, since the columns hold them folded."""
    query = select(c.key, c.place).where(among_keys(connection.dialect.name, c.key))
    return {key: Place(**place or {}) for key, place in connection.execute(query, {"keys": keys})}

"""The overview, and the geometry of its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from fastapi import Request, Response

from thali.domain.days import INDIA
from thali.server.console import pages
from thali.server.console.filters import Day
from thali.server.console.session import Reader
from thali.server.service import Shared
from thali.status.summary import service_status
from thali.triage import daily_counts, workflow

router = pages.new_router()
_DAYS, _DISTRICTS = 30, 12
_GRAVEST_FIRST = tuple(reversed(daily_counts.COUNTS))


@dataclass(frozen=True, slots=True)
class Piece:
    """One level's part of a stacked bar, in per cent of the axis."""

    level: str
    count: int
    start: float
    length: float


def _stack(counts: Mapping[str, int], top: int) -> list[Piece]:
    pieces, below = [], 0
    for level in _GRAVEST_FIRST:
        n = counts[level]
        pieces.append(Piece(level, n, round(100 * below / top, 2), round(100 * n / top, 2)))
        below += n
    return pieces


def _axis_top(highest: int) -> int:
    """A round, even number for the top of the axis, so that its middle is a whole number."""
    tops = (step * int(10**power) for power in count() for step in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)


@router.get("/overview")
def overview_page(
    request: Request, service: Shared, caller: Reader, until: Day | None = None
) -> Response:
    today = datetime.now(INDIA).date()
    with service.store.read() as connection:
        # Up to the latest complaint, so that imported history shows too.
        last = daily_counts.last_day(connection, caller.scope, until or today) or today
        dates = [last - timedelta(days=back) for back in reversed(range(_DAYS))]
        daily = daily_counts.by_day(connection, caller.scope, dates[0], last)
        places = daily_counts.by_district(connection, caller.scope, dates[0], last, _DISTRICTS)
        earlier = daily_counts.last_day(connection, caller.scope, dates[0] - timedelta(days=1))
        status = service_status(connection)
        corrections = workflow.corrections(connection, caller.scope, status.model.name)
    days = {day: daily.get(day, dict.fromkeys(_GRAVEST_FIRST, 0)) for day in dates}
    top = _axis_top(max(sum(counts.values()) for counts in days.values()))
    widest = max((sum(counts.values()) for counts in places.values()), default=1)
    return pages.render(
        request,
        "overview.html",
        totals={level: sum(counts[level] for counts in days.values()) for level in _GRAVEST_FIRST},
        days=[(day, _stack(counts, top)) for day, counts in days.items()],
        top=top,
        earlier=earlier,
        is_latest=until is None,
        districts=[(*place, _stack(counts, widest)) for place, counts in places.items()],
        status=status,
        corrections=corrections,
    )

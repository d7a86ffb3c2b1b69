"""The overview, and the geometry of its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import count

from fastapi import Request, Response

from thali.pipeline import views
from thali.server.console import pages
from thali.server.console.filters import Day
from thali.server.console.visit import Reader
from thali.server.parameters import Shared
from thali.store import handling, tallies
from thali.store.cases import INDIA
from thali.store.dialects import AnyRow

router = pages.new_router()
_DAYS, _DISTRICTS = 30, 12
_GRAVEST_FIRST = tuple(reversed(tallies.COUNTS))


@dataclass(frozen=True, slots=True)
class Piece:
    """One level's part of a stacked bar, in per cent of the axis."""

    level: str
    count: int
    start: float
    length: float


def _counts(row: AnyRow | None) -> dict[str, int]:
    return {level: int(getattr(row, level, 0)) for level in _GRAVEST_FIRST}


def _stack(counts: Mapping[str, int], top: int) -> list[Piece]:
    pieces, below = [], 0
    for level, n in counts.items():
        pieces.append(Piece(level, n, round(100 * below / top, 2), round(100 * n / top, 2)))
        below += n
    return pieces


def _axis_top(highest: int) -> int:
    """A round number whose half is whole."""
    tops = (step * int(10**power) for power in count() for step in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)


@router.get("/overview")
def overview_page(
    request: Request, service: Shared, caller: Reader, until: Day | None = None
) -> Response:
    today = datetime.now(INDIA).date()
    with service.store.read() as connection:
        # Up to the latest complaint, so that imported history shows too.
        last = tallies.last_day(connection, caller.scope, until or today) or today
        dates = [last - timedelta(days=back) for back in reversed(range(_DAYS))]
        daily = {row.day: row for row in tallies.by_day(connection, caller.scope, dates[0], last)}
        places = tallies.by_district(connection, caller.scope, dates[0], last, _DISTRICTS)
        earlier = tallies.last_day(connection, caller.scope, dates[0] - timedelta(days=1))
        status = views.status(connection)
        corrections = handling.corrections(connection, caller.scope, status.model.name)
    days: dict[date, dict[str, int]] = {day: _counts(daily.get(day)) for day in dates}
    top = _axis_top(max(sum(counts.values()) for counts in days.values()))
    widest = max((sum(_counts(row).values()) for row in places), default=1)
    return pages.render(
        request,
        "overview.html",
        totals={level: sum(counts[level] for counts in days.values()) for level in _GRAVEST_FIRST},
        days=[(day, _stack(counts, top)) for day, counts in days.items()],
        top=top,
        earlier=earlier,
        is_latest=until is None,
        districts=[(row, _stack(_counts(row), widest)) for row in places],
        status=status,
        corrections=corrections,
    )

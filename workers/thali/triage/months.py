"""A calendar month's complaints by day and by district, with those that still wait as unscored."""

from calendar import monthrange
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from thali.store.scope import Scope
from thali.triage import daily_counts
from thali.triage.daily_counts import COUNTS, Counts
from thali.triage.waiting import Arrivals


@dataclass(frozen=True, slots=True)
class Figures:
    days: dict[date, Counts]  # every day of the month
    districts: dict[tuple[str, str], Counts]  # those with grave complaints, the most first

    @property
    def totals(self) -> Counts:
        return {level: sum(day[level] for day in self.days.values()) for level in COUNTS}


def grave(counts: Counts) -> Counts:
    return {level: counts[level] for level in ("critical", "high")}


def between(first: date, last: date) -> list[date]:
    """The months from one day's to another's, each as its first day."""
    numbers = range(12 * first.year + first.month - 1, 12 * last.year + last.month)
    return [date(n // 12, n % 12 + 1, 1) for n in numbers]


def figures(
    connection: Connection, scope: Scope, month: date, uncounted: Iterable[Arrivals]
) -> Figures:
    dates = [month.replace(day=n + 1) for n in range(monthrange(month.year, month.month)[1])]
    days = {day: dict.fromkeys(COUNTS, 0) for day in dates}
    days |= daily_counts.by_day(connection, scope, dates[0], dates[-1])
    districts = daily_counts.by_grave_district(connection, scope, dates[0], dates[-1])
    for day, state, district, size, _ in uncounted:
        if day in days:
            days[day]["unscored"] += size
            if (state, district) in districts:
                districts[state, district]["unscored"] += size

    def rank(place: tuple[str, str]) -> tuple[int, int, tuple[str, str]]:
        return -sum(grave(districts[place]).values()), -districts[place]["critical"], place

    return Figures(days, {place: districts[place] for place in sorted(districts, key=rank)})

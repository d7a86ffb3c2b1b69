"""A calendar month's complaints by day and by place, with those that still wait as unscored."""

from calendar import monthrange
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from sqlalchemy import Connection

from thali.store.scope import Scope
from thali.triage import daily_counts
from thali.triage.daily_counts import COUNTS, Counts, Names, Tally
from thali.triage.waiting import Arrivals


@dataclass(frozen=True, slots=True)
class Figures:
    days: dict[date, Counts]  # every day of the month
    tier: Literal["district", "block"] | None  # the one below the key's own
    places: dict[Names, Counts]  # those of that tier with grave complaints, the most first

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
    tier: Literal["district", "block"] | None = None
    places = {}
    if not (scope.district or scope.block):
        tier, places = "district", daily_counts.by_district(connection, scope, dates[0], dates[-1])
    elif not scope.block:
        tier, places = "block", daily_counts.by_block(connection, scope, dates[0], dates[-1])
    for day, state, district, block, size, _ in uncounted:
        if day in days:
            days[day]["unscored"] += size
            if tally := places.get((state, district, block if tier == "block" else "")):
                tally.counts["unscored"] += size
    ranked = sorted((each for each in places.values() if _gravity(each)), key=_rank)
    return Figures(days, tier, dict(ranked))


def _gravity(tally: Tally) -> int:
    return sum(grave(tally.counts).values())


def _rank(tally: Tally) -> tuple[int, int, list[str]]:
    return -_gravity(tally), -tally.counts["critical"], [name or "" for name in tally.names]

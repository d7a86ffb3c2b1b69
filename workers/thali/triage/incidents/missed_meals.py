"""The rule for a school that has gone without meals. No I/O."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import count, islice

# The threshold of the Mid-Day Meal Rules, 2015.
_DAYS_RUNNING, _DAYS_IN_A_MONTH = 3, 5
_SUNDAY = 6
MOST_DAYS = 365  # that one report can count for


def days_of(last: date, n: int) -> list[date]:
    """The `n` school days up to `last`, latest first. Holidays are not known here."""
    earlier = (last - timedelta(days=back) for back in count())
    return list(islice((day for day in earlier if day.weekday() != _SUNDAY), n))


def day_before(day: date) -> date:
    return days_of(day - timedelta(days=1), 1)[0]


def days_missed(reports: Iterable[tuple[date, int]]) -> set[date]:
    """From reports' days and counts. Of those that overlap, only the longest counts.

    "Two days" on Tuesday and again on Wednesday is the same two days: had it gone on, the second
    would say three.
    """
    missed: set[date] = set()
    for day, n in sorted(set(reports), key=lambda report: (-report[1], report[0])):
        if missed.isdisjoint(days := days_of(day, n)):
            missed.update(days)
    return missed


def is_enough(missed: set[date]) -> bool:
    by_month = Counter((day.year, day.month) for day in missed)
    return any(n >= _DAYS_IN_A_MONTH for n in by_month.values()) or any(
        missed.issuperset(days_of(day, _DAYS_RUNNING)) for day in missed
    )

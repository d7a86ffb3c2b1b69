"""The figures of a month's cases, for all groups of a table at once. No I/O."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from thali.triage.daily_counts import COUNTS
from thali.triage.reports.cases import NOT_YET, OUTCOMES, Cases, Numbers
from thali_schema.reports import Counts, Figures, Times, ViolationCounts
from thali_schema.words import CATEGORIES, Progress


def total(cases: Cases) -> Figures:
    return Figures(**_figures(cases, np.zeros_like(cases.key), 1)[0])


def by_level(cases: Cases) -> dict[str, Figures]:
    found = _figures(cases, cases.level, len(COUNTS))
    return {level: Figures(**its) for level, its in zip(COUNTS, found, strict=True)}


def by_place(cases: Cases, tiers: Sequence[str]) -> dict[int, dict[str, Any]]:
    """By each place's first complaint: its `Figures`, and its names as they are folded.

    In the order of the names. What has none comes last in its state or district.
    """
    columns, place = [getattr(cases, tier) for tier in tiers], np.zeros_like(cases.key)
    for column in columns:
        place = place * len(column.distinct) + column.numbers
    oldest_first = np.argsort(cases.key)
    places, firsts = np.unique(place[oldest_first], return_index=True)
    found = _figures(cases, np.searchsorted(places, place), len(places))
    rows = oldest_first[firsts]
    for tier, column in zip(tiers, columns, strict=True):
        for figures, n in zip(found, column.numbers[rows].tolist(), strict=True):
            figures[tier] = column.distinct[n]
    return dict(zip(cases.key[rows].tolist(), found, strict=True))


def by_day(cases: Cases, start: datetime, end: datetime) -> dict[date, Counts]:
    found = _by_level(cases, cases.day, (end - start).days)
    return {start.date() + timedelta(n): Counts(**its) for n, its in enumerate(found)}


def by_outcome(cases: Cases) -> dict[str, Counts]:
    found = _by_level(cases, cases.outcome, len(OUTCOMES))
    return {name: Counts(**its) for name, its in zip(OUTCOMES, found, strict=True)}


def overdue(cases: Cases) -> dict[str, Counts]:
    stage = cases.overdue * np.where(cases.progress == Progress.NEW.rank, 1, 2)
    _, new, acknowledged = _by_level(cases, stage, 3)
    return {"to_acknowledge": Counts(**new), "to_close": Counts(**acknowledged)}


def by_violation(cases: Cases) -> dict[str, ViolationCounts]:
    found = {name: ViolationCounts(complaints=0, as_gravest=0) for name in (*CATEGORIES, "none")}
    sizes = np.bincount(cases.categories.numbers).tolist()
    for together, size in zip(cases.categories.distinct, sizes, strict=True):
        named = (together or "").split()
        names = [each.value for each in CATEGORIES if each in named] or ["none"]
        found[names[0]].as_gravest += size
        for name in names:
            found[name].complaints += size
    return found


def _figures(cases: Cases, group: Numbers, groups: int) -> list[dict[str, Any]]:
    """`group` gives each case a number below `groups`."""
    counted = {each.value: cases.progress == each.rank for each in Progress}
    counted |= {"reopened": cases.reopened > 0, "overdue": cases.overdue > 0}
    columns = {
        name: np.bincount(group[holds], minlength=groups).tolist()
        for name, holds in counted.items()
    }
    for step in ("to_acknowledge", "to_close"):
        columns[step] = _times(getattr(cases, step), group, groups)
    return [
        sizes | {name: column[n] for name, column in columns.items()}
        for n, sizes in enumerate(_by_level(cases, group, groups))
    ]


def _by_level(cases: Cases, group: Numbers, groups: int) -> list[dict[str, int]]:
    table = np.bincount(group * len(COUNTS) + cases.level, minlength=groups * len(COUNTS))
    return [
        dict(zip(COUNTS, sizes, strict=True), complaints=sum(sizes))
        for sizes in table.reshape(groups, len(COUNTS)).tolist()
    ]


def _times(seconds: Numbers, group: Numbers, groups: int) -> list[Times]:
    got_there = seconds > NOT_YET
    seconds, group = seconds[got_there], group[got_there]
    span = seconds.max(initial=0) + 1
    ordered = np.sort(group * span + seconds) % span  # by group, then by time
    ends = np.bincount(group, minlength=groups).cumsum().tolist()
    return [
        Times(cases=len(own), median_seconds=_percentile(own, 50), p90_seconds=_percentile(own, 90))
        for own in np.split(ordered, ends)[:groups]
    ]


def _percentile(ordered: Numbers, percent: int) -> int | None:
    """A spreadsheet's PERCENTILE, rounded down. numpy's would take a second for India's blocks."""
    if not len(ordered):
        return None
    at, part = divmod((len(ordered) - 1) * percent, 100)
    below, above = int(ordered[at]), int(ordered[at + bool(part)])
    return below + (above - below) * part // 100

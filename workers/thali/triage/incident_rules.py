"""The rules that decide when complaints make an incident. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count, groupby, islice, takewhile
from typing import Literal, NamedTuple

from thali_schema.words import LEVELS, Severity

LONGEST_GAP = timedelta(days=2)  # between one report and the next
_GRAVE_REPORTS, _CRITICAL_REPORTS = 3, 2
# The threshold of the Mid-Day Meal Rules, 2015.
_DAYS_RUNNING, _DAYS_IN_A_MONTH = 3, 5
_SUNDAY = 6
_CRITICAL = Severity.CRITICAL.rank


class Grave(NamedTuple):
    day: date
    key: int
    level: int
    state: str | None
    kitchen: str | None
    school: str | None
    report: str | None
    photo: str | None


class Missed(NamedTuple):
    day: date
    key: int
    school: str
    days: int
    report: str | None
    photo: str | None


@dataclass(frozen=True, slots=True)
class Cluster:
    kind: Literal["outbreak", "no_meals"]
    severity: Severity
    keys: list[int]
    reports: int
    first_day: date
    last_day: date
    kitchen: str | None = None
    state: str | None = None
    days_without_meal: int | None = None


def _originals(cases: Sequence[Grave | Missed]) -> list[int]:
    """For each case, the position of the one that it is a copy of, by its words or its photo."""
    parent = list(range(len(cases)))
    marks = [mark for case in cases for mark in (case.report, case.photo) if mark]
    if len(set(marks)) == len(marks):
        return parent

    def root(position: int) -> int:
        while parent[position] != position:
            position = parent[position]
        return position

    first_with: dict[str, int] = {}
    for position, case in enumerate(cases):
        for mark in filter(None, (case.report, case.photo)):
            earlier, later = sorted((root(first_with.setdefault(mark, position)), root(position)))
            parent[later] = earlier
    return [root(position) for position in range(len(cases))]


def outbreaks(cases: Iterable[Grave], since: date) -> Iterator[Cluster]:
    """Those that lasted until `since` or later. The cases come oldest first."""
    by_source = defaultdict(list)
    for case in cases:
        if case.kitchen or case.school:
            by_source[case.kitchen, None if case.kitchen else case.school].append(case)
    for together in by_source.values():
        if len(together) < _CRITICAL_REPORTS or together[-1].day < since:
            continue
        for state, in_state in _by_state(together).items():
            for spell in _spells(in_state):
                if spell[-1].day >= since and (found := _outbreak(spell, state)):
                    yield found


def _by_state(cases: list[Grave]) -> dict[str | None, list[Grave]]:
    """Two states may use one code for two kitchens. A case with no state joins the first."""
    first = next((case.state for case in cases if case.state), None)
    found = defaultdict(list)
    for case in cases:
        found[case.state or first].append(case)
    return found


def _spells(cases: list[Grave]) -> Iterator[list[Grave]]:
    start = 0
    for end in range(1, len(cases) + 1):
        if end == len(cases) or cases[end].day - cases[end - 1].day > LONGEST_GAP:
            if end - start >= _CRITICAL_REPORTS:
                yield cases[start:end]
            start = end


def _is_enough(levels: list[int]) -> bool:
    return len(levels) >= _GRAVE_REPORTS or levels.count(_CRITICAL) >= _CRITICAL_REPORTS


def _outbreak(spell: list[Grave], state: str | None) -> Cluster | None:
    if not _is_enough([case.level for case in spell]):
        return None
    levels: dict[int, int] = {}
    for original, case in zip(_originals(spell), spell, strict=True):
        levels[original] = max(case.level, levels.get(original, 0))
    if not _is_enough(list(levels.values())):
        return None
    return Cluster(
        kind="outbreak",
        severity=LEVELS[max(levels.values())],
        keys=[case.key for case in spell],
        reports=len(levels),
        first_day=spell[0].day,
        last_day=spell[-1].day,
        kitchen=spell[0].kitchen,
        state=state,
    )


def no_meals(cases: Iterable[Missed]) -> Iterator[Cluster]:
    """At most one for a school and month. Reports of the same days do not add up."""
    by_school = defaultdict(list)
    for case in cases:
        by_school[case.school].append(case)
    for reported in by_school.values():
        if sum(case.days for case in reported) < _DAYS_RUNNING:
            continue
        reported.sort(key=lambda case: (case.day, case.key))
        missed: set[date] = set()  # over all months: a run may cross into the next
        for month, group in groupby(reported, key=lambda case: case.day.replace(day=1)):
            in_month = list(group)
            for case in in_month:
                missed.update(islice(_school_days_back(case.day), case.days))
            runs = (
                list(takewhile(missed.__contains__, _school_days_back(c.day))) for c in in_month
            )
            run = max(runs, key=len)
            this_month = {day for day in missed if day >= month}
            if len(run) >= _DAYS_RUNNING or len(this_month) >= _DAYS_IN_A_MONTH:
                days = this_month.union(run)
                yield Cluster(
                    kind="no_meals",
                    severity=Severity.HIGH,
                    keys=[case.key for case in in_month],
                    reports=len(set(_originals(in_month))),
                    first_day=min(days),
                    last_day=in_month[-1].day,
                    days_without_meal=len(days),
                )


def _school_days_back(last: date) -> Iterator[date]:
    """Sundays are skipped. Other holidays are not known here."""
    yield last
    earlier = (last - timedelta(days=n) for n in count(1))
    yield from (day for day in earlier if day.weekday() != _SUNDAY)

"""Which reports belong to one incident. No I/O."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import combinations, pairwise
from operator import attrgetter
from typing import TypeAlias

from thali.domain.places import gazetteer
from thali.triage.incidents import kitchens, missed_meals, named_schools
from thali.triage.incidents.reports import SOURCES, Report

LONGEST_GAP = timedelta(days=2)  # between one report of an outbreak and the next
_NEAR_DEGREES = 0.3  # about 30 km, which is as far as a kitchen delivers
_SPOT = attrgetter("state", "district", "is_placed", "spot")
_Link: TypeAlias = tuple[Report, Report]


def outbreaks(reports: Iterable[Report]) -> list[list[Report]]:
    """Grave reports from one kitchen or one school, each within days of the one before."""
    grave = [report for report in reports if report.counts_for_outbreak]
    links = [
        (earlier, later)
        for source in SOURCES
        for together in _by_source(grave, source)
        for earlier, later in pairwise(together)
        if later.day - earlier.day <= LONGEST_GAP
    ]
    return _connected(grave, [*links, *_alike(grave, attrgetter("outbreak_key"))])


def spells_without_meals(reports: Iterable[Report]) -> list[list[Report]]:
    """A school's reports of missed meals in one month, or of one run of days across months."""
    hungry = [report for report in reports if report.missed_days]
    links = list(_alike(hungry, attrgetter("no_meals_key")))
    for together in (*_by_source(hungry, "school_id"), *_by_source(hungry, "name_key")):
        links += _alike(together, lambda report: (report.day.year, report.day.month))
        reached = date.max
        for later, earlier in pairwise(reversed(together)):
            reached = min(reached, missed_meals.day_before(later.missed_from or later.day))
            if earlier.day >= reached:
                links.append((earlier, later))
    return _connected(hungry, links)


def _by_source(reports: Iterable[Report], source: str) -> Iterator[list[Report]]:
    """The reports of each kitchen or school, oldest first. One code can name several of them."""
    for code, same_code in _by(reports, attrgetter(source)).items():
        if source == "name_key":
            places = named_schools.schools_of(same_code)
        else:
            places = list(_by(same_code, _SPOT).values())
            places = _tied(str(code), places) if len(places) > 1 else places
        for together in places:
            yield sorted(together, key=attrgetter("day", "complaint_key"))


def _tied(code: str, places: Sequence[list[Report]]) -> list[list[Report]]:
    """Join the places in which the code means the same."""
    first = sorted((reports[0] for reports in places), key=lambda report: report.complaint_key)
    known = [each for each in first if each.state and each.is_placed]
    links = [link for reports in places for link in pairwise(reports)]
    links += _alike(known, attrgetter("state", *["district"] * kitchens.is_local(code)))
    links += ((a, b) for a, b in combinations([r for r in known if r.spot], 2) if _are_near(a, b))
    # One whose place is not fully known joins the first that fits, so that it ties no two together.
    for vague in sorted(first, key=lambda report: not (report.state or report.district)):
        if vague not in known:
            hosts = sorted(known, key=lambda each: not kitchens.may_share(code, vague, each))
            fitting = (each for each in hosts if _may_join(code, vague, each))
            if (host := next(fitting, None)) is None:
                known.append(vague)
            else:
                links.append((vague, host))
    return _connected([report for reports in places for report in reports], links)


def _may_join(code: str, vague: Report, host: Report) -> bool:
    """A name that could not be placed may be a misspelling of the host's."""
    if host.is_placed and not vague.is_placed:
        if kitchens.is_national(code):
            return True
        is_known = vague.state and gazetteer.state_named(vague.state)
        vague = replace(vague, state=vague.state if is_known else None, district=None)
    return kitchens.may_share(code, vague, host)


def _are_near(one: Report, other: Report) -> bool:
    spots = ([float(degrees) for degrees in (each.spot or "").split()] for each in (one, other))
    return math.dist(*spots) <= _NEAR_DEGREES


def _by(
    reports: Iterable[Report], key: Callable[[Report], Hashable]
) -> dict[Hashable, list[Report]]:
    found = defaultdict(list)
    for report in reports:
        found[key(report)].append(report)
    found.pop(None, None)
    return found


def _alike(reports: Iterable[Report], key: Callable[[Report], Hashable]) -> Iterator[_Link]:
    return (link for same in _by(reports, key).values() for link in pairwise(same))


def _connected(reports: Sequence[Report], links: Iterable[_Link]) -> list[list[Report]]:
    group_of = {report.complaint_key: [report] for report in reports}
    for link in links:
        smaller, larger = sorted((group_of[report.complaint_key] for report in link), key=len)
        if smaller is not larger:
            larger += smaller
            group_of.update((report.complaint_key, larger) for report in smaller)
    return list({id(group): group for group in group_of.values()}.values())

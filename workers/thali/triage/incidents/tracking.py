"""Keeps incidents in step with their complaints, in the transaction that changes those.

A new report only has to find its neighbours. When one moves or stops counting, its incident is
grouped anew, and the largest piece keeps the ID.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from operator import attrgetter
from secrets import token_hex
from typing import NamedTuple

from sqlalchemy import Connection

from thali.store import complaints, photos
from thali.store.complaint_rows import ComplaintRow
from thali.triage.details import Details
from thali.triage.incidents import copies, grouping, kitchens, records, recount, reports
from thali.triage.incidents.grouping import LONGEST_GAP
from thali.triage.incidents.kitchens import Naming
from thali.triage.incidents.reports import SOURCES, Report

_A_MONTH_AND_A_RUN = timedelta(days=45)
_MOST_COMPARED = 40
_SCHOOL = ("state", "district", "block", "school_id", "school_name", "village")
_PLACEMENT = ("day", "is_placed", *_SCHOOL)
_what_makes_a_copy = attrgetter("version", "photo_hashes", *_SCHOOL)


class _Kind(NamedTuple):
    name: str
    group: Callable[[Iterable[Report]], list[list[Report]]]
    fewest: int  # reports that need a record
    counts: Callable[[Report], object]
    grouped_by: Callable[[Report], object]

    @property
    def link(self) -> str:
        return f"{self.name}_key"

    def key_of(self, report: Report) -> int | None:
        key: int | None = getattr(report, self.link)
        return key


_KINDS = (
    _Kind(
        "outbreak",
        grouping.outbreaks,
        fewest=2,
        counts=attrgetter("counts_for_outbreak"),
        grouped_by=attrgetter(*_PLACEMENT, "kitchen_id", "spot", "counts_for_outbreak"),
    ),
    _Kind(
        "no_meals",
        grouping.spells_without_meals,
        fewest=1,
        counts=attrgetter("missed_days"),
        grouped_by=attrgetter(*_PLACEMENT, "missed_from"),
    ),
)


def update(
    connection: Connection,
    rows: Sequence[ComplaintRow],
    summarised: Collection[int],
    namings: Collection[Naming],
    details: Mapping[int, Details],
) -> None:
    """Only those complaints that were `summarised` before can have a report already."""
    before = reports.load(connection, summarised)
    erased = [row.key for row in rows if row.erased and row.key in before]
    counting = [
        r
        for r in rows
        if not r.erased and (r.key in before or reports.may_count(r, details[r.key]))
    ]
    photo_rows = photos.load(connection, [row.key for row in counting]) if counting else {}
    changed = {}
    for row in counting:
        report = reports.report_of(row, photo_rows[row.key], details[row.key])
        if (old := before.get(row.key)) is None or reports.own_facts(old) != reports.own_facts(
            report
        ):
            changed[row.key] = report
    if not (changed or erased or namings):
        return

    records.lock(connection)
    # Again, as another transaction may have linked them meanwhile.
    before = reports.load(connection, before.keys() & {*changed, *erased})
    reports.remove(connection, erased)
    for report in reports.affected_by(connection, namings):
        if report.complaint_key not in changed:
            before[report.complaint_key], changed[report.complaint_key] = report, replace(report)
    _place(connection, changed.values(), before)
    touched = {key for old in before.values() for key in old.incident_keys}
    if changed or erased:
        touched |= _link(connection, changed, before, {row.key: row.words for row in counting})
    news = {key for n, report in changed.items() for key in _is_news_to(report, before.get(n))}
    arrivals = defaultdict(set)
    for n, report in changed.items():
        if n in before and report.is_open and _has_new_officers(report, before[n]):
            for key in report.incident_keys:
                arrivals[key].add(report.area)
    recount.update(connection, touched, news, arrivals)


def _has_new_officers(report: Report, old: Report) -> bool:
    """As for a case, to learn its block is no news."""
    return old.area[:2] != report.area[:2] or old.block not in (None, report.block)


def _is_news_to(report: Report, old: Report | None) -> set[int]:
    """The incidents whose officers must look again. A closed complaint is news to nobody."""
    is_worse = old is None or old.version != report.version or old.level < report.level
    return {
        key
        for kind in _KINDS
        if report.is_open and kind.counts(report) and (key := kind.key_of(report))
        if is_worse or (old and (kind.key_of(old) != key or not kind.counts(old)))
    }


def _place(connection: Connection, new: Collection[Report], before: Mapping[int, Report]) -> None:
    """Give each report its kitchen, and what it had from other reports."""
    schools = {each.school_id for each in new if each.school_id and not each.named_kitchen}
    namings = kitchens.of_schools(connection, schools)
    for report in new:
        of_school = namings[report.school_id or ""]
        report.kitchen_id = report.named_kitchen or kitchens.on_day(
            of_school, report.day, report, report.listed_kitchen
        )
        if old := before.get(report.complaint_key):
            same = _what_makes_a_copy(old) == _what_makes_a_copy(report)
            report.original = old.original if same else ""
            report.outbreak_key, report.no_meals_key = old.outbreak_key, old.no_meals_key


def _link(
    connection: Connection,
    changed: Mapping[int, Report],
    before: Mapping[int, Report],
    texts: Mapping[int, str | None],
) -> set[int]:
    """Put the reports into incidents and save them. Gives those incidents."""
    new = list(changed.values())
    by_kitchen = [(each.kitchen_id, each.day, LONGEST_GAP) for each in new if each.kitchen_id]
    found = reports.around(connection, "kitchen_id", by_kitchen)
    for source in ("school_id", "name_key"):
        own = [(code, each.day, _reach(each)) for each in new if (code := getattr(each, source))]
        found += reports.around(connection, source, own)
    disturbed = {kind: _disturbed(kind, changed, before) for kind in _KINDS}
    for kind, keys in disturbed.items():
        found += reports.of_incidents(connection, kind.link, keys)
    by_key = {each.complaint_key: each for each in found} | dict(changed)
    near = [by_key[key] for key in sorted(by_key)]
    links = attrgetter(*(kind.link for kind in _KINDS))
    stored = list(map(links, near))
    _mark_copies(connection, near, before, texts)
    for kind in _KINDS:
        _regroup(kind, [each for each in near if kind.key_of(each) in disturbed[kind]])
        groups = [group for group in kind.group(near) if len(group) >= kind.fewest]
        records.join(connection, kind.name, groups, near)
    to_save = [
        report
        for report, was in zip(near, stored, strict=True)
        if report.complaint_key in changed or links(report) != was
    ]
    reports.save(connection, to_save)
    return {key for report in to_save for key in report.incident_keys}


def _disturbed(
    kind: _Kind, changed: Mapping[int, Report], before: Mapping[int, Report]
) -> set[int]:
    """The incidents in which a report has moved, gone, or begun or ceased to count."""
    return {
        incident
        for key, old in before.items()
        if (incident := kind.key_of(old))
        and (key not in changed or kind.grouped_by(old) != kind.grouped_by(changed[key]))
    }


def _regroup(kind: _Kind, members: Iterable[Report]) -> None:
    """Only each incident's largest piece stays in it."""
    by_incident = defaultdict(list)
    for report in filter(kind.counts, members):
        by_incident[kind.key_of(report)].append(report)
        setattr(report, kind.link, None)
    for key, own in by_incident.items():
        for report in max(kind.group(own), key=len):
            setattr(report, kind.link, key)


def _reach(report: Report) -> timedelta:
    if report.missed_from:
        return _A_MONTH_AND_A_RUN + (report.day - report.missed_from)
    return LONGEST_GAP


def _mark_copies(
    connection: Connection,
    near: Iterable[Report],
    before: Mapping[int, Report],
    texts: Mapping[int, str | None],
) -> None:
    """A report with no original yet gets that of the first one that it copies, or its own."""
    by_source: defaultdict[tuple[str, str | None], list[Report]] = defaultdict(list)
    candidates: list[tuple[Report, list[Report]]] = []
    for report in sorted(near, key=lambda each: not each.original):
        sources = [(name, getattr(report, name)) for name in SOURCES]
        peers = [by_source[source] for source in sources if source[1]]
        if not report.original:
            recent = (other for each in peers for other in each[-_MOST_COMPARED:])
            close = {r.complaint_key: r for r in recent if abs(r.day - report.day) <= LONGEST_GAP}
            candidates.append((report, list(close.values())))
        for each in peers:
            each.append(report)
    unread = {
        other.complaint_key
        for report, others in candidates
        for other in others
        if report.photo_hashes or not copies.is_of_another_school(report, other)
    }
    stored = complaints.texts(connection, unread - texts.keys()) | dict(texts)
    words = cache(lambda key: copies.core_words(stored.get(key)))
    for report, others in candidates:
        original = copies.original_of(report, others, lambda each: words(each.complaint_key))
        report.original = original or _own(report, before.get(report.complaint_key), others)


def _own(report: Report, old: Report | None, others: Iterable[Report]) -> str:
    """An edit of a report does not turn its copies into reports, unless it names another school."""
    if old and old.original.startswith(f"{report.complaint_key}."):
        family = (other for other in others if other.original == old.original)
        if not any(copies.is_of_another_school(report, other) for other in family):
            return old.original
    return f"{report.complaint_key}.{token_hex(4)}"

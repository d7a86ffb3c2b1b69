"""Keeps incidents in step with their complaints, in the transaction that changes those.

A report stays with its incident until its day or place is changed, so an incident keeps its ID.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache

from sqlalchemy import Connection

from thali.store import complaints, photos
from thali.store.complaints import ComplaintRow
from thali.triage.incidents import copies, grouping, kitchens, records, recount, reports
from thali.triage.incidents.grouping import LONGEST_GAP
from thali.triage.incidents.kitchens import Naming
from thali.triage.incidents.reports import Report

_A_MONTH_AND_A_RUN = timedelta(days=45)
_MOST_COMPARED = 40
_PLACEMENT = ("day", "state", "district", "school_id")


def update(
    connection: Connection,
    rows: Sequence[ComplaintRow],
    summarised: Collection[int],
    namings: Collection[Naming],
) -> None:
    """Only those complaints that were `summarised` before can have a report already."""
    before = reports.load(connection, summarised)
    erased = [row.key for row in rows if row.erased and row.key in before]
    counting = [r for r in rows if not r.erased and (r.key in before or reports.may_count(r))]
    photo_rows = photos.load(connection, [row.key for row in counting]) if counting else {}
    changed = {}
    for row in counting:
        report, old = reports.report_of(row, photo_rows[row.key]), before.get(row.key)
        if old is None or reports.own_facts(old) != reports.own_facts(report):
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
    changed = {key: report for key, report in changed.items() if report != before.get(key)}
    touched = {key for old in before.values() for key in old.incident_keys}
    if changed:
        touched |= _link(connection, changed, {row.key: row.text for row in counting})
    news = {
        key
        for report in changed.values()
        for key in _is_news_to(report, before.get(report.complaint_key))
    }
    hungry = [each for each in (*before.values(), *changed.values()) if each.missed_days]
    recount.update(connection, touched | recount.outbreaks_beside(connection, hungry), news)


def _is_news_to(report: Report, old: Report | None) -> set[int]:
    """The incidents whose officers must look again. A closed complaint is news to nobody."""
    if not report.is_open:
        return set()
    if old and old.version == report.version and old.level >= report.level:
        is_restored = report.missed_days > old.missed_days
        return report.incident_keys - (set() if is_restored else old.incident_keys)
    outbreak = report.outbreak_key if report.is_grave else None
    no_meals = report.no_meals_key if report.missed_days else None
    return {key for key in (outbreak, no_meals) if key}


def _place(connection: Connection, new: Collection[Report], before: Mapping[int, Report]) -> None:
    """Give each report its kitchen, and the incidents that it had unless it has moved."""
    schools = {each.school_id for each in new if each.school_id and not each.named_kitchen}
    namings = kitchens.of_schools(connection, schools)
    for report in new:
        of_school = namings[report.school_id or ""]
        report.kitchen_id = report.named_kitchen or kitchens.on_day(of_school, report.day, report)
        if (old := before.get(report.complaint_key)) is None:
            continue
        same_evidence = (old.version, old.photo_hashes) == (report.version, report.photo_hashes)
        report.original = old.original if same_evidence else ""
        for link, more in (("outbreak_key", ["kitchen_id"]), ("no_meals_key", [])):
            stays = all(getattr(old, n) in (None, getattr(report, n)) for n in (*_PLACEMENT, *more))
            key = getattr(old, link)
            keeps = key and (stays or reports.is_alone(connection, link, key))
            setattr(report, link, key if keeps else None)


def _link(
    connection: Connection,
    changed: Mapping[int, Report],
    texts: Mapping[int, str | None],
) -> set[int]:
    """Put the reports into incidents and save them. Gives those incidents."""
    new = list(changed.values())
    by_kitchen = [(each.kitchen_id, each.day, LONGEST_GAP) for each in new if each.kitchen_id]
    by_school = [(each.school_id, each.day, _reach(each)) for each in new if each.school_id]
    found = [
        *reports.around(connection, "kitchen_id", by_kitchen),
        *reports.around(connection, "school_id", by_school),
    ]
    near = dict(sorted(({each.complaint_key: each for each in found} | dict(changed)).items()))
    _mark_copies(connection, near.values(), texts)
    to_save = dict(changed)
    for kind, groups in (
        ("outbreak", [group for group in grouping.outbreaks(near.values()) if len(group) > 1]),
        ("no_meals", grouping.spells_without_meals(near.values())),
    ):
        affected = [group for group in groups if any(r.complaint_key in changed for r in group)]
        joined = records.join(connection, kind, affected, near.values())
        to_save |= {report.complaint_key: report for report in joined}
    reports.save(connection, to_save.values())
    return {key for report in to_save.values() for key in report.incident_keys}


def _reach(report: Report) -> timedelta:
    if report.missed_from:
        return _A_MONTH_AND_A_RUN + (report.day - report.missed_from)
    return LONGEST_GAP


def _mark_copies(
    connection: Connection, near: Iterable[Report], texts: Mapping[int, str | None]
) -> None:
    """A report with no original yet gets that of the first one that it copies, or its own."""
    by_source: defaultdict[tuple[str, str | None], list[Report]] = defaultdict(list)
    candidates: dict[int, tuple[Report, list[Report]]] = {}
    for report in sorted(near, key=lambda each: not each.original):
        sources = [(name, getattr(report, name)) for name in ("school_id", "kitchen_id")]
        peers = [by_source[source] for source in sources if source[1]]
        if not report.original:
            recent = (other for each in peers for other in each[-_MOST_COMPARED:])
            close = {r.complaint_key: r for r in recent if abs(r.day - report.day) <= LONGEST_GAP}
            candidates[report.complaint_key] = report, list(close.values())
        for each in peers:
            each.append(report)
    unread = {
        other.complaint_key
        for report, others in candidates.values()
        for other in others
        if other.complaint_key not in texts and copies.may_share_words(report, other)
    }
    stored = complaints.contents(connection, unread) if unread else {}
    all_texts = {key: content.text for key, content in stored.items()} | dict(texts)
    words = cache(lambda key: copies.core_words(all_texts.get(key)))
    for key, (report, others) in candidates.items():
        copied = (
            o for o in others if copies.is_copy(report, o, words(key), words(o.complaint_key))
        )
        report.original = next((other.original for other in copied), f"{key}.{report.version}")

"""A case holds what search, incidents and plots need of a complaint.

It is derived at each new revision, so that intake pays nothing for it. The caller holds the
complaints' locks.
"""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, Executable, delete, select

from thali.domain.days import INDIA
from thali.domain.facts import Slot, fact_slots, slot
from thali.domain.text import report_hash, words_of
from thali.store.complaints import ComplaintRow, selecting
from thali.store.dialects import among_keys, insert_or_replace, pack, prepared
from thali.triage import daily_counts, workflow
from thali.triage.daily_counts import Counted
from thali.triage.level import rank_of
from thali_schema.db.tables import cases, complaints, photos
from thali_schema.values import Scalar
from thali_schema.words import Severity

c = cases.c
_MISSED = "days_without_meal"
_MOST_MISSED = 365
_EARLIEST_YEAR = 1995  # the scheme's first


@dataclass(frozen=True, slots=True)
class Case:
    complaint_key: int
    version: int
    day: date
    state: str | None
    district: str | None
    school_id: str | None
    kitchen_id: str | None
    level: int | None
    missed_days: int
    report: str | None
    photo: str | None
    words: str


def day_of(metadata: Mapping[str, Scalar], received_at: datetime) -> date:
    """The day of the meal if it is given and credible, else the day of arrival."""
    arrival = received_at.astimezone(INDIA).date()
    with suppress(ValueError):
        meal = date.fromisoformat(str(metadata.get("meal_date"))[:10])
        if meal.year >= _EARLIEST_YEAR:
            return min(meal, arrival)
    return arrival


def _missed_days(metadata: Mapping[str, Scalar]) -> int:
    slots = dict(fact_slots(_MISSED, metadata.get(_MISSED, 0)))
    return min(round(math.expm1(slots.get(slot(_MISSED, Slot.LOG_COUNT), 0))), _MOST_MISSED)


def _derive(row: ComplaintRow, first_photo: str | None) -> Case:
    words = words_of(row.text or "")
    return Case(
        complaint_key=row.key,
        version=row.version,
        day=day_of(row.metadata, row.received_at),
        state=row.state,
        district=row.district,
        school_id=row.school_id,
        kitchen_id=row.kitchen_id,
        level=rank_of(row),
        missed_days=0 if row.label == Severity.LOW else _missed_days(row.metadata),
        report=report_hash(words, row.school_id),
        photo=first_photo,
        words=" ".join(dict.fromkeys([*words, *words_of(row.school_id or "")])),
    )


@prepared
def _complaints(dialect: str) -> Executable:
    p = photos.c
    first_photo = (
        select(p.digest)
        .where(p.complaint_key == complaints.c.key, p.stored, ~p.withdrawn)
        .order_by(p.position)
        .limit(1)
    )
    query = selecting().add_columns(first_photo.scalar_subquery())
    return query.where(among_keys(dialect, complaints.c.key))


@prepared
def _stored(dialect: str) -> Executable:
    query = select(c.complaint_key, c.version, c.missed_days, *(c[n] for n in Counted._fields))
    return query.where(among_keys(dialect, c.complaint_key))


_save = prepared(lambda dialect: insert_or_replace(dialect, cases))


def refresh(connection: Connection, keys: Collection[int]) -> None:
    """Bring the cases in step with their complaints, and reopen those that got worse."""
    found = connection.execute(_complaints(connection), {"keys": keys})
    rows = [(ComplaintRow(*row[:-1]), row[-1]) for row in found]
    workflow.reopen_worsened(connection, [row for row, _ in rows])
    stored = {}
    # A case can exist only if there was an earlier revision or an edit.
    if old := [row.key for row, _ in rows if row.revision > 1 or row.version > 1]:
        stored = {row[0]: row for row in connection.execute(_stored(connection), {"keys": old})}
    if erased := [row.key for row, _ in rows if row.erased]:
        connection.execute(delete(cases).where(c.complaint_key.in_(erased)))
    # Most rescorings change nothing here, and the search index is costly to write.
    same = {(key, row.version, row.level, row.missed_days) for key, row in stored.items()}
    derived = (_derive(row, photo) for row, photo in rows if not row.erased)
    new = [d for d in derived if (d.complaint_key, d.version, d.level, d.missed_days) not in same]
    if new:
        connection.execute(_save(connection), pack(new))
    replaced = (*erased, *(case.complaint_key for case in new))
    removed = [Counted(*stored[key][3:]) for key in replaced if key in stored]
    added = [Counted(case.day, case.state, case.district, case.level) for case in new]
    daily_counts.update(connection, removed, added)

"""What search, incidents and plots need of a complaint. It is derived at each new revision.

So intake pays nothing for it. The caller holds the complaints' locks.
"""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

from sqlalchemy import Connection, Executable, delete, select, true

from thali.facts import Slot, fact_slots, slot
from thali.store import handling, tallies
from thali.store.dialects import AnyRow, among_keys, given_rows, pack, prepared, upsert
from thali.store.wording import report_mark, words_of
from thali_schema.db.tables import cases, complaints, photos
from thali_schema.values import Scalar
from thali_schema.words import Severity

c = cases.c
INDIA = timezone(timedelta(hours=5, minutes=30), "IST")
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


def level_of(complaint: AnyRow) -> int | None:
    """The rank that counts: a person's verdict outranks the model's."""
    rank: int | None = Severity(complaint.label).rank if complaint.label else complaint.severity
    return rank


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


def _derive(row: AnyRow) -> Case:
    words = words_of(row.text or "")
    return Case(
        complaint_key=row.key,
        version=row.version,
        day=day_of(row.metadata, row.received_at),
        state=row.state,
        district=row.district,
        school_id=row.school_id,
        kitchen_id=row.kitchen_id,
        level=level_of(row),
        missed_days=0 if row.label == Severity.LOW else _missed_days(row.metadata),
        report=report_mark(words, row.school_id),
        photo=row.photo,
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
    query = select(complaints, first_photo.scalar_subquery().label("photo"))
    return query.where(among_keys(dialect, complaints.c.key))


@prepared
def _stored(dialect: str) -> Executable:
    query = select(c.complaint_key, c.version, c.day, c.state, c.district, c.level, c.missed_days)
    return query.where(among_keys(dialect, c.complaint_key))


@prepared
def _save(dialect: str) -> Executable:
    rows = select(given_rows(dialect, *c)).where(true())
    insert = upsert(dialect, cases).from_select(list(c), rows)
    replaced = {column.name: insert.excluded[column.name] for column in c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=[c.complaint_key], set_=replaced)


def refresh(connection: Connection, keys: Collection[int]) -> None:
    """Bring the cases in step with their complaints, and bring back those that got worse."""
    rows = connection.execute(_complaints(connection), {"keys": keys}).all()
    stored = {}
    # Only an earlier revision or an edit can have left a case.
    if old := [row.key for row in rows if row.revision > 1 or row.version > 1]:
        found = connection.execute(_stored(connection), {"keys": old})
        stored = {row.complaint_key: row for row in found}
    handling.bring_back(connection, [row for row in rows if handling.got_worse(row)])
    erased = [row.key for row in rows if row.erased]
    if erased:
        connection.execute(delete(cases).where(c.complaint_key.in_(erased)))
    derived = (_derive(row) for row in rows if not row.erased)
    changed = [case for case in derived if _differs(case, stored.get(case.complaint_key))]
    if changed:
        connection.execute(_save(connection), pack(changed))
    replaced = (*erased, *(case.complaint_key for case in changed))
    tallies.move(connection, [stored[key] for key in replaced if key in stored], changed)


def _differs(case: Case, old: AnyRow | None) -> bool:
    """Most rescorings change nothing here, and the search index is costly to write."""
    new = (case.version, case.level, case.missed_days)
    return old is None or new != (old.version, old.level, old.missed_days)

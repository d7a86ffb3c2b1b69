"""What a rule has to send now, and what other alerts stand for."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, or_, select

from thali.domain.outbreak_signs import Sign
from thali.store import alerts, complaints
from thali.store.alert_rules import Rule
from thali.store.alerts import Alert, Delivery, Kind
from thali.store.complaint_rows import ComplaintRow
from thali.store.dialects import now
from thali.store.scope import Scope
from thali.triage.incidents import listing, records
from thali.triage.incidents.recount import COUNTS_FOR
from thali_schema.db import tables
from thali_schema.incidents import Incident
from thali_schema.places import ResolvedPlace
from thali_schema.words import LEVELS, Progress, Severity

a, other = tables.alerts.c, tables.alerts.alias("other").c
r, original = tables.incident_reports.c, tables.incident_reports.alias("original").c
_COPIES_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Notice:
    """All that an alert may say. It has none of a complaint's words."""

    alert: Alert
    subject: str  # "complaint" or "incident"
    subject_id: str
    place: ResolvedPlace
    violations: Sequence[str] = ()
    is_unplaced: bool = False
    is_reopened: bool = False
    outcome: str | None = None
    incident: Incident | None = None

    @property
    def level(self) -> Severity | None:
        return None if self.alert.level is None else LEVELS[self.alert.level]


def take(connection: Connection, rule: Rule, most: int) -> tuple[list[Notice], datetime]:
    """With the database's time. Alerts that no longer need sending are settled here."""
    due = alerts.lock_due(connection, rule.key, most)
    notices = dict([*_of_complaints(connection, rule, due), *_of_incidents(connection, rule, due)])
    alerts.drop(connection, [each.key for each in due if each.key not in notices])
    grouped = _covered(connection, notices, by=other.outcome == Delivery.SENT)
    alerts.change(connection, grouped, due_at=None, outcome=Delivery.GROUPED, tried_at=now())
    rest = notices.keys() - grouped
    # Only a delivered alert stands for others. They stay due, and go themselves if it fails.
    if len(rest) > 1:
        rest -= _covered(connection, rest, by=other.key.in_(rest))
    moment = connection.execute(select(now())).scalar_one()
    return [notices[each.key] for each in due if each.key in rest], moment


def _of_complaints(
    connection: Connection, rule: Rule, due: Sequence[Alert]
) -> Iterator[tuple[int, Notice]]:
    """One that has since moved out of the rule's place is a stranger's."""
    keys = {each.complaint_key for each in due if each.complaint_key}
    found = complaints.load(connection, keys)
    rows: Mapping[int | None, ComplaintRow] = {row.key: row for row in found}
    for alert in due:
        row = rows.get(alert.complaint_key)
        if row and not row.erased and rule.covers(row.state, row.district, row.block):
            if alert.is_running and alert.level is not None and (row.level or 0) >= rule.least:
                alert.level = row.level  # an officer may have lowered it meanwhile
            notice = Notice(
                alert,
                "complaint",
                row.id,
                ResolvedPlace(**row.place or {}),
                row.categories.split(),
                is_unplaced=bool(row.unplaced),
                is_reopened=row.reopened,
                outcome=row.outcome,
            )
            yield alert.key, notice


def _of_incidents(
    connection: Connection, rule: Rule, due: Sequence[Alert]
) -> Iterator[tuple[int, Notice]]:
    for alert in due:
        if (key := alert.incident_key) is None:
            continue
        shares = [s for s in records.shares(connection, [key])[key] if rule.covers(*s.area)]
        if alert.kind == Kind.UNACKNOWLEDGED:
            shares = [s for s in shares if s.urgency and s.progress == Progress.NEW]
        if shares:
            # The share has the block as complaints spell it.
            scope = Scope(*rule.scope.names[:2], rule.scope.block and shares[0].block)
            for found in listing.describe(connection, scope, [key], whole=False).values():
                subject = "incident", found.id, _place_of(found)
                yield alert.key, Notice(alert, *subject, is_reopened=found.reopened, incident=found)


def _place_of(incident: Incident) -> ResolvedPlace:
    """That of its first report."""
    school = next(iter(incident.schools), None)
    return ResolvedPlace(
        state=incident.state,
        district=next(iter(incident.districts), None),
        block=next(iter(incident.blocks), None),
        school_id=school.id if school else None,
        school_name=school.name if school else None,
        kitchen_id=incident.kitchen_id,
    )


def _covered(connection: Connection, keys: Collection[int], by: ColumnElement[bool]) -> set[int]:
    """The complaints' alerts that tell the rule nothing new after such an `other` alert."""
    if not keys:
        return set()
    stands_for_it = (
        by,
        other.rule_key == a.rule_key,
        other.kind == a.kind,
        other.level >= a.level,
        # An escalation that is still due was left out of the answer that ended the other.
        or_(other.ended_at.is_(None), and_(a.kind == Kind.RAISED, other.ended_at > a.raised_at)),
    )
    # Missed meals stand for no report of bad food, nor for one of abuse or danger.
    only_hunger = and_(COUNTS_FOR["no_meals"], r.sign == int(Sign.HUNGER))
    of_incident = or_(
        and_(other.incident_key == r.outbreak_key, COUNTS_FOR["outbreak"]),
        and_(other.incident_key == r.no_meals_key, only_hunger),
    )
    of_original = (
        or_(original.school_id == r.school_id, original.name_key == r.name_key),
        original.day == r.day,
        original.original == r.original,
        other.complaint_key == original.complaint_key,
        other.complaint_key != a.complaint_key,
        other.key < a.key,
        or_(other.tried_at.is_(None), other.tried_at > now(-_COPIES_SECONDS)),
    )
    covers = (select(other.key).where(*stands_for_it, *own) for own in ([of_incident], of_original))
    query = select(a.key).join(tables.incident_reports, r.complaint_key == a.complaint_key)
    query = query.where(a.key.in_(keys), a.kind != Kind.CLOSED)
    return set(connection.scalars(query.where(or_(*(each.exists() for each in covers)))))

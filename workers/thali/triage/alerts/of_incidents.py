"""The alerts of incidents. A rule hears of one while a share in its place is new."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection, Executable, select, union_all

from thali.domain.days import is_long_past
from thali.store import alert_rules, alerts
from thali.store.alert_rules import Rule
from thali.store.alerts import Alert, Priority
from thali.store.dialects import among_keys, prepared
from thali.triage.alerts import outbox
from thali.triage.alerts.firing import Area, News
from thali.triage.incidents import records
from thali_schema.db.tables import incident_reports, summaries
from thali_schema.words import Progress

r, s = incident_reports.c, summaries.c


@prepared
def _links(dialect: str) -> Executable:
    links = r.outbreak_key, r.no_meals_key
    own = select(r.complaint_key, r.complaint_key.label("member"), *links)
    # Even a harmless complaint may name the kitchen that joins its school's reports to others.
    of_school = select(s.complaint_key, r.complaint_key, *links)
    of_school = of_school.join(incident_reports, r.school_id == s.school_id)
    return union_all(
        own.where(among_keys(dialect, r.complaint_key)),
        of_school.where(among_keys(dialect, s.complaint_key), s.kitchen_id.is_not(None), r.is_open),
    )


def touched_by(connection: Connection, keys: Collection[int]) -> list[tuple[int, int, bool]]:
    """A complaint, an incident that it bears on, and whether it is one of its reports."""
    return [
        (key, incident, key == member)
        for key, member, *incidents in connection.execute(_links(connection), {"keys": keys})
        for incident in filter(None, incidents)
    ]


def update(
    connection: Connection,
    rules: Sequence[Rule],
    keys: Collection[int],
    may_fire: Mapping[int, Priority],
    grown: Collection[int],
    now: datetime,
) -> None:
    """Ends the alerts that officers have answered, and raises those that `may_fire`."""
    if not keys:
        return
    records.lock(connection)
    found, by_key = records.load(connection, keys), {rule.key: rule for rule in rules}
    waiting: dict[int | None, list[Area]] = {}
    for key, shares in records.shares(connection, keys).items():
        new = (each for each in shares if each.urgency and each.progress == Progress.NEW)
        waiting[key] = [(e.state or None, e.district or None, e.block or None) for e in new]
    standing: list[Alert] = []
    answered: list[Alert] = []
    for alert in alerts.standing(connection, "incident_key", keys):
        rule = by_key.get(alert.rule_key or 0)
        is_open = rule and any(rule.covers(*area) for area in waiting[alert.incident_key])
        (standing if is_open else answered).append(alert)
    alerts.end(connection, answered)
    news = [
        News(
            complaint_key=None,
            incident_key=key,
            areas=waiting[key],
            level=found[key].severity,
            priority=priority,
            now=now,
            is_unplaced=not any(district for _, district, _ in waiting[key]),
            reminds=key in grown,
        )
        for key, priority in may_fire.items()
        if waiting[key] and (key in grown or not is_long_past(found[key].last_day, now))
    ]
    outbox.fire(connection, rules, news, standing)


def acted_on(connection: Connection, key: int, now: datetime, *, is_reopened: bool) -> None:
    if rules := alert_rules.every(connection):
        reopened = {key: Priority.LIVE} if is_reopened else {}
        update(connection, rules, [key], reopened, reopened, now)

"""Writes the alerts that news calls for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection

from thali.store import alerts
from thali.store.alert_rules import Rule
from thali.store.alerts import Alert
from thali.triage.alerts.firing import News, Plan


def fire(
    connection: Connection, rules: Sequence[Rule], news: Collection[News], standing: Iterable[Alert]
) -> None:
    by_subject, plan = defaultdict(list), Plan()
    for alert in standing:
        by_subject[alert.complaint_key, alert.incident_key].append(alert)
    for each in news:
        plan.take(each, rules, by_subject[each.complaint_key, each.incident_key])
    alerts.end(connection, plan.ended)
    alerts.add(connection, plan.new)
    for key, due_at in plan.moved.items():
        alerts.change(connection, [key], due_at=due_at)

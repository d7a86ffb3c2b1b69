"""The alerts of cases. They are raised and called off in the transaction that changes a case."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from thali.domain.days import is_long_before
from thali.store import alert_rules, alerts, complaints, unread_timers
from thali.store.alert_rules import Rule
from thali.store.alerts import Alert, Kind, Priority
from thali.store.complaint_rows import ComplaintHead, ComplaintRow
from thali.triage import case_rule
from thali.triage.alerts import of_incidents, outbox
from thali.triage.alerts.firing import News
from thali_schema.words import Pool, Progress, Severity


class _Standing(NamedTuple):
    level: int
    progress: str
    waits: bool  # for an officer, and not just for the model to read what is new
    is_handled: bool

    @classmethod
    def of(cls, row: ComplaintHead) -> "_Standing":
        waits = row.progress == Progress.NEW and row.resume_progress is None
        level = -1 if row.level is None else row.level
        return cls(level, row.progress, waits, row.handled_severity is not None)


@dataclass(slots=True)
class _Change:
    row: ComplaintHead
    before: _Standing
    after: _Standing = field(init=False)

    def __post_init__(self) -> None:
        self.after = _Standing.of(self.row)

    @property
    def came_back(self) -> bool:
        is_uncovered = self.before.is_handled and not self.after.is_handled
        return self.after.waits and (is_uncovered or not self.before.waits)

    @property
    def rose(self) -> bool:
        return self.after.level > self.before.level and self.after.progress != Progress.CLOSED

    @property
    def may_end_alerts(self) -> bool:
        is_taken_up = self.before.progress != self.after.progress != Progress.NEW
        return is_taken_up or self.came_back or self.after.level < self.before.level

    def ends(self, alert: Alert, least: int, *, is_read: bool) -> bool:
        """`least` is the level of the alert's rule."""
        if self.before.progress != self.after.progress != Progress.NEW:
            return True
        if self.came_back and not alert.is_running:
            return True
        return is_read if alert.level is None else self.after.level < least


class CaseChanges:
    """Make it before locked cases change, and `announce` once their summaries are saved."""

    def __init__(self, rows: Iterable[ComplaintHead], *, by_officer: bool = False) -> None:
        self._before = [(row, _Standing.of(row)) for row in rows]
        self._by_officer = by_officer
        self._read: defaultdict[Pool, set[int]] = defaultdict(set)
        self._unread: set[int] = set()
        self.quiet: set[int] = set()
        """Those whose change is no news, as when only a new model has made it."""
        self.fresh: set[int] = set()
        """Those to which a sender has just added. That is news, however old the case."""

    def note_reading(self, key: int, pool: Pool, *, is_read: bool) -> None:
        """Of its urgent words, or of its voice notes."""
        (self._read[pool] if is_read else self._unread).add(key)

    def announce(self, connection: Connection) -> None:
        if not self._before or (lowest := alert_rules.lowest_level(connection)) is None:
            return
        changes = {row.key: _Change(row, before) for row, before in self._before if not row.erased}
        for pool, own in self._read.items():
            unread_timers.stop(connection, pool, own)
        read = set().union(*self._read.values()) - self._unread
        links = of_incidents.touched_by(connection, changes)
        linked = {key for key, _, _ in links}
        keys = [
            key
            for key, each in changes.items()
            if each.after.level >= lowest or each.may_end_alerts or key in read or key in linked
        ]
        if not keys:
            return
        rules, rows = alert_rules.every(connection), complaints.load(connection, keys)
        loud = {row.key: row for row in rows if self._is_loud(row, changes[row.key])}
        self._update_incidents(connection, rules, links, loud, changes)
        standing = alerts.standing(connection, "complaint_key", keys)
        least, ended = {rule.key: rule.least for rule in rules}, {}
        for alert in standing:
            key = alert.complaint_key or 0
            if changes[key].ends(alert, least.get(alert.rule_key or 0, 0), is_read=key in read):
                ended[alert.key] = alert
        news = [
            _news(row, row.level, self._priority(row), reminds=row.key in self.fresh)
            for row in loud.values()
            if row.level is not None
        ]
        # An escalation that is called off hands its clock on, if the case still calls for one.
        counted = [replace(a, level=None) if a.key in ended else a for a in standing]
        outbox.fire(connection, rules, news, counted)
        alerts.end(connection, ended.values())
        if self._by_officer:
            closed = [row for row in rows if _was_closed(changes[row.key])]
            _tell_of_closing(connection, rules, closed)

    def _is_loud(self, row: ComplaintRow, change: _Change) -> bool:
        if row.key in self.quiet or row.is_archive:
            return self._by_officer and change.came_back
        is_recent = not is_long_before(row.first_reported, row.now)
        is_current = self._by_officer or row.key in self.fresh or is_recent
        return change.rose or change.came_back or (is_current and change.after.waits)

    def _priority(self, row: ComplaintRow) -> Priority:
        return Priority.LIVE if self._by_officer or row.key in self.fresh else _own_priority(row)

    def _update_incidents(
        self,
        connection: Connection,
        rules: Sequence[Rule],
        links: Sequence[tuple[int, int, bool]],
        loud: Mapping[int, ComplaintRow],
        changes: Mapping[int, _Change],
    ) -> None:
        may_fire: dict[int, Priority] = {}
        grown = set()
        for key, incident, is_member in (link for link in links if link[0] in loud):
            priority = self._priority(loud[key])
            may_fire[incident] = min(priority, may_fire.get(incident, priority))
            if is_member and (changes[key].rose or changes[key].came_back or key in self.fresh):
                grown.add(incident)
        touched = {incident for key, incident, is_member in links if is_member or key in loud}
        if touched:
            now = changes[links[0][0]].row.now
            of_incidents.update(connection, rules, touched, may_fire, grown, now)


def _was_closed(change: _Change) -> bool:
    return change.before.progress != change.after.progress == Progress.CLOSED


def _own_priority(row: ComplaintRow) -> Priority:
    return Priority.IMPORTED if row.is_backfill else Priority.LIVE


def _news(row: ComplaintRow, level: int | None, priority: Priority, *, reminds: bool) -> News:
    return News(
        complaint_key=row.key,
        incident_key=None,
        areas=[(row.state, row.district, row.block)],
        level=level,
        priority=priority,
        now=row.now,
        is_unplaced=bool(row.unplaced),
        is_acknowledged=row.progress != Progress.NEW,
        reminds=reminds,
    )


def _tell_of_closing(
    connection: Connection, rules: Sequence[Rule], closed: Sequence[ComplaintRow]
) -> None:
    """To each webhook that heard of the case, or that hears at once of such cases."""
    heard = defaultdict(set)
    for alert in alerts.about(connection, "complaint_key", [row.key for row in closed]):
        heard[alert.complaint_key].add(alert.rule_key)
    new = [
        Alert(
            rule.key,
            rule.name,
            row.key,
            None,
            Kind.CLOSED,
            row.level,
            Priority.CLOSING,
            row.now,
            row.now,
        )
        for row in closed
        for rule in rules
        if rule.is_webhook and rule.covers(row.state, row.district, row.block)
        if rule.key in heard[row.key]
        or (not rule.after_seconds and (row.level or Severity.LOW.rank) >= rule.least)
    ]
    alerts.add(connection, new)


def raise_unread(connection: Connection, keys: Collection[int]) -> None:
    """For complaints whose timers have run out."""
    complaints.lock(connection, keys)
    rung = unread_timers.take_due(connection, keys)
    of_notes = {key for key, pool in rung if pool is Pool.AUDIO}
    news = [
        _news(row, None, _own_priority(row), reminds=True)
        for row in complaints.load(connection, {key for key, _ in rung})
        if (row.urgent or row.key in of_notes) and row.progress == Progress.NEW
        if not case_rule.label_counts(row)
    ]
    standing = alerts.standing(connection, "complaint_key", keys)
    outbox.fire(connection, alert_rules.every(connection), news, standing)

"""The alerts of cases. They are raised and called off in the transaction that changes a case."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from thali.domain.days import is_long_before
from thali.domain.urgent import tells_of_ill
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
    is_in_sight: bool  # until an officer acts, however low its sender's edits make it

    @classmethod
    def of(cls, row: ComplaintHead) -> "_Standing":
        waits = row.progress == Progress.NEW and row.resume_progress is None
        level = -1 if row.level is None else row.level
        return cls(level, row.progress, waits, row.handled_severity is not None, row.reopened)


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
    def is_taken_up(self) -> bool:
        return self.before.progress != self.after.progress != Progress.NEW

    @property
    def was_closed(self) -> bool:
        return self.is_taken_up and self.after.progress == Progress.CLOSED

    @property
    def may_end_alerts(self) -> bool:
        is_out_of_sight = self.before.is_in_sight and not self.after.is_in_sight
        fell = self.after.level < self.before.level
        return self.is_taken_up or self.came_back or fell or is_out_of_sight

    def ends(self, alert: Alert, rule: Rule, is_read: bool) -> bool:
        if self.is_taken_up or (self.came_back and not alert.is_running):
            return True
        if alert.level is None:
            return is_read
        return self.after.level < rule.least and not self.after.is_in_sight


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
        """Of its urgent words and count of ill children, or of its voice notes."""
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
        rules = alert_rules.every(connection)
        rows = {row.key: row for row in complaints.load(connection, keys)}
        loud = {key: row for key, row in rows.items() if self._is_loud(row, changes[key])}
        self._update_incidents(connection, rules, links, loud, changes)
        standing = alerts.standing(connection, "complaint_key", keys)
        by_key, ended = {rule.key: rule for rule in rules}, {}
        for alert in standing:
            row, rule = rows[alert.complaint_key or 0], by_key.get(alert.rule_key or 0)
            is_its_own = rule and rule.covers(row.state, row.district, row.block)
            if not (rule and is_its_own) or changes[row.key].ends(alert, rule, row.key in read):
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
            closed = [row for key, row in rows.items() if changes[key].was_closed]
            _tell_of_closing(connection, rules, closed)

    def _is_loud(self, row: ComplaintRow, change: _Change) -> bool:
        if row.key in self.quiet or row.is_archive:
            return self._by_officer and change.came_back
        is_recent = not is_long_before(row.first_reported, row.now)
        was_archive = is_long_before(row.reported_at, row.received_at)  # and has had news since
        is_current = self._by_officer or row.key in self.fresh or is_recent or was_archive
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
        if row.urgent or tells_of_ill(row.metadata) or row.key in of_notes
        if row.progress == Progress.NEW and not case_rule.label_counts(row)
    ]
    standing = alerts.standing(connection, "complaint_key", keys)
    outbox.fire(connection, alert_rules.every(connection), news, standing)

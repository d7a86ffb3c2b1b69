"""Which rules fire for a piece of news, and when. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from thali.store.alert_rules import Rule
from thali.store.alerts import Alert, Kind, Priority
from thali_schema.words import Severity

Area = tuple[str | None, str | None, str | None]
# An officer who is still to be named cannot acknowledge. A minute lets its sender name the place.
_UNPLACED_SECONDS = 60
_REMINDER = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class News:
    complaint_key: int | None
    incident_key: int | None
    areas: Sequence[Area]
    level: int | None  # None if it is unread, and so may be anything
    priority: Priority
    now: datetime
    is_unplaced: bool = False
    is_acknowledged: bool = False
    reminds: bool = False  # more has come, so a rule that was told long ago is told again


@dataclass(slots=True)
class Plan:
    new: list[Alert] = field(default_factory=list)
    ended: list[Alert] = field(default_factory=list)
    moved: dict[int, datetime] = field(default_factory=dict)  # new due times, by key

    def take(self, news: News, rules: Sequence[Rule], standing: Sequence[Alert]) -> None:
        """`standing` are the alerts that its complaint or incident has raised so far."""
        for rule, delay in _delays(news, rules):
            if rule.after_seconds and news.is_acknowledged:
                continue
            own = [each for each in standing if each.rule_key == rule.key]
            running = [each for each in own if each.is_running]
            if not any(_has_told(each, news) for each in own):
                # Graver news does not set an escalation's clock back.
                since = min((each.raised_at for each in running), default=news.now)
                self.ended += own
                self.new.append(_alert(rule, news, since, since + delay))
                continue
            for each in running:
                if not each.attempts and each.due_at != each.raised_at + delay:
                    self.moved[each.key] = each.raised_at + delay


def _has_told(alert: Alert, news: News) -> bool:
    if news.reminds and alert.kind == Kind.RAISED and news.now - alert.raised_at > _REMINDER:
        return False
    if news.level is None:
        return alert.level in (None, Severity.CRITICAL.rank)
    return alert.level is not None and alert.level >= news.level


def _alert(rule: Rule, news: News, since: datetime, due: datetime) -> Alert:
    kind = Kind.UNACKNOWLEDGED if rule.after_seconds else Kind.RAISED
    subject = news.complaint_key, news.incident_key
    return Alert(rule.key, rule.name, *subject, kind, news.level, news.priority, since, due)


def _delays(news: News, rules: Sequence[Rule]) -> Iterator[tuple[Rule, timedelta]]:
    firing = [
        rule
        for rule in rules
        if news.level is None or news.level >= rule.least
        if any(rule.covers(*area) for area in news.areas)
    ]
    skipped = _skipped_seconds(firing) if firing and _misses_first_link(news, rules) else 0
    for rule in firing:
        seconds = max(rule.after_seconds - skipped, min(rule.after_seconds, _UNPLACED_SECONDS))
        yield rule, timedelta(seconds=seconds)


def _misses_first_link(news: News, rules: Sequence[Rule]) -> bool:
    """Whether a chain would have begun with a narrower rule, had the place been known."""
    blockless = {area[:2] for area in news.areas if not area[2]}
    return news.is_unplaced or any(rule.area[2] and rule.area[:2] in blockless for rule in rules)


def _skipped_seconds(firing: Sequence[Rule]) -> int:
    """The chain then begins with the narrowest rule that does cover it."""
    first = min(firing, key=lambda rule: (rule.area.count(None), rule.after_seconds))
    return max(0, first.after_seconds - _UNPLACED_SECONDS)

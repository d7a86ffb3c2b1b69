"""What an alert says: JSON for a webhook, a few lines for a person."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from thali.server.console.language import Language
from thali.server.console.names import NAMES
from thali.store.alerts import Kind
from thali.triage.alerts.due import Notice
from thali_schema.words import Category

_LISTED = 5
_LONGEST_NAME = 60
_LATE_SECONDS = 300
_GRAVEST_FIRST = {
    str(each): n for n, each in enumerate(sorted(Category, key=lambda c: -c.severity.rank))
}


class Message(NamedTuple):
    title: str
    body: str


def webhook_body(kind: str, at: datetime, data: dict[str, object]) -> str:
    moment = at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return json.dumps({"type": kind, "timestamp": moment, "data": data})


def as_json(notice: Notice, console: str) -> str:
    data: dict[str, object] = {
        f"{notice.subject}_id": notice.subject_id,
        "level": notice.level,
        "place": notice.place.model_dump(),
        "url": _link(notice, console),
        "reopened": notice.is_reopened,
    }
    if notice.incident:
        data |= {"kind": notice.incident.kind, "reports": notice.incident.reports}
    else:
        data |= {"violations": _violations(notice), "unplaced": notice.is_unplaced}
    if notice.alert.kind == Kind.CLOSED:
        data["outcome"] = notice.outcome
    return webhook_body(f"{notice.subject}.{notice.alert.kind}", notice.alert.raised_at, data)


def as_message(notices: Sequence[Notice], t: Language, console: str, now: datetime) -> Message:
    """Several make one message, which lists the first few."""
    entries = [
        (_headline(each, t, now), f"{_where(each, t)}\n{_link(each, console)}")
        for each in notices[:_LISTED]
    ]
    if len(notices) == 1:
        return Message(*entries[0])
    paragraphs = ["\n".join(entry) for entry in entries]
    if more := len(notices) - len(entries):
        paragraphs.append(t("{n} more are in the queue", n=f"{more:,}") + f"\n{console}/")
    title = t("{n} alerts", n=f"{len(notices):,}")
    return Message(f"{title}. {entries[0][0]}", "\n\n".join(paragraphs))


def _link(notice: Notice, console: str) -> str:
    return f"{console}/{notice.subject}s/{quote(notice.subject_id, safe='')}"


def _violations(notice: Notice) -> list[str]:
    return sorted(notice.violations, key=lambda name: _GRAVEST_FIRST.get(name, len(Category)))


def _headline(notice: Notice, t: Language, now: datetime) -> str:
    parts = [_what(notice, t)]
    if notice.is_reopened:
        parts.append(t("Reopened"))
    age = (now - notice.alert.raised_at).total_seconds()
    if notice.alert.kind == Kind.UNACKNOWLEDGED:
        parts.insert(0, t("Not acknowledged for {span}", span=t.span(age)))
    elif age > _LATE_SECONDS:
        parts.append(t("{span} ago", span=t.span(age)))
    return " · ".join(parts)


def _what(notice: Notice, t: Language) -> str:
    if notice.level is None:
        return t("A complaint that may be grave could not be scored: read it now")
    if (incident := notice.incident) is None:
        about = ", ".join(t(NAMES.get(name, name)) for name in _violations(notice)[:2])
    elif incident.kind == "outbreak":
        about = t("Possible outbreak, {n} reports", n=incident.reports)
    else:
        about = t("No meals for {n} days", n=incident.days_without_meal)
    return ": ".join(filter(None, (t(NAMES[notice.level]), about)))


def _where(notice: Notice, t: Language) -> str:
    """A name that no list knows is its sender's text, so it is kept short and on one line."""
    place = notice.place
    names = place.school_name or place.school_id, place.block, place.district, place.state
    where = ", ".join(" ".join(name.split())[:_LONGEST_NAME] for name in names if name)
    if notice.incident and (others := len(notice.incident.schools) - 1) > 0:
        where = t("{place}, and {n} more", place=where, n=others)
    return " · ".join(filter(None, (where, t("Unplaced") * notice.is_unplaced)))

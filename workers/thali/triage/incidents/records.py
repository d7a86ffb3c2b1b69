"""The rows of incidents, and of each block's share in them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection, Executable, delete, or_, select, true, update

from thali.domain.places.area import TIERS
from thali.store.dialects import (
    among_keys,
    given_rows,
    insert_or_replace,
    pack,
    prepared,
    take_turns,
    upsert,
)
from thali.triage.incidents.reports import Report
from thali_schema.db.tables import (
    alerts,
    incident_actions,
    incident_reports,
    incident_shares,
    incidents,
)
from thali_schema.words import Progress

i, s = incidents.c, incident_shares.c
_LOCK = 0x696E636964  # "incid"


@dataclass(slots=True)
class Record:
    key: int
    id: str
    kind: str
    merged_into: int | None
    version: int
    meets_rule: bool
    severity: int
    reports: int
    days_without_meal: int | None
    first_day: date
    last_day: date


@dataclass(slots=True)
class Share:
    incident_key: int
    state: str
    district: str
    block: str
    news_at: datetime
    version: int = 0
    progress: str = Progress.NEW
    reopened: bool = False
    owner: str | None = None
    outcome: str | None = None
    closed_at: datetime | None = None
    complaints: int = 0
    open_complaints: int = 0
    urgency: int | None = None

    @property
    def area(self) -> tuple[str, str, str]:
        return self.state, self.district, self.block

    @property
    def identity(self) -> dict[str, object]:
        return {"incident_key": self.incident_key, **dict(zip(TIERS, self.area, strict=True))}

    def move(self, progress: Progress, now: datetime, *, reopened: bool = False) -> None:
        if progress != self.progress:
            self.progress, self.reopened, self.outcome = progress, reopened, None
            self.closed_at = now if progress is Progress.CLOSED else None
            self.owner = None if progress is Progress.NEW else self.owner
            self.news_at = now if reopened else self.news_at

    def rank(self, severity: int) -> None:
        """List it: new above acknowledged, the graver first, and closed ones last."""
        stage = {Progress.NEW: 20, Progress.ACKNOWLEDGED: 10}.get(Progress(self.progress))
        self.urgency = stage + severity if stage else 0


def lock(connection: Connection) -> None:
    """One writer at a time, or two reports that arrive together would not see each other.

    Take it after the complaints' locks.
    """
    take_turns(connection, _LOCK)


_RECORDS = select(*(i[each.name] for each in fields(Record)))
_SHARES = select(*(s[each.name] for each in fields(Share))).order_by(s.state, s.district, s.block)
_records = prepared(lambda dialect: _RECORDS.where(among_keys(dialect, i.key)))
_shares = prepared(lambda dialect: _SHARES.where(among_keys(dialect, s.incident_key)))
_save_records = prepared(lambda dialect: insert_or_replace(dialect, incidents))
_save_shares = prepared(lambda dialect: insert_or_replace(dialect, incident_shares))


def load(connection: Connection, keys: Collection[int]) -> dict[int, Record]:
    return {
        row.key: Record(*row) for row in connection.execute(_records(connection), {"keys": keys})
    }


def shares(connection: Connection, keys: Collection[int]) -> dict[int, list[Share]]:
    found: dict[int, list[Share]] = {key: [] for key in keys}
    for row in connection.execute(_shares(connection), {"keys": keys}):
        found[row.incident_key].append(Share(*row))
    return found


def save(connection: Connection, changed: Collection[Record], own: Collection[Share]) -> None:
    if changed:
        connection.execute(_save_records(connection), pack(changed))
    if own:
        connection.execute(_save_shares(connection), pack(own))


def remove_share(connection: Connection, share: Share) -> None:
    connection.execute(delete(incident_shares).filter_by(**share.identity))


def remove(connection: Connection, keys: Collection[int]) -> None:
    """For incidents whose last complaint is gone. Their notes go with them."""
    for table in (incident_actions, incident_shares, alerts):
        connection.execute(delete(table).where(table.c.incident_key.in_(keys)))
    connection.execute(delete(incidents).where(or_(i.key.in_(keys), i.merged_into.in_(keys))))


def link_of(kind: str) -> ColumnElement[int]:
    return incident_reports.c[f"{kind}_key"]


def join(
    connection: Connection, kind: str, groups: Sequence[list[Report]], loaded: Iterable[Report]
) -> None:
    """Make each group one incident. The caller saves the reports whose link has changed."""
    link = f"{kind}_key"
    unlinked = [group for group in groups if not any(getattr(report, link) for report in group)]
    for group, key in zip(unlinked, _create(connection, kind, len(unlinked)), strict=True):
        setattr(group[0], link, key)
    for group in groups:
        own = {getattr(report, link) for report in group} - {None}
        key = _merge(connection, kind, own) if len(own) > 1 else min(own)
        merged = [each for each in loaded if getattr(each, link) in own] if len(own) > 1 else []
        for report in (*group, *merged):
            setattr(report, link, key)


_BLANK = {"version": 0, "meets_rule": False, "severity": 0, "reports": 0}
_BLANK_DAYS = dict.fromkeys(("first_day", "last_day"), date.min)


@prepared
def _insert(dialect: str) -> Executable:
    columns = [i[name] for name in ("id", "kind", *_BLANK, *_BLANK_DAYS)]
    given = select(given_rows(dialect, *columns)).where(true())
    return upsert(dialect, incidents).from_select(columns, given).returning(i.key)


def _create(connection: Connection, kind: str, count: int) -> Sequence[int]:
    rows = [{"id": uuid4().hex[:12], "kind": kind, **_BLANK, **_BLANK_DAYS} for _ in range(count)]
    return connection.scalars(_insert(connection), pack(rows)).all() if rows else []


def _merge(connection: Connection, kind: str, keys: set[int]) -> int:
    """The oldest that officers have seen stays. The others' IDs lead to it from now on."""
    listed = {key for key, own in shares(connection, keys).items() if own}
    kept = min(listed or keys)
    others, link = keys - {kept}, link_of(kind)
    connection.execute(update(incident_reports).where(link.in_(others)).values({link: kept}))
    for table in (incident_actions, alerts):
        of_others = table.c.incident_key.in_(others)
        connection.execute(update(table).where(of_others).values(incident_key=kept))
    connection.execute(delete(incident_shares).where(s.incident_key.in_(others)))
    merged = or_(i.key.in_(others), i.merged_into.in_(others))
    connection.execute(update(incidents).where(merged).values(merged_into=kept))
    # A page of one of the others must be stale for this one.
    highest = max(record.version for record in load(connection, keys).values())
    connection.execute(update(incidents).where(i.key == kept).values(version=highest))
    return kept

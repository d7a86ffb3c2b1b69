"""The critical cases and the incidents that nobody has acknowledged, for the console's alarm."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, or_, select

from thali.store.dialects import among_keys, now
from thali.triage.case_rule import Band
from thali.triage.officer_queue import Shelf
from thali_schema.db.tables import complaints, incident_reports, incident_shares, incidents
from thali_schema.words import LEVELS, Progress

c, s = complaints.c, incident_shares.c
_ON_SHELF = Shelf(Band.CRITICAL, Progress.NEW).condition()
_NEW_URGENCIES = [20 + level.rank for level in LEVELS]  # see `Share.rank`
_IS_RECENT_AND_NEW = s.urgency.in_(_NEW_URGENCIES) & (s.news_at > now(-7 * 86_400))


class Waiting(NamedTuple):
    kind: Literal["complaint", "incident"]
    id: str
    area: tuple[str | None, ...]  # folded
    since: datetime
    is_news: bool = True
    where: str = ""


def checksum(connection: Connection) -> tuple[int, int]:
    """The number of critical cases and the sum of their keys, from the queue's index alone."""
    count, total = connection.execute(select(func.count(), func.sum(c.key)).where(_ON_SHELF)).one()
    return count, int(total or 0)


def keys(connection: Connection) -> set[int]:
    return set(connection.scalars(select(c.key).where(_ON_SHELF)))


def cases(connection: Connection, among: Collection[int]) -> dict[int, Waiting]:
    """One that was handled, and is back only until a message has been read, is no news."""
    is_news = ~c.is_archive & (func.coalesce(c.resume_progress, c.progress) == Progress.NEW)
    about = c.key, c.id, c.waiting_since, is_news, c.place, c.state, c.district, c.block
    query = select(*about).where(_ON_SHELF, among_keys(connection.dialect.name, c.key))
    rows = connection.execute(query, {"keys": among}) if among else ()
    return {
        key: Waiting("complaint", name, tuple(area), since, news, _in_short(place or {}))
        for key, name, since, news, place, *area in rows
    }


def _in_short(place: dict[str, str]) -> str:
    names = place.get("school_name") or place.get("block"), place.get("district")
    return ", ".join(name[:40] for name in names if name)


def incidents_checksum(connection: Connection) -> tuple[object, ...]:
    """It changes whenever `recent_incidents` does."""
    sums = func.count(), func.sum(s.incident_key), func.sum(s.version), func.max(s.news_at)
    return tuple(connection.execute(select(*sums).where(_IS_RECENT_AND_NEW)).one())


def recent_incidents(connection: Connection) -> set[Waiting]:
    """Each block's share of those that are not made of archives alone."""
    live = select(c.key).join(incident_reports).where(~c.is_archive)
    links = incident_reports.c.outbreak_key, incident_reports.c.no_meals_key
    is_live = or_(*(live.where(link == s.incident_key).exists() for link in links))
    query = select(incidents.c.id, s.news_at, s.state, s.district, s.block)
    query = query.join_from(incident_shares, incidents).where(_IS_RECENT_AND_NEW, is_live)
    return {
        Waiting("incident", name, tuple(each or None for each in area), since)
        for name, since, *area in connection.execute(query)
    }

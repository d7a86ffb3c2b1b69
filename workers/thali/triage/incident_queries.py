"""The cases from which incidents are made: grave ones, and those that report missed meals."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, func, select, text

from thali.store.dialects import among_keys
from thali.store.scope import Scope
from thali.triage.incident_rules import Grave, Missed
from thali_schema.db.tables import ALARMING, cases, complaints

c = cases.c


class Member(NamedTuple):
    """A complaint of an incident, with its places as they were written."""

    key: int
    id: str
    progress: str
    state: str | None
    district: str | None
    school_id: str | None
    kitchen_id: str | None


def _within(scopes: Sequence[Scope]) -> list[ColumnElement[bool]]:
    return [scope.condition(cases) for scope in scopes]


def nth_latest_day(
    connection: Connection, scopes: Sequence[Scope], until: date, n: int
) -> date | None:
    query = select(c.day).where(text(ALARMING), c.day <= until, *_within(scopes))
    found: date | None = connection.scalar(query.order_by(c.day.desc()).offset(n - 1).limit(1))
    return found


def grave(connection: Connection, scopes: Sequence[Scope], first: date, last: date) -> list[Grave]:
    """Oldest first. A case that names no kitchen gets the one that its school last named."""
    k = complaints.c
    known = (
        select(k.kitchen_id)
        .where(k.school_id == c.school_id, k.kitchen_id.is_not(None))
        .where(*(scope.condition() for scope in scopes))
        .order_by(k.key.desc())
        .limit(1)
    )
    kitchen = func.coalesce(c.kitchen_id, known.scalar_subquery())
    query = select(
        c.day, c.complaint_key, c.level, c.state, kitchen, c.school_id, c.report, c.photo
    ).where(text(ALARMING), c.level >= 2, c.day.between(first, last), *_within(scopes))
    return list(map(Grave._make, connection.execute(query.order_by(c.day, c.complaint_key))))


def missed_meals(
    connection: Connection, scopes: Sequence[Scope], first: date, last: date, around: timedelta
) -> list[Missed]:
    """Reports of missed meals in or `around` these days, for schools with one inside them."""
    missed = and_(text("missed_days > 0"), *_within(scopes))
    schools = select(c.school_id).where(text(ALARMING), missed, c.day.between(first, last))
    query = select(c.day, c.complaint_key, c.school_id, c.missed_days, c.report, c.photo).where(
        missed,
        c.school_id.in_(schools.correlate(None)),
        c.day.between(first - around, last + around),
    )
    return list(map(Missed._make, connection.execute(query)))


def schools_served(
    connection: Connection, scope: Scope, kitchens: Collection[str]
) -> defaultdict[str, list[tuple[str, str | None]]]:
    """Each kitchen's schools, with their states, as far as any complaint has named them."""
    query = select(c.kitchen_id, c.school_id, c.state).distinct()
    query = query.where(c.kitchen_id.in_(kitchens), c.school_id.is_not(None), *_within([scope]))
    found = defaultdict(list)
    for kitchen, school, state in connection.execute(query):
        found[kitchen].append((school, state))
    return found


def members(connection: Connection, keys: Collection[int]) -> dict[int, Member]:
    k = complaints.c
    written = (k.metadata[name].as_string().label(name) for name in Member._fields[3:])
    wanted = among_keys(connection.dialect.name, k.key)
    query = select(k.key, k.id, k.progress, *written).where(wanted, ~k.erased)
    return {row.key: Member(*row) for row in connection.execute(query, {"keys": keys})}

"""The officers' queue: complaints in bands, and oldest first within each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    cast,
    false,
    literal,
    literal_column,
    or_,
    select,
    tuple_,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from thali.domain.text import words_of
from thali.store import complaints as stored
from thali.store.scope import Scope
from thali.triage.level import Band, has_level
from thali_schema.complaints import ComplaintFilter
from thali_schema.db.tables import AWAITS_REVIEW, cases, complaints
from thali_schema.words import Severity

c = complaints.c
MOST_MATCHES = 200
_NEWEST = 20_000
_MOST_WORDS = 10


@dataclass(frozen=True, slots=True)
class Selection:
    scope: Scope
    bands: Sequence[Band]
    places_and_times: ComplaintFilter
    level: Severity | None = None
    needs_review: bool = False
    search: str | None = None

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        """All but the bands and the search."""
        found = [self.scope.condition(), *stored.conditions(self.places_and_times)]
        if self.level:
            found.append(has_level(self.level))
        if self.needs_review:
            found.append(literal_column(AWAITS_REVIEW))
        return found


def _matches(connection: Connection, search: str) -> ColumnElement[bool]:
    """Each word that was typed begins a word of the text."""
    words = words_of(search)[:_MOST_WORDS]
    if not words:
        return false()
    if connection.dialect.name == "sqlite":
        return and_(*((" " + cases.c.words).contains(f" {word}") for word in words))
    # One or two letters begin too many words.
    query = " & ".join(f"'{word}'{':*' if len(word) > 2 else ''}" for word in words)
    return cases.c.words.bool_op("@@")(cast(literal(query), TSQUERY))


def _named(connection: Connection, selection: Selection) -> list[int]:
    """The complaint whose ID is the search."""
    query = select(c.key).where(c.id == (selection.search or "").strip(), *selection.conditions)
    return list(connection.scalars(query))


def search(connection: Connection, selection: Selection) -> list[int]:
    """The keys of the newest matches."""
    query = (
        select(c.key)
        .join(cases)
        .where(_matches(connection, selection.search or ""), *selection.conditions)
        .where(c.band.in_(selection.bands))
        .limit(MOST_MATCHES)
    )
    # A common word is found soonest among the newest complaints, a rare one by its index. Left
    # to guess which it is, Postgres may read through every complaint.
    edge = (connection.scalar(select(c.key).order_by(c.key.desc()).limit(1)) or 0) - _NEWEST
    newest = query.where(c.key > edge, cases.c.complaint_key > edge).order_by(c.key.desc())
    found = list(connection.scalars(newest))
    if len(found) < MOST_MATCHES and edge > 0:
        found = list(connection.scalars(query.order_by((c.key + 0).desc())))
    return [*_named(connection, selection), *found]


def _in_band(selection: Selection, band: Band, after: int | None) -> Select[*tuple[Any, ...]]:
    query = select(c.key).where(c.band == int(band), *selection.conditions)
    closed = band is Band.CLOSED  # closed complaints are listed newest first
    if after is not None:
        mark = complaints.alias()
        time = select(mark.c.received_at).where(mark.c.key == after).scalar_subquery()
        place, last = tuple_(c.received_at, c.key), tuple_(time, literal(after, c.key.type))
        query = query.where(place < last if closed else place > last)
    return query.order_by(*(by.desc() if closed else by for by in (c.received_at, c.key)))


def keys_in(
    connection: Connection,
    selection: Selection,
    band: Band,
    limit: int,
    after: int | None = None,
    among: Collection[int] | None = None,
) -> list[int]:
    """`after` is the last key of the page before. `among` is what `search` gave, if it was used."""
    if selection.level and not band.may_hold(selection.level):
        return []  # Postgres would read all of the band to learn that
    query = _in_band(selection, band, after).limit(limit)
    if among is not None:
        query = query.where(c.key.in_(among))
    elif selection.search:
        matching = select(cases.c.complaint_key).where(_matches(connection, selection.search))
        is_match = matching.where(cases.c.complaint_key == c.key).exists()
        query = query.where(or_(is_match, c.key.in_(_named(connection, selection))))
    return list(connection.scalars(query))

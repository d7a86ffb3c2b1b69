"""The kitchens and schools with the most grave complaints."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from heapq import nlargest
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from thali.domain.text import fold
from thali.triage.incidents import kitchens
from thali.triage.incidents.reports import CRITICAL, GRAVE
from thali.triage.reports.groups import shown_places
from thali_schema.db.tables import complaints
from thali_schema.reports import Grave, Ranking, Source

c = complaints.c
MOST_LISTED = 20


class _Sent(NamedTuple):
    """The grave complaints that name one school or kitchen in one place."""

    state: str | None
    district: str | None
    block: str | None
    code: str | None
    name: str | None  # only for a school that has no code
    key: int  # of one of them
    size: int
    critical: int


def rank_kitchens(connection: Connection, wanted: ColumnElement[bool]) -> Ranking:
    def identity(sent: _Sent) -> Hashable:
        code = kitchens.code_of(sent.code)
        return code and (sent.state, sent.district if kitchens.is_local(code) else None, code)

    return _ranking(connection, _load(connection, wanted, "kitchen_id"), identity, "kitchen_id")


def rank_schools(connection: Connection, wanted: ColumnElement[bool]) -> Ranking:
    def identity(sent: _Sent) -> Hashable:
        if sent.code:
            return sent.state, sent.district, sent.code
        return sent.name and (sent.state, sent.district, sent.block, fold(sent.name))

    return _ranking(connection, _load(connection, wanted, "school_id"), identity, "school_id")


def _load(connection: Connection, wanted: ColumnElement[bool], field: str) -> list[_Sent]:
    written, is_school = c.place["school_name"].as_string(), field == "school_id"
    is_placed = c.unplaced.is_(None)
    by = (
        c.state,
        case((is_placed, c.district)).label("its_district"),
        case((is_placed & is_school, c.block)).label("its_block"),
        c[field],
        case((c.school_id.is_(None) & is_school, written)).label("its_name"),
    )
    # Of a school's complaints, perhaps only one gives its name.
    key = func.coalesce(func.min(c.key).filter(written.is_not(None) & is_school), func.min(c.key))
    query = select(*by, key, func.count(), func.count().filter(c.level == CRITICAL))
    query = query.where(wanted, c.level >= GRAVE).group_by(*by)
    return list(map(_Sent._make, connection.execute(query)))


def _ranking(
    connection: Connection, found: list[_Sent], identity: Callable[[_Sent], Hashable], field: str
) -> Ranking:
    by_source = defaultdict(list)
    for sent in found:
        by_source[identity(sent) or None].append(sent)
    not_named = by_source.pop(None, [])
    heaviest = nlargest(MOST_LISTED, by_source, lambda each: _weight(by_source[each]))
    top = [by_source.pop(each) for each in heaviest]
    places = shown_places(connection, [sent.key for own in top for sent in own])

    def source(own: list[_Sent]) -> Source:
        shown = [places[sent.key] for sent in sorted(own, key=lambda sent: sent.key)]
        names = (each.school_name for each in shown if field == "school_id")
        return Source(
            **_grave(own).model_dump(),
            id=getattr(shown[0], field),
            name=next(filter(None, names), None),
            state=shown[0].state,
            district=shown[0].district if _is_one({sent.district for sent in own}) else None,
            block=shown[0].block if _is_one({sent.block for sent in own}) else None,
        )

    others = [sent for own in by_source.values() for sent in own]
    return Ranking(top=list(map(source, top)), others=_grave(others), not_named=_grave(not_named))


def _weight(own: list[_Sent]) -> tuple[int, int, int]:
    size = critical = 0
    for each in own:
        size, critical = size + each.size, critical + each.critical
    return size, critical, -min([each.key for each in own])


def _is_one(names: set[str | None]) -> bool:
    return len(names) == 1 and None not in names


def _grave(own: Sequence[_Sent]) -> Grave:
    size, critical = sum(each.size for each in own), sum(each.critical for each in own)
    return Grave(complaints=size, critical=critical, high=size - critical)

"""The kitchens and schools with the most grave complaints."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from heapq import nlargest
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, null, select

from thali.domain.text import fold
from thali.triage.incidents import kitchens
from thali.triage.incidents.reports import CRITICAL, GRAVE
from thali.triage.reports.cases import shown_places
from thali_schema.db.tables import complaints
from thali_schema.reports import Counts, Grave, Ranking, Source

c = complaints.c
MOST_LISTED = 20
_IS_PLACED, _IS_GRAVE = c.unplaced.is_(None), c.level >= GRAVE
_DISTRICT = case((_IS_PLACED, c.district)).label("its_district")
_SIZE = func.count().label("size")
_CRITICAL = func.count().filter(c.level == CRITICAL).label("critical")


class _Sent(NamedTuple):
    """The grave complaints that name one school or kitchen in one place."""

    state: str | None
    district: str | None
    code: str | None
    block: str | None
    name: str | None  # only for a school that has no code
    key: int  # of one of them
    size: int
    critical: int


def rank_kitchens(connection: Connection, wanted: ColumnElement[bool], total: Counts) -> Ranking:
    def identity(sent: _Sent) -> Hashable:
        code = kitchens.code_of(sent.code)
        return code and (sent.state, sent.district if kitchens.is_local(code) else None, code)

    by = (c.state, _DISTRICT, c.kitchen_id)
    query = select(*by, null(), null(), func.min(c.key), _SIZE, _CRITICAL)
    found = connection.execute(query.where(wanted, _IS_GRAVE).group_by(*by))
    return _ranking(connection, map(_Sent._make, found), identity, "kitchen_id", total)


def rank_schools(connection: Connection, wanted: ColumnElement[bool], total: Counts) -> Ranking:
    """The database ranks those with a code. Names it cannot compare, so all of those are read."""

    def identity(sent: _Sent) -> Hashable:
        if sent.code:
            return sent.state, sent.district, sent.code
        return sent.name and (sent.state, sent.district, sent.block, fold(sent.name))

    name, block = c.place["school_name"].as_string(), case((_IS_PLACED, c.block))
    # Of a school's complaints, perhaps only one gives its name.
    key = func.coalesce(func.min(c.key).filter(name.is_not(None)), func.min(c.key)).label("its_key")
    is_one = (func.min(block) == func.max(block)) & (func.count(block) == func.count())
    by = (c.state, _DISTRICT, c.school_id)
    coded = (
        select(*by, case((is_one, func.min(block))), null(), key, _SIZE, _CRITICAL)
        .where(wanted, _IS_GRAVE, c.school_id.is_not(None))
        .group_by(*by)
        .order_by(_SIZE.desc(), _CRITICAL.desc(), key)
        .limit(MOST_LISTED)
    )
    by_name = (*by, block.label("its_block"), name.label("its_name"))
    uncoded = (
        select(*by_name, func.min(c.key), _SIZE, _CRITICAL)
        .where(wanted, _IS_GRAVE, c.school_id.is_(None))
        .group_by(*by_name)
    )
    found = (_Sent._make(row) for query in (coded, uncoded) for row in connection.execute(query))
    return _ranking(connection, found, identity, "school_id", total)


def _ranking(
    connection: Connection,
    found: Iterable[_Sent],
    identity: Callable[[_Sent], Hashable],
    field: str,
    total: Counts,
) -> Ranking:
    by_source = defaultdict(list)
    for sent in found:
        by_source[identity(sent) or None].append(sent)
    not_named = _grave(by_source.pop(None, []))
    heaviest = nlargest(MOST_LISTED, by_source.values(), _weight)
    places = shown_places(connection, [sent.key for own in heaviest for sent in own])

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

    top = list(map(source, heaviest))
    critical = total.critical - sum(each.critical for each in (*top, not_named))
    high = total.high - sum(each.high for each in (*top, not_named))
    others = Grave(complaints=critical + high, critical=critical, high=high)
    return Ranking(top=top, others=others, not_named=not_named)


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

"""The schools that outbreaks' kitchens served, by the school list and by complaints."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from sqlalchemy import Boolean, Connection, Executable, and_, column, func, or_, select

from thali.domain.places.area import same_block
from thali.domain.places.school import School
from thali.domain.text import fold
from thali.store import schools
from thali.store.dialects import given_rows, pack, prepared
from thali.store.school_rows import COLUMNS
from thali.store.scope import Scope
from thali.triage.incidents import kitchens
from thali.triage.incidents.kitchens import Naming
from thali_schema.db import tables
from thali_schema.incidents import IncidentSchool

c, s = tables.summaries.c, tables.schools.c


class Kitchen(NamedTuple):
    """A code, and a place that reported it."""

    code: str
    state: str | None
    district: str | None


class _Learnt(NamedTuple):
    """A school as the complaints of one place have it."""

    id: str
    state: str | None
    district: str | None
    block: str | None
    name: str | None


class Served:
    """Three queries, however many kitchens. It gives only the schools in the scope."""

    def __init__(self, connection: Connection, wanted: Collection[Kitchen], scope: Scope) -> None:
        self._scope = scope
        self._listed: defaultdict[Kitchen, list[School]] = defaultdict(list)
        self._namings: defaultdict[str, list[Naming]] = defaultdict(list)
        self._learnt: defaultdict[str, list[_Learnt]] = defaultdict(list)
        if wanted:
            self._read_list(connection, wanted)
            self._read_complaints(connection, {each.code for each in wanted})
        codes = {each.id for found in self._learnt.values() for each in found}  # these are folded
        self._entries = schools.by_id(connection, {*codes, *map(str.upper, codes)})

    def by(self, kitchen: Kitchen, day: date) -> Iterator[IncidentSchool]:
        """The list's come first. One may come twice."""
        yield from map(_shown, self._listed[kitchen])
        for school in self._learnt[kitchen.code]:
            if not kitchens.may_share(kitchen.code, school, kitchen):
                continue
            entry = self._entries.get(school.id) or self._entries.get(school.id.upper())
            if entry and fold(entry.district) not in (None, school.district):
                entry = None
            listed = kitchens.code_of(entry.kitchen_id) if entry else None
            if kitchens.on_day(self._namings[school.id], day, school, listed) == kitchen.code:
                yield _shown(entry or School(school.id, school.name))

    def _read_list(self, connection: Connection, wanted: Collection[Kitchen]) -> None:
        given = pack(
            {"kitchen_key": code, "state_key": state, "district_key": district}
            | {"is_local": kitchens.is_local(code)}
            for code, state, district in wanted
        )
        state, district, block = self._scope.folded.values()
        for row in connection.execute(_on_kitchens(connection), given):
            school = School(*row[5:])
            # A key may spell its block otherwise than the list does.
            is_in_block = block is None or same_block(block, school.block or "")
            if state in (None, row[3]) and district in (None, row[4]) and is_in_block:
                self._listed[Kitchen(*row[:3])].append(school)

    def _read_complaints(self, connection: Connection, codes: Collection[str]) -> None:
        given = pack({"kitchen_id": code} for code in codes)
        for kitchen, first, last, *rest in connection.execute(_histories(connection), given):
            school = _Learnt(*rest)
            self._namings[school.id] += (
                Naming(school.id, kitchen, day, school.state, school.district)
                for day in (first, last)
            )
            if self._scope.holds(school.state, school.district, school.block):
                self._learnt[kitchen].append(school)
        for namings in self._namings.values():
            namings.sort(key=lambda naming: naming.day)


def _shown(school: School) -> IncidentSchool:
    return IncidentSchool(
        id=school.id,
        name=school.name,
        village=school.village,
        block=school.block,
        district=school.district,
        reported=False,
    )


@prepared
def _on_kitchens(dialect: str) -> Executable:
    """As in `kitchens.may_share`, a place that is not known may be any."""
    own = (s.kitchen_key, s.state_key, s.district_key)
    given = given_rows(dialect, *own, column("is_local", Boolean))
    g = given.c
    fits = and_(
        s.kitchen_key == g.kitchen_key,
        or_(g.state_key.is_(None), s.state_key.in_([g.state_key, ""])),
        or_(~g.is_local, g.district_key.is_(None), s.district_key.in_([g.district_key, ""])),
    )
    asked = (g.kitchen_key, g.state_key, g.district_key)
    return select(*asked, s.state_key, s.district_key, *COLUMNS).join_from(
        given, tables.schools, fits
    )


@prepared
def _histories(dialect: str) -> Executable:
    """Of each school that ever named one of the kitchens: its kitchens' first and last namings."""
    served = tables.summaries.alias().c
    named = served.kitchen_id.in_(select(given_rows(dialect, c.kitchen_id)))
    found = select(served.school_id).where(named, served.kitchen_id.is_not(None))
    school = (c.school_id, c.state, c.district, c.block)
    days = func.min(c.named_on), func.max(c.named_on)
    query = select(c.kitchen_id, *days, *school, func.max(c.school_name))
    query = query.where(c.school_id.in_(found), c.kitchen_id.is_not(None))
    return query.group_by(c.kitchen_id, *school).order_by(func.max(c.complaint_key))

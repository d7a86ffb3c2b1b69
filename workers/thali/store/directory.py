"""The places that an installation knows of itself: those of its school list and its keys."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from thali.domain.places.area import Area, same_block
from thali.domain.places.gazetteer import District
from thali.domain.places.school import Match, School
from thali.domain.text import fold
from thali.store import keys, schools


class PlaceFilter(Protocol):
    state: str | None
    district: str | None
    block: str | None

    def model_copy(self, *, update: dict[str, Any]) -> Self: ...


Filter = TypeVar("Filter", bound=PlaceFilter)


@dataclass(slots=True)
class _Offices:
    """The areas that keys were made for, oldest first."""

    expires: float
    states: set[str | None] = field(default_factory=set)
    by_district: dict[str | None, list[Area]] = field(default_factory=dict)


_offices: WeakKeyDictionary[Engine, _Offices] = WeakKeyDictionary()


def forget_offices() -> None:
    _offices.clear()


def resolved(connection: Connection, wanted: Filter, scope: Area) -> Filter:
    """A filter with its place as complaints have it. The key's own area settles a doubt."""
    if not (wanted.district or wanted.block):
        return wanted
    area = Area(wanted.state or scope.state, wanted.district or scope.district)
    block = wanted.block and StoredDirectory(connection).block_named(wanted.block, area)
    return wanted.model_copy(
        update={"state": area.state, "district": area.district, "block": block}
    )


class StoredDirectory:
    """Lasts for one transaction. Name the `school_ids` that it will be asked for."""

    def __init__(self, connection: Connection, school_ids: Iterable[str | None] = ()) -> None:
        self._connection = connection
        wanted = {each for each in school_ids if each}
        self._schools = schools.by_id(connection, wanted) if wanted else {}
        self._blocks = cache(lambda *area: schools.blocks(connection, *area))

    @cached_property
    def _has_list(self) -> bool:
        return schools.any_listed(self._connection)

    def school(self, school_id: str) -> School | None:
        return self._schools.get(school_id)

    def match(self, name: str | None, village: str | None, area: Area) -> Match:
        if not self._has_list:
            return Match()
        return schools.match(self._connection, name, village, *area.folded.values())

    def has_state(self, name: str) -> bool:
        return fold(name) in self._offices().states

    def has_office(self, district: District) -> bool:
        offices = self._offices().by_district.get(fold(district.name), ())
        return any(each.state in (None, district.state) for each in offices)

    def districts_named(self, name: str, state: str | None) -> Sequence[District]:
        """A district with no state has the state ""."""
        offices = self._offices().by_district.get(fold(name), ())
        found = {
            fold(state or each.state): District(state or each.state or "", each.district or name)
            for each in offices
            if not (state and each.state) or fold(state) == fold(each.state)
        }
        if not found and state and schools.has_district(self._connection, fold(state), fold(name)):
            return [District(state, name)]
        return [*found.values()]

    def block_named(self, name: str, area: Area) -> str:
        """As a key spells it, else as the school list does, else as it is written."""
        if area.district is None:
            return name
        place = fold(area.state), fold(area.district)
        offices = self._offices().by_district.get(place[1], ())
        of_keys = [each.block for each in offices if each.block and each.state == area.state]
        if exact := [each for each in of_keys if fold(each) == fold(name)]:
            return exact[0]
        listed = [each for each in self._blocks(*place) if same_block(each, name)]
        if len(listed) > 1:  # two blocks sound alike, so only the spelling tells them apart
            return next((each for each in listed if fold(each) == fold(name)), name)
        return next((each for each in (*of_keys, *listed) if same_block(each, name)), name)

    def _offices(self) -> _Offices:
        engine, clock = self._connection.engine, time.monotonic()
        if (known := _offices.get(engine)) is None or known.expires < clock:
            known = _Offices(clock + keys.CACHE_SECONDS)
            for area in keys.areas(self._connection):
                known.states.add(fold(area.state))
                known.by_district.setdefault(fold(area.district), []).append(area)
            _offices[engine] = known
        return known

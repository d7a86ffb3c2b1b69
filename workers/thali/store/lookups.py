"""What pickers offer, in the console and through the API: places by tier, and schools."""

from collections.abc import Iterable

from sqlalchemy import Connection

from thali.domain.places import gazetteer
from thali.domain.places.area import TIERS, Area, same_block
from thali.domain.places.rule import Stated, outside_of
from thali.domain.text import fold
from thali.store import keys, schools
from thali_schema.lookups import NamedPlace
from thali_schema.places import Candidate


def places(connection: Connection, tier: str, within: Area) -> list[NamedPlace]:
    """The states, districts or blocks that are known: from the gazetteer, the list and the keys."""
    depth = TIERS.index(tier)
    around = Area(*within.names[:depth])
    if tier == "block" and (around.district is None or around.ambiguity()):
        return []
    of_keys = (each.names for each in keys.areas(connection))
    found: dict[tuple[str | None, ...], NamedPlace] = {}
    for names in (*_listed(connection, tier, around), *of_keys):
        folded = tuple(map(fold, names))
        if names[depth] and around.holds(*folded):
            named = NamedPlace(**dict(zip(TIERS[: depth + 1], names, strict=False)))
            found.setdefault(folded[depth::-1], named)
    return [found[key] for key in sorted(found, key=lambda names: [each or "" for each in names])]


def _listed(
    connection: Connection, tier: str, around: Area
) -> Iterable[tuple[str | None, str | None, str | None]]:
    if tier == "state":
        return [(state, None, None) for state in gazetteer.states()]
    if tier == "district":
        states = [around.state] if around.state else gazetteer.states()
        return [(*each, None) for state in states for each in gazetteer.districts_of(state)]
    blocks = schools.blocks(connection, fold(around.state), fold(around.district))
    return [(around.state, around.district, block) for block in blocks]


def find_schools(
    connection: Connection, scope: Area, typed: str, wanted: Area, limit: int
) -> list[Candidate]:
    """Those of the `wanted` area that are in the key's `scope`."""
    if outside_of(scope, Stated(*wanted.names)):
        return []
    area = Area(scope.state or wanted.state, scope.district or wanted.district)
    state, district, _ = area.folded.values()
    block = scope.block or wanted.block
    if block and district:  # a key may spell its block otherwise than the list does
        alike = [
            each for each in schools.blocks(connection, state, district) if same_block(each, block)
        ]
        block = alike[0] if len(alike) == 1 else block
    return [
        each.as_candidate()
        for each in schools.search(connection, typed, state, district, fold(block), limit)
    ]

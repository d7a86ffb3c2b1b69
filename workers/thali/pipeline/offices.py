"""Makes a key for a state, district or block, and gives it the stored complaints from there."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from sqlalchemy import Connection

from thali.domain.errors import BadInput
from thali.domain.places import gazetteer
from thali.domain.places.area import districts_in, listed, same_block
from thali.pipeline import placing
from thali.store import keys, schools
from thali.store.directory import StoredDirectory, forget_offices
from thali.store.keys import Caller
from thali.store.scope import Scope
from thali.store.store import Store

_MATCHES_ITSELF = "it gets only complaints that give this very name"


def create_key(store: Store, caller: Caller) -> tuple[str, Scope, list[str]]:
    """The key, its place as thali spells it, and a warning for each name that is not known."""
    forget_offices()
    with store.write() as connection:
        scope, warnings = checked(connection, caller.scope)
        return keys.create(connection, replace(caller, scope=scope)), scope, warnings


def checked(connection: Connection, scope: Scope) -> tuple[Scope, list[str]]:
    """The place of a key or an alert rule as thali spells it, and its names that are not known."""
    if scope.block and not scope.district:
        raise BadInput("blocks' names repeat, so --block needs --district")
    if doubt := scope.ambiguity():
        raise BadInput(f"{doubt}: give that one's --state and --district")
    if scope.block:
        scope = replace(scope, block=StoredDirectory(connection).block_named(scope.block, scope))
    return scope, [*unknown_names(connection, scope)]


def take_in(store: Store, scope: Scope, *, is_unknown: bool) -> int:
    """A key makes its names known, which can place stored complaints. Gives how many."""
    if not (is_unknown or scope.block):
        return 0
    # One that named an unknown district may have gone by its school's code.
    around = Scope(scope.state, scope.district) if scope.block and not is_unknown else Scope()
    return placing.place_again(store, around)


def unknown_names(connection: Connection, scope: Scope) -> Iterator[str]:
    state, district, _ = scope.folded.values()
    if scope.state and not gazetteer.state_named(scope.state):
        yield _unknown("state", scope.state, [*gazetteer.states()])
    if scope.district and not districts_in(scope.state, scope.district):
        if elsewhere := gazetteer.districts_named(scope.district, scope.state):
            yield f"there is {listed(elsewhere)}, but none in {scope.state}: {_MATCHES_ITSELF}"
        elif not schools.has_district(connection, state, district):
            known = gazetteer.districts_of(scope.state or "")
            yield _unknown("district", scope.district, [each.name for each in known])
    if scope.block:
        blocks = schools.blocks(connection, state, district)
        if not any(same_block(each, scope.block) for each in blocks):
            yield _unknown("block", scope.block, blocks)


def _unknown(tier: str, name: str, known: list[str]) -> str:
    close = get_close_matches(name.title(), [each.title() for each in known], n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    source = "in the school list" if tier == "block" else "known"
    return f"no {tier} '{name}' is {source}{hint}: {_MATCHES_ITSELF}"

"""Which states and districts exist, what each was carved from, and their UDISE codes."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from thali.domain.places.tables import listed, rows_of

_CODE_DIGITS = 11


class District(NamedTuple):
    state: str
    name: str


@cache
def states() -> Sequence[str]:
    return tuple(sorted(_former_states()))


def districts_of(state: str) -> Sequence[District]:
    return sorted(district for district in _parents() if district.state == state)


def was_part_of(state: str, former: str) -> bool:
    """As Telangana was of Andhra Pradesh, recently enough for lists to say so still."""
    return former in _former_states().get(state, ())


def share_territory(one: District, other: District) -> bool:
    """They are the same, or one was carved out of the other."""
    return one == other or was_carved_from(one, other) or was_carved_from(other, one)


def was_carved_from(part: District, parent: District) -> bool:
    return parent in _parents().get(part, ())


def is_known(district: District) -> bool:
    return district in _parents()


def districts_of_code(school_id: str) -> tuple[District, ...]:
    """Every district that a school with this UDISE code can be in, the likeliest first."""
    return _by_prefix().get(_prefix(school_id), ())


def state_of_code(school_id: str) -> str | None:
    if districts := districts_of_code(school_id):  # Telangana's old codes begin as Andhra's do
        return districts[0].state
    return _by_state_code().get(_prefix(school_id)[:2])


def _prefix(school_id: str) -> str:
    code = school_id.strip()
    if len(code) != _CODE_DIGITS or not code.isdecimal():
        return ""
    return f"{int(code[:4]):04}"  # the digits may be of any script


@cache
def _former_states() -> Mapping[str, list[str]]:
    return {state: listed(former) for state, _, former in rows_of("states")}


@cache
def _by_state_code() -> Mapping[str, str]:
    return {code: state for state, codes, _ in rows_of("states") for code in listed(codes)}


@cache
def _parents() -> Mapping[District, list[District]]:
    return {
        District(state, name): [District(state, parent) for parent in listed(parents)]
        for state, name, _, parents in rows_of("districts")
    }


@cache
def _by_prefix() -> Mapping[str, tuple[District, ...]]:
    owners = {
        prefix: [District(state, name) for name in listed(names)]
        for prefix, state, _, names in rows_of("udise_prefixes")
    }
    # A school keeps its code when its district is split, unless the new part got a prefix.
    with_prefix = {districts[0] for districts in owners.values()}
    parts: dict[District, list[District]] = {}
    for district, parents in _parents().items():
        for parent in () if district in with_prefix else parents:
            parts.setdefault(parent, []).append(district)
    return {
        prefix: tuple(dict.fromkeys(districts + parts.get(districts[0], [])))
        for prefix, districts in owners.items()
    }

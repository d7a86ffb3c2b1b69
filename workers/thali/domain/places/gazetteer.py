"""India's states and districts, by their names in any script and by UDISE codes.

A wrong place shows a complaint to strangers, so a doubtful name gives several districts or none.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from thali.domain.places.name_index import Name, NameIndex, Near, Place, allowance, read_names
from thali.domain.places.spelling import words_in
from thali.domain.places.tables import listed, rows_of
from thali.domain.places.territory import (
    District,
    districts_of,
    districts_of_code,
    share_territory,
    state_of_code,
    states,
    was_part_of,
)

__all__ = [
    "District",
    "districts_named",
    "districts_of",
    "districts_of_code",
    "share_territory",
    "state_in_address",
    "state_named",
    "state_of_code",
    "states",
    "was_part_of",
]

_LONGEST = 120  # characters; anything longer is a sentence, not a name
_MOST_WORDS = 10
_MARGIN = 3  # a place that is only this much further than the nearest could also be meant
_SEPARATOR = re.compile(r"[,;/|()\[\]]|\s[-–]\s")


def state_named(written: str) -> str | None:
    return _state_named(written) if len(written) <= _LONGEST else None


def state_in_address(written: str) -> str | None:
    """The state that a text is, or ends with, as "Mashrakh, Saran, Bihar" does."""
    parts = _parts(written) if len(written) <= _LONGEST else ()
    found = _states().exactly(_read(parts[-1])) if parts else ()
    return found[0] if len(found) == 1 else None


def districts_named(written: str, state: str | None = None) -> tuple[District, ...]:
    """No district if the name is unknown, one if it is sure, several if it could be any of them.

    With a `state`, these are its districts, or those that were once its. Failing that, they are
    the districts of exactly this name elsewhere, so that the caller sees the disagreement.
    """
    return _districts_named(written, state) if len(written) <= _LONGEST else ()


@lru_cache(maxsize=1024)
def _state_named(written: str) -> str | None:
    name = _read(written)
    found: set[str | None] = set(_states().exactly(name))
    if not found and not _districts().exactly(name):
        limit = allowance(name, state_is_known=False)
        found = set(_nearest(_states().near(name, limit + _MARGIN), limit))
    if not found and len(parts := _parts(written)) == 2:  # "Bihar (BR)", "बिहार / Bihar"
        found = {_state_named(part) for part in parts}
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=8192)
def _districts_named(written: str, state: str | None) -> tuple[District, ...]:
    name = _read(written)
    if not _districts().exactly(name) and not _states().exactly(name):
        for rest, its_state in _without_state(written):
            if found := _within(_plainly_named(rest, its_state), its_state):
                return found
    return _plainly_named(written, state)


def _plainly_named(written: str, state: str | None) -> tuple[District, ...]:
    name = _read(written)
    if found := _exactly(name, state):
        return found
    if its_states := _states().exactly(name):
        # Only a few states, such as Chandigarh, have a district of their own name.
        return _exactly(_read(its_states[0]), state) if len(name.letters) > 2 else ()
    if 1 < len(parts := _parts(written)) <= 3:
        # "Saran (Chhapra)" is one district, "Saran, Siwan" either, and "Rampur, Saran" doubtful.
        each = [_plainly_named(part, state) for part in parts]
        if all(each):
            return _common(each) or tuple(dict.fromkeys(d for found in each for d in found))
    return _by_sound(name, state) or _named_twice(written, state)


def _exactly(name: Name, state: str | None) -> tuple[District, ...]:
    found = _districts().exactly(name)
    # A bare "North" is a district only in Delhi or Sikkim.
    return _within(found, state) or (tuple(found) if name.stem else ())


def _by_sound(name: Name, state: str | None) -> tuple[District, ...]:
    limit = allowance(name, state_is_known=state is not None)
    near = _districts().near(name, limit + _MARGIN)
    if state is None or not near:
        return _nearest(near, limit)
    # A name that is plainly another state's district is no misspelling of one of these.
    limit = min(limit, near[0].cost + _MARGIN)
    return _nearest([one for one in near if _is_in(one.place, state)], limit)


def _nearest(near: list[Near[Place]], limit: float) -> tuple[Place, ...]:
    if not near or near[0].cost > limit:
        return ()
    best = near[0].cost
    margin = min(_MARGIN, best + 1)  # a perfect match leaves less doubt
    return tuple(place for cost, place in near if cost <= best + margin)


def _named_twice(written: str, state: str | None) -> tuple[District, ...]:
    """As in "Chapra Saran"."""
    for halves in _halves(written):
        if found := _common([_exactly(name, state) for _, name in halves]):
            return found
    return ()


def _without_state(written: str) -> Iterator[tuple[str, str]]:
    """For a name that ends or begins with a state's: the rest, and that state."""
    for halves in _halves(written):
        for (rest, _), (_, name) in (halves, halves[::-1]):
            for state in _states().exactly(name):
                yield rest, state


@lru_cache(maxsize=16)
def _halves(written: str) -> list[tuple[tuple[str, Name], tuple[str, Name]]]:
    """Each way to cut a text in two between words."""
    pieces = [piece for piece in re.split(r"(?<=[\s,;/|(_-])", written) if piece]
    ends = [at + 1 for at, piece in enumerate(pieces) if words_in(piece)][:-1]
    if len(ends) >= _MOST_WORDS:
        return []
    texts = ["".join(half) for end in ends for half in (pieces[:end], pieces[end:])]
    read = list(zip(texts, read_names(texts), strict=True))
    return list(zip(read[::2], read[1::2], strict=True))


def _parts(written: str) -> list[str]:
    return [part for part in _SEPARATOR.split(written) if _read(part).letters]


def _common(each: list[tuple[District, ...]]) -> tuple[District, ...]:
    return tuple(district for district in each[0] if all(district in found for found in each))


def _within(districts: Iterable[District], state: str | None) -> tuple[District, ...]:
    return tuple(district for district in districts if state and _is_in(district, state))


def _is_in(district: District, state: str) -> bool:
    return district.state == state or was_part_of(district.state, state)


@lru_cache(maxsize=64)
def _read(written: str) -> Name:
    return read_names([written])[0]


@cache
def _states() -> NameIndex[str]:
    others = [(name, state) for state, _, names in rows_of("state_names") for name in listed(names)]
    return NameIndex([(state, state) for state in states()] + others)


@cache
def _districts() -> NameIndex[District]:
    own = [(district.name, district) for state in states() for district in districts_of(state)]
    others = [
        (name, District(state, district))
        for state, district, _, names in rows_of("district_names")
        for name in listed(names)
    ]
    return NameIndex(own + others)

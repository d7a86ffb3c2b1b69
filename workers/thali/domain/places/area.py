"""A state, district or block: the part of the country that a key or a filter covers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from thali.domain.places import gazetteer
from thali.domain.places.gazetteer import District
from thali.domain.places.spelling import sound_key, words_in
from thali.domain.text import fold
from thali_schema.fields import field_named

TIERS = ("state", "district", "block")
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}


@dataclass(frozen=True, slots=True)
class Area:
    """Its names are the gazetteer's, however they were written. None covers all."""

    state: str | None = None
    district: str | None = None
    block: str | None = None

    def __post_init__(self) -> None:
        state, district = _official(self.state, self.district)
        object.__setattr__(self, "state", state)
        object.__setattr__(self, "district", district)

    @property
    def names(self) -> tuple[str | None, str | None, str | None]:
        return self.state, self.district, self.block

    @property
    def folded(self) -> dict[str, str | None]:
        """As columns hold it."""
        return dict(zip(TIERS, map(fold, self.names), strict=True))

    def holds(self, state: str | None, district: str | None, block: str | None) -> bool:
        """Whether a place is inside it. The place's names must be folded."""
        pairs = zip((state, district, block), self.names, strict=True)
        return all(place == fold(name) for place, name in pairs if name is not None)

    def ambiguity(self) -> str | None:
        found = districts_in(self.state, self.district) if self.district else ()
        if len(found) < 2:
            return None
        return f"'{self.district}' could be {listed(found)}"


def listed(districts: Iterable[District]) -> str:
    return " or ".join(f"{name} in {state}" if state else name for state, name in districts)


@lru_cache(maxsize=8192)
def _official(state: str | None, district: str | None) -> tuple[str | None, str | None]:
    """A name that the gazetteer does not know, or knows more than once, stays as it is."""
    state = state and (gazetteer.state_named(state) or state)
    found = districts_in(state, district) if district else ()
    if len(found) == 1:
        return found[0]
    names = {each.name for each in found}
    return state, names.pop() if len(names) == 1 else district


def districts_in(state: str | None, written: str) -> tuple[District, ...]:
    found = gazetteer.districts_named(written, state)
    return tuple(each for each in found if state is None or is_or_was_in(each, state))


def is_or_was_in(district: District, state: str) -> bool:
    return district.state == state or gazetteer.was_part_of(district.state, state)


def same_block(one: str, other: str) -> bool:
    return _block_key(one) == _block_key(other)


@lru_cache(maxsize=8192)
def _block_key(name: str) -> tuple[str | None, ...]:
    """Its sound and its number: "Haldia I" and "Haldia II" sound alike, and are two blocks."""
    words = [word for word in words_in(name) if field_named(word) != "block"]
    numbers = [_ROMAN.get(word) or str(int(word)) for word in words if _is_number(word)]
    sound = sound_key(" ".join(word for word in words if not _is_number(word)))
    return (sound, *numbers) if sound or numbers else (fold(name),)


def _is_number(word: str) -> bool:
    return word in _ROMAN or word.isdecimal()

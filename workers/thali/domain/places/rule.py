"""Resolves a complaint's place: by the school list, the stated names, and the UDISE code.

A wrong guess would show a complaint to strangers and hide it from its own officers. So where these
disagree, or fit two districts, it gets only what is certain, and is unplaced.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from thali.domain.places import gazetteer, territory
from thali.domain.places.area import Area, districts_in, is_or_was_in, same_block
from thali.domain.places.gazetteer import District
from thali.domain.places.school import Match, School
from thali.domain.text import fold
from thali_schema.fields import known_fields
from thali_schema.places import Unplaced
from thali_schema.values import Scalar


class Stated(NamedTuple):
    """What a complaint says of its place."""

    state: str | None = None
    district: str | None = None
    block: str | None = None
    school_id: str | None = None
    school_name: str | None = None
    village: str | None = None
    kitchen_id: str | None = None

    @classmethod
    def of(cls, metadata: Mapping[str, Scalar]) -> Self:
        known = known_fields(metadata)
        return cls._make([str(known[name]) if name in known else None for name in cls._fields])


class Place(NamedTuple):
    state: str | None = None
    district: str | None = None
    block: str | None = None
    school_id: str | None = None
    school_name: str | None = None
    kitchen_id: str | None = None


class Placement(NamedTuple):
    place: Place = Place()
    unplaced: Unplaced | None = None
    districts: Sequence[District] = ()  # those that it may belong to, if it is unplaced
    schools: Sequence[School] = ()  # likewise, if its school is in doubt


class Directory(Protocol):
    """What this installation knows beyond the gazetteer, from its school list and its keys."""

    def school(self, school_id: str) -> School | None: ...

    def match(self, name: str | None, village: str | None, area: Area) -> Match: ...

    def has_state(self, name: str) -> bool: ...

    def has_office(self, district: District) -> bool: ...

    def districts_named(self, name: str, state: str | None) -> Sequence[District]: ...

    def block_named(self, name: str, area: Area) -> str: ...


class _Region(NamedTuple):
    state: str | None
    district: str | None = None
    unplaced: Unplaced | None = None
    options: Sequence[District] = ()


def outside_of(home: Area, stated: Stated) -> str | None:
    """The tier at which the stated names leave this area, if they do."""
    state = stated.state and (gazetteer.state_named(stated.state) or stated.state)
    if home.state and state and fold(state) != fold(home.state) and not _is_nowhere(state, home):
        named = districts_in(state, stated.district) if stated.district else ()
        if home.state not in (each.state for each in named):
            return "state"
    if home.district and stated.district:
        named = districts_in(home.state, stated.district)
        if fold(home.district) not in map(fold, (stated.district, *(each.name for each in named))):
            return "district"
    if home.block and stated.block and not same_block(home.block, stated.block):
        return "block"
    return None


def _is_nowhere(state: str, home: Area) -> bool:
    """Such as "India", or the "open" of a ticket. Beside a name of one's own it may be another."""
    is_a_place = gazetteer.state_in_address(state) or gazetteer.districts_named(state)
    return home.state in gazetteer.states() and not is_a_place


def resolve(stated: Stated, home: Area, directory: Directory) -> Placement:
    """`home` is the area of the sender's key. Only a stated name takes a complaint out of it."""
    if tier := outside_of(home, stated):
        home = Area(*home.names[: Stated._fields.index(tier)])
    stated = stated._replace(
        state=home.state or stated.state,
        district=home.district or stated.district,
        block=home.block or stated.block,
    )
    school = directory.school(stated.school_id) if stated.school_id else None
    region = _region(stated, school, directory)
    candidates: Sequence[School] = ()
    if stated.school_id is None and (stated.school_name or stated.village):
        area = Area(region.state, None if region.unplaced else region.district, stated.block)
        match = directory.match(stated.school_name, stated.village, area)
        by_school = _region(stated, match.school, directory)
        if match.school and not by_school.unplaced:
            region, school = by_school, match.school
        else:
            candidates = [match.school] if match.school else match.candidates
    elif school and region.unplaced is Unplaced.CONFLICT:
        candidates = [school]
        school = None

    state, district = home.state or region.state, home.district or region.district
    block = home.block or (school and school.block) or stated.block
    place = Place(
        state=state,
        district=district,
        block=block and directory.block_named(block, Area(state, district)),
        school_id=school.id if school else stated.school_id,
        school_name=(school and school.name) or stated.school_name,
        kitchen_id=stated.kitchen_id or (school.kitchen_id if school else None),
    )
    return Placement(place, region.unplaced, region.options, candidates)


def resolve_chosen(stated: Stated, chosen: Place, directory: Directory) -> Placement:
    """An officer's choice overrules the complaint, which still fills in what she left out."""
    stated = stated._replace(
        state=chosen.state,
        district=chosen.district,
        block=chosen.block or stated.block,
        school_id=chosen.school_id or stated.school_id,
    )
    found = resolve(stated, Area(*chosen[:3]), directory)
    return found._replace(unplaced=None) if chosen.district else found


def _region(stated: Stated, school: School | None, directory: Directory) -> _Region:
    state = stated.state and gazetteer.state_named(stated.state)
    if stated.state and not state and directory.has_state(stated.state):
        state = stated.state
    # "Saran, Bihar" may stand in the state's field.
    written = stated.district or (None if state else stated.state)
    named = _named(written, state, directory) if written else ()
    code = stated.school_id
    if code and not school and _lacks_a_digit(code, state, named):
        code = None
    coded = _coded(code, school, directory)
    if not (named or coded):
        state = state or (code and gazetteer.state_of_code(code))
        state = state or (written and gazetteer.state_in_address(written))
        cause = Unplaced.UNKNOWN_NAME if written else Unplaced.NO_PLACE
        return _Region(state or stated.state, stated.district, cause)

    options = _agreed(named, coded, is_listed=school is not None)
    if not named:
        options = _with_offices(options, directory)
    options = [each for each in options if not state or is_or_was_in(each, state)]
    if len(options) == 1:
        return _Region(options[0].state or None, options[0].name)
    if options:
        return _Region(_state_of(options), None, Unplaced.AMBIGUOUS, options)
    votes = Counter(filter(None, (state, _state_of(named), _state_of(coded))))
    most = next((name for name, count in votes.items() if 2 * count > votes.total()), None)
    return _Region(most, None, Unplaced.CONFLICT, [*dict.fromkeys((*named, *coded))])


def _lacks_a_digit(code: str, state: str | None, named: Sequence[District]) -> bool:
    """Ten digits were given a leading zero, but as typed they are of the stated place."""
    states = {state, *(each.state for each in named)} - {None}
    if not code.startswith("0") or gazetteer.state_of_code(code) in states:
        return False
    return gazetteer.state_of_code(f"{code[1:]}0") in states


def _named(written: str, state: str | None, directory: Directory) -> Sequence[District]:
    return (
        districts_in(state, written)
        or directory.districts_named(written, state)
        or gazetteer.districts_named(written, state)
    )


def _coded(
    school_id: str | None, school: School | None, directory: Directory
) -> Sequence[District]:
    if school and school.district:
        if school.state:
            return [District(school.state, school.district)]
        return _named(school.district, None, directory)
    return gazetteer.districts_of_code(school_id) if school_id else ()


def _with_offices(coded: Sequence[District], directory: Directory) -> Sequence[District]:
    """A part that was split off counts once it has a key. Until then its parent handles it."""
    return [
        each
        for each in coded
        if not territory.was_carved_from(each, coded[0]) or directory.has_office(each)
    ]


def _agreed(
    named: Sequence[District], coded: Sequence[District], *, is_listed: bool
) -> Sequence[District]:
    """A code stays the same when its district is divided, so a name can be the more exact."""
    if not (named and coded):
        return named or coded
    if both := [each for each in named if each in coded]:
        return both
    pairs = [(name, code) for name in named for code in coded if _may_overlap(name, code)]
    return [*dict.fromkeys(code if is_listed else name for name, code in pairs)]


def _may_overlap(name: District, code: District) -> bool:
    if territory.is_known(name):
        return gazetteer.share_territory(name, code)
    return name.state in ("", code.state)  # the installation's own, of unknown extent


def _state_of(districts: Sequence[District]) -> str | None:
    states = {each.state for each in districts}
    return (states.pop() or None) if len(states) == 1 else None

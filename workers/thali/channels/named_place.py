"""Turns what a person has said of her school, in any number of messages, into fields."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from thali.channels.mentions import (
    Mention,
    is_also_village,
    is_district,
    is_sure_district,
    mention_in,
)
from thali.domain.places.area import Area, same_block
from thali.domain.places.school import School
from thali.domain.places.school_names import read_name
from thali.domain.text import fold
from thali.store import keys, schools

_MOST_TEXTS = 60  # the first and the last half of them


def fields_for(
    connection: Connection, texts: list[str], remembered: Mapping[str, str]
) -> dict[str, str]:
    """`texts` are oldest first. What is remembered counts unless she names something else."""
    if len(texts) > _MOST_TEXTS:
        texts = texts[: _MOST_TEXTS // 2] + texts[-_MOST_TEXTS // 2 :]
    named = _together(connection, map(mention_in, texts))
    if remembered and _agrees(named, remembered):
        return _fields(connection, named) | dict(remembered)
    if remembered and not (named.is_firm or named.school or named.code):
        return {}  # a remark is too little to move her to another district
    return _fields(connection, named)


def _together(connection: Connection, mentions: Iterable[Mention]) -> Mention:
    """A later school wins, and what was said with the earlier one goes with it.

    Once the place is known, only an address changes it: "bachon ko Patna jila le gaye" does not.
    """
    school, apart, previous = Mention(), Mention(), Mention()
    names: list[str] = []
    for each in mentions:
        if each.number and schools.by_id(connection, [each.number]):
            each.code = each.number
        if previous.leads_away and not (school.school or school.code):
            each.alone = None  # it may say where the hospital is
        previous = each
        if not each.code and _is_in_passing(connection, each, _over(school, apart)):
            continue
        each.is_firm &= bool(each.district)  # from here on, it speaks of the district
        if each.school and not each.is_plain and (listed := _listed(connection, each)):
            each.code = listed.id
        if each.code or each.is_plain or (each.school and not (school.code or school.is_plain)):
            is_same = _same_name(each.school, school.school) and each.code in (None, school.code)
            completes = bool(each.code) != bool(school.code) and not (each.school and school.school)
            if (school.code or school.is_plain) and not (is_same or completes):
                school, apart, names = Mention(), Mention(), []
            school = _over(school, each)
            if each.district:
                apart = replace(apart, district=None, state=None)
        else:
            apart = _over(apart, replace(each, school=None))
            names += filter(None, [each.alone])
    whole = _over(school, apart)
    whole.alone = next(filter(is_district, reversed(names)), None)
    for name in reversed(names):  # an answer of one name
        if is_district(name) and not is_also_village(name):
            is_open = not (whole.is_firm or (whole.district and whole.is_plain))
            if is_open and (whole.school or whole.village or is_sure_district(name)):
                whole = _over(whole, Mention(district=name, is_firm=True))
        elif whole.school and _listed(connection, replace(whole, parts=[name])):
            whole.parts = [name]
    for name in names if not (whole.school or whole.code) else ():
        if not is_district(name) and (listed := _listed(connection, replace(whole, school=name))):
            whole.code = listed.id
    return whole


def _is_in_passing(connection: Connection, later: Mention, known: Mention) -> bool:
    if later.is_firm or not (later.school or later.district or later.village or later.block):
        return False
    if later.school and not (known.code or known.school):
        return False
    return bool(known.code or known.district or _listed(connection, known))


def _over(earlier: Mention, later: Mention) -> Mention:
    if later.district and earlier.district != later.district:
        earlier = replace(earlier, state=None, is_firm=False)
    return replace(earlier, **{n: v for n in Mention.__slots__ if (v := getattr(later, n))})


def _same_name(one: str | None, other: str | None) -> bool:
    first, second = read_name(one), read_name(other)
    other_level = first.levels and second.levels and not first.levels & second.levels
    return first.words == second.words and first.marks <= second.marks and not other_level


def _agrees(named: Mention, remembered: Mapping[str, str]) -> bool:
    known = [remembered.get(name) for name in ("school_name", "village", "block")]
    alone = None if any(_same_name(named.alone, each) for each in known) else named.alone
    district = named.district or alone or remembered["district"]
    area = Area(named.state or remembered.get("state"), district)
    places = filter(None, (named.village, named.block, *named.parts))
    return (
        area == Area(remembered.get("state"), remembered["district"])
        and named.code in (None, remembered.get("school_id"))
        and (not named.school or _same_name(named.school, known[0]))
        and all(any(_same_name(place, each) for each in known) for place in places)
    )


def _listed(connection: Connection, named: Mention) -> School | None:
    """An address does not say which part is the village. The list knows its blocks too."""
    state, district, _ = Area(named.state, named.district).folded.values()
    name, parts = named.school, named.parts
    if not name and parts:
        name, *parts = parts
    village = " ".join(filter(None, (named.village, *parts))) or None
    if not (name or village):
        return None
    return schools.match(connection, name, village, state, district, fold(named.block)).school


def _fields(connection: Connection, named: Mention) -> dict[str, str]:
    if not named.code and (listed := _listed(connection, named)):
        return {"school_id": listed.id}
    area, parts, block = Area(named.state, named.district), named.parts, named.block
    if area.district and parts and not block:
        offices = (each for each in keys.areas(connection) if each.district == area.district)
        known = [each.block for each in offices if each.block]
        known += schools.blocks(connection, fold(area.state), fold(area.district))
        if any(same_block(parts[-1], each) for each in known):
            *parts, block = parts
    is_named = named.is_plain or (named.school and named.district)
    found = {
        "school_id": named.code,
        "school_name": named.school if is_named else None,
        "village": named.village or (parts[0] if parts and (is_named or named.district) else None),
        "block": block,
        "district": named.district,
        "state": named.state,
    }
    return {name: value for name, value in found.items() if value}

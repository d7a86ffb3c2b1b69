"""Which kitchen a code means, and which kitchen served a school on a given day."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple, Protocol

from sqlalchemy import Connection, Executable, func, select

from thali.domain.places import gazetteer
from thali.domain.text import kitchen_code
from thali.store.dialects import given_rows, pack, prepared
from thali_schema.db.tables import summaries

c = summaries.c
# What people write when the school cooks for itself, or when they do not know.
_NO_KITCHEN = frozenset(
    kitchen_code(answer)
    for answer in [
        "0",
        "n/a",
        "no",
        "nil",
        "none",
        "unknown",
        "not known",
        "don't know",
        "not applicable",
        "not available",
        "not given",
        "no idea",
        "other",
        "kitchen",
        "self",
        "self cooked",
        "self managed",
        "own",
        "school",
        "in school",
        "at school",
        "in-house",
        "on site",
        "local",
        "ngo",
        "shg",
        "nahi",
        "pata nahi",
        "khud",
        "swayam",
        "नहीं",
        "पता नहीं",
        "लागू नहीं",
        "स्वयं",
        "खुद",
        "स्कूल",
        "स्कूल में",
        "विद्यालय",
    ]
)
_LOCAL_CODE = re.compile(r"(?:central(?:i[sz]ed)?)?[0-9]{0,3}")
# A complaint's word on a school's kitchen outranks the school list's around its own day.
_HOLDS_FOR, HOLDS_BEFORE = timedelta(days=90), timedelta(days=2)
_NAMES = c.kitchen_id.is_not(None)


class Placed(Protocol):
    @property
    def state(self) -> str | None: ...

    @property
    def district(self) -> str | None: ...


class Naming(NamedTuple):
    """A complaint's word that this kitchen served this school on this day."""

    school_id: str
    kitchen_id: str
    day: date
    state: str | None
    district: str | None


@lru_cache(maxsize=8192)
def code_of(written: str | None) -> str | None:
    code = written and kitchen_code(written)
    return None if not code or code in _NO_KITCHEN else code


def is_national(school_id: str) -> bool:
    """A UDISE code means one school, whatever place a complaint gives with it."""
    return gazetteer.state_of_code(school_id) is not None


def is_local(code: str) -> bool:
    """Every district has its own number 1 and its central kitchen. Other codes are a state's."""
    return _LOCAL_CODE.fullmatch(code) is not None


def may_share(code: str, one: Placed, other: Placed) -> bool:
    """Whether a school's or a kitchen's code can mean the same in both places."""
    pairs = [(one.state, other.state), *([(one.district, other.district)] * is_local(code))]
    return all(None in pair or pair[0] == pair[1] for pair in pairs)


def on_day(namings: Iterable[Naming], day: date, place: Placed, listed: str | None) -> str | None:
    """The kitchen last named up to that day, or else the first one after it, or the `listed` one.

    It goes by the day of the meal, so an import of old complaints moves no school back.
    """
    own = [each for each in namings if may_share(each.school_id, each, place)]
    if listed:
        own = [each for each in own if day - _HOLDS_FOR <= each.day <= day + HOLDS_BEFORE]
    if earlier := [each for each in own if each.day <= day]:
        return earlier[-1].kitchen_id
    return own[0].kitchen_id if own else listed


@prepared
def _of_schools(dialect: str) -> Executable:
    columns = (c.school_id, c.kitchen_id, c.named_on, c.state, c.district)
    query = select(*columns).where(
        c.school_id.in_(select(given_rows(dialect, c.school_id))), _NAMES
    )
    return query.group_by(*columns).order_by(c.named_on, func.max(c.complaint_key))


def of_schools(connection: Connection, schools: Collection[str]) -> defaultdict[str, list[Naming]]:
    """By school, oldest first."""
    found = defaultdict(list)
    given = pack({"school_id": school} for school in schools)
    for row in connection.execute(_of_schools(connection), given) if schools else ():
        found[row.school_id].append(Naming(*row))
    return found

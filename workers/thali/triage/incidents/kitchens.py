"""Which kitchen a code means, and which kitchen served a school on a given day."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date
from typing import NamedTuple, Protocol

from sqlalchemy import Connection, Executable, func, select

from thali.domain.text import kitchen_code
from thali.store.complaint_rows import ComplaintRow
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


def named_by(row: ComplaintRow) -> str | None:
    return None if not row.kitchen_id or row.kitchen_id in _NO_KITCHEN else row.kitchen_id


def is_local(code: str) -> bool:
    """Every district has its own number 1 and its central kitchen. Other codes are a state's."""
    return _LOCAL_CODE.fullmatch(code) is not None


def may_share(code: str, one: Placed, other: Placed) -> bool:
    """Whether a school's or a kitchen's code can mean the same in both places."""
    pairs = [(one.state, other.state), *([(one.district, other.district)] * is_local(code))]
    return all(None in pair or pair[0] == pair[1] for pair in pairs)


def on_day(namings: Iterable[Naming], day: date, place: Placed) -> str | None:
    """The kitchen last named up to that day, or else the first one after it.

    It goes by the day of the meal, so an import of old complaints moves no school back.
    """
    own = [each for each in namings if may_share(each.school_id, each, place)]
    if earlier := [each for each in own if each.day <= day]:
        return earlier[-1].kitchen_id
    return own[0].kitchen_id if own else None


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


@prepared
def _of_kitchens(dialect: str) -> Executable:
    served = summaries.alias().c
    named = served.kitchen_id.in_(select(given_rows(dialect, c.kitchen_id)))
    schools = select(served.school_id).where(named, served.kitchen_id.is_not(None))
    pair = (c.school_id, c.kitchen_id, c.state, c.district)
    query = select(*pair, func.min(c.named_on), func.max(c.named_on)).where(
        c.school_id.in_(schools), _NAMES
    )
    return query.group_by(*pair).order_by(func.max(c.complaint_key))


def of_kitchens(
    connection: Connection, codes: Collection[str]
) -> defaultdict[str, list[list[Naming]]]:
    """By kitchen, each school that ever named it, with its kitchens' first and last namings."""
    by_school: defaultdict[str, list[Naming]] = defaultdict(list)
    given = pack({"kitchen_id": code} for code in codes)
    rows = connection.execute(_of_kitchens(connection), given).all() if codes else []
    for school, kitchen, state, district, *days in rows:
        by_school[school] += (Naming(school, kitchen, day, state, district) for day in days)
    found = defaultdict(list)
    for namings in by_school.values():
        namings.sort(key=lambda naming: naming.day)
        for code in {naming.kitchen_id for naming in namings}:
            found[code].append(namings)
    return found

"""Reads a row of a school list, and settles which district the school is in."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from thali.domain.places import gazetteer
from thali.domain.places.school import School
from thali.domain.text import fold
from thali_schema import fields, limits
from thali_schema.values import Scalar

DETAILS = ("name", "village", "block", "district", "state", "kitchen_id", "school_type")
# In a file of complaints, these headers would mean something else.
_PLAIN_HEADERS = {
    "id": "school_id",
    "code": "school_id",
    "कोड": "school_id",
    "name": "school_name",
    "नाम": "school_name",
    "category": "school_type",
}
_districts_named = lru_cache(4096)(gazetteer.districts_named)
_state_named = lru_cache(256)(gazetteer.state_named)


class Listed(NamedTuple):
    school: School
    unknown: tuple[str, ...] = ()
    """Such as "district 'Sarn'": names that the gazetteer lacks."""
    code_says: str | None = None
    """Where its code is from, if that is not where the row says it is."""


def field_of(header: str) -> str | None:
    return fields.field_named(header) or _plain_field(header)


def read_row(cells: Mapping[str, Scalar]) -> School:
    """The school as the row gives it. Raises ValueError if it gives none."""
    plain = {_plain_field(header): value for header, value in cells.items()}
    given = {field: value for field, value in plain.items() if field}
    known = fields.known_fields(given) | fields.known_fields(cells)
    for header, value in cells.items():
        if len(str(value)) > limits.ID_CHARACTERS and field_of(header):
            raise ValueError(f"'{header}' is longer than {limits.ID_CHARACTERS} characters")
    written = {field: " ".join(str(value).split()) for field, value in known.items()}
    code = written.get("school_id")
    if not code:
        raise ValueError("it has no school code")
    details = [written.get("school_name" if name == "name" else name) for name in DETAILS]
    if not (code.isdecimal() or any(details)):
        raise ValueError("it is a note, not a school")
    return School(code, *details)


@lru_cache(maxsize=1024)
def _plain_field(header: str) -> str | None:
    return _PLAIN_HEADERS.get(fold(header) or "")


def updated(stored: School | None, row: School) -> Listed:
    """What the row leaves blank stays as it was."""
    given = {name: value for name in DETAILS if (value := getattr(row, name))}
    if stored is None:
        return _placed(row)
    if not (row.state or row.district):
        return Listed(replace(stored, **given))
    if row.district:  # a new district may be in another state
        return _placed(replace(replace(stored, **given), state=row.state), stored.state)
    return _placed(replace(stored, **given))


def _placed(school: School, earlier_state: str | None = None) -> Listed:
    state = _state_named(school.state) if school.state else None
    coded_state = gazetteer.state_of_code(school.id)
    coded = gazetteer.districts_of_code(school.id)
    likely_state = state or earlier_state or coded_state
    named = _districts_named(school.district, likely_state) if school.district else ()
    fitting = [district for district in named if state in (None, district.state)]
    unknown = [f"state '{school.state}'"] if school.state and not state else []
    if school.district and not fitting:
        unknown.append(f"district '{school.district}'" + (f" of {state}" if state else ""))
    if len(fitting) > 1:
        fitting = [district for district in fitting if district in coded]
    if len(fitting) == 1:
        agrees = any(gazetteer.share_territory(fitting[0], other) for other in coded)
        code_says = None if agrees else " or ".join(district.name for district in coded) or None
        state, district = fitting[0]
    elif len(coded) == 1 and state in (None, coded[0].state):
        code_says, (state, district) = None, coded[0]
    else:
        code_says = coded_state if state and state != coded_state else None
        state = likely_state or school.state
        return Listed(replace(school, state=state), tuple(unknown), code_says)
    return Listed(replace(school, state=state, district=district), tuple(unknown), code_says)

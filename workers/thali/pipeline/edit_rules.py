"""Tells whether what is sent again under an ID is a correction, or another complaint. No I/O."""

from collections.abc import Mapping

from thali.domain.places import gazetteer
from thali.domain.places.area import Area, districts_in
from thali.domain.places.gazetteer import District
from thali.domain.places.rule import Stated
from thali_schema.fields import known_fields
from thali_schema.values import Scalar

KOBO = "kobo"
"""The sender of what KoboToolbox's REST service delivers."""
_WHERE_AND_WHEN = (("district",), ("school_id", "school_name"), ("meal_date",))
_STOCK_PHRASE_WORDS = 10
_TO_THE_MINUTE, _TO_THE_SECOND = 12, 14  # digits of a time


def has_same_words(stored: str | None, arriving: str | None) -> bool:
    """A sheet's further answers arrive as further lines."""
    if not (stored and arriving):
        return False
    return _lines(stored) <= _lines(arriving)


def is_another_meal(stored: Mapping[str, Scalar], arriving: Mapping[str, Scalar]) -> bool:
    """Two offices may both have a number 7 that says "no meal". A correction changes one fact."""
    old, new = known_fields(stored), known_fields(arriving)
    differing = {name for name in old.keys() & new.keys() if old[name] != new[name]}
    return sum(not differing.isdisjoint(names) for names in _WHERE_AND_WHEN) > 1


def is_another_office(
    text: str, stored: Mapping[str, Scalar], arriving: Mapping[str, Scalar]
) -> bool:
    """A few equal words are too little to take a complaint away from its district."""
    if len(text.split()) > _STOCK_PHRASE_WORDS:
        return False
    old, new = _districts(stored), _districts(arriving)
    return bool(old and new) and not any(gazetteer.share_territory(a, b) for a in old for b in new)


def is_another_submission(stored: Mapping[str, Scalar], arriving: Mapping[str, Scalar]) -> bool:
    """Each Kobo server counts from 1. An edit keeps the time, though Excel may drop its seconds."""
    first, second = (_submitted(fields)[:_TO_THE_MINUTE] for fields in (stored, arriving))
    return bool(first and second) and first.ljust(len(second), "0") != second.ljust(len(first), "0")


def is_same_submission(stored: Mapping[str, Scalar], arriving: Mapping[str, Scalar]) -> bool:
    """Of Kobo, under one ID. Only those who have the record know the second of its arrival."""
    first, second = (_submitted(fields)[:_TO_THE_SECOND] for fields in (stored, arriving))
    return len(first) == _TO_THE_SECOND and first == second


def is_cut_short(stored: str | None, arriving: str | None) -> bool:
    """An older export, or a spreadsheet's limit, must not drop what was added at the end."""
    return bool(stored and arriving and stored.startswith(arriving))


def _lines(text: str) -> set[str]:
    return {" ".join(line.split()) for line in text.splitlines()} - {""}


def _submitted(fields: Mapping[str, Scalar]) -> str:
    return "".join(filter(str.isdecimal, str(fields.get("_submission_time"))))


def _districts(fields: Mapping[str, Scalar]) -> list[District]:
    stated = Stated.of(fields)
    named = districts_in(Area(stated.state).state, stated.district) if stated.district else ()
    return [*named, *gazetteer.districts_of_code(stated.school_id or "")]

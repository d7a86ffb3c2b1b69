"""Tells whether what is sent again under an ID is a correction, or another complaint. No I/O."""

from collections.abc import Mapping

from thali_schema.fields import known_fields
from thali_schema.values import Scalar

KOBO = "kobo"
"""The sender of what KoboToolbox's REST service delivers."""
_WHERE_AND_WHEN = (("district",), ("school_id", "school_name"), ("meal_date",))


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


def is_same_submission(stored: Mapping[str, Scalar], arriving: Mapping[str, Scalar]) -> bool:
    """Of Kobo, under one ID. Only those who have the record know the second of its arrival."""
    first, second = (
        "".join(filter(str.isdecimal, str(fields.get("_submission_time"))))[:14]
        for fields in (stored, arriving)
    )
    return len(first) == 14 and first == second


def is_cut_short(stored: str | None, arriving: str | None) -> bool:
    """An older export, or a spreadsheet's limit, must not drop what was added at the end."""
    return bool(stored and arriving and stored.startswith(arriving))


def _lines(text: str) -> set[str]:
    return {" ".join(line.split()) for line in text.splitlines()} - {""}

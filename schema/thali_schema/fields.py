"""The one vocabulary of fields, for files, the API and the form.

Metadata is stored as it was sent, and read through `known_fields`.
"""

import re
from collections.abc import Iterator, Mapping

from thali_schema import limits
from thali_schema.counts import figures_in
from thali_schema.dates import read_date
from thali_schema.field_names import FIELDS, WORDS, Meaning, meaning_of, names_no_place
from thali_schema.field_names import fold as fold
from thali_schema.values import COUNT_FIELDS, Scalar, is_placeholder, tidy_field

NAME_FIELDS = frozenset({"state", "district", "block", "village", "school_name"})
PLACE_FIELDS = NAME_FIELDS | {"school_id", "kitchen_id"}

_UDISE_CODE = re.compile(r"(?<!\d)\d{11}(?!\d)")
_WRITTEN_CODE = re.compile(r"'?(\d[\d -]*)(?:\.0+)?")
_ROUNDED_CODE = re.compile(r"\d\.\d{1,9}E\+10", re.IGNORECASE)


def field_named(name: str) -> str | None:
    """The known field that a key or a header means."""
    if (meaning := meaning_of(name)) is None:
        return None
    if meaning.field == "date":
        return "meal_date"
    return meaning.field if meaning.field in FIELDS else None


def known_fields(metadata: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """The known fields under their own names. Of two keys, the surer wins, or the graver count."""
    known = _by_meaning(metadata)
    day, submitted = known.pop("date", None), known.pop("submitted", None)
    if day is not None and "meal_date" not in known:
        known["meal_date"] = _not_after(day, submitted)
    return known


def date_of_report(metadata: Mapping[str, Scalar]) -> Scalar | None:
    """What a row says of when it was reported. Failing that, of when the meal was."""
    known = _by_meaning(metadata)
    return known.get("submitted") or known.get("date") or known.get("meal_date")


def _by_meaning(metadata: Mapping[str, Scalar]) -> dict[str, Scalar]:
    named = [(meaning, name) for name in metadata if (meaning := meaning_of(name))]
    known: dict[str, Scalar] = {}
    for meaning, name in sorted(named):  # databases keep no order
        for field, value in _read(meaning, metadata[name]):
            if field not in known or _is_better(meaning, value, known[field]):
                known[field] = value
    return known


def words_in(metadata: Mapping[str, Scalar], *, has_text: bool) -> dict[str, str]:
    """The fields that hold the complaint's own words, such as `Subject` or `Description`."""
    found: dict[str, str] = {}
    notes: dict[str, str] = {}
    for name, value in metadata.items():
        meaning = meaning_of(name)
        if not meaning or meaning.is_category or not isinstance(value, str):
            continue
        if meaning.field in (*WORDS, "note") and not is_placeholder(value):
            (notes if meaning.field == "note" else found)[name] = value
    return found if found or has_text else notes


def _is_better(meaning: Meaning, value: Scalar, other: Scalar) -> bool:
    if meaning.field in COUNT_FIELDS:
        return not meaning.is_category and _gravity(value) > _gravity(other)
    return meaning.field in NAME_FIELDS and str(other).isdecimal() and not str(value).isdecimal()


def _gravity(count: Scalar) -> tuple[float, bool]:
    """Words without a figure may mean somebody, and "1 week" is more than 1."""
    if isinstance(count, str):
        return max(figures_in(count).numbers, default=0.5), True
    return (count if count >= 0 else 0.5), False


def _not_after(day: Scalar, submitted: Scalar | None) -> Scalar:
    """A bare "Date" that is later than the complaint is that of its resolution."""
    own, sent = (read_date(str(each)) for each in (day, submitted))
    if own and own.day_first and sent and any(sent):
        # The later reading, or an American form could move a report back by months.
        is_later = own.day_first[:10] > max(filter(None, sent))[:10]
        return str(submitted) if is_later else day
    return day


def _read(meaning: Meaning, given: Scalar) -> Iterator[tuple[str, Scalar]]:
    field = meaning.field
    if field not in FIELDS and field not in ("date", "submitted"):
        return
    try:
        value = tidy_field(field, given)
    except ValueError:  # too long for a name or a code
        return
    if value is None or is_placeholder(value):
        return
    if field not in PLACE_FIELDS:
        # A category such as "Numeric" or "Has Date" only says that an answer came.
        if not meaning.is_category or (field in COUNT_FIELDS and figures_in(str(value)).numbers):
            yield field, value
    elif len(name := str(value)) <= limits.ID_CHARACTERS and not names_no_place(name):
        if field in ("school_id", "school_name"):
            yield from _read_school(field, name)
        else:
            yield field, name


def _read_school(field: str, written: str) -> Iterator[tuple[str, Scalar]]:
    """A box for the school gets its code, its name, or both."""
    if found := _WRITTEN_CODE.fullmatch(written):
        code = _plain_digits(found[1])
        if len(code) in (10, 11):
            yield "school_id", code.zfill(11)
        elif field == "school_id":
            yield field, code if found[1].isdecimal() else written
    elif (found := _UDISE_CODE.search(written)) and " " in written:
        yield "school_id", _plain_digits(found[0])
        if name := written.replace(found[0], "").replace("()", "").strip(" -–,:/|[]"):
            yield "school_name", name
    elif not _ROUNDED_CODE.fullmatch(written):  # it would make one school of thousands
        yield field, written


def _plain_digits(written: str) -> str:
    if written.isascii() and written.isdecimal():
        return written
    return "".join(str(int(digit)) for digit in written if digit.isdecimal())

"""The one vocabulary of fields: what a header, a key or a form's question means.

Metadata is stored as it was sent, and read through `known_fields`.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from thali_schema import limits
from thali_schema.values import COUNT_FIELDS, Scalar, tidy_field

NAME_FIELDS = frozenset({"state", "district", "block", "village", "school_name"})

_LISTS = tomllib.loads(Path(__file__).with_name("field_names.toml").read_text(encoding="utf-8"))

_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~\ufeff।–—’]+|(?<=[a-z])(?=[A-Z])")
# Marks that writers add or omit freely: nuktas and joiners.
_OPTIONAL = re.compile("[ \u093c\u09bc\u0a3c\u0b3c\u200b-\u200d]")
_ASIDE = re.compile(r"\([^()]*\)")
_NUMBERING = re.compile(r"^(?:q\.? ?)?\d{1,2}[a-z]?[.):_ ]+", re.IGNORECASE)
# The groups of Kobo, CommCare, RapidPro and ODK.
_JOINT = re.compile(r"[/|]|(?<=\w\w)[.:](?=\w)|(?<=\S)-(?=\S)|_(?=l[a-z]+itude$)")
_RAPIDPRO = re.compile(r"(.+?) \((Value|Text|Category)\) - .+")
_TWINS = ("Value", "Text", "Category")
_LONGEST_NAME = 300
_UDISE_CODE = re.compile(r"(?<!\d)\d{11}(?!\d)")
_WRITTEN_CODE = re.compile(r"'?(\d[\d -]*)(?:\.0+)?")
_BLANK = re.compile(r"[-–—_.\s]*|#?n[/.]? ?a\.?|null|nan|not applicable|लागू नहीं", re.IGNORECASE)


class Meaning(NamedTuple):
    field: str
    rank: tuple[int, int, int]  # of the names for one field, the lowest is the surest


def fold(name: str) -> str:
    """Lower-case words, whatever joined them."""
    return _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", name)).casefold().strip()


def _key(name: str) -> str:
    return _OPTIONAL.sub("", fold(name)).replace("\u0901", "\u0902")


_SPELLINGS = {
    _key(spelling): (field, order)
    for field, spellings in _LISTS["fields"].items()
    for order, spelling in reversed(list(enumerate(spellings.split(","))))
}
_NO_PLACE = frozenset(map(_key, _LISTS["values"]["no_place"].split(",")))


@lru_cache(maxsize=8192)
def meaning_of(name: str) -> Meaning | None:
    if name in _LISTS["fields"]:
        return Meaning(name, (-1, 0, 0))
    if len(name) > _LONGEST_NAME:
        return None
    twin = 0
    if result := _RAPIDPRO.fullmatch(name):
        name, twin = result[1], _TWINS.index(result[2])
    for depth, key in enumerate(_keys(name)):
        if key in _SPELLINGS:
            field, order = _SPELLINGS[key]
            return Meaning(field, (twin, min(depth, 2), order))
    return None


def _keys(name: str) -> Iterator[str]:
    """The whole name, and then less and less of its groups."""
    yield _key(name)
    parts = _JOINT.split(_ASIDE.sub("", name))
    for start in range(len(parts)):
        yield _key(_NUMBERING.sub("", " ".join(parts[start:]).strip()))


def field_named(name: str) -> str | None:
    """The known field that a key or a header means."""
    meaning = meaning_of(name)
    return meaning and meaning.field


def is_placeholder(value: object) -> bool:
    """Such as "-", "NA", or CommCare's "---"."""
    return isinstance(value, str) and bool(_BLANK.fullmatch(value.strip()))


def known_fields(metadata: Mapping[str, Scalar]) -> dict[str, Scalar]:
    """The known fields under their own names. Of two keys, the surer wins, or the graver count."""
    named = [(meaning, value) for name, value in metadata.items() if (meaning := meaning_of(name))]
    known: dict[str, Scalar] = {}
    for meaning, given in sorted(named, key=lambda each: each[0].rank):
        for field, value in _read(meaning.field, given):
            if field not in known or _is_better(field, value, known[field]):
                known[field] = value
    return known


def _is_better(field: str, value: Scalar, other: Scalar) -> bool:
    if field in COUNT_FIELDS:
        return _gravity(value) > _gravity(other)
    return field in NAME_FIELDS and str(other).isdecimal() and not str(value).isdecimal()


def _gravity(count: Scalar) -> float:
    if not isinstance(count, str):
        return count
    return float(found[0]) if (found := re.search(r"\d{1,9}", count)) else 0.5


def _read(field: str, given: Scalar) -> Iterator[tuple[str, Scalar]]:
    try:
        value = tidy_field(field, given)
    except ValueError:  # too long for a name or a code
        return
    if value is None or is_placeholder(value):
        return
    if field not in NAME_FIELDS and field not in ("school_id", "kitchen_id"):
        yield field, value
        return
    name = str(value)
    if len(name) > limits.ID_CHARACTERS or _key(name) in _NO_PLACE:
        return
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
        else:
            yield field, code if found[1].isdecimal() else written
    elif (found := _UDISE_CODE.search(written)) and " " in written:
        yield "school_id", _plain_digits(found[0])
        if name := written.replace(found[0], "").replace("()", "").strip(" -–,:/|[]"):
            yield "school_name", name
    else:
        yield field, written


def _plain_digits(written: str) -> str:
    return "".join(str(int(digit)) for digit in written if digit.isdecimal())

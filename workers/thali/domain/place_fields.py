"""Tells the metadata fields that only say where, and so are no evidence about a meal."""

import re
from collections.abc import Mapping
from functools import lru_cache

from thali_schema.field_names import fold, question_of
from thali_schema.fields import PLACE_FIELDS, field_named
from thali_schema.values import Scalar

_KNOWN = PLACE_FIELDS | {"latitude", "longitude"}
_OTHERS = re.compile(
    r"panchayat|gram panchayat|gram|cluster|ward|town|city|pin|address|location|gps|coordinates"
    r"|adm[4-5]|geo|पंचायत|ग्राम पंचायत|(?:.* )?(?:latitude|longitude|altitude)"
    r"|photo (?:taken at|hash|sharpness)"  # of an export: they describe the file, not the meal
)
_GROUP = re.compile(r".*(?:/|\w\w\.(?=\w))")
_WHICH_PART = re.compile(r"^name of (?:the )?| ?(?:name|id|code|no|address|ka naam|का नाम)$")


@lru_cache(maxsize=4096)
def is_place(name: str) -> bool:
    """By the whole name, so `kitchen_id` is a place and `kitchen_clean` is not."""
    own = fold(_GROUP.sub("", question_of(name)))
    names = (name, own, _WHICH_PART.sub("", own))
    return any(field_named(each) in _KNOWN or _OTHERS.fullmatch(each) for each in names)


def without_places(fields: Mapping[str, Scalar]) -> dict[str, Scalar]:
    return {name: value for name, value in fields.items() if not is_place(name)}

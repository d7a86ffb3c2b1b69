"""Tells the metadata fields that only say where, and so are no evidence about a meal."""

import re
from collections.abc import Mapping
from functools import lru_cache

from thali_schema.values import Scalar

_PLACES = (
    "state|state ut|district|block|village|school|kitchen|udise|panchayat|gram panchayat|tehsil"
    "|taluka?|mandal|cluster|ward|town|city|pin|address|location|gps|coordinates"
    "|dist|distt|rajya|[jz]ill?a|janpad|prakhand|gaon|ganv|gram|vidyalaya"
    "|राज्य|जिला|ज़िला|जनपद|प्रखंड|ब्लॉक|गाँव|गांव|ग्राम|पंचायत|विद्यालय|स्कूल"
)
_PLACE_FIELD = re.compile(
    rf"(?:name of (?:the )?)?(?:{_PLACES})(?: ?(?:name|id|code|no|address|ka naam|का नाम))?"
    r"|(?:.* )?(?:latitude|longitude|altitude)|lat|lon|lng"
    r"|photo (?:taken at|hash|sharpness)"  # of an export: they describe the file, not the meal
)


@lru_cache(maxsize=4096)
def is_place(name: str) -> bool:
    """By the whole name, so `kitchen_id` is a place and `kitchen_clean` is not."""
    words = re.split(r"[\s_.-]+", name.rpartition("/")[2].casefold())
    return bool(_PLACE_FIELD.fullmatch(" ".join(filter(None, words))))


def without_places(fields: Mapping[str, Scalar]) -> dict[str, Scalar]:
    return {name: value for name, value in fields.items() if not is_place(name)}

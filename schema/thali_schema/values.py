"""IDs, texts and metadata values, brought to the one spelling that is stored and compared."""

import binascii
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias, TypeVar

import pybase64
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from thali_schema import limits

Scalar: TypeAlias = bool | int | float | str

COUNT_FIELDS = frozenset({"children_ill", "days_without_meal"})
NUMBER_FIELDS = COUNT_FIELDS | {"latitude", "longitude"}
CODE_FIELDS = frozenset({"school_id", "kitchen_id", "state", "district"})
_SCHOOL_ID_DIGITS = 11
_MOST_KEYS = 50
_LARGEST_NUMBER = 1e300

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NOT_IN_AN_ID = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_DATA_URL = re.compile(r"data:[^,]{0,100};base64,")
_PLACEHOLDER = re.compile(r"[-–—_.\s]*|#?n[/.]?a\.?|null|nan|not applicable|लागू नहीं", re.IGNORECASE)


def is_placeholder(value: object) -> bool:
    """Such as "-", "NA", or CommCare's "---"."""
    return isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value.strip()))


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which no database takes: they must not lose a report."""
    return _UNSTORABLE.sub("\ufffd", text)


def _clean_text(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value) if value.strip() else None
    return value


def _clean_id(value: Any) -> Any:
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        if _NOT_IN_AN_ID.search(value):
            raise ValueError("an ID cannot hold control characters or lone surrogates")
        if value.strip() in ("", ".", ".."):
            raise ValueError("an ID cannot be blank, '.' or '..'")
    return value


def tidy_field(name: str, value: object) -> Scalar | None:
    if isinstance(value, str):
        if len(value) > limits.TEXT_CHARACTERS:
            raise ValueError(f"'{name}' is longer than {limits.TEXT_CHARACTERS:,} characters")
        value = storable(value).strip() or None
        if value and name in NUMBER_FIELDS:
            try:
                value = float(value)
            except ValueError:
                return str(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if not isinstance(value, Scalar):
        raise ValueError(f"'{name}' must be a text, a number or a boolean")
    if not isinstance(value, str) and abs(value) > _LARGEST_NUMBER:
        raise ValueError(f"'{name}' is too large a number")
    if isinstance(value, int) and abs(value) >= 2**63:
        value = str(value)  # a code of some kind; as a number it would lose digits
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if name in CODE_FIELDS:
        value = str(value)
        if len(value) > limits.ID_CHARACTERS:
            raise ValueError(f"'{name}' is longer than {limits.ID_CHARACTERS} characters")
        if name == "school_id" and len(value) == _SCHOOL_ID_DIGITS - 1 and value.isdecimal():
            return "0" + value  # a spreadsheet dropped the zero of states 01 to 09
    return value


def characters_in(fields: Mapping[str, object]) -> int:
    return sum([len(name) + len(str(value)) for name, value in fields.items()])


def _clean_changes(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return {} if fields is None else fields
    if len(fields) > limits.FIELDS:
        raise ValueError(f"more than {limits.FIELDS} fields")
    cleaned = {}
    for given_name, value in fields.items():
        name = storable(str(given_name))
        if not 0 < len(name) <= limits.FIELD_NAME_CHARACTERS:
            raise ValueError(f"a field's name has 1 to {limits.FIELD_NAME_CHARACTERS:,} characters")
        cleaned[name] = tidy_field(name, value)
    if characters_in(cleaned) > limits.METADATA_CHARACTERS:
        raise ValueError(f"more than {limits.METADATA_CHARACTERS:,} characters in all")
    return cleaned


def _drop_empty(fields: dict[str, Scalar | None]) -> dict[str, Scalar | None]:
    return {name: value for name, value in fields.items() if value is not None}


def _clean_metadata(fields: Any) -> Any:
    cleaned = _clean_changes(fields)
    return _drop_empty(cleaned) if isinstance(cleaned, dict) else cleaned


def _decode_photo(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    prefix = _DATA_URL.match(value)
    written = value[prefix.end() :] if prefix else value
    # The URL-safe alphabet is taken too.
    encoded = written.replace("-", "+").replace("_", "/").encode(errors="replace")
    try:
        return pybase64.b64decode(encoded + b"==")
    except binascii.Error:
        return encoded  # it later fails as an unreadable photo, and the rest is kept


ComplaintId = Annotated[
    str, Field(min_length=1, max_length=limits.ID_CHARACTERS), BeforeValidator(_clean_id)
]
Text = Annotated[
    Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)] | None, BeforeValidator(_clean_text)
]
Metadata = Annotated[dict[str, Scalar], BeforeValidator(_clean_metadata)]
MetadataChanges = Annotated[dict[str, Scalar | None], BeforeValidator(_clean_changes)]
Photo = Annotated[
    bytes,
    BeforeValidator(_decode_photo),
    PlainSerializer(lambda data: pybase64.b64encode_as_string(data), when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
PhotoError = Annotated[str, AfterValidator(lambda error: storable(error)[:300])]
Place = Annotated[
    Annotated[str, Field(max_length=limits.ID_CHARACTERS)] | None, BeforeValidator(_clean_text)
]


class Request(BaseModel):
    """A misspelt key is refused, or it would lose a part in silence."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_keys(cls, given: Any) -> Any:
        # Each unknown key gets an error of its own, and a million of them take a gigabyte.
        if isinstance(given, dict) and len(given) > _MOST_KEYS:
            raise ValueError(f"has {len(given):,} keys; it takes {', '.join(cls.model_fields)}")
        return given


Name = TypeVar("Name")
Open = Annotated[Name | SkipJsonSchema[str], Field(union_mode="left_to_right")]
"""One of a set of names that later releases may add to. An unknown one stays a plain string."""

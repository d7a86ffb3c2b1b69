"""A complaint's fields as its page lists them. Metadata is stored as sent, under any names."""

from collections.abc import Mapping
from typing import NamedTuple

from thali.domain.places.rule import Stated
from thali.server.console.names import FIELDS, HIDDEN_FIELDS
from thali_schema.fields import field_named, known_fields
from thali_schema.values import Scalar


class Detail(NamedTuple):
    name: str
    value: Scalar


def besides_the_place(metadata: Mapping[str, Scalar]) -> list[Detail]:
    """Known fields first. A key whose value is not the one that counts is listed as it was sent."""
    known = known_fields(metadata)
    counted = {name: value for name, value in metadata.items() if name in FIELDS} | known
    first = [
        Detail(name, counted[name])
        for name in FIELDS
        if name in counted and name not in Stated._fields
    ]
    shown = {(name, str(value)) for name, value in (*first, *known.items())}
    return first + [
        Detail(name, value)
        for name, value in metadata.items()
        if name not in HIDDEN_FIELDS and (field_named(name) or name, str(value)) not in shown
    ]

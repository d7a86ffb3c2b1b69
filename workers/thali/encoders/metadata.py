"""Any scalar fields as one vector, with nothing to fit: features are hashed into a fixed width.

The vector is the sum of its fields' contributions, so a field can be taken out of a stored one.
Names are hashed as they are given, as stored heads expect; `fusion.trained.fields` renames them.
"""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from thali.domain.evidence import Content, Embedding, Encoder, FileSource, Floats
from thali.domain.facts import FACT_SLOTS, FACTS, fact_slots
from thali.encoders.runtime.devices import Device
from thali_schema.models import EncoderSpec
from thali_schema.values import CODE_FIELDS, Scalar
from thali_schema.words import Modality

METADATA_ENCODER = EncoderSpec(
    modality=Modality.METADATA, kind="hashed-fields", source="hashed-fields", options={"width": 512}
)

_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d):\d\d.*)?")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,8})(?:\.\d{1,20})?")  # longer, or 007, is a code
_SEASONS = ("winter",) * 2 + ("summer",) * 3 + ("monsoon",) * 4 + ("autumn",) * 2 + ("winter",)
_LONGEST_CATEGORY = 200


class MetadataOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    width: int = Field(512, gt=FACT_SLOTS)
    ignore: list[str] = []


class MetadataEncoder(Encoder):
    batch_limit = 512

    def __init__(self, spec: EncoderSpec, device: Device, files: FileSource) -> None:
        options = MetadataOptions.model_validate(spec.options)
        self.width = options.width
        self._ignored = {"severity", *map(_folded, options.ignore)}

    def encode(self, contents: Sequence[Content]) -> list[Embedding]:
        return [Embedding(self.vector(content.metadata)[None]) for content in contents]

    def ignores(self, name: str) -> bool:
        return _folded(name) in self._ignored

    def vector(self, fields: Mapping[str, Scalar]) -> Floats:
        """Given one field, this is that field's contribution."""
        vector = np.zeros(self.width, np.float32)
        for given_name, value in sorted(fields.items()):  # rounding must not depend on the order
            name = _folded(given_name)
            if name in self._ignored:
                continue
            if name in FACTS:
                for index, amount in fact_slots(name, value):
                    vector[index] += amount
                continue
            for feature, amount in _features(name, value):
                for index, weight in _hashed_slots(f"{name}\0{feature}", self.width):
                    vector[index] += weight * amount
        return vector


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


@lru_cache(maxsize=2**14)
def _hashed_slots(feature: str, width: int) -> tuple[tuple[int, float], ...]:
    """Two signed slots, so that two features almost never share both."""
    digest = hashlib.blake2b(feature.encode(errors="replace"), digest_size=8).digest()
    halves = int.from_bytes(digest[:4]), int.from_bytes(digest[4:])
    return tuple(
        (FACT_SLOTS + (half >> 1) % (width - FACT_SLOTS), math.sqrt(0.5) * (-1) ** (half & 1))
        for half in halves
    )


def _features(name: str, value: Scalar) -> Iterator[tuple[str, float]]:
    """A number reads the same from a sheet, where it is text, as from JSON."""
    text = _folded(str(value))[:_LONGEST_CATEGORY]
    if name in CODE_FIELDS or isinstance(value, bool):
        yield f"={text}", 1.0
    elif not isinstance(value, str) or _NUMBER.fullmatch(text):
        yield from _number_features(name, float(text))
    elif moment := _read_date(text):
        yield from _date_features(*moment)
    else:
        yield f"={text}", 1.0


def _number_features(name: str, number: float) -> Iterator[tuple[str, float]]:
    """Its size, and its bins on a coarse and a fine scale, so a head can learn any threshold."""
    if name.endswith(("latitude", "longitude")):
        position, steps = number, (4.0, 0.5)
    else:
        position, steps = math.asinh(number), (1.0, 0.2)
    yield "size", math.tanh(position / (20 * steps[0])) * 4
    for step in steps:
        below, share = divmod(position / step, 1)
        yield f"{step}:{int(below)}", 1 - share
        yield f"{step}:{int(below) + 1}", share


def _read_date(text: str) -> tuple[date, int | None] | None:
    if not (found := _DATE.fullmatch(text.upper())):
        return None
    try:
        return date.fromisoformat(found[1]), int(found[2]) if found[2] else None
    except ValueError:
        return None


def _date_features(day: date, hour: int | None) -> Iterator[tuple[str, float]]:
    """Only cyclic features. The year is left out, as no model has seen the coming ones."""
    angle = math.tau * day.timetuple().tm_yday / 365.25
    yield "year-sin", math.sin(angle)
    yield "year-cos", math.cos(angle)
    yield _SEASONS[day.month - 1], 1.0
    yield f"weekday-{day.weekday()}", 1.0
    if hour is not None:
        yield f"hours-{hour // 3}", 1.0

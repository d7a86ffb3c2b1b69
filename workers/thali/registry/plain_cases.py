"""The bundled complaints that any sane model gets right, which need no labels from the user."""

import io
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import TypeAlias

from PIL import Image, ImageDraw

from thali.domain.evidence import Content
from thali_schema.words import Severity

Expectation: TypeAlias = Callable[[Severity | None, bool], bool]
"""Whether a level, with or without a review, is acceptable."""

# Wide enough for an office that is stricter or milder than the default model.
EXPECTATIONS: Mapping[str, Expectation] = {
    "no level": lambda level, _: level is None,
    "mild": lambda level, _: level not in (Severity.HIGH, Severity.CRITICAL),
    "a fault": lambda level, _: level not in (None, Severity.LOW),
    "critical": lambda level, _: level is Severity.CRITICAL,
    "looked at": lambda level, review: review or level is Severity.CRITICAL,
}
_LETTER = """To the District Education Officer

Subject: children ill after the mid-day meal

Sir,
Twenty children of our school vomited after
lunch today. They are now in the district
hospital. Please send a team at once.

Yours faithfully,
The head teacher"""


@dataclass(frozen=True, slots=True)
class PlainCase:
    name: str
    content: Content
    accepts: Expectation


def plain_cases() -> list[PlainCase]:
    written = tomllib.loads(files("thali.registry").joinpath("plain_cases.toml").read_text("utf-8"))
    cases = []
    for name, case in written["cases"].items():
        photos = [_photo(case["photo"])] if "photo" in case else []
        for suffix, place in ("", {}), (" and a place", written["place"]):
            content = Content(case.get("text"), case.get("metadata", {}) | place, photos)
            cases.append(PlainCase(name + suffix, content, EXPECTATIONS[case["expect"]]))
    return cases


def _photo(which: int | str) -> bytes:
    if isinstance(which, str):
        photo = Image.new("RGB", (600, 800), "white")
        ImageDraw.Draw(photo).multiline_text((50, 80), _LETTER, "black", spacing=16, font_size=24)
    else:
        samples = files("thali").joinpath("encoders/image/sample_photos.jpg").read_bytes()
        with Image.open(io.BytesIO(samples)) as strip:
            side = strip.height
            photo = strip.crop((which * side, 0, (which + 1) * side, side))
    photo.save(saved := io.BytesIO(), "JPEG", quality=90)
    return saved.getvalue()

"""The facts about an incident, which have the first slots of every metadata vector."""

import math
import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from thali.domain.durations import days_per_unit
from thali.domain.text import words_of
from thali_schema.counts import figures_in
from thali_schema.fields import field_named, words_in
from thali_schema.values import Scalar, is_placeholder

FACTS = ("children_ill", "days_without_meal")


class Slot(IntEnum):
    """What a fact's slots hold. All are zero if it was not given."""

    COUNTED = 0  # 1 if it was read as a count, even as zero
    LOG_COUNT = 1  # log(1 + count)
    UNCLEAR = 2  # 1 if it was given, but not as one plain count


FACT_SLOTS = len(FACTS) * len(Slot)

# Any other word beside a number may change its meaning, as in "class 5" or "45 ate, none ill".
_HEDGES = (
    "about around approx approximately nearly over above more than at least only all to or plus "
    "lagbhag karib se ya hai hain लगभग करीब से या है हैं "
)
_PLAIN_WORDS = {
    "children_ill": frozenset(
        words_of(
            _HEDGES + "child children kids students student pupils boys girls are were fell ill "
            "sick affected bacche bachche bache bimar hue बच्चे बच्चा बच्चों छात्र बीमार हुए"
        )
    ),
    "days_without_meal": frozenset(
        words_of(
            _HEDGES + "day days week weeks month months hours hrs this last past for the in a row "
            "no without meal meals food din dino hafte hafta mahine mahina is "
            "दिन दिनों हफ्ते हफ्ता सप्ताह महीने महीना माह घंटे इस"
        )
    ),
}


class Count(NamedTuple):
    """The least that a value can mean, or None if it gives no count."""

    least: float | None
    is_unclear: bool = False


def slot(fact: str, which: Slot) -> int:
    return FACTS.index(fact) * len(Slot) + which


def read_count(fact: str, value: Scalar) -> Count:
    """Forms hold "about 20", "5-6", "0 of 45" or "yes" too. What is unclear never reads as zero."""
    if not isinstance(value, str):
        return Count(float(value)) if value >= 0 else Count(None, is_unclear=True)
    if is_placeholder(value):
        return Count(None)
    counts, part, is_guess = figures_in(value)
    if is_guess:
        return Count(max(counts, default=None), is_unclear=True)
    is_days = fact == "days_without_meal"
    others = set(words_of(re.sub(r"\d", " ", part))) - _PLAIN_WORDS[fact]
    if len(counts) > 1 or others or "%" in part:
        # The number would be a guess, so only as much is kept as makes the complaint grave.
        return Count(min(max(counts), 2.0 if is_days else 1.0), is_unclear=True)
    return Count(counts[0] * (days_per_unit(part) if is_days else 1))


def may_read_differently(metadata: Mapping[str, Scalar], *, has_text: bool) -> bool:
    """Whether a result from an earlier release may have missed or misread one of these fields."""
    return bool(words_in(metadata, has_text=has_text)) or any(
        name != field or isinstance(value, str)
        for name, value in metadata.items()
        if (field := field_named(name)) in FACTS
    )


def fact_slots(fact: str, value: Scalar) -> list[tuple[int, float]]:
    count, is_unclear = read_count(fact, value)
    slots = [(slot(fact, Slot.UNCLEAR), 1.0)] if is_unclear else []
    if count is not None:
        slots += [(slot(fact, Slot.COUNTED), 1.0), (slot(fact, Slot.LOG_COUNT), math.log1p(count))]
    return slots

"""The facts about an incident, which have the first slots of every metadata vector."""

import math
import re
from enum import IntEnum
from typing import NamedTuple

from thali.domain.durations import days_per_unit
from thali.domain.text import words_of
from thali_schema.values import Scalar

FACTS = ("children_ill", "days_without_meal")


class Slot(IntEnum):
    """What a fact's slots hold. All are zero if it was not given."""

    COUNTED = 0  # 1 if it was read as a count, even as zero
    LOG_COUNT = 1  # log(1 + count)
    UNCLEAR = 2  # 1 if it was given, but not as one plain count


FACT_SLOTS = len(FACTS) * len(Slot)

_NUMBER = r"\d{1,9}(?:\.\d+)?"
_COUNT = re.compile(rf"(?<![-\d.])({_NUMBER})(?: ?(?:-|–|to|se|से|or|ya|या) ?({_NUMBER}))?")
_THOUSANDS = re.compile(r"(?<=\d),(?=(?:\d\d,)*\d{3}\b)")
# The whole of which the count is a part: "3 of 45", "3/45", and in Hindi "45 me se 3".
_WHOLE = re.compile(
    r"(?:\b(?:out )?of(?: the| total)?|/) ?\d+|(?<!\d)\d+(?: [^ \d]+)? (?:me|mein|में|मे) ?(?:se|से)"
)
_FRACTION = re.compile(r"(\d{1,9}) ?/ ?(\d{1,9})(/)?")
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
_NO = frozenset(
    {"no", "none", "nil", "zero", "false", "nobody", "no one", "nahi", "koi nahi", "नहीं", "कोई नहीं"}
)
_YES = frozenset({"yes", "true", "one", "some", "many", "several", "all", "haan", "हाँ", "हां"})
_BLANK = frozenset({"-", "--", "na", "n/a", "n.a", "not applicable"})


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
    written = _THOUSANDS.sub("", " ".join(value.casefold().split()).strip(" ."))
    if written in _BLANK:
        return Count(None)
    if any(year or int(part) > int(whole) for part, whole, year in _FRACTION.findall(written)):
        return Count(1.0, is_unclear=True)  # a date, as in "since 31/12"
    part = _WHOLE.sub(" ", written).strip(" ,")
    if part in _YES or part in _NO:
        return Count(float(part in _YES))
    counts = [max(float(low), float(high or 0)) for low, high in _COUNT.findall(part)]
    if not counts:  # "most of 45" means somebody
        return Count(None if part == written else 1.0, is_unclear=True)
    is_days = fact == "days_without_meal"
    others = set(words_of(re.sub(r"\d", " ", part))) - _PLAIN_WORDS[fact]
    if len(counts) > 1 or others or "%" in part:
        # The number would be a guess, so only as much is kept as makes the complaint grave.
        return Count(min(max(counts), 2.0 if is_days else 1.0), is_unclear=True)
    return Count(counts[0] * (days_per_unit(part) if is_days else 1))


def fact_slots(fact: str, value: Scalar) -> list[tuple[int, float]]:
    count, is_unclear = read_count(fact, value)
    slots = [(slot(fact, Slot.UNCLEAR), 1.0)] if is_unclear else []
    if count is not None:
        slots += [(slot(fact, Slot.COUNTED), 1.0), (slot(fact, Slot.LOG_COUNT), math.log1p(count))]
    return slots

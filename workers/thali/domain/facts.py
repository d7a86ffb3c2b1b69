"""The facts about an incident, which have the first slots of every metadata vector."""

import math
import re
from enum import IntEnum

from thali_schema.values import Scalar

FACTS = ("children_ill", "days_without_meal")


class Slot(IntEnum):
    """What a fact's slots hold. All are zero if it was not given."""

    COUNTED = 0  # 1 if it was read as a count, even as zero
    LOG_COUNT = 1  # log(1 + count)
    UNCLEAR = 2  # 1 if it was given, but not as a count


FACT_SLOTS = len(FACTS) * len(Slot)

_COUNT = re.compile(r"(?<![-\d.])\d{1,9}(?:\.\d+)?")
_NO = frozenset({"no", "none", "nil", "zero", "false", "nobody", "no one", "nahi", "नहीं"})
_YES = frozenset({"yes", "true", "one", "some", "many", "several", "all", "haan", "हाँ", "हां"})
_BLANK = frozenset({"-", "--", "na", "n/a", "n.a", "not applicable"})


def slot(fact: str, which: Slot) -> int:
    return FACTS.index(fact) * len(Slot) + which


def fact_slots(fact: str, value: Scalar) -> list[tuple[int, float]]:
    """Forms hold counts as "about 20", "5-6" or "yes" too; none of them may read as zero."""
    word = str(value).strip(" .").casefold()
    if word in _BLANK:
        return []
    if not isinstance(value, str):
        count = float(value)
    elif word in _YES or word in _NO:
        count = float(word in _YES)
    else:
        count = max(map(float, _COUNT.findall(re.sub(r"(?<=\d) ?- ?", " ", word))), default=-1)
    if count < 0:
        return [(slot(fact, Slot.UNCLEAR), 1.0)]
    return [(slot(fact, Slot.COUNTED), 1.0), (slot(fact, Slot.LOG_COUNT), math.log1p(count))]

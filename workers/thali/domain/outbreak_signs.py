"""What a grave result says of a food-borne outbreak."""

from enum import IntEnum

from thali_schema.results import Result
from thali_schema.words import Category, Severity


class Sign(IntEnum):
    """Weakest first. The numbers are stored."""

    NONE = 0
    HUNGER = 1  # a school may stop serving because of the food, so this supports other reports
    FOOD = 2  # or nobody can say that it is not the food


_WEAKER_SIGNS: dict[str, Sign] = {
    Category.NO_MEALS: Sign.HUNGER,
    Category.DISCRIMINATION: Sign.NONE,
    Category.THEFT: Sign.NONE,
    Category.DANGER: Sign.NONE,
}
_NOTABLE_INFLUENCE = 0.1


def sign_of(result: Result) -> Sign:
    """Below `FOOD` only if other violations explain the level, in each part that adds to it."""
    if result.severity is not Severity.HIGH or result.needs_review:
        return Sign.FOOD
    grave = [each for each in result.violations if each.severity.rank >= Severity.HIGH.rank]
    adding = {m for m, part in result.modalities.items() if part.influence >= _NOTABLE_INFLUENCE}
    if adding - {each.modality for each in grave}:
        return Sign.FOOD
    return max((_WEAKER_SIGNS.get(each.category, Sign.FOOD) for each in grave), default=Sign.FOOD)

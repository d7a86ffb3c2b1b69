"""Names a complaint's violations, from what its parts may report."""

from collections.abc import Sequence
from datetime import date

from thali.domain.durations import afterthoughts, days_up_to
from thali.fusion.decision import DecisionRule, Opinions
from thali_schema.results import Violation
from thali_schema.words import Category, Modality, Severity


def violations_of(
    opinions: Opinions, rule: DecisionRule, level: Severity | None
) -> list[Violation]:
    """The findings that are likely enough to set a level, gravest first, then likeliest first.

    Two parts can reach `level` together when neither does alone. The likelier then names it.
    """
    found = [(m, finding) for m, opinion in opinions.items() for finding in opinion.findings]
    found.sort(key=lambda each: (-each[1].category.severity.rank, -each[1].chance))
    decisive = next((finding for _, finding in found if finding.category.severity is level), None)
    return [
        Violation(
            category=finding.category,
            severity=finding.category.severity,
            modality=modality,
            quote=finding.quote,
            days=finding.days,
        )
        for modality, finding in found
        if finding is decisive or finding.chance >= rule.threshold(finding.category.severity)
    ]


def with_days_counted(violations: Sequence[Violation], text: str, day: date) -> list[Violation]:
    """Gives the text's missed meals the days that depend on the complaint's own `day`."""

    def counted(each: Violation) -> Violation:
        if (each.category, each.modality) != (Category.NO_MEALS, Modality.TEXT):
            return each
        before, quote, _ = text.partition(each.quote or text)
        passages = [each.quote, *afterthoughts(text, len(before + quote))]
        told = [days for passage in passages for days in days_up_to(passage, day)]
        return (
            each if each.days in told else each.model_copy(update={"days": next(iter(told), None)})
        )

    return list(map(counted, violations))

"""Names a complaint's violations, from what its parts may report."""

from thali.fusion.decision import DecisionRule, Opinions
from thali_schema.results import Violation
from thali_schema.words import Severity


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

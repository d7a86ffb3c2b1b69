"""The default model's opinion of the metadata: the counts, and a checklist's answers.

The probabilities follow the severity scale and are not learnt. They allow for a mistyped form.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from textwrap import shorten

import numpy as np

from thali.domain.checklist import FieldReport, read_field
from thali.domain.evidence import Content
from thali.domain.facts import FACTS, read_count
from thali.domain.reasons import CodedReason, Reason
from thali.fusion.decision import Finding, Opinion, at_least
from thali_schema.field_names import meaning_of
from thali_schema.fields import known_fields, words_in
from thali_schema.values import Scalar
from thali_schema.words import Category, Severity

_PROBABILITIES = {
    Severity.CRITICAL: np.array([0.01, 0.005, 0.005, 0.98], np.float32),
    Severity.HIGH: np.array([0.02, 0.04, 0.94, 0.0], np.float32),
    Severity.MEDIUM: np.array([0.04, 0.76, 0.2, 0.0], np.float32),
}
_MOST_QUOTED = 3  # unclear fields in the reason
_SHORTEST_STORY = 4  # words
_LONGEST_HALF = 120  # characters of a quoted name or value


def judge_facts(
    content: Content, read_words: Callable[[str], list[Category]] | None = None
) -> Opinion:
    """`read_words` names the violations in a field that holds the complaint's own words."""
    text = content.text or ""
    stories = words_in(content.metadata, has_text=bool(text))
    findings, reported, unclear = _read_counts(content.metadata)
    for name, value in sorted(content.metadata.items()):  # databases keep no order
        if (meaning := meaning_of(name)) and meaning.field in FACTS:
            continue
        report = read_field(name, value)
        if (story := stories.get(name)) and story not in text:
            report = _with_story(report, story, read_words(story) if read_words else [])
        known = {finding.category for finding in findings}
        new = [category for category in report.categories if category not in known]
        findings += [_finding(category, name, value, report.days) for category in new]
        if report.is_unclear:
            unclear.append(Reason.UNCLEAR_FIELD(quote=_quote(name, value)))
        elif new:
            reported.append(Reason.FIELD(quote=_quote(name, value)))
    if not (reported := reported + unclear[:_MOST_QUOTED]):
        return Opinion(None, Reason.METADATA_REPORTS_NOTHING())
    facts = reduce(lambda first, second: Reason.AND(first=first, second=second), reported)
    level = max((f.category.severity for f in findings), key=lambda each: each.rank, default=None)
    probabilities = _PROBABILITIES[level] if level else None
    return Opinion(probabilities, Reason.METADATA_REPORTS(facts=facts), bool(unclear), findings)


def _with_story(report: FieldReport, story: str, found: list[Category]) -> FieldReport:
    """The text encoder never sees it, so it can raise the level, and a person must read it."""
    added = [category for category in found if category not in report.categories]
    is_unclear = report.is_unclear or bool(added) or len(story.split()) >= _SHORTEST_STORY
    return FieldReport((*report.categories, *added), is_unclear, report.days)


def _read_counts(
    metadata: Mapping[str, Scalar],
) -> tuple[list[Finding], list[CodedReason], list[CodedReason]]:
    """Findings, their reasons, and those for unclear counts. A count of zero is no evidence."""
    written = known_fields(metadata)
    ill, days = (round(read_count(fact, written.get(fact, 0)).least or 0, 1) for fact in FACTS)
    answers = [(m, value) for name, value in metadata.items() if (m := meaning_of(name))]
    unclear = [
        fact
        for fact in FACTS
        if any(
            read_count(fact, value).is_unclear
            for meaning, value in answers
            if meaning.field == fact and not meaning.is_category
        )
    ]
    of_illness, of_days = FACTS
    findings, reported = [], []
    if ill:
        findings.append(_finding(Category.ILLNESS, of_illness, written[of_illness]))
        reported.append(Reason.ILLNESS() if ill <= 1 else Reason.CHILDREN_ILL(n=_count(ill)))
    if days:
        category = Category.NO_MEALS if days > 1 else Category.QUANTITY_OR_MENU
        stated = None if of_days in unclear else round(days)
        findings.append(_finding(category, of_days, written[of_days], stated))
        missed = Reason.DAY_WITHOUT_MEAL if days == 1 else Reason.DAYS_WITHOUT_MEAL
        reported.append(missed(n=_count(days)))
    return findings, reported, [Reason.NOT_A_COUNT(field=fact) for fact in unclear]


def _finding(category: Category, name: str, value: Scalar, days: int | None = None) -> Finding:
    level = category.severity
    chance = float(at_least(_PROBABILITIES[level])[level.rank])
    stated = days if category is Category.NO_MEALS else None
    return Finding(category, chance, _quote(name, value), stated)


def _quote(name: str, value: Scalar) -> str:
    written = str(value).lower() if isinstance(value, bool) else str(value)
    return ": ".join(shorten(half, _LONGEST_HALF, placeholder=" …") for half in (name, written))


def _count(count: float) -> str | CodedReason:
    """A large count is somebody's estimate."""
    return f"{count:.0f}" if count < 200 else Reason.ABOUT(n=f"{float(f'{count:.2g}'):,.0f}")

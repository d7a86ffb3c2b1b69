"""The default model's opinion of the metadata: the counts, and a checklist's answers.

The probabilities follow the severity scale and are not learnt. They allow for a mistyped form.
"""

import math
from collections.abc import Mapping
from functools import reduce
from textwrap import shorten

import numpy as np

from thali.domain.checklist import read_field
from thali.domain.evidence import Embedding
from thali.domain.facts import FACT_SLOTS, FACTS, Slot, slot
from thali.domain.reasons import CodedReason, Reason
from thali.domain.text import fold
from thali.fusion.decision import Finding, Opinion, at_least
from thali_schema.values import Scalar
from thali_schema.words import Category, Severity

_PROBABILITIES = {
    Severity.CRITICAL: np.array([0.01, 0.005, 0.005, 0.98], np.float32),
    Severity.HIGH: np.array([0.02, 0.04, 0.94, 0.0], np.float32),
    Severity.MEDIUM: np.array([0.04, 0.76, 0.2, 0.0], np.float32),
}
_MOST_QUOTED = 3  # unclear fields in the reason
_LONGEST_HALF = 120  # characters of a quoted name or value


def judge_facts(embedding: Embedding, metadata: Mapping[str, Scalar]) -> Opinion:
    """The counts come from the vector, and a checklist's answers from the fields themselves."""
    fields = sorted(metadata.items())  # databases keep no order
    counts = {str(fold(name)): value for name, value in fields if fold(name) in FACTS}
    findings, reported, unclear = _read_counts(embedding, counts)
    for name, value in fields:
        if fold(name) in counts:
            continue
        report = read_field(name, value)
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


def _read_counts(
    embedding: Embedding, written: Mapping[str, Scalar]
) -> tuple[list[Finding], list[CodedReason], list[CodedReason]]:
    """Findings, their reasons, and those for unclear counts. A count of zero is no evidence."""
    vector = embedding.vectors[0, :FACT_SLOTS].tolist()
    ill, days = (round(math.expm1(vector[slot(fact, Slot.LOG_COUNT)]), 1) for fact in FACTS)
    unclear = [fact for fact in FACTS if vector[slot(fact, Slot.UNCLEAR)]]
    of_illness, of_days = FACTS
    findings, reported = [], []
    if ill:
        findings.append(_finding(Category.ILLNESS, of_illness, written.get(of_illness, round(ill))))
        reported.append(Reason.ILLNESS() if ill <= 1 else Reason.CHILDREN_ILL(n=_count(ill)))
    if days:
        category = Category.NO_MEALS if days > 1 else Category.QUANTITY_OR_MENU
        stated = None if of_days in unclear else round(days)
        findings.append(_finding(category, of_days, written.get(of_days, round(days)), stated))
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
    """A large count is rounded, because storing it as float16 lost its last digits."""
    return f"{count:.0f}" if count < 200 else Reason.ABOUT(n=f"{float(f'{count:.2g}'):,.0f}")

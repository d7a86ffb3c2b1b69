"""Keeps a garbled text from getting an arbitrary level, or from passing as mild."""

from dataclasses import replace

from thali.domain.garbled import Cause, garbling
from thali.domain.reasons import Reason
from thali.domain.urgent import is_urgent
from thali.fusion.decision import DecisionRule, Opinion

_CAUSE_AND_CURE = {
    Cause.WRONG_ENCODING: Reason.WRONG_ENCODING,
    Cause.LOST_LETTERS: Reason.LOST_LETTERS,
    Cause.LEGACY_FONT: Reason.LEGACY_FONT,
}


def allow_for_garbling(opinion: Opinion, text: str, rule: DecisionRule) -> Opinion:
    """What is left of a text can show that something is wrong, but never that all is well."""
    if not (found := garbling(text)):
        return opinion
    why = _CAUSE_AND_CURE[found.cause]()
    if not found.partly_readable:
        return Opinion(None, Reason.TEXT_IS_GARBLED(why=why), doubtful=True)
    gap = Reason.TEXT_IS_PARTLY_GARBLED(why=why)
    # A level that was read from the ruined words is arbitrary.
    rank = 0 if opinion.probabilities is None else rule.rank(opinion.probabilities)
    quotes = [each.quote for each in opinion.findings if each.category.severity.rank == rank]
    is_ruined = not found.is_slight and quotes and all(map(garbling, quotes))
    if not rank or (is_ruined and not is_urgent(text)):
        return Opinion(None, gap, doubtful=True)
    return replace(opinion, reason=Reason.ALSO(first=opinion.reason, second=gap), doubtful=True)

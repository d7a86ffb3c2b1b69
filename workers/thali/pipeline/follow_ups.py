"""Tells the messages that only thank or greet from those that are news to an officer. No I/O."""

from collections.abc import Mapping, Sequence

from thali.domain import small_talk
from thali.domain.evidence import Content, Evidence, Scorer, Verdict
from thali.domain.reasons import Reason
from thali.domain.sections import section_at
from thali.domain.urgent import is_urgent
from thali.pipeline import apart
from thali.pipeline.verdicts import gap_in
from thali.store.complaint_rows import ComplaintHead
from thali.store.messages import MessageRow, voice_notes
from thali_schema.words import LEVELS, Modality, Severity

_SAYS_NOTHING = [[reason()] for reason in (Reason.TEXT_IS_EMPTY, Reason.TEXT_HAS_NO_WORDS)]


def without_violation(
    scorer: Scorer, evidence: Mapping[int, Evidence], said: apart.Said
) -> dict[int, list[str]]:
    """The messages of each last section that was read whole, and states no violation."""
    found = {}
    for key in said.keys() & evidence.keys():
        last = max((row.section for row in said[key]), default=0)
        rows = [row for row in said[key] if row.section == last]
        words = [row.text for row in rows if row.text]
        is_heard = last and words and not any(map(gap_in, voice_notes(rows)))
        if is_heard and _states_nothing(scorer, evidence[key], said[key], words):
            found[key] = words
    return found


def are_harmless(messages: Sequence[str], case: ComplaintHead) -> bool:
    """Of those that state no violation. The graver of the case's level and the model's counts."""
    ranks = [rank for rank in (case.level, case.severity) if rank is not None]
    level = LEVELS[max(ranks)] if ranks else None
    return not any(small_talk.is_news(each, level) for each in messages)


def _states_nothing(
    scorer: Scorer, whole: Evidence, rows: Sequence[MessageRow], words: Sequence[str]
) -> bool:
    text, part = whole.content.text or "", whole.embeddings.get(Modality.TEXT)
    span = section_at(text, len(text))
    section = part and apart.excerpt(whole.content, part, span)
    if not section or is_urgent(text[span[0] :]):
        return False
    if all(map(small_talk.is_courtesy, words)):
        return True
    batch = [section, *apart.messages_of(whole, rows, since=span[0])]
    together, *alone = scorer.score(
        [Evidence(each.embeddings, Content(each.content.text)) for each in batch]
    )
    return _is_mild(together) and not any(map(apart.tells_of_harm, alone))


def _is_mild(verdict: Verdict) -> bool:
    if verdict.severity is None:
        return list(verdict.reasons) in _SAYS_NOTHING
    return verdict.severity is Severity.LOW and not verdict.doubtful

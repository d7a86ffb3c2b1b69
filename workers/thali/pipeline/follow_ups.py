"""Tells the messages that only thank or greet from those that are news to an officer. No I/O."""

from collections.abc import Mapping, Sequence

import numpy as np

from thali.domain.evidence import Content, Embedding, Evidence, Scorer, Verdict
from thali.domain.reasons import Reason
from thali.domain.sections import section_at
from thali.domain.urgent import is_urgent
from thali.pipeline.verdicts import gap_in
from thali.store.messages import MessageRow, voice_notes
from thali_schema.words import Modality, Severity

_SAYS_NOTHING = [[reason()] for reason in (Reason.TEXT_IS_EMPTY, Reason.TEXT_HAS_NO_WORDS)]


def harmless(
    scorer: Scorer, evidence: Mapping[int, Evidence], said: Mapping[int, Sequence[MessageRow]]
) -> set[int]:
    """The complaints whose last section was read whole, and states no violation."""
    alone = {
        key: section
        for key, rows in said.items()
        if key in evidence and _is_heard(rows) and (section := _last_section(evidence[key]))
        if not is_urgent(section.content.text or "")
    }
    verdicts = scorer.score(list(alone.values())) if alone else []
    return {key for key, verdict in zip(alone, verdicts, strict=True) if _is_mild(verdict)}


def _is_heard(rows: Sequence[MessageRow]) -> bool:
    last = max((row.section for row in rows), default=0)
    return bool(last) and not any(gap_in(row) for row in voice_notes(rows) if row.section == last)


def _last_section(whole: Evidence) -> Evidence | None:
    text, part = whole.content.text or "", whole.embeddings.get(Modality.TEXT)
    start, _ = section_at(text, len(text))
    rows = [n for n, span in enumerate(part.spans) if span[0] >= start] if part else []
    if not (part and rows):
        return None
    spans = [(part.spans[n][0] - start, part.spans[n][1] - start) for n in rows]
    cues = None if part.cues is None else part.cues[rows]
    if cues is not None:
        cues["end"] = np.maximum(cues["end"], start) - start
    own = Embedding(part.vectors[rows], spans, cues=cues)
    return Evidence({Modality.TEXT: own}, Content(text[start:]))


def _is_mild(verdict: Verdict) -> bool:
    if verdict.severity is None:
        return list(verdict.reasons) in _SAYS_NOTHING
    return verdict.severity is Severity.LOW and not verdict.doubtful

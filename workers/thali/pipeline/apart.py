"""Reads each message by itself as well. No I/O.

Run together, "there was a lizard in the dal" is denied by a "no" that answers something else.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from thali.domain.evidence import Content, Embedding, Encoder, Evidence, Scorer, Verdict
from thali.domain.reasons import Reason
from thali.domain.sections import Span
from thali.domain.small_talk import is_courtesy
from thali.pipeline.conversation import Conversation
from thali.store.messages import MessageRow
from thali_schema.words import Modality, Severity

Said = Mapping[int, Sequence[MessageRow]]


def start_encoding(
    encoder: Encoder, contents: Mapping[int, Content], said: Said
) -> Callable[[], list[Embedding]]:
    """As `Encoder.start`, and a conversation's embedding gets its `apart`."""
    spans = [_spans(content, said.get(key, ())) for key, content in contents.items()]
    pieces = [
        replace(content, text=(content.text or "")[start:end])
        for content, own in zip(contents.values(), spans, strict=True)
        for start, end in own
    ]
    encoding = encoder.start([*contents.values(), *pieces])

    def finish() -> list[Embedding]:
        found = encoding()
        rest = iter(found[len(contents) :])
        return [
            replace(whole, apart=_joined([*islice(rest, len(own))], own)) if own else whole
            for whole, own in zip(found, spans, strict=False)
        ]

    return finish


def score(scorer: Scorer, evidence: Mapping[int, Evidence], said: Said) -> dict[int, Verdict]:
    """The verdict on all its words, unless one message gives a graver one in their place."""
    pieces = [
        (key, replace(own, embeddings={**whole.embeddings, **own.embeddings}))
        for key, whole in evidence.items()
        for own in messages_of(whole, said.get(key, ()))
    ]
    batch = [*evidence.values(), *(own for _, own in pieces)]
    scored = scorer.score(batch) if batch else []
    together = dict(zip(evidence, scored, strict=False))
    verdicts = dict(together)
    for (key, _), alone in zip(pieces, scored[len(evidence) :], strict=True):
        if tells_of_harm(alone) and _rank(alone) > _rank(verdicts[key]):
            verdicts[key] = _overruling(alone, together[key])
    return verdicts


def tells_of_harm(alone: Verdict) -> bool:
    """Half a sentence often leaves the model in doubt. That counts only of something grave."""
    return _rank(alone) >= (Severity.HIGH if alone.doubtful else Severity.MEDIUM).rank


def messages_of(whole: Evidence, rows: Sequence[MessageRow], since: int = 0) -> list[Evidence]:
    """Those that were embedded apart, and begin at that offset of the text or later."""
    if not ((part := whole.embeddings.get(Modality.TEXT)) and part.apart):
        return []
    spans = [span for span in _spans(whole.content, rows) if span[0] >= since]
    return [own for span in spans if (own := excerpt(whole.content, part.apart, span))]


def excerpt(content: Content, part: Embedding, span: Span) -> Evidence | None:
    """The rows that begin within `span`, as if those words were the whole text."""
    start, end = span
    rows = slice(*(bisect_left(part.spans, offset, key=lambda own: own[0]) for offset in span))
    if not part.spans[rows]:
        return None
    cues = None if part.cues is None else part.cues[rows]
    own = _moved(Embedding(part.vectors[rows], part.spans[rows], cues=cues), -start)
    return Evidence({Modality.TEXT: own}, replace(content, text=(content.text or "")[start:end]))


def _spans(content: Content, rows: Sequence[MessageRow]) -> list[Span]:
    """Of words said twice, the later."""
    text = content.text or ""
    spans = Conversation([*rows]).spans_in(text) if rows else []
    last = {text[start:end]: (start, end) for start, end in spans} if len(spans) > 1 else {}
    return sorted(span for words, span in last.items() if not is_courtesy(words))


def _moved(part: Embedding, by: int) -> Embedding:
    cues = None if part.cues is None else part.cues.copy()
    if cues is not None:
        cues["end"] = np.maximum(cues["end"].astype(np.int64) + by, 0)
    return Embedding(part.vectors, [(start + by, end + by) for start, end in part.spans], cues=cues)


def _joined(parts: Sequence[Embedding], spans: Sequence[Span]) -> Embedding:
    moved = [_moved(part, start) for part, (start, _) in zip(parts, spans, strict=True)]
    cues = [part.cues for part in moved if part.cues is not None]
    return Embedding(
        np.concatenate([part.vectors for part in moved]),
        list(chain.from_iterable(part.spans for part in moved)),
        cues=np.concatenate(cues) if cues else None,
    )


def _rank(verdict: Verdict) -> int:
    return verdict.severity.rank if verdict.severity else 0


def _overruling(alone: Verdict, together: Verdict) -> Verdict:
    """The other messages may truly take it back, so a person decides."""
    named = {(each.category, each.modality) for each in alone.violations}
    others = [each for each in together.violations if (each.category, each.modality) not in named]
    return replace(
        alone,
        doubtful=True,
        reasons=[*alone.reasons, Reason.MESSAGE_IS_GRAVER_ALONE()],
        violations=sorted([*alone.violations, *others], key=lambda each: -each.severity.rank),
    )

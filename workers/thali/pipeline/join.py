"""From a complaint's parts and a model's verdict to a result. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from thali.evidence import Content, Verdict
from thali.store.dialects import AnyRow
from thali.store.vectors import StoredEmbedding
from thali_schema.results import PartResult, Result
from thali_schema.words import LEVELS, Modality, PartState, Severity

_NOUNS = {Modality.IMAGE: "a photo", Modality.TEXT: "the text", Modality.METADATA: "the metadata"}
_URGENT_REASON = "the text has a word for illness, poison or a dead animal"


@dataclass(frozen=True, slots=True)
class Part:
    state: PartState = PartState.ABSENT
    error: str | None = None


class Standing(Protocol):
    """A locked complaint's row."""

    @property
    def id(self) -> str: ...
    @property
    def revision(self) -> int: ...
    @property
    def urgent(self) -> bool: ...
    @property
    def label(self) -> str | None: ...
    @property
    def now(self) -> datetime: ...


def parts_of(job_rows: Iterable[AnyRow]) -> dict[Modality, Part]:
    received = {Modality(row.pool): Part(PartState(row.state), row.error) for row in job_rows}
    return dict.fromkeys(Modality, Part()) | received


def outdated(
    parts: Mapping[Modality, Part], embeddings: Mapping[Modality, StoredEmbedding], content: Content
) -> list[Modality]:
    """The parts that were embedded, but not as they are now or not by the model's encoders."""
    return [
        modality
        for modality, part in parts.items()
        if part.state is PartState.DONE
        and (modality not in embeddings or not embeddings[modality].is_current(content))
    ]


def any_pending(parts: Mapping[Modality, Part]) -> bool:
    return any(part.state is PartState.PENDING for part in parts.values())


def result(
    complaint: Standing, parts: Mapping[Modality, Part], verdict: Verdict, model: str | None
) -> Result:
    """Missing or broken evidence never reads as good news: it asks for review."""
    severity = verdict.severity
    gaps = [
        f"{_NOUNS[modality]} {'could not be read' if part.error else 'is not scored yet'}"
        for modality, part in parts.items()
        if part.error or part.state is PartState.PENDING
    ]
    if complaint.urgent and (severity is None or severity.rank < Severity.HIGH.rank):
        gaps.append(_URGENT_REASON)
    probabilities = None
    if verdict.probabilities is not None:
        rounded = (round(float(chance), 4) for chance in verdict.probabilities)
        probabilities = dict(zip(LEVELS, rounded, strict=True))
    return Result(
        complaint_id=complaint.id,
        revision=complaint.revision + 1,
        status="provisional" if any_pending(parts) else "complete",
        severity=severity,
        probabilities=probabilities,
        needs_review=verdict.doubtful or severity is None or bool(gaps),
        urgent=complaint.urgent,
        label=Severity(complaint.label) if complaint.label else None,
        reasons=[*verdict.reasons, *gaps],
        modalities={
            modality: PartResult(
                state=part.state,
                influence=round(float(verdict.influence.get(modality, 0)), 4),
                error=part.error,
            )
            for modality, part in parts.items()
        },
        model=model,
        scored_at=complaint.now,
    )


def tombstone(complaint: Standing) -> Result:
    blank = result(complaint, parts_of([]), Verdict(), model=None)
    erased = {"status": "erased", "needs_review": False, "urgent": False, "label": None}
    return blank.model_copy(update={**erased, "reasons": []})


def same_answer(old: Result, new: Result) -> bool:
    """Whether a poller that has `old` would learn nothing that it acts on from `new`."""

    def answer(result: Result) -> tuple[object, ...]:
        states = [(part.state, part.error) for part in result.modalities.values()]
        return result.status, result.severity, result.needs_review, states

    return answer(old) == answer(new)

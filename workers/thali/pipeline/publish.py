"""Makes a result of a model's verdict, and publishes it to officers and pollers."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

from thali.domain.evidence import Verdict
from thali.domain.modalities import KINDS
from thali.domain.reasons import CodedReason, Reason, sentence
from thali.store import feed, jobs, results
from thali.store.complaint_rows import ComplaintHead
from thali.store.jobs import NO_PARTS, Part, Parts
from thali.store.results import StoredResult
from thali.triage import case_rule, summaries
from thali.triage.alerts.of_cases import CaseChanges
from thali_schema.results import PartResult
from thali_schema.words import LEVELS, Modality, PartState, Severity


def publish(
    connection: Connection,
    revisions: Sequence[tuple[ComplaintHead, StoredResult]],
    *,
    scored: bool,
    at_any_cost: bool = False,
    changes: CaseChanges | None = None,
) -> bool:
    """Save each locked complaint's case and new revision. It must be the transaction's last step.

    `scored` is false for a revision that has not read the complaint's inputs, such as a label.
    `at_any_cost` publishes even if the database refuses the summaries, and then gives False.
    """
    if not revisions:
        return True
    for complaint, result in revisions:
        result.level = case_rule.level_of(complaint)
    rows = results.note_newest(connection, revisions, scored=scored)
    keys, is_whole = [complaint.key for complaint, _ in revisions], True
    if at_any_cost:
        is_whole = summaries.try_refresh(connection, keys)
    else:
        summaries.refresh(connection, keys, all_new=not any(each.revision for each, _ in revisions))
    if changes:
        changes.announce(connection)
    feed.append(connection, rows)
    return is_whole


def again(connection: Connection, rows: Iterable[ComplaintHead]) -> None:
    """Give pollers these complaints' newest results once more, if they have any."""
    by_key = {row.key: row for row in rows}
    revisions = [
        (by_key[key], newest.model_copy(update={"revision": newest.revision + 1}))
        for key, newest in results.newest(connection, by_key).items()
    ]
    publish(connection, revisions, scored=False, at_any_cost=True)


def review(
    verdict: Verdict, parts: Mapping[Modality, Part], urgent: bool
) -> tuple[bool, list[CodedReason]]:
    """Whether a person must look, and the reasons for it that the model does not give itself.

    Missing or broken evidence never reads as good news.
    """
    gaps = [
        (Reason.PART_UNREADABLE if part.error else Reason.PART_PENDING)(part=KINDS[modality].noun)
        for modality, part in parts.items()
        if part.error or part.state is PartState.PENDING
    ]
    if urgent and (verdict.severity is None or verdict.severity.rank < Severity.HIGH.rank):
        gaps.append(Reason.URGENT_WORD())
    return verdict.doubtful or verdict.severity is None or bool(gaps), gaps


def result(
    complaint: ComplaintHead, parts: Parts, verdict: Verdict, model: str | None
) -> StoredResult:
    needs_review, gaps = review(verdict, parts, complaint.urgent)
    reasons = [*verdict.reasons, *gaps]
    probabilities = None
    if verdict.probabilities is not None:
        rounded = (round(float(chance), 4) for chance in verdict.probabilities)
        probabilities = dict(zip(LEVELS, rounded, strict=True))
    return StoredResult(
        complaint_id=complaint.id,
        revision=complaint.revision + 1,
        status="provisional" if jobs.any_pending(parts) else "complete",
        severity=verdict.severity,
        probabilities=probabilities,
        needs_review=needs_review,
        urgent=complaint.urgent,
        label=Severity(complaint.label) if complaint.label else None,
        violations=list(verdict.violations),
        reasons=[sentence(reason) for reason in reasons],
        reason_codes=reasons,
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


def tombstone(complaint: ComplaintHead) -> StoredResult:
    blank = result(complaint, Parts(NO_PARTS), Verdict(), model=None)
    return blank.as_erased().model_copy(update={"reason_codes": []})

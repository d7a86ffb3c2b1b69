"""What the pipeline knows and a model does not, added to the model's verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from thali.domain.days import meal_day
from thali.domain.evidence import Content, Verdict
from thali.domain.photos import Loss
from thali.domain.reasons import Reason
from thali.fusion.violations import with_days_counted
from thali.store import messages, photos
from thali.store.complaint_rows import ComplaintHead
from thali.store.messages import MessageRow
from thali.store.photos import PhotoRow
from thali_schema.words import PartState

_REASON_FOR_LOSS = {
    Loss.PART_MISSING: Reason.PHOTO_PART_MISSING,
    Loss.BLURRED: Reason.PHOTO_BLURRED,
    Loss.NEARLY_WHOLE: Reason.PHOTO_NEARLY_WHOLE,
}


def with_cut_photos(verdict: Verdict, photo_rows: Sequence[PhotoRow]) -> Verdict:
    """What was not seen may be the worst, so a person must look."""
    if not (losses := {row.loss for row in photos.readable(photo_rows) if row.loss}):
        return verdict
    reasons = [reason for loss, reason in _REASON_FOR_LOSS.items() if loss in losses]
    return _with_reasons(verdict, reasons, doubtful=losses != {Loss.NEARLY_WHOLE})


def with_voice_notes(verdict: Verdict, rows: Sequence[MessageRow]) -> Verdict:
    gaps = dict.fromkeys(filter(None, map(gap_in, messages.voice_notes(rows))))
    return _with_reasons(verdict, gaps, doubtful=True) if gaps else verdict


def gap_in(note: MessageRow) -> Reason | None:
    """Why a person must listen to it. A whisper may be taken for silence."""
    if note.state is not PartState.DONE:
        return Reason.VOICE_NOTE_UNREADABLE if note.error else Reason.VOICE_NOTE_PENDING
    if not note.text:
        return Reason.VOICE_NOTE_SILENT
    return Reason.VOICE_NOTE_DOUBTFUL if note.is_doubtful else None


def with_day(verdict: Verdict, complaint: ComplaintHead, content: Content) -> Verdict:
    """It counts "since Monday". A wrong day could keep a report out of its outbreak."""
    day, is_doubtful = meal_day(content.metadata, complaint.received_at)
    if verdict.violations and content.text:
        counted = with_days_counted(verdict.violations, content.text, day)
        verdict = replace(verdict, violations=counted)
    return _with_reasons(verdict, [Reason.DOUBTFUL_DATE], doubtful=True) if is_doubtful else verdict


def _with_reasons(verdict: Verdict, reasons: Iterable[Reason], *, doubtful: bool) -> Verdict:
    added = [reason() for reason in reasons]
    return replace(
        verdict, doubtful=verdict.doubtful or doubtful, reasons=[*verdict.reasons, *added]
    )

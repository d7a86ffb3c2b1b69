"""The one rule for cases: which level counts, where a case stands in the queue, when it reopens.

An officer's action covers only what she saw. Later evidence brings the case back, and counts
again above an older label, unless the model then finds the complaint low with no doubt. Until the
model has read that evidence the case is back for the time being, so a dead worker buries nothing.

Each public step changes a locked complaint's row in memory, and the caller saves it. No I/O.

| column | meaning |
|---|---|
| `waiting_since` | when it came to its progress, or last got graver. The due time runs from it |
| `acknowledged_at` | when it was first acknowledged or closed. Reopening leaves it |
| `handled_severity` | the model's level at the last action. None if no action covers the case |
| `label_outdated` | news has come since the label, which now only sets the least level |
| `earlier_severity` | the model's level before a provisional result, which cannot lower it |
| `resume_progress`, `resume_since` | what to go back to if the unread evidence is harmless |
| `only_words_unread` | that evidence is only messages or voice notes, which are judged apart |
| `quiet_changes` | how many changes of its inputs were such words, and are no news so far |
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal, TypeAlias

from thali.store.complaint_rows import ComplaintHead, case_of
from thali_schema.cases import Case
from thali_schema.results import Result
from thali_schema.words import LEVELS, Outcome, Progress, Severity

Return: TypeAlias = Literal["evidence", "model", "label", "place"]
"""Why a case came back."""


class Band(IntEnum):
    """A section of the officers' queue."""

    CRITICAL = 0
    URGENT = 1  # below critical, but it has an urgent word and no label, or it came back
    HIGH = 2
    UNSCORED = 3
    MEDIUM = 4
    LOW = 5
    CLOSED = 6

    def may_hold(self, level: Severity) -> bool:
        below_critical = self is Band.URGENT and level is not Severity.CRITICAL
        return self is Band.CLOSED or self.name == level.name or below_critical


_BAND_OF_LEVEL = {None: Band.UNSCORED} | {level.rank: Band[level.name] for level in LEVELS}
_HOURS_TO_ACKNOWLEDGE_AND_DAYS_TO_CLOSE = {
    Band.CRITICAL: (1, 2),
    Band.URGENT: (4, 7),
    Band.HIGH: (24, 7),
    Band.UNSCORED: (24, 7),
    Band.MEDIUM: (72, 15),
    Band.LOW: (168, 30),
}
TIME_ALLOWED: dict[tuple[int | None, str], timedelta] = {
    (band, progress): time
    for band, (hours, days) in _HOURS_TO_ACKNOWLEDGE_AND_DAYS_TO_CLOSE.items()
    for progress, time in (
        (Progress.NEW, timedelta(hours=hours)),
        (Progress.ACKNOWLEDGED, timedelta(days=days)),
    )
}


def first_band(*, urgent: bool) -> Band:
    return Band.URGENT if urgent else Band.UNSCORED


def level_of(case: ComplaintHead) -> Severity | None:
    return None if case.level is None else LEVELS[case.level]


def label_counts(case: ComplaintHead) -> bool:
    return case.label is not None and not case.label_outdated and not _is_unread(case)


def as_shown(case: ComplaintHead) -> Case:
    is_new, is_closed = case.progress == Progress.NEW, case.progress == Progress.CLOSED
    allowed = TIME_ALLOWED.get((case.band, case.progress))
    return Case(
        progress=case.progress,
        level=level_of(case),
        reopened=case.reopened or _is_unread(case),
        owner=None if is_new else case.owner,
        due_at=case.waiting_since + allowed if allowed else None,
        closed_at=case.waiting_since if is_closed else None,
        outcome=case.outcome if is_closed else None,
        version=case.case_version,
    )


def evidence_arrived(case: ComplaintHead, *, has_urgent_field: bool) -> Return | None:
    """The complaint's inputs changed, by a new part or an edit."""
    with _changing(case, always=True):
        if case.handled_severity is None:
            return None
        # The model reads no remark in a field, and a grave label says that it misread the rest.
        if case.urgent or has_urgent_field or (_label_rank(case) or 0) >= Severity.HIGH.rank:
            return _come_back(case, "evidence")
        _await_reading(case)
        case.only_words_unread = False
        return None


def words_arrived(case: ComplaintHead) -> None:
    """Only a message, a voice note or its transcript has come."""
    with _changing(case, always=True):
        if is_covered(case):
            _await_reading(case)
            case.only_words_unread = True
        case.quiet_changes += case.only_words_unread


def is_covered(case: ComplaintHead) -> bool:
    """Whether an officer's action covers all its evidence."""
    return case.handled_severity is not None and not _is_unread(case)


def settled_progress(case: ComplaintHead) -> str:
    """Its progress, taking unread messages for harmless until the model has read them."""
    return (case.only_words_unread and case.resume_progress) or case.progress


def keep_in_sight(case: ComplaintHead) -> None:
    """Whatever the model makes of it now, it stays near the top until an officer has acted."""
    with _changing(case):
        case.reopened = case.reopened or case.progress == Progress.NEW


def scored(
    case: ComplaintHead, result: Result, *, by_new_model: bool, is_talk_harmless: bool = False
) -> Return | None:
    """The model has read the complaint's present inputs, and its latest messages by themselves."""
    with _changing(case):
        case.earlier_severity = _model_rank(case) if result.status == "provisional" else None
        case.severity = result.severity.rank if result.severity else None
        if case.only_words_unread:
            return _weigh_new_words(case, result, is_harmless=is_talk_harmless)
        if _is_unread(case):
            return _weigh_new_evidence(case, result)
        if case.handled_severity is None:
            return None
        # She saw this evidence, but not this verdict: she acted before it, or the model is new.
        least = Severity.CRITICAL if by_new_model or label_counts(case) else Severity.HIGH
        seen = max(case.handled_severity, _label_rank(case) or 0, least.rank - 1)
        return _come_back(case, "model") if (case.severity or 0) > seen else None


def label(
    case: ComplaintHead, level: Severity, actor: str, *, blind: bool = False
) -> Return | None:
    """A graver label is news to whoever closed the case, or owns it.

    A `blind` label counts as given before the model's verdict, whichever came first.
    """
    with _changing(case, always=True):
        rose = level.rank > (case.level or 0)
        is_own = case.progress == Progress.ACKNOWLEDGED and case.owner == actor
        comes_back = rose and case.progress != Progress.NEW and not is_own
        if comes_back or _is_unread(case):
            _come_back(case, "label")
        case.label, case.label_outdated, case.reopened = level, False, comes_back
        seen = max(case.handled_severity or 0, level.rank)
        case.handled_severity = _model_rank(case) or 0
        if blind and case.handled_severity == Severity.CRITICAL.rank > seen:
            return _come_back(case, "model")
        return "label" if comes_back else None


def placed(case: ComplaintHead, *, has_new_officers: bool, by_officer: bool) -> Return | None:
    """What was done elsewhere does not cover its new officers.

    A school list that places old complaints leaves the closed ones closed.
    """
    with _changing(case, always=by_officer or has_new_officers):
        covered = (Progress.ACKNOWLEDGED, *[Progress.CLOSED] * by_officer)
        if has_new_officers and (case.progress in covered or _is_unread(case)):
            return _come_back(case, "place")
        return None


def acknowledge(case: ComplaintHead, actor: str) -> None:
    with _changing(case):
        _take_up(case, Progress.ACKNOWLEDGED)
        case.owner, case.outcome = actor, None


def close(case: ComplaintHead, outcome: Outcome | None) -> None:
    with _changing(case):
        _take_up(case, Progress.CLOSED)
        case.outcome = outcome or case.outcome


def reopen(case: ComplaintHead) -> None:
    """Undo acknowledging or closing. It needs no fresh page, so it marks nothing as seen."""
    with _changing(case):
        if _is_unread(case):
            _come_back(case, "evidence")
        _move(case, Progress.NEW)
        case.owner = case.outcome = None
        if not label_counts(case):
            case.handled_severity = None


def erase(case: ComplaintHead) -> None:
    case.level = case.band = case.owner = case.outcome = None


def derive(case: ComplaintHead) -> None:
    """Set the level and the band, which follow from the other columns."""
    labelled, counts = _label_rank(case), label_counts(case)
    case.level = labelled if counts else _gravest(labelled, _model_rank(case))
    is_alarming = case.reopened or _is_unread(case) or (case.urgent and not counts)
    band = _BAND_OF_LEVEL[case.level]
    if case.progress == Progress.CLOSED:
        case.band = Band.CLOSED
    else:
        case.band = min(band, Band.URGENT) if is_alarming else band


@contextmanager
def _changing(case: ComplaintHead, *, always: bool = False) -> Iterator[None]:
    before, band, had_level = case_of(case), case.band, case.level is not None
    yield
    derive(case)
    if had_level and (case.band or 0) < (band or 0):
        case.waiting_since = case.now
    if always or case_of(case) != before:
        case.case_version += 1


def _is_unread(case: ComplaintHead) -> bool:
    return case.resume_progress is not None


def _label_rank(case: ComplaintHead) -> int | None:
    return Severity(case.label).rank if case.label else None


def _model_rank(case: ComplaintHead) -> int | None:
    return _gravest(case.severity, case.earlier_severity)


def _gravest(first: int | None, second: int | None) -> int | None:
    return second if first is None else max(first, second or 0)


def _move(case: ComplaintHead, progress: str, since: datetime | None = None) -> None:
    if since or progress != case.progress:
        case.progress, case.waiting_since = progress, since or case.now


def _weigh_new_evidence(case: ComplaintHead, result: Result) -> Return | None:
    if result.severity is Severity.LOW and not result.needs_review:
        _resume(case)
    elif result.status == "complete" or case.severity:
        return _come_back(case, "evidence")
    return None


def _weigh_new_words(case: ComplaintHead, result: Result, *, is_harmless: bool) -> Return | None:
    """Words that are harmless alone may still make the earlier ones graver."""
    if (case.severity or 0) > (case.handled_severity or 0):
        return _come_back(case, "evidence")
    if result.status != "complete":
        return None
    if not is_harmless:
        return _come_back(case, "evidence")
    _resume(case)
    return None


def _await_reading(case: ComplaintHead) -> None:
    if not _is_unread(case):
        case.resume_progress, case.resume_since = case.progress, case.waiting_since
        _move(case, Progress.NEW)


def _resume(case: ComplaintHead) -> None:
    _move(case, case.resume_progress or Progress.NEW, case.resume_since)
    case.resume_progress = case.resume_since = None
    case.only_words_unread = False


def _come_back(case: ComplaintHead, cause: Return) -> Return:
    _move(case, Progress.NEW)
    case.reopened, case.label_outdated = True, case.label is not None
    case.owner = case.outcome = case.handled_severity = None
    case.resume_progress = case.resume_since = None
    case.quiet_changes -= case.only_words_unread
    case.only_words_unread = False
    return cause


def _take_up(case: ComplaintHead, progress: Progress) -> None:
    if _is_unread(case):
        _come_back(case, "evidence")
    _move(case, progress)
    case.acknowledged_at = case.acknowledged_at or case.now
    case.reopened, case.handled_severity = False, _model_rank(case) or 0

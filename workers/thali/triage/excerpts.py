"""A complaint's text, messages and transcripts as one list, and the words that stand for it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from thali.domain.urgent import is_urgent
from thali_schema.complaints import Complaint
from thali_schema.messages import VoiceNote
from thali_schema.words import Modality

# The parts of one request are stamped moments apart, and its text leads them.
_HEAD_START = timedelta(seconds=5)


class Said(NamedTuple):
    at: datetime
    words: str  # empty for a voice note with no transcript
    note: VoiceNote | None = None


def in_order(complaint: Complaint) -> list[Said]:
    said = [Said(each.at, each.text) for each in complaint.messages]
    said += [Said(note.at, note.transcript or "", note) for note in complaint.audio]
    said.sort(key=lambda each: each.at)
    if complaint.text:
        earlier = sum(each.at < complaint.received_at - _HEAD_START for each in said)
        said.insert(earlier, Said(complaint.received_at, complaint.text))
    return said


def lines_of(quote: str) -> list[str]:
    return [line.strip() for line in quote.splitlines() if line.strip()]


def sources_of(quote: str, said: Sequence[Said]) -> list[Said]:
    """A quote may run over several short messages. Of words said twice, the later are taken."""

    def holding(words: str) -> list[Said]:
        return [each for each in said if words in each.words][-1:]

    return holding(quote) or [each for line in lines_of(quote) for each in holding(line)]


def quotes(complaint: Complaint) -> list[str]:
    """The words that tell of violations, gravest first."""
    violations = complaint.result.violations if complaint.result else []
    ranked = sorted(violations, key=lambda each: -each.severity.rank)
    return [each.quote for each in ranked if each.modality == Modality.TEXT]


def gravest(complaint: Complaint, said: Sequence[Said]) -> list[Said]:
    """An urgent word counts where the model has not read it yet, or has found nothing."""
    worded = [each for each in said if each.words]
    if len(worded) < 2:
        return worded
    found = next(filter(None, (sources_of(quote, worded) for quote in quotes(complaint))), [])
    result = complaint.result
    is_read = complaint.result_is_current and result and result.status == "complete"
    if complaint.urgent and not (found and is_read):
        for each in reversed(worded):
            if is_urgent(each.words):
                return [each]
    return found or [max(worded, key=lambda each: len(each.words))]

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


def main_line(quote: str) -> str:
    """A quote may run over several messages, and take in a greeting."""
    return max(map(str.strip, quote.splitlines()), key=len, default="")


def source_of(quote: str, said: Sequence[Said]) -> Said | None:
    line = main_line(quote)
    return next((each for each in reversed(said) if line and line in each.words), None)


def quoted(complaint: Complaint, said: Sequence[Said]) -> list[Said]:
    """Those that tell of a violation, gravest first."""
    violations = complaint.result.violations if complaint.result else []
    in_words = (each for each in violations if each.modality == Modality.TEXT)
    ranked = sorted(in_words, key=lambda each: -each.severity.rank)
    return [source for each in ranked if (source := source_of(each.quote, said))]


def gravest(complaint: Complaint, said: Sequence[Said]) -> Said | None:
    """An urgent word counts where the model has not read it yet, or has found nothing."""
    worded = [each for each in said if each.words]
    if len(worded) < 2:
        return next(iter(worded), None)
    found = quoted(complaint, worded)
    is_read = complaint.result_is_current and complaint.result and complaint.result.status
    if complaint.urgent and not (found and is_read == "complete"):
        for each in reversed(worded):
            if is_urgent(each.words):
                return each
    return found[0] if found else max(worded, key=lambda each: len(each.words))

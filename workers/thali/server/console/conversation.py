"""A complaint's conversation as its page shows it: what is new, and what may be folded away."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from thali.domain import sound
from thali.store import messages
from thali.store.messages import MessageRow
from thali.triage import excerpts
from thali.triage.excerpts import Said
from thali_schema.cases import TrailEntry
from thali_schema.complaints import Complaint

_FIRST_SHOWN, _LAST_SHOWN, _NEW_SHOWN, _FEWEST_FOLDED = 3, 8, 20, 4
_COVERING = ("acknowledge", "close", "label")


@dataclass(frozen=True, slots=True)
class Turn:
    n: int
    said: Said
    is_new: bool
    can_play: bool


@dataclass(frozen=True, slots=True)
class Run:
    turns: list[Turn]
    is_folded: bool


@dataclass(frozen=True, slots=True)
class Conversation:
    runs: list[Run]
    new: list[Turn]
    said: list[Said]

    def is_heard(self, quote: str) -> bool:
        """Whether the words are a machine's transcript."""
        return any(each.note for each in excerpts.sources_of(quote, self.said))


def of(
    complaint: Complaint, rows: Sequence[MessageRow], trail: Sequence[TrailEntry]
) -> Conversation:
    said = excerpts.in_order(complaint)
    news = {(row.at, row.text or "") for row in _unseen(complaint, rows, trail)}
    playable = {
        n
        for n, row in enumerate(messages.voice_notes(rows))
        if row.stored and row.error not in (sound.DAMAGED, sound.NO_SOUND)
    }
    turns = [
        Turn(n, each, (each.at, each.words) in news, bool(each.note and each.note.n in playable))
        for n, each in enumerate(said)
    ]
    new = [turn for turn in turns if turn.is_new]
    grave = excerpts.gravest(complaint, said)
    for quote in excerpts.quotes(complaint):
        grave += excerpts.sources_of(quote, said)
    ends = {turn.n for turn in (*turns[:_FIRST_SHOWN], *turns[-_LAST_SHOWN:], *new[:_NEW_SHOWN])}

    def must_show(turn: Turn) -> bool:
        return turn.n in ends or turn.said.note is not None or turn.said in grave

    groups = [(list(own), is_shown) for is_shown, own in groupby(turns, must_show)]
    runs = [Run(own, not is_shown and len(own) >= _FEWEST_FOLDED) for own, is_shown in groups]
    return Conversation(runs, new, said)


def _unseen(
    complaint: Complaint, rows: Sequence[MessageRow], trail: Sequence[TrailEntry]
) -> list[MessageRow]:
    """What came after an officer last acted.

    A message may be delivered, and a note transcribed, long after its time. Its section tells.
    """
    acted = max((entry.at for entry in trail if entry.action in _COVERING), default=None)
    last = max((row.section for row in rows), default=0) if complaint.case.reopened else 0
    return [row for row in rows if (acted and row.at > acted) or 0 < last == row.section]

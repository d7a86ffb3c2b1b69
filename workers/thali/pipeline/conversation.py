"""The rules by which messages and voice notes join a complaint. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from thali.domain import sections
from thali.domain.errors import TooLarge
from thali.domain.sound import Transcript
from thali.pipeline.new_files import NewFile, replaced_by
from thali.store.messages import MessageRow, voice_notes
from thali_schema import limits
from thali_schema.messages import NewMessage
from thali_schema.values import storable
from thali_schema.words import PartState


@dataclass(slots=True)
class Conversation:
    rows: list[MessageRow] = field(default_factory=list)
    was_handled: bool = False  # an officer has acted on all of it, so what comes is a new section
    has_new_words: bool = False
    has_new_notes: bool = False  # or one's state has changed
    unsaved: dict[int, MessageRow] = field(default_factory=dict)  # by position

    @property
    def text(self) -> str | None:
        if not self.rows:
            return None
        return sections.joined(self._pieces())

    def spans_in(self, whole: str) -> list[sections.Span]:
        return sections.spans_of([text for _, text in self._pieces()], whole)

    @property
    def pending(self) -> list[MessageRow]:
        return [row for row in voice_notes(self.rows) if row.state is PartState.PENDING]

    def new_in(
        self, messages: Iterable[NewMessage], sounds: Sequence[NewFile]
    ) -> tuple[list[NewMessage], list[NewFile]]:
        """Another text under a known ID is kept as well: it may be the one that matters.

        With no ID, only its time tells the same words said again from a retry.
        """
        written = [row for row in self.rows if not row.digest]
        known = {(row.own_id, row.text, at) for row in written for at in (row.at, None)}
        arriving = {(each.id, each.text, None if each.id else each.at): each for each in messages}
        new = [each for mark, each in arriving.items() if mark not in known]
        texts = [row.text or "" for row in written] + [each.text or "" for each in new]
        if new and (
            len(texts) > limits.MESSAGES or sum(map(len, texts)) > limits.MESSAGE_CHARACTERS
        ):
            most = (
                f"{limits.MESSAGES:,} messages of {limits.MESSAGE_CHARACTERS:,} characters in all"
            )
            raise TooLarge(f"a complaint has at most {most}; send more under a new ID", "messages")
        digests = {row.digest for row in self.rows}
        unheard = [each for each in sounds if each.digest not in digests]
        # Unreadable ones are counted apart, so that they leave the limit to good ones.
        kept = [row.stored for row in voice_notes(self.rows)] + [not f.error for f in unheard]
        if unheard and max(sum(kept), len(kept) - sum(kept)) > limits.VOICE_NOTES:
            cause = f"a complaint has at most {limits.VOICE_NOTES} voice notes"
            raise TooLarge(f"{cause}; send more under a new ID", "audio")
        return new, unheard

    def add_messages(self, key: int, messages: Iterable[NewMessage]) -> None:
        now = datetime.now(UTC)
        for each in messages:
            self._put(replace(self._next_row(key, each.at or now), own_id=each.id, text=each.text))

    def add_notes(
        self, key: int, new: Sequence[NewFile], sent: Sequence[NewFile], at: datetime | None
    ) -> None:
        """`sent` is all that the request holds, and `new` what was not known of it."""
        shown = {row.digest or "": row for row in voice_notes(self.rows)}
        for digest in replaced_by(new, sent, shown):
            self._put(replace(shown[digest], withdrawn=True))
        for file in new:
            row = self._next_row(key, at or datetime.now(UTC))
            self._put(replace(row, digest=file.digest, stored=not file.error, error=file.error))

    def settle(self, note: MessageRow, outcome: Transcript | str) -> None:
        """With its transcript, or with why it has none. An officer may have acted since it came."""
        note = replace(note, section=self._section())
        if isinstance(outcome, str):
            return self._put(replace(note, error=outcome))
        heard = replace(note, text=storable(outcome.text).strip(), is_doubtful=outcome.is_doubtful)
        return self._put(replace(heard, seconds=outcome.seconds, language=outcome.language))

    def _pieces(self) -> list[tuple[int, str]]:
        ordered = sorted(self.rows, key=lambda row: (row.section, row.at, row.position))
        return [(row.section, row.text) for row in ordered if row.text]

    def _section(self) -> int:
        section = max((row.section for row in self.rows), default=0) + self.was_handled
        self.was_handled = False
        return section

    def _next_row(self, key: int, at: datetime) -> MessageRow:
        return MessageRow(key, len(self.rows), self._section(), at)

    def _put(self, row: MessageRow) -> None:
        self.rows[row.position : row.position + 1] = [row]
        self.unsaved[row.position] = row
        self.has_new_words |= bool(row.text)
        self.has_new_notes |= bool(row.digest)

"""`thali import --labels`: gives a file's severities to its complaints, as an officer would."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Self
from uuid import uuid4

from thali.cli.labels import level_in
from thali.cli.sheets import SheetRun
from thali.domain.errors import BadInput
from thali_schema.words import Severity

if TYPE_CHECKING:
    from thali_client import Client
    from thali_client.files import Row
    from thali_schema.complaints import Complaint

_ATTEMPTS = 5


class RowLabel(NamedTuple):
    """A row's severity cell, and what whoever filled it in could see. It holds no file."""

    where: str
    id: str
    cell: str | None
    text: str | None
    photos: int
    voice_notes: int
    fields: frozenset[str]

    @classmethod
    def of(cls, row: Row) -> Self:
        sent = row.submission
        photos = len(sent.photos) + len(sent.photo_errors)
        notes = len(set(sent.audio)) + len(sent.audio_errors)
        return cls(row.where, row.id, row.label, sent.text, photos, notes, frozenset(sent.metadata))

    def saw_all_of(self, complaint: Complaint) -> bool:
        from thali.domain.place_fields import without_places

        fields = without_places(complaint.metadata).keys()
        same_words = complaint.text in (None, self.text) and not complaint.messages
        files = len(complaint.photos) <= self.photos and len(complaint.audio) <= self.voice_notes
        return same_words and files and fields <= self.fields


def check_role(client: Client) -> None:
    """So that a key that may not label fails before anything is sent."""
    from thali_client.errors import NotFound

    with suppress(NotFound):
        client.label(uuid4().hex, Severity.LOW)


class Labeller:
    """A refused label never holds back its complaint."""

    def __init__(self, run: SheetRun, label_map: Mapping[str, str], file_name: str) -> None:
        self._run, self._label_map, self._file_name = run, label_map, file_name
        self.outcomes: Counter[str] = Counter()

    def take(self, row: RowLabel, client: Client | None) -> None:
        """Without a client, it only checks the cell."""
        from thali_client.errors import Conflict, Erased, NotFound

        try:
            if level := level_in(row.cell, self._label_map):
                self.outcomes[self._send(row, level, client) if client else "new"] += 1
        except (BadInput, Conflict, Erased, NotFound) as error:
            self.outcomes["refused"] += 1
            self._run.warn(row.where, f"label refused: {error}")

    def summary(self) -> str:
        new, there, refused = (self.outcomes[each] for each in ("new", "repeat", "refused"))
        return f"labels: {new:,} new, {there:,} already there, {refused:,} refused"

    def _send(self, row: RowLabel, level: Severity, client: Client) -> str:
        from thali_client.errors import Conflict

        for _ in range(_ATTEMPTS):
            complaint = client.get(row.id)
            if complaint.label and complaint.label.severity is level:
                return "repeat"
            if complaint.label:
                raise BadInput(f"'{row.id}' is labelled {complaint.label.severity} already")
            may_lower = level.rank < (complaint.case.level or Severity.CRITICAL).rank
            if may_lower and not row.saw_all_of(complaint):
                raise BadInput(f"'{row.id}' holds more than this row; label it in the console")
            note = f"imported from {self._file_name}, {row.where}"
            with suppress(Conflict):  # it was scored, or added to, in between
                client.label(row.id, level, note, seen=complaint.case.version, blind=True)
                return "new"
        raise BadInput(f"'{row.id}' keeps changing; import the file again")

"""When complaints were first reported. One that comes long after is an archive: it pages nobody."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from thali.domain.days import first_reported, is_long_before
from thali.domain.urgent import tells_of_ill
from thali.pipeline.merge import MergedComplaint
from thali.store import complaints
from thali.store.complaint_rows import ComplaintRow
from thali_schema.complaints import Submission
from thali_schema.words import Modality, Progress, Severity

# An archive's parts come together. What comes later is news, whatever date it bears.
_ONE_IMPORT = timedelta(hours=1)


class Dates:
    """What the arrivals of one transaction say."""

    def __init__(self, *, is_import: bool) -> None:
        self._is_import, self._now = is_import, datetime.now(UTC)
        self._stated: dict[str, list[datetime | None]] = {}

    def note(self, complaint_id: str, submission: Submission) -> None:
        moment = first_reported(
            submission.reported_at, submission.metadata, self._now, is_import=self._is_import
        )
        self._stated.setdefault(complaint_id, []).append(moment)

    def columns(self, complaint_id: str) -> dict[str, object]:
        earliest = self._earliest(complaint_id)
        return {"reported_at": earliest, "is_archive": self._is_old(complaint_id, earliest)}

    def apply(
        self,
        connection: Connection,
        stored: Iterable[ComplaintRow],
        changed: Mapping[int, MergedComplaint],
    ) -> None:
        """The earliest date counts, so the order of arrival does not."""
        earlier, news = {}, []
        for row in (row for row in stored if row.id in self._stated):
            if (moment := self._earliest(row.id)) and moment < row.first_reported:
                earlier[row.key] = moment
            if row.is_archive and row.key in changed and self._is_news(row, changed[row.key]):
                news.append(row.key)
        complaints.save_dates(connection, earlier)
        complaints.note_news(connection, news)

    def _is_news(self, row: ComplaintRow, merged: MergedComplaint) -> bool:
        is_same_import = row.now - row.received_at < _ONE_IMPORT
        # A further column can make a critical row no graver.
        only_fields = merged.to_embed == {Modality.METADATA} and not merged.conversation.unsaved
        is_touch_up = only_fields and row.level == Severity.CRITICAL.rank
        if self._is_old(row.id, row.reported_at):
            return not (is_same_import or is_touch_up)
        # A sheet's date may be that of the touch-up itself.
        waits = self._is_import and row.progress == Progress.NEW
        return not (is_touch_up and waits) or tells_of_ill(merged.metadata)

    def _earliest(self, complaint_id: str) -> datetime | None:
        return min(filter(None, self._stated[complaint_id]), default=None)

    def _is_old(self, complaint_id: str, known: datetime | None) -> bool:
        """A further row of an import need not repeat the date."""
        unstated = known if self._is_import else None
        moments = (each or unstated for each in self._stated[complaint_id])
        return all(is_long_before(moment, self._now) for moment in moments)

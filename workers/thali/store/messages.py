"""A complaint's messages and voice notes. The sounds themselves are in the photo store."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Executable, select

from thali.store.dialects import among_keys, insert_or_replace, pack, prepared
from thali_schema.db.tables import messages
from thali_schema.words import PartState

c = messages.c


@dataclass(slots=True)
class MessageRow:
    complaint_key: int
    position: int  # in order of arrival
    section: int  # see `thali.domain.sections`
    at: datetime
    own_id: str | None = None  # the sender's
    text: str | None = None  # of a voice note, its transcript
    digest: str | None = None  # only a voice note has one
    stored: bool = False
    withdrawn: bool = False  # it stood for a voice note that has come since
    error: str | None = None
    seconds: float | None = None
    language: str | None = None
    is_doubtful: bool = False

    @property
    def state(self) -> PartState:
        if self.error:
            return PartState.FAILED
        return PartState.PENDING if self.text is None else PartState.DONE


def voice_notes(rows: Iterable[MessageRow]) -> list[MessageRow]:
    """Those that count, in the order of their numbers."""
    return [row for row in rows if row.digest and not row.withdrawn]


def errors(rows: Iterable[MessageRow]) -> str | None:
    notes = enumerate(voice_notes(rows))
    return "; ".join(f"voice note {n}: {row.error}" for n, row in notes if row.error) or None


_save = prepared(lambda dialect: insert_or_replace(dialect, messages))


def save(connection: Connection, rows: Collection[MessageRow]) -> None:
    if rows:
        connection.execute(_save(connection), pack(rows))


@prepared
def _load(dialect: str) -> Executable:
    return select(messages).where(among_keys(dialect, c.complaint_key)).order_by(c.position)


def load(connection: Connection, keys: Collection[int]) -> defaultdict[int, list[MessageRow]]:
    found = defaultdict(list)
    for row in connection.execute(_load(connection), {"keys": keys}) if keys else ():
        found[row.complaint_key].append(MessageRow(*row))
    return found

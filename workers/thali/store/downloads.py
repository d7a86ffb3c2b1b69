"""The files that are yet to be fetched from a channel."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from thali.store.backlog import Backlog
from thali.store.dialects import now
from thali_schema.db.tables import downloads

c = downloads.c


@dataclass(frozen=True, slots=True)
class Attachment:
    channel: str
    is_sound: bool
    source: str  # an ID or an address, by which the channel gives it
    name: str  # tells it from the complaint's other files
    at: datetime  # when it was sent


@dataclass(frozen=True, slots=True)
class Download:
    key: int
    complaint_key: int
    file: Attachment
    attempts: int
    waited_seconds: float


def backlog(channel: str) -> Backlog:
    return Backlog(downloads, c.channel == channel)


def add(connection: Connection, complaint_key: int, files: Iterable[Attachment]) -> None:
    new = insert(downloads).values(queued_at=now(), due_at=now(), attempts=0)
    for file in files:
        connection.execute(new.values(complaint_key=complaint_key, **asdict(file)))


def find(connection: Connection, key: int) -> Download | None:
    query = select(downloads, now().label("now")).where(c.key == key)
    if (row := connection.execute(query).first()) is None:
        return None
    file = Attachment(row.channel, row.is_sound, row.source, row.name, row.at)
    waited = (row.now - row.queued_at).total_seconds()
    return Download(key, row.complaint_key, file, row.attempts, waited)


def remove(connection: Connection, download: Download) -> bool:
    """False if it is gone already. SQLite may have given its key to another since."""
    own = c.complaint_key == download.complaint_key, c.name == download.file.name
    return bool(connection.execute(delete(downloads).where(c.key == download.key, *own)).rowcount)


def awaits_sound(connection: Connection, complaint_key: int) -> bool:
    query = select(c.key).where(c.complaint_key == complaint_key, c.is_sound)
    return connection.scalar(query.limit(1)) is not None

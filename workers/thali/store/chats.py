"""Who sent each WhatsApp complaint. Her number is here and nowhere else.

A chat is changed only under its complaint's lock, except for its lease.
"""

from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from enum import IntEnum

from sqlalchemy import ColumnElement, Connection, false, or_, select, update

from thali.store.backlog import Backlog
from thali.store.channel_work import digest_of
from thali.store.dialects import now, take_turns, upsert
from thali_schema.contacts import Contact
from thali_schema.db import tables
from thali_schema.db.tables import chats
from thali_schema.words import Progress

c = chats.c
BACKLOG = Backlog(chats)
REPLY_WINDOW_SECONDS = 24 * 3600  # after her last message, Meta lets only templates through
_RECENT = 50


class Told(IntEnum):
    NOTHING = 0
    NUMBER = 1
    CLOSING = 2


@dataclass(slots=True)
class Chat:
    complaint_key: int
    phone: str | None
    user_id: str | None
    number_id: str | None  # of the number that she wrote to
    first_at: datetime  # of her messages
    last_at: datetime
    open_until: datetime  # a later message starts another complaint
    photos: int = 0  # those that are yet to be fetched count too
    voice_notes: int = 0
    has_unread_kind: bool = False  # she sent something like a video
    remembered: dict[str, str] = field(default_factory=dict)  # her last complaint's place
    place: dict[str, str] = field(default_factory=dict)  # the fields that were last set for it
    told: int = Told.NOTHING
    told_at: datetime | None = None
    attempts: int = 0
    due_at: datetime | None = None


def _found(connection: Connection, condition: ColumnElement[bool]) -> list[Chat]:
    query = select(*(c[each.name] for each in fields(Chat))).where(condition)
    rows = connection.execute(query.order_by(c.complaint_key.desc()).limit(_RECENT))
    return [Chat(*row) for row in rows]


def find(connection: Connection, complaint_key: int) -> Chat | None:
    return next(iter(_found(connection, c.complaint_key == complaint_key)), None)


def of_person(connection: Connection, phone: str | None, user_id: str | None) -> list[Chat]:
    """Newest first. Another transaction that asks for her waits until this one ends."""
    known = [(column, name) for column, name in ((c.phone, phone), (c.user_id, user_id)) if name]
    for lock in sorted(int(digest_of(name)[:15], 16) for _, name in known):
        take_turns(connection, lock)
    return _found(connection, or_(false(), *(column == name for column, name in known)))


def save(connection: Connection, chat: Chat, *, release: bool = False) -> None:
    values = asdict(chat) | (dict.fromkeys(("leased_until", "fault")) if release else {})
    new = upsert(connection.dialect.name, chats).values(values)
    connection.execute(new.on_conflict_do_update(index_elements=["complaint_key"], set_=values))


def newly_closed(connection: Connection) -> list[int]:
    """Asked for again and again, since a case can be closed in many ways."""
    case = tables.complaints.c
    query = select(c.complaint_key).join(tables.complaints).where(case.progress == Progress.CLOSED)
    may_be_told = (
        c.last_at > now(-REPLY_WINDOW_SECONDS),
        or_(c.told == Told.NUMBER.value, c.told_at < case.waiting_since),
    )
    return list(connection.scalars(query.where(c.due_at.is_(None), *may_be_told).limit(_RECENT)))


def make_due(connection: Connection, complaint_key: int) -> None:
    idle = update(chats).where(c.complaint_key == complaint_key, c.due_at.is_(None))
    connection.execute(idle.values(due_at=now()))


def contact(connection: Connection, complaint_key: int) -> Contact | None:
    """Show it only to reviewers and admins."""
    chat = find(connection, complaint_key)
    if chat is None or not (chat.phone or chat.user_id):
        return None
    phone = chat.phone and f"+{chat.phone.removeprefix('+')}"
    return Contact(channel="whatsapp", phone=phone, user_id=chat.user_id)

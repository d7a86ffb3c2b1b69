"""Commits WhatsApp's messages: one person's, within a window, to one complaint."""

import logging
import secrets
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from thali.channels.fetching import stand_ins
from thali.channels.whatsapp import her_school, replying
from thali.channels.whatsapp.payload import WHATSAPP, Incoming, messages_in, statuses_in
from thali.domain.errors import BadInput, MachineFault, SetupError, Unavailable
from thali.domain.urgent import is_urgent
from thali.pipeline.intake import Arrival, Wake, accept
from thali.store import channel_work, chats, complaints, downloads
from thali.store.chats import Chat
from thali.store.complaint_rows import ComplaintRow
from thali.store.store import Store
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.messages import NewMessage

log = logging.getLogger(__name__)


def receive(store: Store, wake: Wake, payload: Any) -> None:
    """Each message is committed by itself. If one could not be, Meta is to send them again."""
    taken = [_take_somehow(store, wake, each) for each in _urgent_first(messages_in(payload))]
    for status in dict.fromkeys(statuses_in(payload)):
        replying.take_status(store, status)
    if not all(taken):
        raise Unavailable("a message could not be stored; the server's log has the cause")


def _urgent_first(batch: list[Incoming]) -> list[Incoming]:
    """A thousand messages take many seconds. Each person's stay in their order."""
    urgent = {each.phone or each.user_id for each in batch if is_urgent(each.text)}
    return sorted(batch, key=lambda each: (each.phone or each.user_id) not in urgent)


def _take_somehow(store: Store, wake: Wake, message: Incoming) -> bool:
    words = message.text[: limits.TEXT_CHARACTERS]
    unread = f"{message.name} could not be read whole: ask the sender"
    for attempt in (message, replace(message, text=words, position={}, unread=unread)):
        try:
            with store.write() as connection:
                _take(store, wake, connection, attempt)
            return True
        except (MachineFault, SetupError):
            raise
        except Exception:
            log.exception("%s could not be taken as it is", message.name)
    return False


def _take(store: Store, wake: Wake, connection: Connection, message: Incoming) -> None:
    hers = chats.of_person(connection, message.phone, message.user_id)
    if not channel_work.is_first_delivery(connection, message.digest):
        return
    if message.is_reaction and not message.text:  # she took one back
        return
    window = timedelta(hours=store.settings.whatsapp_window_hours)
    current = (each for each in hers if each.first_at - window <= message.at <= each.open_until)
    chat, row = next(current, None), None
    if chat:
        complaints.lock(connection, [chat.complaint_key])
        chat = chats.find(connection, chat.complaint_key)  # it may just have been erased
    if chat and _has_room(chat, message):
        [row] = complaints.load(connection, [chat.complaint_key])
        row = _add(store, wake, connection, message, row.id, row.handled_severity is not None)
    if not (chat and row):
        if message.is_reaction:
            return
        row = _add(store, wake, connection, message, _new_id(connection), is_handled=False)
        if row is None:
            raise BadInput("it is past the limits of a complaint")
        chat = Chat(row.key, None, None, None, message.at, message.at, message.at)
        chat.remembered = her_school.remembered(connection, hers)
    _note(chat, message, window)
    chat.due_at = row.now + timedelta(seconds=store.settings.whatsapp_reply_seconds)
    downloads.add(connection, row.key, message.files)
    her_school.update(store, wake, connection, chat, row)
    chats.save(connection, chat)


def _counts(message: Incoming) -> tuple[int, int]:
    sounds = sum(file.is_sound for file in message.files)
    return len(message.files) - sounds + bool(message.unread), sounds


def _has_room(chat: Chat, message: Incoming) -> bool:
    photos, sounds = _counts(message)
    return chat.photos + photos <= limits.PHOTOS and chat.voice_notes + sounds <= limits.VOICE_NOTES


def _note(chat: Chat, message: Incoming, window: timedelta) -> None:
    chat.phone, chat.user_id = message.phone or chat.phone, message.user_id or chat.user_id
    chat.number_id = message.number_id or chat.number_id
    chat.first_at, chat.last_at = min(chat.first_at, message.at), max(chat.last_at, message.at)
    chat.open_until = max(chat.open_until, message.at + window)
    photos, sounds = _counts(message)
    chat.photos, chat.voice_notes = chat.photos + photos, chat.voice_notes + sounds
    chat.has_unread_kind |= bool(message.unread)


def _add(
    store: Store,
    wake: Wake,
    connection: Connection,
    message: Incoming,
    complaint_id: str,
    is_handled: bool,
) -> ComplaintRow | None:
    """None if the complaint cannot take it. A handled case waits for a file with no stand-in."""
    awaited, most = [] if is_handled else message.files, limits.TEXT_CHARACTERS
    pieces = [message.text[start : start + most] for start in range(0, len(message.text), most)]
    parts: dict[str, Any] = {
        "messages": [NewMessage(id=message.digest, text=text, at=message.at) for text in pieces],
        "metadata": message.position,
        "photo_errors": [*stand_ins(awaited, is_sound=False), *filter(None, [message.unread])],
        "audio_errors": stand_ins(awaited, is_sound=True),
    }
    if any(parts.values()):
        submission = Submission(id=complaint_id, update="always", **parts)
        arrival = Arrival(WHATSAPP, submission, recorded_at=message.at)
        if isinstance(accept(store, wake, [arrival], within=connection)[0].outcome, BadInput):
            return None
    return complaints.find(connection, complaint_id)


def _new_id(connection: Connection) -> str:
    """Short enough to read out, and it tells nothing of her."""
    while complaints.lock_by_id(connection, [new := f"WA-{secrets.randbelow(9 * 10**8) + 10**8}"]):
        pass
    return new

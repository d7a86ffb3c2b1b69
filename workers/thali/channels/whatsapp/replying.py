"""Tells her the complaint's number, once, and that it is closed."""

import logging
from datetime import timedelta

from sqlalchemy import Connection

from thali.channels.remote import Failure, Hopeless, Unanswered, back_off
from thali.channels.whatsapp import her_school, wording
from thali.channels.whatsapp.graph import Graph
from thali.channels.whatsapp.payload import Status
from thali.pipeline.conversation import Conversation
from thali.pipeline.intake import Wake
from thali.store import chats, complaints, downloads, messages
from thali.store.chats import Chat, Told
from thali.store.complaint_rows import ComplaintRow
from thali.store.store import Store
from thali_schema.words import Progress

log = logging.getLogger(__name__)
_REPLY_WINDOW = timedelta(seconds=chats.REPLY_WINDOW_SECONDS)
_WAIT_FOR_TRANSCRIPT = timedelta(minutes=2)
_WAIT_FOR_STATUS_SECONDS = 60
_LONGEST_PAUSE = timedelta(seconds=30)


def notice_closings(store: Store) -> None:
    with store.read() as connection:
        keys = chats.newly_closed(connection)
    for key in keys:
        with store.write(redoable=True) as connection:
            complaints.lock(connection, [key])
            chats.make_due(connection, key)


def attend(store: Store, wake: Wake, graph: Graph, key: int) -> None:
    """Read a leased chat's new transcripts for her school, and send what is due."""
    with store.write() as connection:
        complaints.lock(connection, [key])
        if (chat := chats.find(connection, key)) is None:
            return
        her_school.update(store, wake, connection, chat, *complaints.load(connection, [key]))
        [row] = complaints.load(connection, [key])
        talk = Conversation(messages.load(connection, [key])[key])
        is_listening = bool(talk.pending) or downloads.awaits_sound(connection, key)
        if (news := _news(chat, row, is_listening=is_listening)) is None:
            # A transcript may name the school, however late it comes.
            pause = min(max((row.now - row.received_at) / 60, timedelta(seconds=1)), _LONGEST_PAUSE)
            chat.due_at, chat.attempts = row.now + pause if is_listening else None, 0
        chats.save(connection, chat, release=news is None)
    if news is None:
        return
    school, language = her_school.known_as(row), wording.language_of(talk.rows)
    if news is Told.NUMBER:
        text = wording.receipt(language, row.id, school, has_unread_kind=chat.has_unread_kind)
    else:
        text = wording.closing(language, row.id)
    try:
        graph.send(chat, text, f"{row.id} {news.name}")
    except Failure as failure:
        log.warning("a reply was not sent: %s", failure, extra={"facts": {"complaint_id": row.id}})
        if not isinstance(failure, Hopeless):
            # If it went out after all, its status will say so first.
            least = _WAIT_FOR_STATUS_SECONDS if isinstance(failure, Unanswered) else 0
            with store.write() as connection:
                wait = max(least, back_off(chat.attempts))
                chats.BACKLOG.put_off(connection, key, wait, failure.fault)
            return
    with store.write() as connection:
        _note_told(connection, row.id, news, is_sender=True)


def _news(chat: Chat, row: ComplaintRow, *, is_listening: bool) -> Told | None:
    is_reachable = chat.number_id and (chat.phone or chat.user_id)
    if not is_reachable or row.now - chat.last_at >= _REPLY_WINDOW:
        return None
    if chat.told == Told.NOTHING:
        waits = is_listening and row.now - row.received_at < _WAIT_FOR_TRANSCRIPT
        return None if waits else Told.NUMBER
    is_untold = chat.told == Told.NUMBER or (chat.told_at or row.now) < row.waiting_since
    return Told.CLOSING if is_untold and row.progress == Progress.CLOSED else None


def _note_told(connection: Connection, complaint_id: str, news: Told, *, is_sender: bool) -> None:
    for row in complaints.lock_by_id(connection, [complaint_id]):
        if (chat := chats.find(connection, row.key)) and (is_sender or chat.told < news):
            # Her answer or her thanks belong to this complaint.
            if news is Told.CLOSING or not her_school.known_as(row):
                chat.open_until = max(chat.open_until, row.now + _REPLY_WINDOW)
            chat.told, chat.attempts, chat.due_at = max(chat.told, int(news)), 0, row.now
            chat.told_at = row.now
            chats.save(connection, chat, release=is_sender)


def take_status(store: Store, status: Status) -> None:
    """It shows that a reply went out, even if its sender was killed or got no answer."""
    complaint_id, _, name = status.mark.partition(" ")
    if name not in Told.__members__:
        return
    if status.has_failed:
        facts = {"complaint_id": complaint_id, "meta_error": status.error_codes}
        log.warning("WhatsApp could not deliver a reply", extra={"facts": facts})
        return
    with store.write() as connection:
        _note_told(connection, complaint_id, Told[name], is_sender=False)

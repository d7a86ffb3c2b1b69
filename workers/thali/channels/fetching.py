"""Fetches a channel's photos and voice notes. Until then a stand-in asks for review."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection

from thali.channels.remote import Failure, Hopeless, back_off
from thali.domain.errors import TooLarge
from thali.domain.photos import check_photo
from thali.domain.sound import check_sound
from thali.pipeline.amend import save_change
from thali.pipeline.intake import Wake, load_merged
from thali.pipeline.merge import Files, MergedComplaint
from thali.pipeline.new_files import NewFile, inspected
from thali.store import complaints, downloads, messages, photos
from thali.store.downloads import Attachment, Download
from thali.store.scope import EVERYWHERE
from thali.store.store import Store
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.words import Modality

log = logging.getLogger(__name__)
Get = Callable[[str, int], bytes]
"""Gives the file of a source, if it has at most so many bytes."""

_PATIENCE_SECONDS = 7 * 24 * 3600  # as long as WhatsApp keeps a file
_UNSEEN_ATTEMPTS = 3


def stand_in(file: Attachment) -> str:
    return f"{file.name} has not been fetched yet"


def stand_ins(files: Sequence[Attachment], *, is_sound: bool) -> list[str]:
    return [stand_in(file) for file in files if file.is_sound == is_sound]


def fetch(store: Store, wake: Wake, get: Get, key: int) -> None:
    with store.read() as connection:
        download = downloads.find(connection, key)
    if download is None:
        return
    file = download.file
    if download.attempts > _UNSEEN_ATTEMPTS:
        # A handled case got no stand-in, or a spoken "thank you" would have reopened it.
        with store.write() as connection:
            _put(store, wake, connection, download, _missing(stand_in(file)))
    try:
        data = get(file.source, limits.SOUND_BYTES if file.is_sound else limits.PHOTO_BYTES)
        [outcome] = inspected(check_sound if file.is_sound else check_photo, [data])
    except Failure as failure:
        log.warning("a file was not fetched: %s", failure)
        if not isinstance(failure, Hopeless) and download.waited_seconds < _PATIENCE_SECONDS:
            with store.write(redoable=True) as connection:
                wait = back_off(download.attempts)
                downloads.backlog(file.channel).put_off(connection, key, wait, failure.fault)
            return
        outcome = _missing(f"{file.name} could not be fetched: {failure}")
    with store.write() as connection:
        complaints.lock(connection, [download.complaint_key])
        if downloads.remove(connection, download):
            _put(store, wake, connection, download, outcome)


def is_about(file: Attachment, cause: str | None) -> bool:
    """An import may have missed it too. Kobo stores a name's spaces as underscores."""
    return file.name.replace(" ", "_") in (cause or "").replace(" ", "_")


def _missing(cause: str) -> NewFile:
    return inspected(check_photo, [], [cause])[0]


def _put(
    store: Store, wake: Wake, connection: Connection, download: Download, new: NewFile
) -> None:
    """In the place of the file's own stand-ins, and of no other's."""
    complaints.lock(connection, [download.complaint_key])
    [row] = complaints.load(connection, [download.complaint_key])
    if row.erased:
        return
    merged, file = load_merged(connection, [row])[row.id], download.file
    known: list[photos.PhotoRow | messages.MessageRow]
    known = [*photos.shown(merged.photos), *messages.voice_notes(merged.conversation.rows)]
    awaited = [NewFile(each.digest or "", None, each.error) for each in known if not each.stored]
    own = {each.digest for each in awaited if is_about(file, each.error)} - {new.digest}
    try:
        _add(merged, file, new, awaited, own)
    except TooLarge as error:
        # Where even this does not fit, the others that are missing ask for review.
        with suppress(TooLarge):
            _add(merged, file, _missing(f"{file.name} is not kept: {error.cause}"), awaited, own)
    if merged.changed or merged.conversation.unsaved:
        save_change(store, wake, connection, merged, row)


def _add(
    merged: MergedComplaint, file: Attachment, new: NewFile, awaited: list[NewFile], own: set[str]
) -> None:
    for photo in merged.photos:
        if photo.digest in own:
            photo.withdrawn = True
            merged.changed.add(Modality.IMAGE)
    talk = merged.conversation
    for note in messages.voice_notes(talk.rows):
        if note.digest in own:
            talk.rows[note.position] = talk.unsaved[note.position] = replace(note, withdrawn=True)
            talk.has_new_notes = True
    # Stand-ins that are stated again stay as they are.
    of_kind = {row.digest for row in (talk.rows if file.is_sound else merged.photos)}
    sent = [new, *(each for each in awaited if each.digest in of_kind)]
    files = Files((), sent, file.at) if file.is_sound else Files(sent, ())
    merged.merge(merged.sender, EVERYWHERE, Submission.model_construct(), files)

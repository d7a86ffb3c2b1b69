"""KoboToolbox's REST service. A submission is read as its export would be, so the two are one."""

import json
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection

from thali.channels.fetching import is_about, stand_ins
from thali.channels.remote import Failure, Hopeless, Remote
from thali.domain.errors import BadInput
from thali.domain.text import words_of
from thali.pipeline.edit_rules import KOBO, is_same_submission
from thali.pipeline.intake import Arrival, Wake, accept
from thali.settings import Settings
from thali.store import channel_work, complaints, downloads, messages, photos
from thali.store.complaint_rows import ComplaintRow
from thali.store.downloads import Attachment
from thali.store.store import Store
from thali_client.errors import FileError
from thali_client.files.options import ReadOptions
from thali_client.files.rows import Row, quoted
from thali_client.files.sheet import Sheet
from thali_schema import limits
from thali_schema.complaints import Submission
from thali_schema.field_names import meaning_of
from thali_schema.fields import PLACE_FIELDS, known_fields
from thali_schema.messages import NewMessage
from thali_schema.values import storable

log = logging.getLogger(__name__)
_OWN_FILES = ("audit.csv", "audit.csv.enc")
_UNREADABLE = "the form could not be read field by field"


class Server:
    def __init__(self, settings: Settings) -> None:
        token = f"Token {settings.kobo_token}"
        self._remote = Remote("Kobo", settings.kobo_url, settings.kobo_media_hosts, token)

    def attachment(self, address: str, most_bytes: int) -> bytes:
        whole = self._remote.url + address if address.startswith("/") else address
        answer = self._remote.call(whole, most_bytes=most_bytes)
        cause = f"Kobo answered {answer.status}"
        if answer.status in (401, 403):
            cure = "set THALI_KOBO_TOKEN to the key of a user who may view submissions, and restart"
            raise Failure("Kobo refuses the token", cure)
        if answer.status == 404:  # also its answer to a user who may not see the form
            raise Failure(cause, "check that the user of THALI_KOBO_TOKEN may view submissions")
        if answer.status != 200:
            raise (Hopeless if answer.status == 410 else Failure)(cause)
        return answer.body


def receive(store: Store, wake: Wake, record: dict[str, Any], options: ReadOptions) -> str | None:
    """Gives the complaint's ID, or None for a repeat."""
    own_id = str(record.get("meta/rootUuid") or record.get("_uuid") or "").removeprefix("uuid:")
    # The device makes the UUID, and gives two submissions the same if one draft is opened twice.
    identity = f"{own_id} {record['_id']}" if "_id" in record and own_id else json.dumps(record)
    digest = channel_work.digest_of(f"{KOBO} {identity}")
    submission, (files, unread) = _read(record, options), _attachments(record)
    with store.write() as connection:
        if not channel_work.is_first_delivery(connection, digest):
            return None
        # Kobo's `_id` is a small number, which another sender or server may have used.
        for complaint_id in filter(None, (submission.id, f"{KOBO}-{digest}")):
            if not (known := complaints.lock_by_id(connection, [complaint_id])):
                whole = _with_stand_ins(submission, complaint_id, files, unread)
                [taken] = accept(store, wake, [Arrival(KOBO, whole)], within=connection)
                known = complaints.lock_by_id(connection, [complaint_id])
                if taken.outcome == "created":
                    downloads.add(connection, known[0].key, files)
                    return complaint_id
            is_imported = known and known[0].sender != KOBO
            if is_imported and is_same_submission(known[0].metadata, submission.metadata):
                downloads.add(connection, known[0].key, _lacking(connection, known[0], files))
                return complaint_id
        raise BadInput("the submission is past the limits of a complaint")


def _read(record: dict[str, Any], options: ReadOptions) -> Submission:
    """What the file reader refuses is kept as words, since Kobo will not send it again."""
    written = json.dumps(record)
    asked = [pair for pair in options.mapping if not pair[1] or json.dumps(pair[1]) in written]
    options = ReadOptions(
        asked, id_prefix=options.id_prefix, date_order=options.date_order, metadata_only=True
    )
    with TemporaryDirectory() as folder:
        (path := Path(folder, "submission.jsonl")).write_text(written)
        try:
            [row] = Sheet(path, options)
        except FileError:
            row = None
    if isinstance(row, Row):
        return row.submission if row.submission.text else _with_sentences(row.submission)
    log.warning("a Kobo submission could not be read as a row, so its answers are kept as words")
    answers = {name: storable(value) for name, value in record.items() if isinstance(value, str)}
    return Submission(
        messages=_as_messages(_answers(record)),
        metadata={n: v for n, v in known_fields(answers).items() if n in PLACE_FIELDS},
        photo_errors=[_UNREADABLE],
    )


def _with_sentences(submission: Submission) -> Submission:
    """The model reads no field, and the question that was meant for the text may be named `q7`."""
    sentences = [
        value
        for name, value in submission.metadata.items()
        if isinstance(value, str) and not (name.startswith("_") or meaning_of(name))
        if sum(not word.isdecimal() for word in words_of(value)) > 1 and " " in value
    ]
    return submission.model_copy(update={"messages": _as_messages(sentences)})


def _as_messages(lines: Sequence[str]) -> list[NewMessage]:
    words, most = "\n".join(lines)[: limits.MESSAGE_CHARACTERS], limits.TEXT_CHARACTERS
    return [NewMessage(text=words[start : start + most]) for start in range(0, len(words), most)]


def _answers(group: dict[str, Any]) -> list[str]:
    """Short ones first, so that a long one crowds none out."""
    found = []
    for name, value in group.items():
        for each in value if isinstance(value, list) else [value]:
            if not name.startswith(("_", "meta/", "formhub/")):
                found += _answers(each) if isinstance(each, dict) else [f"{name}: {each}"]
    return sorted(found, key=len)


def _attachments(record: dict[str, Any]) -> tuple[list[Attachment], list[str]]:
    """The files to fetch, and why any others are not."""
    given = record.get("_attachments")
    files: list[Attachment] = []
    unread = []
    for n, each in enumerate(given if isinstance(given, list) else (), 1):
        if not isinstance(each, dict) or each.get("is_deleted"):
            continue
        base = str(each.get("media_file_basename") or each.get("filename")).rpartition("/")[2]
        name, address = quoted(storable(base)), storable(str(each.get("download_url") or ""))
        if any(name == file.name for file in files):
            name = quoted(f"{n}-{storable(base)}")
        kind = str(each.get("mimetype")).partition("/")[0]
        is_sound = kind != "image"
        count = sum(file.is_sound == is_sound for file in files)
        has_room = count < (limits.VOICE_NOTES if is_sound else limits.PHOTOS)
        if address and has_room and kind in ("image", "audio", "video"):
            files.append(Attachment(KOBO, is_sound, address, name, datetime.now(UTC)))
            unread += ["a video's pictures are not kept: see Kobo"] * (kind == "video")
        elif base not in _OWN_FILES:
            unread.append(f"{name} is not kept here: see Kobo")
    return files, unread


def _with_stand_ins(
    submission: Submission, complaint_id: str, files: Sequence[Attachment], unread: list[str]
) -> Submission:
    """The reader found no files. Its word on one stays only if Kobo does not offer that."""
    named = [*submission.photo_errors, *submission.audio_errors]
    missing = [cause for cause in named if not any(is_about(file, cause) for file in files)]
    if len(named) <= len(files):  # Kobo has only renamed them
        missing = [cause for cause in missing if cause == _UNREADABLE]
    pictures = [*unread, *(cause for cause in missing if cause in submission.photo_errors)]
    sounds = [cause for cause in missing if cause in submission.audio_errors]
    changes = {
        "id": complaint_id,
        "photo_errors": [*pictures, *stand_ins(files, is_sound=False)][: limits.PHOTOS],
        "audio_errors": [*stand_ins(files, is_sound=True), *sounds][: limits.VOICE_NOTES],
    }
    return submission.model_copy(update=changes)


def _lacking(
    connection: Connection, row: ComplaintRow, files: Sequence[Attachment]
) -> list[Attachment]:
    """An import may have brought all the photos, or all the voice notes."""
    pictures = photos.shown(photos.load(connection, [row.key])[row.key])
    notes = messages.voice_notes(messages.load(connection, [row.key])[row.key])
    stored = [sum(each.stored for each in kind) for kind in (pictures, notes)]
    offered = [sum(file.is_sound == is_sound for file in files) for is_sound in (False, True)]
    return [file for file in files if stored[file.is_sound] < offered[file.is_sound]]

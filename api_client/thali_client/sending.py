"""Packs complaints into requests that fit the server's limits."""

import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from thali_client.errors import ApiError, Invalid
from thali_client.file_kinds import FILE_KINDS, PHOTO, VOICE_NOTE, FileKind
from thali_client.plans import Plan, Request, ask, checked
from thali_schema import limits
from thali_schema.complaints import BatchReceipt, Receipt, Submission
from thali_schema.messages import NewMessage
from thali_schema.problems import Problem

FileSource: TypeAlias = bytes | os.PathLike[str]
MessageSource: TypeAlias = str | NewMessage | Mapping[str, Any]
Sendable: TypeAlias = Submission | Mapping[str, Any]

_BATCH_BYTES = 8 * 2**20  # far below the limit: a batch is copied a few times on both sides
_BATCH_SECONDS = 2
_PIECE_BYTES = limits.REQUEST_BYTES - 1024  # leaves room for a batch's brackets


def prepare(complaint: Sendable) -> Submission:
    """Gives it an ID, so that a retry is harmless, and leaves out files that cannot be sent."""
    fields = dict(complaint)
    files = _sendable(fields, PHOTO) | _sendable(fields, VOICE_NOTE)
    if isinstance(complaint, Submission) and complaint.id and fields | files == fields:
        return complaint
    if fields.get("id") is None:
        fields["id"] = str(uuid.uuid4())
    with checked():
        return Submission(**fields | files)


def _sendable(fields: Mapping[str, Any], kind: FileKind) -> dict[str, list[Any]]:
    files, errors = [], list(fields.get(kind.errors_field) or [])
    for given in _listed(fields.get(kind.field)):
        try:
            file = file_bytes(given, kind)
        except OSError as error:
            errors.append(f"a {kind.noun}'s file cannot be read: {error.strerror}")
            continue
        if isinstance(file, bytes) and len(file) > kind.most_bytes:
            errors.append(f"a {kind.noun} {kind.too_large}")
        else:
            files.append(file)
    return {kind.field: files, kind.errors_field: errors[: kind.most]}


def _listed(given: Any) -> list[Any]:
    if not given:
        return []
    is_one = isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def file_bytes(file: Any, kind: FileKind) -> Any:
    # A string is base64. If it could be a path, relayed JSON could name any local file.
    if isinstance(file, str) and "." in file and not file.startswith("data:"):
        detail = f"{kind.field}: give a {kind.noun} as bytes, base64 or a pathlib.Path"
        raise Invalid(Problem(title="Unprocessable Content", status=422, detail=detail))
    if not isinstance(file, os.PathLike):
        return file
    with Path(file).open("rb") as opened:
        return opened.read(kind.most_bytes + 1)


def pieces(submission: Submission) -> list[bytes]:
    """Its JSON: one piece, or more if its files overfill a request."""
    files = [(kind, file) for kind in FILE_KINDS for file in getattr(submission, kind.field)]
    if not files:
        return [_json(submission)]
    parts = [submission.model_copy(update={kind.field: [] for kind in FILE_KINDS})]
    size = len(_json(parts[0]))
    # Each piece repeats the errors, or the server would take its files for the missing ones.
    names = "id", "former_id", "reported_at", *(kind.errors_field for kind in FILE_KINDS)
    repeated = {name: getattr(submission, name) for name in names}
    for kind, file in files:
        encoded_size = len(file) * 4 // 3 + 20
        if size + encoded_size > _PIECE_BYTES:
            parts.append(Submission.model_construct(**repeated))
            size = len(_json(parts[-1]))
        getattr(parts[-1], kind.field).append(file)
        size += encoded_size
    return [_json(part) for part in parts]


def merged(receipts: Sequence[Receipt]) -> Receipt:
    """One receipt for a complaint that went in pieces."""
    outcomes = {receipt.outcome for receipt in receipts}
    decisive = (o for o in ("refused", "created", "updated") if o in outcomes)
    outcome = next(decisive, receipts[-1].outcome)
    edits = receipts[0].model_dump(include={"edited", "held_back"})
    return receipts[-1].model_copy(update={"outcome": outcome, **edits})


class Batcher:
    """Gathers complaints; gives a plan whenever a batch is due. Receipts keep the order."""

    def __init__(self, size: int, backfill: bool) -> None:
        self._size = max(1, min(size, limits.BATCH_COMPLAINTS))
        self._backfill = backfill
        self._held: list[tuple[str | None, bytes]] = []
        self._bytes = 0
        self._due = 0.0

    def add(self, complaint: Sendable) -> Iterator[Plan[list[Receipt]]]:
        try:
            submission = prepare(complaint)
        except Invalid as error:
            given = dict(complaint).get("id")
            yield self._flush_then(_refused(given if isinstance(given, str) else None, error))
            return
        first, *more = pieces(submission)
        if more or self._bytes + len(first) > _BATCH_BYTES:
            yield self.flush()
        if more:
            yield self._send_pieces(submission.id, [first, *more])
            return
        if not self._held:
            self._due = time.monotonic() + _BATCH_SECONDS
        self._held.append((submission.id, first))
        self._bytes += len(first)
        if len(self._held) >= self._size or time.monotonic() > self._due:
            yield self.flush()

    def flush(self) -> Plan[list[Receipt]]:
        held, self._held, self._bytes = self._held, [], 0
        return self._send(held)

    def _flush_then(self, receipt: Receipt) -> Plan[list[Receipt]]:
        return [*(yield from self.flush()), receipt]

    def _send_pieces(self, id: str | None, bodies: list[bytes]) -> Plan[list[Receipt]]:
        receipts: list[Receipt] = []
        for body in bodies:
            receipts += yield from self._send([(id, body)])
            if receipts[-1].outcome == "refused":
                break  # else its other files would join the complaint that has this ID
        return [merged(receipts)]

    def _send(self, items: list[tuple[str | None, bytes]]) -> Plan[list[Receipt]]:
        if not items:
            return []
        flag = b"true" if self._backfill else b"false"
        body = b'{"backfill":%b,"complaints":[%b]}' % (flag, b",".join(b for _, b in items))
        request = Request("POST", "/v1/batches", body=body, backfill=self._backfill)
        try:
            return (yield from ask(BatchReceipt, request)).outcomes
        except Invalid as error:
            if error.status != 413:
                raise
            if len(items) == 1:
                return [_refused(items[0][0], error)]
        half = len(items) // 2  # a proxy's limit is lower than the server's
        return (yield from self._send(items[:half])) + (yield from self._send(items[half:]))


def _json(submission: Submission) -> bytes:
    return submission.model_dump_json(exclude_defaults=True).encode()


def _refused(id: str | None, error: ApiError) -> Receipt:
    return Receipt(id=id, outcome="refused", status=error.status, problem=error.problem)

"""Reads WhatsApp's webhooks. Whatever its shape, a message is kept. No I/O."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from thali.store.channel_work import digest_of
from thali.store.downloads import Attachment
from thali_schema.values import Scalar, storable

WHATSAPP = "whatsapp"
_NOT_HER_WORDS = ("system", "revoke", "request_welcome")  # words that she takes back are kept
_KINDS = {
    "image": "a photo",
    "audio": "a voice note",
    "video": "a video",
    "document": "a document",
    "contacts": "a contact card",
}
_LATEST = 2**33  # seconds


@dataclass(slots=True)
class Incoming:
    digest: str
    at: datetime
    phone: str | None
    user_id: str | None
    number_id: str | None
    text: str = ""
    position: dict[str, Scalar] = field(default_factory=dict)
    files: list[Attachment] = field(default_factory=list)
    unread: str | None = None  # what of it cannot be kept
    is_reaction: bool = False

    @property
    def name(self) -> str:
        return f"WhatsApp message {self.digest[:8]}"


class Status(NamedTuple):
    """What has become of a message that thali sent."""

    mark: str
    has_failed: bool
    error_codes: str  # not their details, which may quote her number


def inside(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _text(value: Any, *path: str) -> str:
    found = inside(value, *path)
    return storable(str(found)).strip() if type(found) in (str, int, float) else ""


def _items(value: Any, name: str) -> list[Any]:
    found = inside(value, name)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _values(payload: Any) -> Iterator[Any]:
    for entry in _items(payload, "entry"):
        for change in _items(entry, "changes"):
            if change.get("field", "messages") == "messages":
                yield change.get("value")


def statuses_in(payload: Any) -> list[Status]:
    return [
        Status(
            _text(each, "biz_opaque_callback_data"),
            _text(each, "status") == "failed",
            ", ".join(_text(error, "code") for error in _items(each, "errors")),
        )
        for value in _values(payload)
        for each in _items(value, "statuses")
    ]


def messages_in(payload: Any) -> list[Incoming]:
    """Oldest first."""
    found = [
        _read(message, value)
        for value in _values(payload)
        for message in _items(value, "messages")
        if message.get("type") not in _NOT_HER_WORDS
    ]
    return sorted(found, key=lambda each: each.at)


def _read(message: dict[str, Any], value: Any) -> Incoming:
    phone, user_id = _text(message, "from"), _text(message, "from_user_id")
    known = [(_text(each, "wa_id"), _text(each, "user_id")) for each in _items(value, "contacts")]
    for its_phone, its_id in known:
        is_hers = (phone and phone == its_phone) or (user_id and user_id == its_id)
        if is_hers or (len(known) == 1 and not (phone or user_id)):
            phone, user_id = phone or its_phone, user_id or its_id
    incoming = Incoming(
        digest_of(_text(message, "id") or json.dumps(message, sort_keys=True)),
        _time(_text(message, "timestamp")),
        phone[:200] or None,
        user_id[:200] or None,
        _text(value, "metadata", "phone_number_id") or None,
    )
    _read_content(incoming, inside(message, "edit", "message") or message)
    return incoming


def _time(written: str) -> datetime:
    if written.isdecimal() and len(written) < 12 and 0 < int(written) < _LATEST:
        return datetime.fromtimestamp(int(written), UTC)
    return datetime.now(UTC)


def _read_content(incoming: Incoming, message: Any) -> None:
    kind = _text(message, "type") or "text"
    content = inside(message, kind)
    chosen = inside(content, _text(content, "type"))  # a button, a list's row, or a form
    said = [_text(content, name) for name in ("body", "caption", "text", "emoji")]
    said += [_text(chosen, name) for name in ("title", "description", "response_json")]
    if kind == "location":
        said += [_text(content, name) for name in ("name", "address")]
        incoming.position = _position(content)
    incoming.text = "\n".join(filter(None, [*said, _text(content)]))
    incoming.is_reaction = kind == "reaction"
    if kind == "sticker":
        incoming.text = "[sticker]"
    if kind == "document":
        kind = next((k for k in _KINDS if _text(content, "mime_type").startswith(f"{k}/")), kind)
    # What is said in a video is transcribed.
    if kind in ("image", "audio", "video") and (source := _text(content, "id")):
        incoming.files = [Attachment(WHATSAPP, kind != "image", source, incoming.name, incoming.at)]
    if kind == "video":
        incoming.unread = f"a video's pictures are not kept (message {incoming.digest[:8]})"
    elif not incoming.files and (kind in _KINDS or not (incoming.text or incoming.position)):
        what = _KINDS.get(kind, "something")
        incoming.unread = f"{incoming.name} is {what} that cannot be read here: ask the sender"


def _position(location: Any) -> dict[str, Scalar]:
    try:
        found = {name: float(_text(location, name)) for name in ("latitude", "longitude")}
    except ValueError:
        return {}
    return {**found} if all(abs(degrees) <= 180 for degrees in found.values()) else {}

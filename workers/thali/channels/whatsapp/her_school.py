"""Gives a WhatsApp complaint the place that she names, or else that of her last complaint."""

from collections.abc import Sequence

from sqlalchemy import Connection

from thali.channels import named_place
from thali.channels.whatsapp.payload import WHATSAPP
from thali.pipeline.amend import save_change
from thali.pipeline.intake import Wake, load_merged, save_edit
from thali.store import complaints
from thali.store.chats import Chat
from thali.store.complaint_rows import ComplaintRow
from thali.store.store import Store


def remembered(connection: Connection, hers: Sequence[Chat]) -> dict[str, str]:
    """As it was resolved, so an officer's correction counts. A doubtful place is not kept."""
    for chat in hers:
        [row] = complaints.load(connection, [chat.complaint_key])
        if row.district and not row.unplaced:
            found = {"village": chat.place.get("village"), **row.resolved._asdict()}
            return {name: value for name, value in found.items() if value and name != "kitchen_id"}
        if chat.place:
            break
    return {}


def update(store: Store, wake: Wake, connection: Connection, chat: Chat, row: ComplaintRow) -> None:
    """The complaint is locked. Fields are set only on news, so an officer's edit stays."""
    merged = load_merged(connection, [row])[row.id]
    said = sorted(merged.conversation.rows, key=lambda each: (each.at, each.position))
    texts = [each.text for each in said if each.text]
    place = named_place.fields_for(connection, texts, chat.remembered)
    if place == chat.place:
        return
    merged.set_fields({**dict.fromkeys(chat.place), **place})
    chat.place = place
    if merged.replaced:
        save_edit(connection, merged, merged.changed, WHATSAPP, row.id)
    if merged.changed:
        save_change(store, wake, connection, merged, row)


def known_as(row: ComplaintRow) -> str | None:
    """The school and its district, if both are known."""
    place = row.resolved
    school = place.school_name or place.school_id
    return f"{school}, {place.district}" if school and place.district and not row.unplaced else None

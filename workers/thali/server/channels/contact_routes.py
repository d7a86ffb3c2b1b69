"""The route that tells a reviewer whom to call."""

from fastapi import APIRouter

from thali.domain.errors import NotFound
from thali.server.service import Id, Reviewer, Shared
from thali.store import chats, complaints
from thali_schema.contacts import Contact

router = APIRouter(prefix="/v1", tags=["complaints"])


@router.get("/complaints/{id}/contact")
def get_contact(service: Shared, caller: Reviewer, complaint_id: Id) -> Contact:
    """The number of the person who sent it by WhatsApp."""
    with service.store.read() as connection:
        row = complaints.find(connection, complaint_id, caller.scope)
        contact = chats.contact(connection, row.key)
    if contact is None:
        raise NotFound("this complaint came with no contact", "id")
    return contact

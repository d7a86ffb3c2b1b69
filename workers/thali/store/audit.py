"""The trail of labels, edits, erasures and promotions."""

from sqlalchemy import Connection, insert

from thali.store.dialects import now
from thali_schema.db.tables import audit


def record(
    connection: Connection, actor: str, action: str, subject: str, detail: str | None = None
) -> None:
    """`detail` outlives erasure, so it must hold nothing of a complaint's content."""
    values = {"actor": actor, "action": action, "subject": subject, "detail": detail}
    connection.execute(insert(audit).values(at=now(), **values))

"""Cursors of the feed: a position, followed by the time at which a poller was given it.

After a restore the feed uses its positions again. A revision that stands at or before a cursor
and is younger than the cursor proves that, however far the feed has grown since.
"""

from datetime import datetime

from sqlalchemy import Connection, select

from thali.errors import Conflict
from thali.store.dialects import now
from thali_schema.db.tables import results
from thali_schema.results import Result

PATTERN = r"^[0-9]{0,31}$"
_STAMP_DIGITS = 13  # milliseconds
_CLOCK_SLACK_MILLISECONDS = 1000


def _stamp(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def at(connection: Connection, position: int) -> str:
    return f"{position}{_stamp(connection.execute(select(now())).scalar_one())}"


def position_of(connection: Connection, cursor: str | None) -> int:
    """A short number is taken for a bare position."""
    if not cursor or len(cursor) <= _STAMP_DIGITS:
        return int(cursor or 0)
    position, given = int(cursor[:-_STAMP_DIGITS]), int(cursor[-_STAMP_DIGITS:])
    passed = select(results.c.document).where(results.c.position <= position)
    last = connection.scalar(passed.order_by(results.c.position.desc()).limit(1))
    if (
        last
        and _stamp(Result.model_validate_json(last).scored_at) > given + _CLOCK_SLACK_MILLISECONDS
    ):
        raise Conflict(
            "the feed was written anew since this cursor was given, as after a restore from a "
            "backup; read again from the start",
            "after",
        )
    return position

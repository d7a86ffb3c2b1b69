"""The level that counts: an officer's label if there is one, and otherwise the model's severity.

The rule is here for each form that a complaint comes in. The database applies it too, in the
computed column `complaints.band`, and a test holds all of them to the same answers.
"""

from enum import IntEnum

from sqlalchemy import ColumnElement, and_, or_

from thali.store.complaints import ComplaintRow
from thali_schema.complaints import Complaint
from thali_schema.db.tables import complaints
from thali_schema.words import Severity

c = complaints.c


class Band(IntEnum):
    """A section of the officers' queue."""

    CRITICAL = 0
    URGENT = 1  # below critical, but it has an urgent word and no label, or got worse since one
    HIGH = 2
    UNSCORED = 3
    MEDIUM = 4
    LOW = 5
    CLOSED = 6

    def may_hold(self, level: Severity) -> bool:
        below_critical = self is Band.URGENT and level is not Severity.CRITICAL
        return self is Band.CLOSED or self.name == level.name or below_critical


def level_of(complaint: Complaint) -> Severity | None:
    scored = complaint.result.severity if complaint.result else None
    return complaint.label.severity if complaint.label else scored


def rank_of(row: ComplaintRow) -> int | None:
    return Severity(row.label).rank if row.label else row.severity


def has_level(level: Severity) -> ColumnElement[bool]:
    return or_(c.label == level.value, and_(c.label.is_(None), c.severity == level.rank))

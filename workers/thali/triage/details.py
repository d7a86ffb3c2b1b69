"""What search, counts and incidents all need of a complaint beyond its row, read once."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from thali.domain.days import MealDay, meal_day
from thali.domain.places.school import School
from thali.store import schools
from thali.store.complaint_rows import ComplaintRow
from thali.triage.incidents import kitchens
from thali_schema.fields import known_fields
from thali_schema.values import Scalar


class Details(NamedTuple):
    known: Mapping[str, Scalar]
    meal_day: MealDay
    listed: School | None  # its entry in the school list

    def stated(self, field: str) -> str | None:
        return str(self.known[field]) if field in self.known else None

    @property
    def named_kitchen(self) -> str | None:
        """The row's own kitchen may be the school list's."""
        return kitchens.code_of(self.stated("kitchen_id"))


def load(connection: Connection, rows: Sequence[ComplaintRow]) -> dict[int, Details]:
    codes = [_code_in_list(row) for row in rows]
    listed = schools.by_id(connection, filter(None, codes))
    found = {}
    for row, code in zip(rows, codes, strict=True):
        known = known_fields(row.metadata)
        date = {"meal_date": known["meal_date"]} if "meal_date" in known else {}
        found[row.key] = Details(known, meal_day(date, row.received_at), listed.get(code or ""))
    return found


def _code_in_list(row: ComplaintRow) -> str | None:
    """A short code that disagrees with the complaint's place may be another school's."""
    code = row.school_id and row.resolved.school_id
    return code if code and (not row.unplaced or kitchens.is_national(code)) else None

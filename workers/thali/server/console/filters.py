"""The queue's filters, as its form sends them. The export takes the same."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import Query
from pydantic import BaseModel, Field, model_validator
from sqlalchemy import Connection

from thali.domain.days import INDIA
from thali.store import directory
from thali.store.scope import Scope
from thali.triage.case_rule import Band
from thali.triage.officer_queue import CLOSED, OPEN, Selection, Shelf
from thali_schema.complaints import ComplaintFilter
from thali_schema.reports import Month
from thali_schema.values import Place
from thali_schema.words import Category, Progress, Severity

Day = Annotated[date, Field(ge=date(1995, 1, 1), le=date(9000, 1, 1))]


class QueueFilters(BaseModel):
    q: Place = None
    state: Place = None
    district: Place = None
    block: Place = None
    school: Place = None
    kitchen: Place = None
    level: Severity | None = None
    category: Category | None = None
    review: bool = False
    overdue: bool = False
    unplaced: bool = False
    since: Day | None = None
    until: Day | None = None
    month: Month | None = None
    show: Literal["open", "closed", "all"] = "open"
    band: Annotated[int, Field(ge=min(Band), le=max(Band))] | None = None
    progress: Progress | None = None
    after: Annotated[int, Field(ge=0, lt=2**63)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}

    @property
    def narrowing(self) -> int:
        """How many of the collapsed filters are set."""
        others = {"q", "band", "progress", "after"}
        return len(self.model_dump(exclude_defaults=True, exclude=others))

    def shows(self, shelf: Shelf) -> bool:
        return self.band in (None, shelf.band) and self.progress in (None, shelf.progress)

    def address(self, path: str = "/", **changes: object) -> str:
        changed = self.model_copy(update={"after": None, **changes})
        query = urlencode(changed.model_dump(mode="json", exclude_defaults=True))
        return f"{path}?{query}" if query else path

    def selection(self, connection: Connection, scope: Scope) -> Selection:
        shelves = {"open": OPEN, "closed": [CLOSED], "all": [*OPEN, CLOSED]}[self.show]
        wanted = ComplaintFilter(
            severity=self.level,
            category=self.category,
            overdue=self.overdue or None,
            state=self.state,
            district=self.district,
            block=self.block,
            unplaced=self.unplaced or None,
            school_id=self.school,
            kitchen_id=self.kitchen,
            since=_start_of(self.since),
            until=_start_of(self.until and self.until + timedelta(days=1)),
            month=self.month,
        )
        return Selection(
            scope, shelves, directory.resolved(connection, wanted, scope), self.review, self.q
        )


def _start_of(day: date | None) -> datetime | None:
    return datetime.combine(day, time(), INDIA) if day else None


Wanted = Annotated[QueueFilters, Query()]

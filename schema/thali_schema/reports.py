"""The monthly report. `docs/reports.md` says how each figure is counted."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from thali_schema.values import Open, Place
from thali_schema.words import Progress, Severity

_MONTH = "(199[5-9]|20[0-9]{2})-(0[1-9]|1[0-2])"
Month = Annotated[str, Field(pattern=f"^{_MONTH}$", examples=["2026-12"])]
MonthOrLast = Annotated[str, Field(pattern=f"^({_MONTH}|last)$", examples=["2026-12"])]
Format = Literal["json", "csv", "xlsx", "text"]


class ReportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Place = None
    district: Place = None
    block: Place = None
    format: Format = "json"


class ReportRequest(ReportOptions):
    month: MonthOrLast = "last"


class Counts(BaseModel):
    """Complaints, and how many of them have each level."""

    complaints: int = 0
    critical: int = 0
    high: int = 0
    medium: int = 0
    low: int = 0
    unscored: int = 0


class Times(BaseModel):
    """From arrival, for the cases that have got this far."""

    cases: int
    median_seconds: int | None
    p90_seconds: int | None


class Figures(Counts):
    """`new`, `acknowledged` and `closed` also add up to `complaints`."""

    new: int
    acknowledged: int
    closed: int
    reopened: int = Field(description="Those of the new ones that came back.")
    overdue: int
    to_acknowledge: Times = Field(description="To the first acknowledging or closing.")
    to_close: Times = Field(description="To the last closing, of those that are closed.")


class PlaceFigures(Figures):
    state: str | None
    district: str | None = Field(description="Null for the unplaced ones.")
    block: str | None = Field(description="Among blocks, null for those that give none.")


class ViolationCounts(BaseModel):
    complaints: int = Field(description="Those that have it, perhaps among others.")
    as_gravest: int = Field(description="Those that have no graver one. These add up.")


class Grave(BaseModel):
    complaints: int
    critical: int
    high: int


class Source(Grave):
    """A school or a kitchen. It has a block or a district if all its complaints have that one."""

    id: str | None
    name: str | None
    state: str | None
    district: str | None
    block: str | None


class Ranking(BaseModel):
    """Together the three hold every grave complaint."""

    top: list[Source] = Field(description="Those with the most, and of equals the most critical.")
    others: Grave
    not_named: Grave


class IncidentCounts(BaseModel):
    incidents: int = 0
    new: int = 0
    acknowledged: int = 0
    closed: int = 0


class ListedIncident(BaseModel):
    id: str
    kind: str
    severity: Severity
    progress: Open[Progress]
    kitchen_id: str | None
    schools: list[str] = Field(description="The names, or else the codes, of those that reported.")
    state: str | None
    districts: list[str]
    first_day: date
    last_day: date
    complaints: int = Field(description="Those of this month and this place.")


class Report(BaseModel):
    """The complaints that were first reported in a month, as their cases stand at `as_of`."""

    month: str
    state: str | None
    district: str | None
    block: str | None
    as_of: datetime
    is_whole: bool = Field(description="False until the month is over.")
    total: Figures
    erased: int = Field(description="These are in no other figure.")
    levels: dict[str, Figures] = Field(description="Gravest first, then `unscored`.")
    days: dict[date, Counts]
    districts: list[PlaceFigures]
    blocks: list[PlaceFigures]
    violations: dict[str, ViolationCounts] = Field(description="Gravest first, then `none`.")
    outcomes: dict[str, Counts] = Field(description="Each outcome, `not_given` and `open`.")
    overdue: dict[str, Counts] = Field(description="`to_acknowledge` and `to_close`.")
    earlier_overdue: Counts = Field(description="Of earlier months, and in no other figure.")
    incidents: dict[str, IncidentCounts] = Field(description="By kind.")
    gravest_incidents: list[ListedIncident]
    kitchens: Ranking
    schools: Ranking

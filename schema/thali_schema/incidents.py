"""Complaints that together point to one cause."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from thali_schema.cases import Handling
from thali_schema.values import Open, Place
from thali_schema.words import Progress, Severity


class IncidentSchool(BaseModel):
    id: str | None = Field(None, description="Null if reports gave only its name.")
    name: str | None = None
    village: str | None = None
    block: str | None = None
    district: str | None = None
    reported: bool


class Incident(Handling):
    """The complaints, schools and progress are those of the places that the key may see."""

    id: str
    kind: Open[Literal["outbreak", "no_meals"]] = Field(
        description="Grave reports from one kitchen or school within days; or a school with no "
        "meal for 3 days running or 5 in a month."
    )
    severity: Severity
    kitchen_id: str | None
    school_ids: list[str] = Field(
        description="The schools that reported; for an outbreak, then the kitchen's other schools."
    )
    reporting_school_ids: list[str]
    schools: list[IncidentSchool] = Field(
        description="Those of `school_ids`, with their names, and any that has no code."
    )
    complaint_ids: list[str] = Field(description="Forwarded copies included, oldest first.")
    reports: int = Field(description="In all districts, with forwarded copies counted once.")
    complaints_elsewhere: int = Field(description="In places that the key may not see.")
    open_complaints: int = Field(description="Those that no officer has closed.")
    days_without_meal: int | None
    state: str | None
    districts: list[str]
    blocks: list[str]
    first_day: date
    last_day: date


class IncidentFilter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Place = None
    district: Place = None
    block: Place = None
    progress: Progress | None = None
    until: date | None = Field(
        None, ge=date(1995, 1, 1), le=date(9000, 1, 1), description="The latest `last_day`."
    )


class IncidentPage(BaseModel):
    incidents: list[Incident] = Field(
        description="Open ones first, by severity; then the latest news."
    )
    earlier: date | None = Field(description="Pass it as `until` for more; null on the last page.")

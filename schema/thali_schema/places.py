"""Where a complaint is from, as thali resolved it."""

from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field, model_validator

from thali_schema.cases import Seen
from thali_schema.values import Place, Request


class Unplaced(StrEnum):
    """Why a complaint is in no district for certain."""

    NO_PLACE = "no_place"
    UNKNOWN_NAME = "unknown_name"
    AMBIGUOUS = "ambiguous"
    CONFLICT = "conflict"


class ResolvedPlace(BaseModel):
    """What keys, filters, incidents and plots go by. Null is not known."""

    state: str | None = None
    district: str | None = None
    block: str | None = None
    school_id: str | None = None
    school_name: str | None = None
    kitchen_id: str | None = None


class Candidate(ResolvedPlace):
    village: str | None = None


class Candidates(BaseModel):
    candidates: list[Candidate] = Field(description="Schools first, the likeliest at the top.")


class PlaceChoice(Request):
    """An officer's word on where a complaint belongs. A listed school needs only its code."""

    state: Place = None
    district: Place = None
    block: Place = None
    school_id: Place = None
    seen: Seen = None

    @model_validator(mode="after")
    def _names_a_place(self) -> Self:
        if not (self.state or self.district or self.school_id):
            raise ValueError("give a state, a district or a school's code")
        return self

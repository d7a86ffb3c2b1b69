"""What a form's pickers offer: the names of places, and the schools of the school list."""

from pydantic import BaseModel, Field

from thali_schema.places import Candidate


class NamedPlace(BaseModel):
    state: str | None = None
    district: str | None = None
    block: str | None = None


class NamedPlaces(BaseModel):
    places: list[NamedPlace] = Field(description="In alphabetical order.")


class FoundSchools(BaseModel):
    schools: list[Candidate] = Field(description="The likeliest at the top.")

"""Complaints that resemble another."""

from pydantic import BaseModel, Field

from thali_schema.complaints import Complaint


class Neighbour(BaseModel):
    complaint: Complaint
    similarity: float = Field(description="The cosine of the fused vectors, up to 1.")
    same_text: bool = Field(description="The same words, apart from case and spacing.")
    same_photo: bool = Field(description="A photo is the same, if perhaps resized or saved again.")


class Neighbours(BaseModel):
    similar: list[Neighbour] = Field(description="Nearest first.")

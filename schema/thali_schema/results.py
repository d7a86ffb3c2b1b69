"""Scores, as pollers get them."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from thali_schema.values import Open
from thali_schema.words import Category, Modality, PartState, Severity


class PartResult(BaseModel):
    state: Open[PartState]
    influence: float = Field(0.0, description="This modality's share of the score, 0 to 1.")
    error: str | None = Field(None, exclude_if=lambda error: error is None)


class Violation(BaseModel):
    """One thing that a part of the complaint reports as wrong."""

    category: Open[Category]
    severity: Severity
    modality: Open[Modality]
    quote: str = Field(description="The words or the field that tell of it, or what a photo shows.")
    days: int | None = Field(
        None,
        exclude_if=lambda days: days is None,
        description="For `no_meals`: the school days without a meal, if the complaint states them.",
    )


class Result(BaseModel):
    """One immutable revision of a complaint's score. The highest revision counts."""

    complaint_id: str
    revision: int
    status: Open[Literal["provisional", "complete", "erased"]]
    severity: Severity | None = Field(description="Null when there is no usable evidence.")
    probabilities: dict[Severity, float] | None
    needs_review: bool
    urgent: bool = Field(description="The text has a word for illness, poison or a dead animal.")
    label: Severity | None = Field(description="A person's verdict, if one was given.")
    level: Severity | None = Field(
        default_factory=lambda given: given.get("label") or given.get("severity"),
        description="The level that counts, as the case had it at this revision.",
    )
    violations: list[Violation] = Field([], description="Gravest first; empty if nothing is wrong.")
    reasons: list[str]
    modalities: dict[Open[Modality], PartResult]
    model: str | None
    scored_at: datetime
    moved: bool = Field(
        False,
        exclude_if=lambda moved: not moved,
        description="With the status `erased`: it has only left the place of the poller's key.",
    )

    def as_erased(self) -> Self:
        """The same revision, with nothing left of what it says."""
        nothing = dict.fromkeys(("severity", "probabilities", "label", "level", "model"))
        absent = dict.fromkeys(self.modalities, PartResult(state=PartState.ABSENT))
        blank = {"needs_review": False, "urgent": False, "violations": [], "reasons": []}
        return self.model_copy(update={"status": "erased", "modalities": absent} | nothing | blank)


class FeedPage(BaseModel):
    results: list[Result]
    cursor: str = Field(description="Pass it as `after` to get what follows this page.")


class Found(BaseModel):
    results: list[Result] = Field(description="In the order asked, each complaint's once.")


class Revisions(BaseModel):
    results: list[Result] = Field(description="Oldest first.")

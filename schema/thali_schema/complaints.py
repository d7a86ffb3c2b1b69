"""Complaints, as they are sent, acknowledged, edited and read back."""

from datetime import datetime
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from thali_schema import limits
from thali_schema.cases import Case, Seen
from thali_schema.messages import Message, NewMessage, VoiceNote, as_messages
from thali_schema.places import ResolvedPlace, Unplaced
from thali_schema.problems import Problem
from thali_schema.reports import Month
from thali_schema.results import Result
from thali_schema.values import (
    ComplaintId,
    Metadata,
    MetadataChanges,
    Open,
    Photo,
    PhotoError,
    Place,
    Request,
    Scalar,
    Text,
)
from thali_schema.words import Category, Progress, Severity

Update: TypeAlias = Literal["if_same", "always"]
_NULL_IS_EMPTY = BeforeValidator(lambda items: [] if items is None else items)
Photos = Annotated[
    list[Photo],
    Field(max_length=limits.PHOTOS),
    _NULL_IS_EMPTY,
]
Sounds = Annotated[list[Photo], Field(max_length=limits.VOICE_NOTES), _NULL_IS_EMPTY]
Messages = Annotated[
    list[NewMessage],
    Field(max_length=limits.MESSAGES),
    BeforeValidator(as_messages),
    AfterValidator(lambda messages: [each for each in messages if each.text]),
]


class Submission(Request):
    """Some or all parts of one complaint."""

    id: ComplaintId | None = Field(None, description="The sender's own; made up if absent.")
    former_id: ComplaintId | None = Field(
        None, description="If the sender has a complaint under this ID alone, it is that one."
    )
    text: Text = None
    photos: Photos = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    photo_errors: list[PhotoError] = Field(
        default_factory=list,
        max_length=limits.PHOTOS,
        description="Why photos that belong to the complaint could not be sent, one cause each.",
    )
    messages: Messages = Field(
        default_factory=list, description="Further words. They add up, in any order."
    )
    audio: Sounds = Field(default_factory=list, description="Voice notes.")
    audio_errors: list[PhotoError] = Field(
        default_factory=list,
        max_length=limits.VOICE_NOTES,
        description="As `photo_errors`, for voice notes.",
    )
    reported_at: datetime | None = Field(
        None, description="When it was first reported, for archives; India's time if no zone."
    )
    update: Update | None = Field(
        None,
        description="Apply a text or field that differs from the stored one as an edit: `always`, "
        "or `if_same` when it is plainly the same record. Without it, that is a 409.",
    )

    @model_validator(mode="after")
    def _has_a_part(self) -> Self:
        said = self.text or self.messages or self.audio or self.audio_errors
        if not (said or self.photos or self.metadata or self.photo_errors):
            raise ValueError(
                "a complaint needs a text, a message, a photo, a voice note or metadata"
            )
        return self


class Batch(Request):
    complaints: list[Submission] = Field(max_length=limits.BATCH_COMPLAINTS)
    backfill: bool = Field(False, description="Yield to live work.")


class Receipt(BaseModel):
    """What became of one submission."""

    id: str | None = Field(description="Null only if it was refused without a usable ID.")
    outcome: Open[Literal["created", "updated", "repeat", "refused"]]
    edited: list[str] = Field(
        default_factory=list,
        exclude_if=lambda fields: not fields,
        description="With `update`, what was replaced: `text`, or `metadata.` and a field's name.",
    )
    held_back: list[str] = Field(
        default_factory=list,
        exclude_if=lambda fields: not fields,
        description="With `update`, what was not applied because that value was replaced before.",
    )
    status: int = Field(202, description="The HTTP status that it would get if sent alone.")
    problem: Problem | None = Field(None, description="Why it was refused.")
    result: Result | None = Field(None, description="With `wait`, for a key that may read it.")


class BatchReceipt(BaseModel):
    outcomes: list[Receipt] = Field(description="In the order sent.")


class Edit(Request):
    """A deliberate change. What is left out stays; null removes a text or a field."""

    text: Text = None
    metadata: MetadataChanges = Field(default_factory=dict)
    photos: Photos = Field(default_factory=list, description="If given, replaces all photos.")


class Label(Request):
    severity: Severity
    note: Text = None


class Labelling(Label):
    seen: Seen = None
    blind: bool | None = Field(
        None, description="Its author never saw the model's level, so it cannot lower `critical`."
    )


class Lookup(Request):
    ids: list[ComplaintId] = Field(max_length=limits.PAGE_ITEMS)


class PhotoInfo(BaseModel):
    n: int = Field(description="Its number in `…/photos/{n}`, from 0.")
    error: str | None


class OldValue(BaseModel):
    field: str = Field(description="`text`, or `metadata.` and a field's name.")
    value: Scalar
    replaced_at: datetime


class Complaint(BaseModel):
    id: str
    sender: str
    received_at: datetime
    reported_at: datetime | None = Field(None, description="Unless it was stated, as received.")
    text: str | None
    messages: list[Message] = Field(default_factory=list, description="Oldest first.")
    audio: list[VoiceNote] = Field(default_factory=list)
    photos: list[PhotoInfo]
    metadata: dict[str, Scalar]
    place: ResolvedPlace = Field(default_factory=ResolvedPlace)
    unplaced: Open[Unplaced] | None = Field(None, description="Why its district is in doubt.")
    urgent: bool
    label: Label | None
    case: Case
    edits: list[OldValue]
    result: Result | None = Field(description="The newest revision.")
    result_is_current: bool = Field(description="False until a result has seen the last change.")


class ComplaintFilter(Request):
    """Narrows a list of complaints; all given conditions must hold."""

    severity: Severity | None = Field(None, description="The case's level.")
    min_severity: Severity | None = Field(None, description="The case's level, at least.")
    category: Category | None = Field(None, description="It has a violation of this category.")
    progress: Progress | None = None
    overdue: bool | None = None
    needs_review: bool | None = None
    urgent: bool | None = None
    unplaced: bool | None = None
    state: Place = None
    district: Place = None
    block: Place = None
    school_id: Place = None
    kitchen_id: Place = None
    since: datetime | None = Field(None, description="Received at or after; UTC if no zone.")
    until: datetime | None = Field(None, description="Received before; UTC if no zone.")
    month: Month | None = Field(None, description="First reported in this month, in India.")


class ComplaintPage(BaseModel):
    complaints: list[Complaint] = Field(description="Newest first.")
    cursor: str | None = Field(description="Pass it as `after` for more; null on the last page.")

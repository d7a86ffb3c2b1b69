"""What a person goes on to write or say about one complaint."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from thali_schema.values import ComplaintId, Open, Request, Text
from thali_schema.words import PartState


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("is not a time at which a message was sent")
    moment = moment.replace(microsecond=moment.microsecond // 1000 * 1000)  # as SQLite keeps it
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class NewMessage(Request):
    id: ComplaintId | None = Field(None, description="The same ID and text again are a repeat.")
    text: Text
    at: Annotated[datetime, AfterValidator(_in_utc)] | None = Field(
        None, description="When it was written; UTC if no zone. Default: now."
    )


def as_messages(given: object) -> object:
    """A string stands for a message with that text, and one message for a list of it."""
    if given is None or isinstance(given, str | Mapping | NewMessage):
        given = [given] if given else []
    if not isinstance(given, Iterable):
        return given
    return [{"text": each} if isinstance(each, str) else each for each in given]


class Message(BaseModel):
    id: str | None
    text: str
    at: datetime


class VoiceNote(BaseModel):
    n: int = Field(description="Its number in `…/audio/{n}`, from 0.")
    state: Open[PartState]
    at: datetime
    seconds: float | None
    language: str | None
    transcript: str | None = Field(description="Empty if no speech was heard.")
    doubtful: bool = Field(description="The transcript may be wrong, so a person should listen.")
    error: str | None

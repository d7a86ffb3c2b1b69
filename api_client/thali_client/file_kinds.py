"""The two kinds of file that a complaint can have."""

from typing import NamedTuple

from thali_schema import limits


class FileKind(NamedTuple):
    noun: str
    field: str  # of a `Submission`
    errors_field: str
    most: int
    most_bytes: int

    @property
    def too_large(self) -> str:
        return f"is larger than {self.most_bytes // 2**20} MB"


PHOTO = FileKind("photo", "photos", "photo_errors", limits.PHOTOS, limits.PHOTO_BYTES)
VOICE_NOTE = FileKind("voice note", "audio", "audio_errors", limits.VOICE_NOTES, limits.SOUND_BYTES)
FILE_KINDS = (PHOTO, VOICE_NOTE)

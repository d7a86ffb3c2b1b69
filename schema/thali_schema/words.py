"""The closed sets of names. Imports nothing heavy, so that commands start quickly."""

from enum import StrEnum


class Severity(StrEnum):
    """How grave a complaint is, mildest first. Compare by `rank`, not as strings."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return LEVELS.index(self)


LEVELS = tuple(Severity)


class Modality(StrEnum):
    IMAGE = "image"
    TEXT = "text"
    METADATA = "metadata"


class Pool(StrEnum):
    """The workers of one queue."""

    IMAGE = "image"
    TEXT = "text"
    METADATA = "metadata"
    FUSION = "fusion"


class PartState(StrEnum):
    ABSENT = "absent"
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"


class Progress(StrEnum):
    """How far officers have got with a case or an incident."""

    NEW = "new"
    ACKNOWLEDGED = "acknowledged"
    CLOSED = "closed"

    @property
    def rank(self) -> int:
        return list(Progress).index(self)


class Outcome(StrEnum):
    """How a case or an incident ended."""

    RESOLVED = "resolved"
    REFERRED = "referred"
    UNFOUNDED = "unfounded"
    DUPLICATE = "duplicate"
    NOT_A_COMPLAINT = "not_a_complaint"


class Role(StrEnum):
    """What a key may do: send; read; send, read, label and edit; everything."""

    INGEST = "ingest"
    READ = "read"
    REVIEW = "review"
    ADMIN = "admin"

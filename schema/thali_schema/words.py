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


class Category(StrEnum):
    """A kind of violation, gravest first."""

    ILLNESS = "illness"
    INJURY = "injury"
    POISON_OR_ANIMAL = "poison_or_animal"
    CONTAMINATION = "contamination"
    SPOILED = "spoiled"
    NO_MEALS = "no_meals"
    DISCRIMINATION = "discrimination"
    THEFT = "theft"
    DANGER = "danger"
    BADLY_COOKED = "badly_cooked"
    QUANTITY_OR_MENU = "quantity_or_menu"
    HYGIENE = "hygiene"
    UNPAID_STAFF = "unpaid_staff"

    @property
    def severity(self) -> Severity:
        return _SEVERITY_OF[self]


CATEGORIES = tuple(Category)
_SEVERITY_OF = {
    category: severity
    for severity, names in {
        Severity.CRITICAL: "illness injury poison_or_animal",
        Severity.HIGH: "contamination spoiled no_meals discrimination theft danger",
        Severity.MEDIUM: "badly_cooked quantity_or_menu hygiene unpaid_staff",
    }.items()
    for category in map(Category, names.split())
}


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
    AUDIO = "audio"

    @property
    def is_optional(self) -> bool:
        """An installation that gets no such work needs no worker for it, nor its model."""
        return self is Pool.AUDIO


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

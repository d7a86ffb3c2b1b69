"""A complaint's row in memory, and the columns that follow from its inputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from operator import attrgetter

from thali.domain.places.rule import Place, Placement
from thali.domain.sections import whole_text
from thali.domain.text import fold, kitchen_code
from thali.store.scope import Scope
from thali_schema.values import Scalar, characters_in
from thali_schema.words import Outcome, Progress, Severity

PLACE_COLUMNS = ("state", "district", "block", "school_id", "kitchen_id", "place", "unplaced")


@dataclass(slots=True)
class CaseRow:
    """The columns that `thali.triage.case_rule` changes."""

    case_version: int
    progress: str
    level: int | None
    band: int | None
    waiting_since: datetime
    reopened: bool
    owner: str | None
    acknowledged_at: datetime | None
    outcome: str | None
    handled_severity: int | None
    label_outdated: bool
    earlier_severity: int | None
    resume_progress: str | None
    resume_since: datetime | None
    only_words_unread: bool
    quiet_changes: int


CASE_COLUMNS = tuple(each.name for each in fields(CaseRow))
case_of = attrgetter(*CASE_COLUMNS)


@dataclass(slots=True)
class ComplaintHead(CaseRow):
    """What a new revision needs of a complaint. `tables.py` explains the columns."""

    key: int
    id: str
    received_at: datetime
    urgent: bool
    severity: int | None
    categories: str
    missed_days: int
    outbreak_sign: int
    label: str | None
    erased: bool
    version: int
    scored_version: int
    revision: int
    reach: int
    now: datetime  # the database's clock when the row was read


@dataclass(slots=True)
class ComplaintRow(ComplaintHead):
    sender: str
    sender_state: str | None
    sender_district: str | None
    sender_block: str | None
    reported_at: datetime | None
    is_backfill: bool
    is_archive: bool
    text: str | None
    further_text: str | None
    metadata: dict[str, Scalar]
    state: str | None
    district: str | None
    block: str | None
    school_id: str | None
    kitchen_id: str | None
    place: dict[str, str] | None
    unplaced: str | None
    chosen_place: dict[str, str | None] | None
    label_note: str | None
    label_version: int | None

    @property
    def words(self) -> str | None:
        """Its text, messages and transcripts."""
        return whole_text(self.text, self.further_text)

    @property
    def first_reported(self) -> datetime:
        return self.reported_at or self.received_at

    @property
    def home(self) -> Scope:
        return Scope(self.sender_state, self.sender_district, self.sender_block)

    @property
    def area(self) -> Scope:
        return Scope(self.state, self.district, self.block)

    @property
    def resolved(self) -> Place:
        return Place(**self.place or {})

    @property
    def chosen(self) -> Place | None:
        return Place(**self.chosen_place) if self.chosen_place else None

    def put_at(self, placement: Placement) -> None:
        for name, value in place_columns(placement).items():
            setattr(self, name, value)

    @property
    def taught_level(self) -> Severity | None:
        """What training may learn from it. A label does not teach about graver, later words."""
        if self.progress == Progress.CLOSED and self.outcome == Outcome.NOT_A_COMPLAINT:
            return Severity.LOW
        label = Severity(self.label) if self.label else None
        is_current = label and (self.label_version == self.version or label.rank == self.level)
        return label if is_current else None


def case_values(row: ComplaintHead) -> dict[str, object]:
    return dict(zip(CASE_COLUMNS, case_of(row), strict=True), key=row.key)


def place_columns(placement: Placement) -> dict[str, object]:
    place = placement.place
    return {
        "state": fold(place.state),
        "district": fold(place.district),
        "block": fold(place.block),
        "school_id": fold(place.school_id),
        "kitchen_id": place.kitchen_id and kitchen_code(place.kitchen_id),
        "place": {name: value for name, value in zip(Place._fields, place, strict=True) if value},
        "unplaced": placement.unplaced,
    }


def size_of(text: str | None, metadata: Mapping[str, Scalar]) -> int:
    return len(text or "") + characters_in(metadata)


def inputs(
    text: str | None,
    metadata: Mapping[str, Scalar],
    urgent: bool,
    placement: Placement,
    old_values: Iterable[tuple[str, Scalar]] = (),
    further_text: str | None = None,
) -> dict[str, object]:
    """The columns that follow from a complaint's inputs."""
    size = size_of(text, metadata) + sum(len(str(value)) for _, value in old_values)
    size += 2 * len(further_text or "")  # they are in its messages too
    own = {"text": text, "further_text": further_text, "metadata": metadata}
    return own | {"size": size, "urgent": urgent} | place_columns(placement)

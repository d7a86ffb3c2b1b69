"""A school of the school list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from thali_schema.places import Candidate


@dataclass(frozen=True, slots=True)
class School:
    id: str
    name: str | None = None
    village: str | None = None
    block: str | None = None
    district: str | None = None
    state: str | None = None
    kitchen_id: str | None = None
    school_type: str | None = None

    def as_candidate(self) -> Candidate:
        return Candidate(
            state=self.state,
            district=self.district,
            block=self.block,
            village=self.village,
            school_id=self.id,
            school_name=self.name,
            kitchen_id=self.kitchen_id,
        )


class Match(NamedTuple):
    """The school that a name stands for. If that is in doubt, those that it may, best first."""

    school: School | None = None
    candidates: Sequence[School] = ()

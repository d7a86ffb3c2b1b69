"""What the reader makes of each row."""

from dataclasses import dataclass
from datetime import date, time, timedelta
from typing import NamedTuple, TypeAlias

from thali_schema.complaints import Submission

Cell: TypeAlias = str | bool | int | float | date | time | timedelta | None


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    submission: Submission
    label: str | None
    """The `severity` cell as it was typed."""
    warnings: tuple[str, ...] = ()
    """What was odd, and the causes in `submission.photo_errors`."""
    joins_earlier: bool = False
    """An earlier row has the same ID; this one adds parts to that complaint."""

    @property
    def id(self) -> str:
        assert self.submission.id is not None
        return self.submission.id


@dataclass(frozen=True, slots=True)
class Refusal:
    line: int
    cause: str


class Record(NamedTuple):
    """A row as its format gives it."""

    line: int
    cells: list[Cell]


def is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def as_text(cell: Cell) -> str:
    """The cell as a CSV of the same sheet would hold it."""
    if isinstance(cell, str):
        return cell.strip().replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return "" if cell is None else str(cell)


def quoted(cell: Cell) -> str:
    text = as_text(cell)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:60]}…'"

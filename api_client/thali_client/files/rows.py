"""What the reader makes of each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from types import MappingProxyType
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
    """What was odd, and the causes in `submission.photo_errors` and `audio_errors`."""
    joins_earlier: bool = False
    """An earlier row has the same ID; this one adds parts to that complaint."""
    sheet: str | None = None
    """Its sheet, if the workbook has several."""
    has_lasting_id: bool = False
    """A form tool gave the ID, so a changed row is the same record, edited."""
    former_id: str | None = None
    """The ID that version 0.1 gave this row, if that was another."""

    @property
    def where(self) -> str:
        return where(self.sheet, self.line)

    @property
    def id(self) -> str:
        assert self.submission.id is not None
        return self.submission.id


@dataclass(frozen=True, slots=True)
class Refusal:
    line: int
    cause: str
    sheet: str | None = None

    @property
    def where(self) -> str:
        return where(self.sheet, self.line)


class Record(NamedTuple):
    """A row as its format gives it."""

    line: int
    cells: list[Cell]
    merged: frozenset[int] = frozenset()
    """The columns whose cells come from a merged cell that began in an earlier row."""
    dittos: Mapping[int, Cell] = MappingProxyType({})
    """The marks that stood in the columns whose cells come from the row above."""
    district: str | None = None
    """That of the heading that it stands under."""

    def cell(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else None

    def unmerged(self) -> "Record":
        """With only the cells that the row itself holds."""
        if not self.merged:
            return self
        cells = [None if n in self.merged else c for n, c in enumerate(self.cells)]
        return self._replace(cells=cells, merged=frozenset())

    def as_typed(self) -> "Record":
        if not self.dittos:
            return self.unmerged()
        cells = [self.dittos.get(n, cell) for n, cell in enumerate(self.cells)]
        return Record(self.line, cells, self.merged).unmerged()


def where(sheet: str | None, line: int) -> str:
    return f"line {line}" if sheet is None else f"sheet {quoted(sheet)}, line {line}"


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

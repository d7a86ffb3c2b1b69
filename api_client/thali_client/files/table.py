"""The one shape that every file format is brought to."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

from thali_client.files.headers import Mapping, find_header, header_names
from thali_client.files.rows import Record, Refusal

Records: TypeAlias = Callable[[], Generator[Record | Refusal, None, None]]
"""Each call reads the file afresh, and leaves out blank rows."""

_TOP_ROWS = 25


@dataclass
class Table:
    header: Record
    records: Records
    notes: list[str] = field(default_factory=list)
    cells_can_shift: bool = False
    """Whether a row with another width than the header's may be out of line with it."""

    @property
    def headers(self) -> list[str]:
        return header_names(self.header)

    def body(self) -> Iterator[Record | Refusal]:
        return (record for record in self.records() if record.line > self.header.line)


def find_table(records: Records, mapping: Mapping) -> Table | None:
    """None if there are no rows at all."""
    with closing(records()) as rows:
        top = [row for row in islice(rows, _TOP_ROWS) if isinstance(row, Record)]
    if not top:
        return None
    table = Table(find_header(top, mapping), records)
    if table.header is not top[0]:
        table.notes.append(f"the header is line {table.header.line}; what is above it is skipped")
    return table

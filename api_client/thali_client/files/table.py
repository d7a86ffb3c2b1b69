"""The one shape that every file format is brought to."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeAlias

from thali_client.files.header_rows import Header, read_header
from thali_client.files.headers import Mapping, fold, header_names
from thali_client.files.merged_cells import Merge, filled_down
from thali_client.files.rows import Record, Refusal

Records: TypeAlias = Callable[[], Generator[Record | Refusal, None, None]]
"""Each call reads the file afresh, and leaves out blank rows."""

_TOP_ROWS = 25


@dataclass
class Table:
    header: Header
    records: Records
    notes: list[str] = field(default_factory=list)
    cells_can_shift: bool = False
    """Whether a row with another width than the header's may be out of line with it."""
    merges: Sequence[Merge] = ()
    name: str | None = None
    """Of its sheet, if there are several."""

    @property
    def headers(self) -> list[str]:
        return header_names(self.header.names)

    def column_named(self, wanted: str) -> int | None:
        headers = self.headers
        if wanted in headers:
            return headers.index(wanted)
        return next((n for n, header in enumerate(headers) if fold(header) == fold(wanted)), None)

    def body(self) -> Iterator[Record | Refusal]:
        last = self.header.names.line
        return filled_down((each for each in self.records() if each.line > last), self.merges)


def find_table(records: Records, mapping: Mapping, merges: Sequence[Merge] = ()) -> Table | None:
    """None if there are no rows at all."""
    with closing(records()) as rows:
        top = [row for row in islice(rows, _TOP_ROWS) if isinstance(row, Record)]
    if not top:
        return None
    table = Table(read_header(top, merges, mapping), records, merges=merges)
    first, last = table.header.rows[0].line, table.header.names.line
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    if first != top[0].line:
        table.notes.append(f"the header is {lines}; what is above it is skipped")
    elif first != last:
        table.notes.append(f"the header is {lines}")
    return table

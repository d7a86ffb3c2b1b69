"""Gives each row the cells that are merged over it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from thali_client.files.rows import Cell, Record, Refusal, is_blank


class Merge(NamedTuple):
    """Lines count from 1 and columns from 0. Both ends belong to it."""

    first_line: int
    last_line: int
    first_column: int
    last_column: int


def filled_down(
    records: Iterable[Record | Refusal], merges: Sequence[Merge]
) -> Iterator[Record | Refusal]:
    """A value goes down its first column only: the other columns mean something else."""
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        if merge.last_line > merge.first_line:
            starting.setdefault(merge.first_line, []).append(merge)
    held: dict[int, tuple[int, Cell]] = {}  # column → its last line and its value
    for record in records:
        if isinstance(record, Refusal) or not starting:
            yield record
            continue
        held = {n: each for n, each in held.items() if each[0] >= record.line}
        # LibreOffice keeps what a covered cell held before, and nothing typed is overwritten.
        merged = {
            n: value
            for n, (_, value) in held.items()
            if is_blank(record.cell(n)) or record.cell(n) == value
        }
        width = max([len(record.cells), *(n + 1 for n in merged)])
        cells = [merged.get(n, record.cell(n)) for n in range(width)]
        yield Record(record.line, cells, frozenset(merged))
        for merge in starting.get(record.line, ()):
            if not is_blank(value := record.cell(merge.first_column)):
                held[merge.first_column] = merge.last_line, value

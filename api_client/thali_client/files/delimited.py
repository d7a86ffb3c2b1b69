"""CSV and TSV."""

import csv
from collections import deque
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path

from thali_client.files.headers import header_score
from thali_client.files.options import ReadOptions
from thali_client.files.rows import Record, Refusal
from thali_client.files.table import Table, find_table


def open_delimited(path: Path, options: ReadOptions) -> Table | None:
    """Takes the separator that makes the most sense of the header."""
    separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    tables = [
        table
        for separator in separators
        if (table := find_table(partial(_records, path, options, separator), options.mapping))
    ]
    if not tables:
        return None
    best = max(tables, key=lambda table: header_score(table.header.names, options.mapping))
    best.cells_can_shift = True
    return best


def _records(
    path: Path, options: ReadOptions, separator: str
) -> Generator[Record | Refusal, None, None]:
    """A stray quotation mark costs its own line, and does not swallow the rows after it."""
    taken: list[str] = []  # the lines of the record being read
    again: deque[str] = deque()
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    with path.open(encoding=options.encoding, newline="") as file:

        def lines() -> Iterator[str]:
            while text := again.popleft() if again else file.readline():
                taken.append(text)
                yield text

        reader, line = parse(lines(), strict=True), 1
        while True:
            cells: list[str] = []
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                again.extendleft(reversed(taken[1:]))
                del taken[1:]
                reader = parse(lines(), strict=True)
                if len(taken[0]) >= csv.field_size_limit():
                    yield Refusal(line, "a cell is far longer than a complaint may be")
                elif separator == "\t":  # many writers of TSV never quote
                    cells = taken[0].rstrip("\r\n").split("\t")
                elif taken[0].count('"') % 2 == 0:
                    cells = next(parse(taken))
                else:
                    yield Refusal(line, 'a quotation mark (") is not closed')
            if "".join(cells).strip():
                yield Record(line, [*cells])
            line += len(taken)
            taken.clear()

"""XLSX."""

from collections.abc import Generator
from functools import partial
from pathlib import Path

import openpyxl

from thali_client.files.options import ReadOptions
from thali_client.files.rows import Record, Refusal, is_blank
from thali_client.files.table import Table, find_table


def open_workbook(path: Path, options: ReadOptions) -> Table | None:
    return find_table(partial(_records, path, options.sheet), options.mapping)


def _records(path: Path, name: str | None) -> Generator[Record | Refusal, None, None]:
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    sheet = book[name] if name else book.worksheets[0]
    for line, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if not all(map(is_blank, cells)):
            yield Record(line, list(cells))

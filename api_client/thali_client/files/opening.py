"""Opens a file of any format as tables."""

import glob
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from thali_client.errors import FileError
from thali_client.files.delimited import open_delimited
from thali_client.files.export_tools import repeat_link
from thali_client.files.headers import assign_fields, listed
from thali_client.files.json_lines import open_json_lines
from thali_client.files.options import ReadOptions
from thali_client.files.tab_districts import name_districts
from thali_client.files.table import Table, find_table
from thali_client.files.table_reader import TableReader
from thali_client.files.tabs import choose_tabs, reader_of_tab

if TYPE_CHECKING:
    from thali_client.files.xls_ods import CalamineWorkbook
    from thali_client.files.xlsx import XlsxWorkbook

_XLSX, _OTHER_WORKBOOKS = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods")
_NOT_READ = (".numbers", ".pdf", ".docx", ".parquet", ".zip", ".gz")


class Opened(NamedTuple):
    tabs: list[TableReader]
    repeats: list[TableReader]
    """Repeat groups, whose rows belong to those of `tabs`."""
    notes: list[str]


def open_file(path: Path, options: ReadOptions) -> Opened:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise FileError("it is not a regular file" if path.exists() else "no such file")
    if suffix in _NOT_READ:
        raise FileError(f"{suffix} files are not read; save it as XLSX, CSV or JSON Lines")
    if suffix in (*_XLSX, *_OTHER_WORKBOOKS) and path.stat().st_size:
        return _open_workbook(path, options)
    is_json = suffix in (".jsonl", ".ndjson", ".json")
    table = (open_json_lines if is_json else open_delimited)(path, options)
    if table is None:
        raise FileError("it is empty")
    first, *repeats = _readers([table, *_odk_repeats(path, table, options)], options)
    if "PARENT_KEY" in table.headers:
        first.notes.append("it is a repeat group; give the form's own file to have them joined")
    return Opened([first], repeats, [])


def _open_workbook(path: Path, options: ReadOptions) -> Opened:
    book = _workbook(path)
    names = [name for name, is_visible in book.is_visible.items() if is_visible]
    if options.sheet is not None:
        asked = [name for name in book.is_visible if name.casefold() == options.sheet.casefold()]
        if not asked:
            raise FileError(f"it has no sheet '{options.sheet}', only {listed([*book.is_visible])}")
        names = list(dict.fromkeys([asked[0], *names]))
    tables = {
        name: table
        for name in names
        if (table := find_table(partial(book.records, name), options.mapping, book.merges(name)))
    }
    if not tables or (options.sheet is not None and names[0] not in tables):
        raise FileError("it is empty")
    for name, table in tables.items():
        table.name = name if len(tables) > 1 else None
    if options.sheet is not None:
        tables = {n: t for n, t in tables.items() if n == names[0] or repeat_link(t.headers)}
    readers = dict(zip(_readers([*tables.values()], options), tables, strict=True))
    asked_for = [*readers][: None if options.sheet is None else 1]
    tabs = choose_tabs(asked_for, options.metadata_only)
    repeats = [
        each
        for each in readers
        if (link := repeat_link(each.headers))
        and any(link[1] in tab.headers and not repeat_link(tab.headers) for tab in tabs)
    ]
    name_districts({tab: readers[tab] for tab in tabs}, options)
    notes = []
    if options.sheet is None:
        if others := [name for each, name in readers.items() if each not in (*tabs, *repeats)]:
            notes.append(f"no complaints were found on {listed(others)}; see --sheet and --map")
        if hidden := [name for name in book.is_visible if name not in names]:
            notes.append(f"hidden sheets are skipped: {listed(hidden)}; see --sheet")
    return Opened(tabs, repeats, notes)


def _workbook(path: Path) -> "XlsxWorkbook | CalamineWorkbook":
    # Imported here, as openpyxl is slow to import.
    if path.suffix.lower() in _XLSX:
        from thali_client.files.xlsx import XlsxWorkbook

        return XlsxWorkbook(path)
    from thali_client.files.xls_ods import CalamineWorkbook

    return CalamineWorkbook(path)


def _readers(tables: list[Table], options: ReadOptions) -> list[TableReader]:
    for field, header in options.mapping:
        if header and all(table.column_named(header) is None for table in tables):
            headers = dict.fromkeys(name for table in tables for name in table.headers)
            assign_fields([*headers], [(field, header)])  # refuses it, and suggests another
    return [reader_of_tab(table, options) for table in tables]


def _odk_repeats(path: Path, table: Table, options: ReadOptions) -> list[Table]:
    """ODK puts the repeat group `problems` of `form.csv` in `form-problems.csv`."""
    if "KEY" not in table.headers or "PARENT_KEY" in table.headers:
        return []
    repeats = []
    for sibling in sorted(path.parent.glob(f"{glob.escape(path.stem)}-*.csv")):
        # Yesterday's export may lie here too, as form-old.csv with its form-old-problems.csv.
        group = sibling.stem.removeprefix(f"{path.stem}-").split("-")
        owners = ["-".join([path.stem, *group[:n]]) + ".csv" for n in range(1, len(group))]
        if sibling.is_file() and not any(_is_form(path.with_name(n), options) for n in owners):
            repeat = open_delimited(sibling, options)
            if repeat and "PARENT_KEY" in repeat.headers:
                repeat.name = sibling.name
                repeats.append(repeat)
    return repeats


def _is_form(path: Path, options: ReadOptions) -> bool:
    table = open_delimited(path, options) if path.is_file() else None
    return table is not None and "PARENT_KEY" not in table.headers

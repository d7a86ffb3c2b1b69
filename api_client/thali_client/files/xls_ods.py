"""XLS, XLSB and ODS, read by calamine."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

import python_calamine as calamine

from thali_client.errors import FileError
from thali_client.files.merged_cells import Merge
from thali_client.files.rows import Cell, Record, Refusal, is_blank

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class CalamineWorkbook:
    def __init__(self, path: Path) -> None:
        self._kind = path.suffix[1:].upper()
        with self._damage_explained(), path.open("rb") as file:
            # By its content, as portals give XLSX files the name of XLS.
            with calamine.CalamineWorkbook.from_filelike(file) as book:
                self.is_visible = {
                    sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
                    for sheet in book.sheets_metadata
                    if sheet.typ == calamine.SheetTypeEnum.WorkSheet
                }
                self._sheets = {
                    name: book.get_sheet_by_name(name, load_merged_cells=self._kind != "ODS")
                    for name in self.is_visible
                }
            self._ods_merges = _ods_merges(path) if self._kind == "ODS" else None

    def records(self, name: str) -> Generator[Record | Refusal, None, None]:
        sheet = self._sheets[name]
        if sheet.start is None:
            return
        margin: list[Cell] = [None] * sheet.start[1]  # its rows begin at the first used column
        for line, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
            if row.count(None) < len(row):
                cells = margin + [_cell(cell) for cell in row]
                while cells and cells[-1] is None:
                    cells.pop()
                if cells:
                    yield Record(line, cells)

    def merges(self, name: str) -> list[Merge]:
        if self._ods_merges is not None:
            return self._ods_merges.get(name, [])
        return [
            Merge(top + 1, end + 1, left, right)
            for (top, left), (end, right) in self._sheets[name].merged_cell_ranges
        ]

    @contextmanager
    def _damage_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException as error:  # a panic of the library is no `Exception`
            if "limit" in str(error).lower():
                raise FileError(
                    "a sheet reaches too far; delete its stray cells, or save it as XLSX"
                ) from error
            raise FileError(
                f"it is damaged, locked with a password or not an {self._kind} workbook; "
                "open it in a spreadsheet program and save it as XLSX"
            ) from error


def _cell(cell: Cell | calamine.CellError) -> Cell:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if is_blank(cell) else cell


def _ods_merges(path: Path) -> dict[str, list[Merge]]:
    """calamine does not give those of ODS."""
    merges: dict[str, list[Merge]] = {}
    found: list[Merge] = []
    line = 1
    with ZipFile(path) as book, book.open("content.xml") as content:
        for _, element in iterparse(content):
            if element.tag == f"{_TABLE}table":
                merges[element.get(f"{_TABLE}name", "")], found, line = found, [], 1
            elif element.tag == f"{_TABLE}table-row":
                n = 0
                for cell in element:
                    down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                    if down > 1 or across > 1:
                        found.append(Merge(line, line + down - 1, n, n + across - 1))
                    n += _count(cell, "columns-repeated")
                line += _count(element, "rows-repeated")
                element.clear()
    return merges


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))

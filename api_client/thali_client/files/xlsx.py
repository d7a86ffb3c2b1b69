"""XLSX. openpyxl reads the structure; cells are streamed here, as it would keep every text.

calamine, which reads the other workbooks, holds a whole sheet in memory with its empty cells,
and drops a text that a program stored as a formula.
"""

import re
import weakref
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import BadZipFile, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils.cell import column_index_from_string, coordinate_to_tuple
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS

from thali_client.errors import FileError
from thali_client.files.merged_cells import Merge
from thali_client.files.rows import Cell, Record, Refusal, is_blank
from thali_client.files.scratch import scratch_database

_NS = f"{{{SHEET_MAIN_NS}}}"
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+):([A-Z]+\d+)["']""")
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)


class XlsxWorkbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._texts = scratch_database("CREATE TABLE texts (n INTEGER PRIMARY KEY, text TEXT);")
        weakref.finalize(self, self._texts.close)
        with _damage_explained(), path.open("rb") as file:
            reader: Any = ExcelReader(file, read_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            sheets = list(reader.parser.find_sheets())
            self._parts = {sheet.name: link.target for sheet, link in sheets}
            self.is_visible = {sheet.name: sheet.state in (None, "visible") for sheet, _ in sheets}
            self._epoch = reader.wb.epoch
            styles: Any = Stylesheet()  # its published types lack what is used here
            if ARC_STYLE in reader.valid_files:
                styles = styles.from_tree(fromstring(reader.archive.read(ARC_STYLE)))
            self._dates, self._durations = styles.date_formats, styles.timedelta_formats
            if shared := reader.package.find(SHARED_STRINGS):
                with reader.archive.open(shared.PartName.lstrip("/")) as part:
                    texts = enumerate(map(_rich_text, _children(part, "sst")))
                    self._texts.executemany("INSERT INTO texts VALUES (?, ?)", texts)

    def records(self, name: str) -> Generator[Record | Refusal, None, None]:
        with self._part(name) as part:
            line = 0
            for row in _children(part, "sheetData"):
                line = int(row.get("r", line + 1))
                cells: list[Cell] = []
                column = 0
                for element in row.findall(f"{_NS}c"):
                    letters = element.get("r", "").rstrip("0123456789")
                    column = column_index_from_string(letters) if letters else column + 1
                    if not is_blank(cell := self._cell(element)):
                        cells += [None] * (column - 1 - len(cells)) + [cell]
                if cells:
                    yield Record(line, cells)

    def merges(self, name: str) -> list[Merge]:
        """They are listed after the last row, and searching is far quicker than parsing."""
        found: set[tuple[bytes, bytes]] = set()
        with self._part(name) as part:
            chunk = b""
            while more := part.read(2**18):
                chunk = chunk[-100:] + more
                found.update(_MERGE.findall(chunk))
            corners = [[coordinate_to_tuple(cell.decode()) for cell in pair] for pair in found]
        return [Merge(top, end, left - 1, right - 1) for (top, left), (end, right) in corners]

    @contextmanager
    def _part(self, name: str) -> Iterator[IO[bytes]]:
        with _damage_explained(), ZipFile(self._path) as book, book.open(self._parts[name]) as part:
            yield part

    def _cell(self, element: Element) -> Cell:
        kind, value = element.get("t", "n"), element.findtext(f"{_NS}v")
        if kind == "inlineStr":
            return "".join(map(_rich_text, element.findall(f"{_NS}is")))
        if not value:
            # Programs store a text that starts with "=" as a formula that was never calculated.
            formula = element.findtext(f"{_NS}f")
            return f"={formula}" if formula and kind != "str" else None
        if kind == "s":
            found = self._texts.execute("SELECT text FROM texts WHERE n = ?", (int(value),))
            return str(found.fetchone()[0])
        if kind == "b":
            return value in ("1", "true")
        if kind != "n":
            return value
        style = int(element.get("s", 0))
        if style in self._dates:
            with suppress(OverflowError, ValueError):
                moment: Cell = from_excel(float(value), self._epoch, style in self._durations)
                return moment
        return int(value) if value.isdecimal() else float(value)


def _children(part: IO[bytes], parent_tag: str) -> Iterator[Element]:
    """Each whole child of one element, forgotten once it is used."""
    parent, depth, tag = None, 0, _NS + parent_tag
    for event, element in iterparse(part, ("start", "end")):
        if parent is None:
            parent = element if element.tag == tag else None
        elif element is parent:
            return
        else:
            depth += 1 if event == "start" else -1
            if depth == 0:
                yield element
                parent.remove(element)


def _rich_text(element: Element) -> str:
    runs = (element, *element.findall(f"{_NS}r"))
    text = "".join(run.findtext(f"{_NS}t", "") for run in runs)
    return _ESCAPED_CONTROL.sub(lambda found: chr(int(found[1], 16)), text)


@contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError) as e:
        raise FileError("it is damaged, locked with a password or not an XLSX workbook") from e

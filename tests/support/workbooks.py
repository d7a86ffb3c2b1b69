"""Writes workbooks. Each keyword is a sheet's name, with its rows."""

import io
import zipfile
from collections.abc import Iterable
from datetime import date, datetime, time
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
from openpyxl.utils.cell import range_boundaries

_XMLNS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_XMLNS}/spreadsheetml/2006/main"'
_LINKS = f"{_XMLNS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def workbook(merges=None, hidden=(), **sheets) -> bytes:
    """`merges` has ranges such as "A2:A3" for each sheet's name."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        page.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            page.append(row)
        for cells in (merges or {}).get(name, ()):
            page.merge_cells(cells)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def xls_workbook(merges=None, hidden=(), **sheets) -> bytes:
    import xlwt

    book = xlwt.Workbook()
    formats = {date: "dd/mm/yyyy", datetime: "dd/mm/yyyy hh:mm", time: "hh:mm"}
    styles = {kind: xlwt.easyxf(num_format_str=each) for kind, each in formats.items()}
    for name, rows in sheets.items():
        page = book.add_sheet(name, cell_overwrite_ok=True)
        page.visibility = int(name in hidden)
        for cells in (merges or {}).get(name, ()):
            left, top, right, end = range_boundaries(cells)
            page.merge(top - 1, end - 1, left - 1, right - 1)
        for line, row in enumerate(rows):
            for n, cell in enumerate(row):
                page.write(line, n, cell, styles.get(type(cell), xlwt.Style.default_style))
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def ods_workbook(merges=None, hidden=(), **sheets) -> bytes:
    tables = ""
    for name, rows in sheets.items():
        spans = {
            (top, left): f'table:number-rows-spanned="{end - top + 1}" '
            f'table:number-columns-spanned="{right - left + 1}"'
            for left, top, right, end in map(range_boundaries, (merges or {}).get(name, ()))
        }
        style = "hidden" if name in hidden else "shown"
        tables += f'<table:table table:name="{name}" table:style-name="{style}">'
        for line, row in enumerate(rows, 1):
            cells = (_ods_cell(c, spans.get((line, n), "")) for n, c in enumerate(row or [None], 1))
            tables += f"<table:table-row>{''.join(cells)}</table:table-row>"
        tables += "</table:table>"
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text", "style", "manifest")
    )
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:automatic-styles>"
            '<style:style style:name="hidden" style:family="table">'
            '<style:table-properties table:display="false"/></style:style>'
            f"</office:automatic-styles><office:body><office:spreadsheet>{tables}"
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return saved.getvalue()


def _ods_cell(cell, span: str) -> str:
    if cell is None:
        return "<table:table-cell/>"
    if isinstance(cell, str):
        lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in cell.split("\n"))
        return f'<table:table-cell {span} office:value-type="string">{lines}</table:table-cell>'
    if isinstance(cell, bool):
        value = f'"boolean" office:boolean-value="{str(cell).lower()}"'
    elif isinstance(cell, date):
        value = f'"date" office:date-value="{cell.isoformat()}"'
    elif isinstance(cell, time):
        value = f'"time" office:time-value="{cell:PT%HH%MM%SS}"'
    else:
        value = f'"float" office:value="{cell}"'
    return f"<table:table-cell {span} office:value-type={value}/>"


def write_workbook(path: Path, texts: Iterable[str], rows: Iterable[str]) -> None:
    """With one table of shared texts, as Excel saves. Both arguments are XML."""
    parts = {
        "[Content_Types].xml": [
            f'<Types xmlns="{_XMLNS}/package/2006/content-types">'
            f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/texts.xml" ContentType="{_TYPE}.sharedStrings+xml"/></Types>'
        ],
        "xl/workbook.xml": [
            f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
            '<sheets><sheet name="Data" sheetId="1" r:id="a"/></sheets></workbook>'
        ],
        "xl/_rels/workbook.xml.rels": [
            f'<Relationships xmlns="{_XMLNS}/package/2006/relationships">'
            f'<Relationship Id="a" Type="{_LINKS}/worksheet" Target="sheet.xml"/></Relationships>'
        ],
        "xl/texts.xml": chain([f"<sst {_MAIN}>"], (f"<si>{t}</si>" for t in texts), ["</sst>"]),
        "xl/sheet.xml": chain(
            [f"<worksheet {_MAIN}><sheetData>"],
            (f"<row>{row}</row>" for row in rows),
            ["</sheetData></worksheet>"],
        ),
    }
    with zipfile.ZipFile(path, "w") as book:
        for name, pieces in parts.items():
            with book.open(name, "w") as part:
                part.writelines(piece.encode() for piece in pieces)

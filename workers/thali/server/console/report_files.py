"""The monthly report as a file: a workbook to send up, CSV and JSON for programs, and text."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from thali.domain.places.area import TIERS
from thali.server.console import report_tables
from thali.server.console.language import Language
from thali.server.console.report_tables import WORDED, Row, Table, in_words, word
from thali_client.spreadsheets import BYTE_ORDER_MARK, inert, printable
from thali_schema.reports import Report

if TYPE_CHECKING:
    from openpyxl import Workbook

_LONGEST_SHEET_NAME = 31
_WIDEST_CELL = 48  # in a terminal


def file_name(report: Report) -> str:
    """In ASCII, as a header needs it."""
    place = report.block or report.district or report.state or ""
    return "-".join(["report", report.month, *re.findall("[a-z0-9]+", place.lower())[:5]])


def _json(report: Report, _: Language) -> bytes:
    return report.model_dump_json().encode() + b"\n"


def _csv(report: Report, t: Language) -> bytes:
    """All tables under one header, in the API's words, for a filter or a program."""
    tables = report_tables.tables(report, t)
    measures = (column for table in tables for column in table.columns)
    columns = [*dict.fromkeys(("table", "month", "name", *TIERS, "id", *measures))]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    # In every row, so that the files of several months and places can be stacked.
    about = {"month": report.month} | {tier: inert(getattr(report, tier)) for tier in TIERS}
    notes = inert(" ".join(report_tables.notes(report, t)))
    writer.writerow(about | {"table": "report", "name": notes})
    for table in tables:
        for row in (*table.rows, *table.footer):
            cells = {column: row.get(column) for column in table.columns}
            cells |= {each: inert(row[each]) for each in (*TIERS, "id") if row.get(each)}
            name = row.get("code") or inert(row["name"])
            writer.writerow(about | cells | {"table": table.code, "name": name})
    return (BYTE_ORDER_MARK + text.getvalue()).encode()


def _xlsx(report: Report, t: Language) -> bytes:
    from openpyxl import Workbook  # slow to import, and seldom needed

    book, file = Workbook(write_only=True), io.BytesIO()
    title = " · ".join((t("Monthly report"), *report_tables.heading(report, t)))
    for table in report_tables.tables(report, t):
        _add_sheet(book, table, [title, *report_tables.notes(report, t)], t)
    book.save(file)
    return file.getvalue()


def _add_sheet(book: "Workbook", table: Table, about: list[str], t: Language) -> None:
    """Each sheet says what it is of, since it may be printed alone."""
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(table.title.replace(":", ",")[:_LONGEST_SHEET_NAME])
    columns = ["name", *table.places, *table.columns]

    def cell(value: Any, *, bold: bool = False, wraps: bool = False) -> Any:
        value = printable(value) or None if isinstance(value, str) else value
        is_code = isinstance(value, str) and value[0] in "=#"  # of a formula, or an error
        if not (bold or is_code):
            return value
        made = WriteOnlyCell(sheet, value)
        if is_code:
            made.data_type = "s"
        if bold:
            made.font, made.alignment = Font(bold=True), Alignment(wrap_text=wraps)
        return made

    def value(row: Row, column: str) -> object:
        found = row.get(column)
        if found is not None and column.endswith("_seconds"):
            return round(found / 3600, 2)
        return word(found, t) if found and column in WORDED else found

    def header(column: str) -> str:
        name = table.subject if column == "name" else word(column, t)
        return t("{figure} (hours)", figure=name) if column.endswith("_seconds") else name

    for n, column in enumerate(columns, 1):
        width = 36 if column == "name" else 20 if column in table.places else 15
        sheet.column_dimensions[get_column_letter(n)].width = width
    sheet.freeze_panes, sheet.print_title_rows = "B5", "4:4"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.append([cell(f"{table.title} · {about[0]}", bold=True)])
    sheet.append([cell(" ".join(about[1:]))])
    sheet.append([cell(table.note or None)])
    sheet.append([cell(header(column), bold=True, wraps=True) for column in columns])
    for rows, bold in ((table.rows, False), (table.footer, True)):
        for row in rows:
            sheet.append([cell(value(row, column), bold=bold) for column in columns])


def _text(report: Report, t: Language) -> bytes:
    lines = [" · ".join((t("Monthly report"), *report_tables.heading(report, t)))]
    lines += report_tables.notes(report, t)
    for table in report_tables.tables(report, t, shortened=True):
        if table.rows:
            lines += ["", table.title, *filter(None, [table.note]), *_aligned(table, t)]
    return "".join(printable(line).rstrip() + "\n" for line in lines).encode()


def _aligned(table: Table, t: Language) -> Iterator[str]:
    names = ["name", *table.places]
    columns = []
    for column in (*names, *table.columns):
        header = table.subject if column == "name" else word(column, t)
        cells = [in_words(row, column, t) for row in (*table.rows, *table.footer)]
        cells = [c if len(c) <= _WIDEST_CELL else c[: _WIDEST_CELL - 1] + "…" for c in cells]
        columns.append(
            (textwrap.wrap(header, 15), cells, str.ljust if column in names else str.rjust)
        )
    height = max(len(header) for header, _, _ in columns)
    filled = []
    for lines, cells, align in columns:
        whole = [""] * (height - len(lines)) + lines + cells
        width = max(map(len, whole))
        filled.append([align(each, width) for each in whole])
    return map("  ".join, zip(*filled, strict=True))


class Kind(NamedTuple):
    write: Callable[[Report, Language], bytes]
    ending: str
    media_type: str


KINDS = {
    "json": Kind(_json, ".json", "application/json"),
    "csv": Kind(_csv, ".csv", "text/csv"),
    "xlsx": Kind(
        _xlsx, ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    ),
    "text": Kind(_text, ".txt", "text/plain"),
}

"""Chooses the sheets of a workbook that hold complaints."""

import re
from collections.abc import Sequence
from dataclasses import replace

from thali_client.files.export_tools import repeat_link
from thali_client.files.headers import CONTENT, fold, holds_complaints
from thali_client.files.options import ReadOptions
from thali_client.files.rows import Record
from thali_client.files.table import Table
from thali_client.files.table_reader import TableReader

_LETTER = re.compile(r"[^\W\d_]")
_ABOUT_COMPLAINTS = re.compile(
    r"\b(summary|abstract|totals?|pivot\w*|dashboard|charts?|stats|statistics|look ?ups?|choices"
    r"|survey|settings|options|codes|codebook|categories|legend|dropdowns?|dictionary"
    r"|instructions?|read ?me|help|about|cover|index|template)\b|सारांश|निर्देश|गोशवारा"
)


def reader_of_tab(table: Table, options: ReadOptions) -> TableReader:
    """Each sheet has its own columns, so `--map` holds only where its header is."""
    mapping = [
        (field, header)
        for field, header in options.mapping
        if not header or table.column_named(header) is not None
    ]
    return TableReader(table, replace(options, mapping=mapping))


def choose_tabs(tabs: Sequence[TableReader], metadata_only: bool) -> list[TableReader]:
    """In doubt a sheet is read. If none has complaints, the first is given, to be explained."""
    links = {link[1] for tab in tabs if (link := repeat_link(tab.headers))}
    tabs = [tab for tab in tabs if not repeat_link(tab.headers)] or tabs
    usable = [
        tab
        for tab in tabs
        if links.intersection(tab.headers)
        or (holds_complaints(tab.fields) and not _counts_complaints(tab))
        or (metadata_only and tab.columns_of("school_id"))
    ]
    # A cover sheet's lone title or remark can look like a header.
    wide = [tab for tab in usable if _width(tab) > 1 or tab.headers[-1] in CONTENT]
    texts = {tab.headers[n] for tab in wide for n in tab.roles["text"]}
    usable = [tab for tab in usable if tab in wide or tab.headers[-1] in texts] or usable
    plain = [tab for tab in usable if not _ABOUT_COMPLAINTS.search(fold(tab.name or ""))]
    sure = [tab for tab in plain if tab.columns_of(*CONTENT)] or plain or usable or tabs[:1]
    layouts = [tab.headers for tab in sure]
    return [
        tab
        for tab in tabs
        if tab in sure
        or tab.headers in layouts
        or (tab in plain and tab.columns_of("id", "school_id", "school_name"))
        or (tab in usable and _is_register(tab))
    ]


def _width(tab: TableReader) -> int:
    return sum(map(bool, tab.headers))


def _is_register(tab: TableReader) -> bool:
    names_a_school = tab.columns_of("school_id", "school_name")
    has_cases = tab.roles["id"] and tab.columns_of("district", "meal_date", "children_ill")
    return bool(tab.roles["text"] and (names_a_school or has_cases))


def _counts_complaints(tab: TableReader) -> bool:
    """Whether its "Complaints" are numbers, as in a summary."""
    if not tab.roles["text"] or tab.columns_of("id", "photo", "audio"):
        return False
    if tab.columns_of("school_id", "school_name") and tab.columns_of("children_ill"):
        return False
    has_numbers = False
    for record in tab.table.body():
        if isinstance(record, Record) and (text := tab.role("text", record)):
            if "??" in text or (_LETTER.search(text) and not re.match(r"=\w+\(", text)):
                return False
            has_numbers = True
    return has_numbers

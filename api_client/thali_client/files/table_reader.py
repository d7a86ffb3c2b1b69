"""Reads the cells of one table by what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product

from thali_client.files import lost_letters
from thali_client.files.attachments import PHOTO_NAME, SOUND_NAME, file_names
from thali_client.files.carried_down import CarriedDown
from thali_client.files.columns import NO_VALUE, SHEET_ERRORS, Column, unused_name
from thali_client.files.export_tools import direction_column, is_outgoing, tool_of
from thali_client.files.headers import ROLES, assign_fields, is_never_metadata, listed
from thali_client.files.made_ids import MadeIds
from thali_client.files.options import ReadOptions
from thali_client.files.parts import Parts
from thali_client.files.rows import Record, Refusal, as_text, is_blank, quoted
from thali_client.files.table import Table
from thali_client.files.voice_notes import add_voice_notes
from thali_schema.dates import DateOrder

_FILE_NAMES = {"photo": PHOTO_NAME, "audio": SOUND_NAME}
_ROWS_SEARCHED_FOR_FILES = 1_000
_PLACES = ("school_id", "school_name", "district")
_HEADING = re.compile(r"(district|block|जिला|प्रखंड) ?[:-].*|\S+ (district|block|जिला|प्रखंड)", re.I)
_TOTAL = re.compile("total|कुल|योग", re.IGNORECASE)
_LONGEST_HEADING_WORDS = 10


class TableReader:
    """Show it each record with `observe`, call `settle`, then ask for each record's `parts`."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.name, self.headers = table, table.name, table.headers
        self.options = options
        self.notes = list(table.notes)
        self.district: str | None = None
        """Of all its rows, where no column gives it."""
        self.tool = tool_of(self.headers)
        self.has_lasting_ids = False
        self.fields = assign_fields(self.headers, options.mapping)
        bookkeeping = self._apply_tool()
        self.roles = {role: self.columns_of(role) for role in ROLES}
        self.notes += [
            f"column {quoted(self.headers[n])} is read as {field}"
            for n, field in self.fields.items()
            if self.headers[n].lower().removeprefix("metadata/") not in (field, f"{field}s")
        ]
        self._columns: dict[int, Column] = {}
        self._names = set(self.fields.values()) - set(ROLES)
        for n, header in enumerate(self.headers):
            if n in bookkeeping or self.fields.get(n) in ROLES:
                continue
            if n not in self.fields and is_never_metadata(header):
                self.notes.append(f"column {quoted(header)} is left out")
            else:
                self._add_column(n, header)
        self.made_ids = MadeIds(table, options, self._columns)
        self._direction = direction_column(self.headers)
        self._counts_of_ill = self._parts_of_count()
        self._skipped: Counter[str] = Counter()
        self._first_skipped: dict[str, str] = {}

    def columns_of(self, *fields: str) -> list[int]:
        return [n for n, field in self.fields.items() if field in fields]

    def under(self, header: str, record: Record) -> str:
        """Empty if there is no such column."""
        return as_text(record.cell(self.headers.index(header))) if header in self.headers else ""

    def role(self, role: str, record: Record, warnings: list[str] | None = None) -> str:
        """The role's cells, one on each line."""
        texts = []
        for n in self.roles[role]:
            text = as_text(record.cell(n))
            if text not in SHEET_ERRORS and text.lower() not in NO_VALUE:
                texts.append(text)
            elif text in SHEET_ERRORS and warnings is not None:
                warnings.append(f"{self.headers[n]}: the spreadsheet error {text} is left out")
        return "\n".join(dict.fromkeys(texts))  # RapidPro gives each answer twice

    def place(self, record: Record) -> list[str]:
        return [as_text(record.cell(n)) for field in _PLACES for n in self.columns_of(field)]

    def complaints(self) -> Iterator[list[Record] | Refusal]:
        """The rows of each complaint: one, unless its ID or its text is merged over several."""
        rows: list[Record] = []
        for record in self._records():
            if rows and isinstance(record, Record) and self._belongs_with(record, rows[0]):
                rows.append(record)
                continue
            if rows:
                yield rows
            rows = [record] if isinstance(record, Record) else []
            if isinstance(record, Refusal):
                yield replace(record, sheet=self.name)
        if rows:
            yield rows

    def observe(self, record: Record) -> None:
        while not self.table.cells_can_shift and len(self.headers) < len(record.cells):
            self._add_column(len(self.headers), "")
            self.made_ids.add_column(len(self.headers))
            self.headers.append("")
        for columns in (self._columns, self.made_ids.own_columns):
            for n, column in columns.items():
                column.observe(record.cell(n), record.line)

    def date_orders(self) -> set[tuple[str, DateOrder]]:
        return {(c.header, order) for c in self._columns.values() for order in c.orders_shown}

    def settle(self, orders: Mapping[str, DateOrder]) -> None:
        """`orders` are those that a header's dates have on the workbook's other sheets."""
        marks = {column.mark_shown for column in self._columns.values()} - {None}
        mark = marks.pop() if len(marks) == 1 else None
        for column in self._columns.values():
            self.notes += column.settle(self.options, mark, orders.get(column.header))
        self.made_ids.settle(self.options, mark, orders)
        self.notes += [
            f"{what} skipped: {count:,} ({self._first_skipped[what]})"
            for what, count in self._skipped.items()
        ]

    def parts(self, record: Record) -> Parts:
        warnings: list[str] = []
        missing = len(self.headers) - len(record.cells)
        if missing > 0 and self.table.cells_can_shift and any(self.headers[-missing:]):
            warnings.append(f"it has {len(record.cells)} cells for {len(self.headers)} headers")
        label, text, photos = (
            self.role(r, record, warnings) for r in ("severity", "text", "photo")
        )
        parts = Parts(text, file_names(photos), {}, label, warnings)
        lost = ["the text"] if lost_letters.has_lost_words(text) else []
        for n, column in self._columns.items():
            value = column.value(record.cell(n), warnings)
            if isinstance(value, str) and lost_letters.has_lost_words(value):
                lost.append(quoted(column.header))
                if n in self.fields and lost_letters.is_all_lost(value):
                    continue  # or it would be a place that is called ????
            if value is not None:
                parts.metadata[column.field] = value
        if lost:
            cause = f"letters were saved as question marks in {' and '.join(lost)}"
            warnings.append(f"{cause}; {lost_letters.CURE}")
        if ("audio", "") not in self.options.mapping:
            add_voice_notes(parts, self.role("audio", record, warnings))
        if self._counts_of_ill:
            self._add_up_ill(parts)
        if district := self._district_above(record):
            parts.metadata.setdefault("district", district)
        return parts

    def _district_above(self, record: Record) -> str | None:
        """Its heading's, or else its sheet's."""
        return (
            None if ("district", "") in self.options.mapping else record.district or self.district
        )

    def _apply_tool(self) -> set[int]:
        """Takes the tool's ID and its files, and returns the columns to leave out."""
        if not (tool := self.tool):
            return set()
        headers, fields, mapping = self.headers, self.fields, self.options.mapping
        mapped = {self.table.column_named(header) for _, header in mapping if header}
        own = {n for n, h in enumerate(headers) if tool.keeps_for_itself(h, headers)} - mapped
        for n in own:
            fields.pop(n, None)
        lasting = [headers.index(header) for header in tool.ids if header in headers]
        if lasting and "id" not in {*fields.values(), *dict(mapping)}:
            fields[lasting[0]] = "id"
        self.has_lasting_ids = any(fields.get(n) == "id" for n in lasting)
        if tool.folders:  # a question that asks for a file has any wording
            taken = own | mapped | set(self.columns_of("text"))
            names = {role: name for role, name in _FILE_NAMES.items() if role not in dict(mapping)}
            for record in islice(self.table.body(), _ROWS_SEARCHED_FOR_FILES):
                cells = record.cells[: len(headers)] if isinstance(record, Record) else ()
                for (n, cell), role in product(enumerate(cells), names):
                    if n not in taken and any(
                        map(names[role].fullmatch, file_names(as_text(cell)))
                    ):
                        fields[n] = role
        if left_out := sorted(own - fields.keys()):
            columns = listed([headers[n] for n in left_out])
            self.notes.append(f"the bookkeeping of {tool.name} is left out: {columns}")
        return own

    def _parts_of_count(self) -> list[Column]:
        """Columns such as "Children ill (Boys)" and "Children ill (Girls)"."""
        counted = self.columns_of("children_ill")
        group = self.headers[counted[0]].partition(" (")[0] + " (" if counted else None
        parts = [c for c in self._columns.values() if group and c.header.startswith(group)]
        return parts if len(parts) > 1 else []

    def _add_up_ill(self, parts: Parts) -> None:
        totals: list[float] = []
        shares: list[float] = []
        for column in self._counts_of_ill:
            if isinstance(count := parts.metadata.get(column.field), int | float):
                (totals if _TOTAL.search(column.header) else shares).append(count)
        if count := max([sum(shares), *totals]):
            parts.metadata["children_ill"] = count

    def _add_column(self, number: int, header: str) -> None:
        field = self.fields.get(number) or unused_name(header, number, self._names)
        self._columns[number] = Column(header or field, field)

    def _records(self) -> Iterator[Record | Refusal]:
        table, width = self.table, len(self.headers)
        header_rows = [row.cells for row in table.header.rows]
        wide = {
            merge.first_line: merge.first_column
            for merge in table.merges
            if 2 * (merge.last_column - merge.first_column + 1) > max(width, 2)
        }
        self._skipped.clear()
        # A form's rows are strangers to each other.
        carried = CarriedDown({} if self.tool else self.fields)
        for record in table.body():
            if isinstance(record, Refusal):
                yield record
            elif table.cells_can_shift and not all(map(is_blank, record.cells[width:])):
                yield Refusal(
                    record.line,
                    f"it has {len(record.cells)} cells for {width} headers; "
                    "put quotation marks around a text that holds the separator",
                )
            elif record.unmerged().cells in header_rows:
                yield Refusal(record.line, "it repeats the header")
            elif record.line in wide and (heading := self._heading(record, wide[record.line])):
                carried.heading(heading)
                if len(heading.split()) <= _LONGEST_HEADING_WORDS:
                    self._skip("merged headings", f"line {record.line}: {quoted(heading)}")
                else:
                    cause = "it is one merged cell; if it is a complaint, put it in that column"
                    yield Refusal(record.line, cause)
            elif self._direction is not None and is_outgoing(as_text(record.cell(self._direction))):
                self._skip("outgoing messages", f"the first is line {record.line}")
            else:
                yield carried.filled(record)

    def _heading(self, record: Record, column: int) -> str | None:
        """What a row says that is one wide cell, unless that is in the column of complaints."""
        text = as_text(record.cell(column))
        alone = sum(not is_blank(cell) for cell in record.unmerged().cells) == 1
        is_complaint = column in self.roles["text"] and not _HEADING.fullmatch(text)
        return text if alone and not is_complaint else None

    def _skip(self, what: str, example: str) -> None:
        self._skipped[what] += 1
        self._first_skipped.setdefault(what, example)

    def _belongs_with(self, record: Record, first: Record) -> bool:
        if not record.merged:
            return False
        own = record.unmerged()
        if not record.merged.intersection(self.roles["id"]) and (
            not record.merged.intersection(self.roles["text"])
            or self.role("id", own)
            or self.role("text", own)
        ):
            return False
        # Another school has a complaint of its own, or its district would never see it.
        places = zip(self.place(own), self.place(first), strict=True)
        return not any(here and there and here != there for here, there in places)

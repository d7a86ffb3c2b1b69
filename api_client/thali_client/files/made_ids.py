"""The IDs of rows that have none: the same in every version, whichever headers it knows."""

from collections.abc import Mapping
from contextlib import suppress

from thali_client.errors import FileError
from thali_client.files.attachments import file_names
from thali_client.files.columns import DASHES, NO_VALUE, SHEET_ERRORS, Column, unused_name
from thali_client.files.headers import header_names
from thali_client.files.id_headers import fields_for_ids, known_names
from thali_client.files.ids import Ids
from thali_client.files.options import DecimalMark, ReadOptions
from thali_client.files.rows import Record, as_text
from thali_client.files.table import Table
from thali_schema.dates import DateOrder
from thali_schema.values import Scalar, storable, tidy_field

_ROLES = ("id", "text", "photo", "severity")


class MadeIds:
    """Reads a table's rows by `id_headers`. It shares the columns that are read alike today."""

    def __init__(self, table: Table, options: ReadOptions, today: Mapping[int, Column]) -> None:
        rows = map(header_names, table.header.rows)
        headers = max(rows, key=lambda names: (known_names(names), sum(map(bool, names))))
        mapped = {
            n: field
            for field, header in options.mapping
            if header and (n := table.column_named(header)) is not None
        }
        fields = fields_for_ids(headers, mapped, [field for field, _ in options.mapping])
        self._roles = {role: [n for n in fields if fields[n] == role] for role in _ROLES}
        self._today = today
        self._names = set(fields.values()) - set(_ROLES)
        self._columns: dict[int, Column] = {}
        self.own_columns: dict[int, Column] = {}
        """To be shown every cell, and then settled."""
        for n in range(len(table.headers)):
            if fields.get(n) not in _ROLES:
                self.add_column(n, headers[n] if n < len(headers) else "", fields.get(n))

    def add_column(self, number: int, header: str = "", field: str | None = None) -> None:
        field = field or unused_name(header, number, self._names)
        column = self._today.get(number)
        if column is None or column.field != field:
            column = self.own_columns[number] = Column(header, field)
        self._columns[number] = column

    def settle(
        self, options: ReadOptions, mark: DecimalMark | None, orders: Mapping[str, DateOrder]
    ) -> None:
        for column in self.own_columns.values():
            with suppress(FileError):  # a date in doubt counts as it was written
                column.settle(options, mark, orders.get(column.header))

    def given(self, record: Record) -> str:
        return self._joined("id", record)

    def make(self, record: Record, ids: Ids) -> str:
        metadata: dict[str, Scalar] = {}
        for n, column in self._columns.items():
            if (cell := record.cell(n)) is None:
                continue
            is_dashes = isinstance(cell, str) and cell.strip() in DASHES
            value = as_text(cell) if is_dashes else column.value(cell, [])
            with suppress(ValueError):  # too long to be sent
                if (value := tidy_field(column.field, value)) is not None:
                    metadata[column.field] = value
        text = storable(self._joined("text", record))
        return ids.make(text, file_names(self._joined("photo", record)), metadata)

    def _joined(self, role: str, record: Record) -> str:
        texts = (as_text(record.cell(n)) for n in self._roles[role])
        return "\n".join(
            text
            for text in texts
            if text in DASHES or not (text in SHEET_ERRORS or text.lower() in NO_VALUE)
        )

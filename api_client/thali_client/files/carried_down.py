"""What a register's row leaves to those above it: ditto marks, and a district's heading."""

import re
from collections.abc import Mapping

from thali_client.files.rows import Record, as_text, is_blank
from thali_schema.fields import PLACE_FIELDS

_DITTO = re.compile(r"[\"“”″〃]{1,2}|''|,,|-+ ?do ?-+|ditto|तदैव", re.IGNORECASE)
_LONGEST_DITTO = 12
_DISTRICT = "(?:district|distt?\\.?|जिला|ज़िला|जनपद)"
_DISTRICT_HEADING = re.compile(rf"{_DISTRICT} ?[:–-]+ ?([^:,]+)|(\S+) {_DISTRICT}", re.IGNORECASE)
_BLOCK_HEADING = re.compile(r"(block|प्रखंड) ?[:–-].*|\S+ (block|प्रखंड)", re.IGNORECASE)


class CarriedDown:
    """Show it a table's headings and rows in their order."""

    def __init__(self, fields: Mapping[int, str]) -> None:
        self._fields = {
            n: field for n, field in fields.items() if field in (*PLACE_FIELDS, "text", "meal_date")
        }
        self._above = Record(0, [])
        self._district: str | None = None

    def heading(self, text: str) -> None:
        """Any heading but a block's may be the next district's, written in some other way."""
        if not _BLOCK_HEADING.fullmatch(text):
            found = _DISTRICT_HEADING.fullmatch(text)
            self._district = found[1] or found[2] if found else None

    def filled(self, record: Record) -> Record:
        if self._district and sum(not is_blank(cell) for cell in record.cells) == 1:
            self._district = None  # it may be a heading that was not merged
        dittos = {n: record.cell(n) for n in self._fields if self._is_ditto(record, n)}
        if dittos or self._district:
            cells = [self._above.cell(n) if n in dittos else c for n, c in enumerate(record.cells)]
            record = record._replace(cells=cells, dittos=dittos, district=self._district)
        self._above = record
        return record

    def _is_ditto(self, record: Record, column: int) -> bool:
        cell = record.cell(column)
        if not isinstance(cell, str) or len(cell) > _LONGEST_DITTO:
            return False
        # As an answer, "do" is Hindi for two.
        is_do = self._fields[column] != "text" and as_text(cell).lower() in ("do", "do.")
        return is_do or bool(_DITTO.fullmatch(as_text(cell)))

"""Types a metadata column's cells.

A cell's type depends on that cell alone, so that a sheet that grows keeps its old rows' values
and IDs. Only the order of dates and the decimal mark are decided by the whole column.
"""

import math
import re
import unicodedata
from collections import Counter
from decimal import Decimal
from functools import lru_cache
from typing import TypeAlias

from thali_client.errors import FileError
from thali_client.files import numbers
from thali_client.files.headers import fold
from thali_client.files.options import DecimalMark, ReadOptions
from thali_client.files.rows import Cell, as_text, quoted
from thali_schema import dates
from thali_schema.dates import DateOrder
from thali_schema.field_names import FIELDS
from thali_schema.values import CODE_FIELDS, NUMBER_FIELDS, Scalar

DASHES = frozenset("-" * length for length in range(3, 21))  # CommCare writes three
NO_VALUE = DASHES | {"", "-", "--", "—", "–", "n/a", "na", "n.a.", "null", "nan"}
_INFINITY = re.compile(r"[-+]?inf(inity)?")
SHEET_ERRORS = frozenset({"#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"})
_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")
_LONGEST_TYPED_CELL = 60
_EXPONENT = re.compile(r"\d\.(\d+)E\+(\d\d?)", re.IGNORECASE)
_WITH_UNIT = re.compile(r"-?[\d.,]+ ?[^\W\d]{1,8}")

_Reading: TypeAlias = dates.DateReadings | numbers.NumberReadings | Scalar | None


class Column:
    """Show it every cell with `observe`, call `settle`, then ask for each cell's `value`."""

    def __init__(self, header: str, field: str) -> None:
        self.header = header
        self.field = field
        self._named_as_date = "date" in fold(field).split()
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}  # the first cell of each kind
        self._order: DateOrder | None = None
        self._mark: DecimalMark = "point"

    def observe(self, cell: Cell, line: int) -> None:
        if self.field not in CODE_FIELDS and (kind := _kind(self._read(cell))):
            self._counts[kind] += 1
            if kind not in self._examples:
                self._examples[kind] = f"line {line}: {quoted(cell)}"

    @property
    def mark_shown(self) -> DecimalMark | None:
        """The decimal mark that the column's own cells prove."""
        if self._counts["point"]:
            return "point"
        return "comma" if self._counts["comma"] > self._counts["text"] else None

    @property
    def orders_shown(self) -> list[DateOrder]:
        """The orders of dates that the column's own cells prove."""
        return [order for order in _ORDERS if self._counts[order]]

    def settle(
        self,
        options: ReadOptions,
        mark_of_file: DecimalMark | None,
        order_elsewhere: DateOrder | None = None,
    ) -> list[str]:
        """Returns what the user should know about how the column is read."""
        hint = None if self.orders_shown else order_elsewhere
        notes = [self._settle_dates(options.date_order or hint)]
        self._mark = options.decimal_mark or self.mark_shown or mark_of_file or "point"
        counts, examples = self._counts, self._examples
        if not options.decimal_mark:
            if self._mark == "comma" and (example := examples.get("comma", examples.get("mark?"))):
                notes.append(f"is read with a decimal comma ({example}); see --decimal-mark")
            elif counts["thousands?"] and not (self.mark_shown or mark_of_file):
                example = examples["thousands?"]
                notes.append(f"has commas, read as thousands ({example}); see --decimal-mark")
        odd = counts["text"] + counts["unit"]
        mostly_numbers = 2 * (counts.total() - counts["text"]) > counts.total()
        if odd and mostly_numbers and self.field not in FIELDS:
            example = examples.get("unit") or examples["text"]
            notes.append(f"has cells that stay text, as they are no number or date ({example})")
        return [f"column {quoted(self.header)} {note}" for note in notes if note]

    def value(self, cell: Cell, warnings: list[str]) -> Scalar | None:
        if isinstance(cell, str) and cell in SHEET_ERRORS:
            warnings.append(f"{self.header}: the spreadsheet error {cell} is left out")
            return None
        if self.field in CODE_FIELDS:
            return self._code(as_text(cell), warnings)
        reading, expected = self._read(cell), None
        value: Scalar | None
        if isinstance(reading, dates.DateReadings):
            value = reading.choose(self._order)
            expected = "date" if value is None and self._order else None
        elif isinstance(reading, numbers.NumberReadings):
            value = reading.choose(self._mark)
            if value is not None and self._named_as_date:
                value = dates.date_of_number(value) or value
            expected = "number" if value is None and self.mark_shown else None
        elif reading is None:
            return None
        else:
            value = reading
        if value is None:
            value = as_text(cell)
        if self.field in NUMBER_FIELDS and isinstance(value, str | bool):
            expected = "number"
        elif self.field == "meal_date" and not _is_iso_date(value):
            expected = "date"
        if expected:
            warnings.append(f"{self.header}: {quoted(cell)} is not a {expected}; kept as it is")
        return value

    def _read(self, cell: Cell) -> _Reading:
        if isinstance(cell, bool) or cell is None:
            return cell
        if isinstance(cell, int):
            return numbers.NumberReadings(cell, cell) if abs(cell) < 10**15 else str(cell)
        if isinstance(cell, float):
            number = numbers.rounded(cell)
            return numbers.NumberReadings(number, number) if math.isfinite(cell) else None
        text = as_text(cell)
        if len(text) > _LONGEST_TYPED_CELL:
            return unicodedata.normalize("NFC", text)
        return _read_text(text, self.field in NUMBER_FIELDS)

    def _settle_dates(self, asked: DateOrder | None) -> str | None:
        counts, examples = self._counts, self._examples
        shown = self.orders_shown
        if len(shown) == 1:
            self._order = shown[0]
            if asked in (None, self._order):
                return None
            return f"is read as {self._order}, as it cannot be {asked} ({examples[self._order]})"
        self._order = asked
        in_doubt = counts["order?"] + sum(counts[order] for order in shown)
        if in_doubt and not asked and (self._named_as_date or in_doubt >= counts["text"]):
            trouble = (
                f"mixes day-first ({examples['day-first']}) and month-first "
                f"({examples['month-first']}) dates"
                if shown
                else f"has dates that could be day-first or month-first ({examples['order?']})"
            )
            raise FileError(
                f"column {quoted(self.header)} {trouble}: "
                "add --date-order day-first or --date-order month-first"
            )
        return None

    def _code(self, text: str, warnings: list[str]) -> str | None:
        if text.lower() in NO_VALUE:
            return None
        if self.field == "school_id":
            text = numbers.plain_digits(text).removeprefix("'")
        if lost_digits(text):
            warnings.append(
                f"{self.header}: a spreadsheet rounded {quoted(text)}, so it is left out; "
                "format the column as text and export it again"
            )
            return None
        if _EXPONENT.fullmatch(text):
            return f"{Decimal(text).normalize():f}"
        return unicodedata.normalize("NFC", re.sub(r"^(\d+)\.0+$", r"\1", text))


def unused_name(header: str, number: int, taken: set[str]) -> str:
    """The field for a column that is no known one. It is added to `taken`."""
    name = base = header.removeprefix("metadata/") or f"column {number + 1}"
    repeat = 1
    while name in taken:
        repeat += 1
        name = f"{base} ({repeat})"
    taken.add(name)
    return name


def lost_digits(code: str) -> bool:
    """Whether it is a long code as Excel shortens it, such as 2.71501E+10."""
    match = _EXPONENT.fullmatch(code)
    return match is not None and len(match[1]) < int(match[2])


@lru_cache(maxsize=4096)
def _read_text(text: str, is_number_field: bool) -> _Reading:
    lowered = text.lower()
    if lowered in NO_VALUE or text in SHEET_ERRORS or _INFINITY.fullmatch(lowered):
        return None
    if lowered in ("true", "false"):
        return lowered == "true"
    plain = numbers.plain_digits(text)
    return (
        numbers.read_number(plain, may_be_code=not is_number_field)
        or dates.read_date(plain)
        or dates.read_time_of_day(plain)
        or unicodedata.normalize("NFC", text)
    )


def _kind(reading: _Reading) -> str | None:
    if isinstance(reading, dates.DateReadings):
        if reading.day_first == reading.month_first:
            return "date" if reading.day_first else "text"
        if all(reading):
            return "order?"
        return "day-first" if reading.day_first else "month-first"
    if isinstance(reading, numbers.NumberReadings):
        if reading.point == reading.comma:
            return "number"
        if reading.point is None or reading.comma is None:
            return "comma" if reading.point is None else "point"
        return "thousands?" if abs(reading.point) > abs(reading.comma) else "mark?"
    if isinstance(reading, str):
        return "unit" if _WITH_UNIT.fullmatch(reading) else "text"
    return None


def _is_iso_date(value: Scalar) -> bool:
    reading = _read_text(value, False) if isinstance(value, str) else None
    return isinstance(reading, dates.DateReadings) and reading.choose(None) == value

"""A file of complaints: surveyed once when opened, then read a row at a time."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from thali_client.errors import FileError
from thali_client.files.columns import NO_VALUE, SHEET_ERRORS, Column, lost_digits
from thali_client.files.delimited import open_delimited
from thali_client.files.headers import (
    ROLES,
    assign_fields,
    holds_complaints,
    is_never_metadata,
    listed,
)
from thali_client.files.ids import Ids
from thali_client.files.json_lines import open_json_lines
from thali_client.files.options import ReadOptions
from thali_client.files.photos import load_photos
from thali_client.files.rows import Cell, Record, Refusal, Row, as_text, is_blank, quoted
from thali_client.files.table import Table
from thali_schema.complaints import Submission
from thali_schema.values import COUNT_FIELDS, Scalar

_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".docx", ".parquet", ".zip", ".gz")
_TOTALS = ("total", "totals", "grand total", "कुल", "योग")


class Sheet:
    """Iterate over it, as often as needed, for a `Row` or a `Refusal` per row.

    Opening reads the whole file, so that a `FileError` comes before any row is used.
    """

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions | None = None) -> None:
        self.path = Path(path)
        self.options = options = options or ReadOptions()
        self.notes: list[str] = []
        """How the file is read, where that is not plain from its headers."""
        folders = [options.photos] if options.photos else []
        self._folders = [folder.resolve() for folder in (*folders, self.path.parent)]
        with self._explained():
            self._table = _open(self.path, options)
            self.headers = self._table.headers
            self._assign_columns()
            self._rows = self._survey()

    @property
    def has_labels(self) -> bool:
        return bool(self._roles["severity"])

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[Row | Refusal]:
        with self._explained(), closing(Ids()) as ids:
            for record in self._records():
                yield self._read(record, ids) if isinstance(record, Record) else record

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise FileError(
                f"{self.path}: it is not {self.options.encoding.removesuffix('-sig')} text. Save "
                "it as 'CSV UTF-8' or XLSX, or name its encoding: --encoding cp1252, utf-16, …"
            ) from error
        except OSError as error:
            raise FileError(f"{self.path}: {error.strerror or error}") from error
        except FileError as error:
            raise FileError(f"{self.path}: {error}") from error

    def _assign_columns(self) -> None:
        fields = assign_fields(self.headers, self.options.mapping)
        if not (holds_complaints(fields) or self.options.metadata_only):
            raise FileError(
                "no column of complaint texts or photos was recognised. Name one with "
                f'--map text="HEADER". Its headers are: {listed(self.headers)}'
            )
        self.notes += self._table.notes
        self._roles = {role: [n for n in fields if fields[n] == role] for role in ROLES}
        self.notes += [
            f"column {quoted(self.headers[n])} is read as {field}"
            for n, field in fields.items()
            if self.headers[n].lower().removeprefix("metadata/") not in (field, f"{field}s")
        ]
        if not (self._roles["text"] or self._roles["photo"] or self.options.metadata_only):
            self.notes.append('no column is read as text; if there is one, add --map text="HEADER"')
        self._columns: dict[int, Column] = {}
        self._names = set(fields.values()) - set(ROLES)
        for n, header in enumerate(self.headers):
            if n not in fields and is_never_metadata(header):
                self.notes.append(f"column {quoted(header)} is left out")
            elif fields.get(n) not in ROLES:
                self._add_column(n, header, fields.get(n))

    def _add_column(self, number: int, header: str, field: str | None = None) -> None:
        field = field or _unused(header.removeprefix("metadata/"), number, self._names)
        self._names.add(field)
        self._columns[number] = Column(header or field, field)

    def _survey(self) -> int:
        rows = 0
        for record in self._records():
            rows += 1
            if isinstance(record, Record):
                while not self._table.cells_can_shift and len(self.headers) < len(record.cells):
                    self._add_column(len(self.headers), "")
                    self.headers.append("")
                for n, column in self._columns.items():
                    column.observe(record.cells[n] if n < len(record.cells) else None, record.line)
        if not rows:
            raise FileError(f"it has no rows below its headers: {listed(self.headers)}")
        marks = {column.mark_shown for column in self._columns.values()} - {None}
        mark_of_file = marks.pop() if len(marks) == 1 else None
        for column in self._columns.values():
            self.notes += column.settle(self.options, mark_of_file)
        return rows

    def _records(self) -> Iterator[Record | Refusal]:
        width = len(self.headers)
        for record in self._table.body():
            if isinstance(record, Refusal):
                yield record
            elif self._table.cells_can_shift and not all(map(is_blank, record.cells[width:])):
                yield Refusal(
                    record.line,
                    f"it has {len(record.cells)} cells for {width} headers; "
                    "put quotation marks around a text that holds the separator",
                )
            elif record.cells == self._table.header.cells:
                yield Refusal(record.line, "it repeats the header")
            else:
                yield record

    def _read(self, record: Record, ids: Ids) -> Row | Refusal:
        line, warnings = record.line, []
        missing = len(self.headers) - len(record.cells)
        cells: list[Cell] = record.cells + [None] * missing
        if missing > 0 and self._table.cells_can_shift and any(self.headers[-missing:]):
            warnings.append(f"it has {len(record.cells)} cells for {len(self.headers)} headers")
        given_id, label = (self._cell(role, cells, warnings) for role in ("id", "severity"))
        text = self._cell("text", cells, warnings)
        names = self._cell("photo", cells, warnings).replace("\n", "|").replace("\\", "/")
        photo_names = [name.strip() for name in names.split("|") if name.strip()]
        if not photo_names and _is_totals(cells, text):
            return Refusal(line, "it is a row of totals, not a complaint")
        metadata: dict[str, Scalar] = {}
        for n, column in self._columns.items():
            if (value := column.value(cells[n], warnings)) is not None:
                metadata[column.field] = value
        if not (text or photo_names or any(_is_count(metadata.get(f)) for f in COUNT_FIELDS)):
            if self._roles["id"] and not given_id:  # units, a footnote, a sum
                return Refusal(line, "it has no ID, text or photo")
            if self._roles["text"] or self._roles["photo"]:
                warnings.append("it has no text or photo")
        photos, photo_errors = load_photos(photo_names, self._folders)
        prefix = self.options.id_prefix
        try:
            submission = Submission(
                id=prefix
                + (given_id or "row-" + "0" * 30),  # the length of an ID made from content
                text=text,
                photos=photos,
                metadata=metadata,
                photo_errors=photo_errors,
            )
        except ValidationError as error:
            return Refusal(line, _cause(error))
        earlier = None
        if not given_id:
            content = submission.text or "", photo_names, submission.metadata
            submission.id = prefix + ids.make(*content)
            if self._roles["id"]:
                warnings.append(f"it has no ID, so it gets {submission.id}")
        elif lost_digits(given_id):
            return Refusal(line, f"a spreadsheet rounded the ID {given_id}; format IDs as text")
        elif earlier := ids.earlier_use(given_id, line, submission.text):
            cause = f"line {earlier[0]} has the same ID, {quoted(given_id)}"
            if earlier[1]:
                return Refusal(line, f"{cause}, with a different text")
            warnings.append(f"{cause}, so they are one complaint")
        return Row(line, submission, label or None, (*warnings, *photo_errors), bool(earlier))

    def _cell(self, role: str, cells: list[Cell], warnings: list[str]) -> str:
        """The role's cells, one on each line."""
        texts = []
        for n in self._roles[role]:
            text = as_text(cells[n])
            if text in SHEET_ERRORS:
                warnings.append(f"{self.headers[n]}: the spreadsheet error {text} is left out")
            elif text.lower() not in NO_VALUE:
                texts.append(text)
        return "\n".join(texts)


def _open(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise FileError("it is not a regular file" if path.exists() else "no such file")
    if suffix in _OTHER_FORMATS:
        raise FileError(f"{suffix} files are not read; save it as XLSX, CSV or JSON Lines")
    if suffix in (".xlsx", ".xlsm") and path.stat().st_size:
        from thali_client.files.workbook import open_workbook  # openpyxl is slow to import

        table = open_workbook(path, options)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        table = open_json_lines(path, options)
    else:
        table = open_delimited(path, options)
    if table is None:
        raise FileError("it is empty")
    return table


def _unused(header: str, number: int, names: set[str]) -> str:
    name = base = header or f"column {number + 1}"
    repeat = 1
    while name in names:
        repeat += 1
        name = f"{base} ({repeat})"
    return name


def _is_totals(cells: list[Cell], text: str) -> bool:
    first = next((cell for cell in cells if not is_blank(cell)), None)
    return as_text(first).lower().rstrip(":") in _TOTALS and text in ("", first)


def _is_count(value: Scalar | None) -> bool:
    return isinstance(value, int | float)


def _cause(error: ValidationError) -> str:
    return "; ".join(
        ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")])
        for problem in error.errors()
    )

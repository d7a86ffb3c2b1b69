"""A file of complaints: surveyed once when opened, then read a row at a time."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from thali_client.errors import FileError
from thali_client.files import lost_letters
from thali_client.files.attachments import load_attachments
from thali_client.files.columns import lost_digits
from thali_client.files.export_photos import ExportPhotos
from thali_client.files.headers import CONTENT, holds_complaints, listed
from thali_client.files.ids import Ids
from thali_client.files.opening import open_file
from thali_client.files.options import ReadOptions
from thali_client.files.parts import Parts, joined
from thali_client.files.repeats import Repeats
from thali_client.files.rows import Cell, Record, Refusal, Row, as_text, is_blank, quoted, where
from thali_client.files.tab_ids import TabIds
from thali_client.files.table_reader import TableReader
from thali_schema.complaints import Submission
from thali_schema.values import COUNT_FIELDS, Scalar

_TOTALS = ("total", "totals", "grand total", "कुल", "योग")


class Sheet:
    """Iterate over it, as often as needed, for a `Row` or a `Refusal` per complaint.

    Opening reads the whole file, so that a `FileError` comes before any row is used.
    """

    def __init__(self, path: str | os.PathLike[str], options: ReadOptions | None = None) -> None:
        self.path = Path(path)
        self.options = options = options or ReadOptions()
        folders = [options.photos] if options.photos else []
        self._folders = [folder.resolve() for folder in (*folders, self.path.parent)]
        with self._explained():
            self._tabs, self._groups, notes = open_file(self.path, options)
            self._check_columns()
            self._repeats, self._tab_ids = Repeats(self._groups), TabIds(self._tabs)
            self._photos = ExportPhotos(self._folders)
            self._rows = self._survey()
        self.headers = self._tabs[0].headers
        """Those of the first sheet that is read."""
        tabs = (*self._tabs, *self._groups)
        self.notes = [_on(tab, note) for tab in tabs for note in tab.notes] + notes
        """How the file is read, where that is not plain from its headers."""

    @property
    def has_labels(self) -> bool:
        return any(tab.roles["severity"] for tab in (*self._tabs, *self._groups))

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[Row | Refusal]:
        with self._explained(), closing(Ids()) as ids:
            for tab, rows in self._complaints():
                yield rows if isinstance(rows, Refusal) else self._read(tab, rows, ids)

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

    def _check_columns(self) -> None:
        tabs = (*self._tabs, *self._groups)
        if self.options.metadata_only:
            return
        if not any(holds_complaints(tab.fields) for tab in tabs):
            headers = self._tabs[0].headers
            if any(map(lost_letters.is_all_lost, headers)):
                raise FileError(f"its headers were saved as question marks; {lost_letters.CURE}")
            raise FileError(
                "no column of complaint texts or photos was recognised. Name one with "
                f'--map text="HEADER". Its headers are: {listed(headers)}'
            )
        for tab in self._tabs:
            if not any(each.columns_of(*CONTENT) for each in (tab, *self._groups)):
                tab.notes.append(
                    'no column is read as text; if there is one, add --map text="HEADER"'
                )

    def _survey(self) -> int:
        tabs, count = (*self._tabs, *self._groups), 0
        for tab in tabs:
            is_group = tab in self._groups
            for rows in tab.complaints():
                count += not is_group
                if isinstance(rows, list):
                    for record in rows:
                        tab.observe(record)
                    self._tab_ids.observe(tab, rows[0])
                    if not is_group:
                        self._repeats.expect(tab, rows[0])
        orders = {order for tab in tabs for order in tab.date_orders()}
        times = Counter(header for header, _ in orders)
        for tab in tabs:
            try:
                tab.settle({header: order for header, order in orders if times[header] == 1})
            except FileError as error:
                raise FileError(_on(tab, str(error))) from error
        self._tab_ids.settle()
        self._repeats.load()
        for group in self._groups:
            group.notes.append("its rows are joined to their submissions")
        count += sum(1 for _ in self._repeats.strays())
        if not count:
            raise FileError(f"it has no rows below its headers: {listed(tabs[0].headers)}")
        if any(tab.tool and tab.tool.folders for tab in tabs):
            for tab, rows in self._complaints():
                if isinstance(rows, list):
                    self._photos.observe(tab, rows[0], self._parts(tab, rows).files)
        return count

    def _complaints(self) -> Iterator[tuple[TableReader, list[Record] | Refusal]]:
        for tab in self._tabs:
            yield from ((tab, rows) for rows in tab.complaints())
        yield from self._repeats.strays()

    def _parts(self, tab: TableReader, rows: list[Record]) -> Parts:
        own = [rows[0], *(row.unmerged() for row in rows[1:])]  # a merged count counts once
        parts = joined([tab.parts(record) for record in own], add_up=True)
        if tab in self._groups:
            parts.warnings.append("its submission is not in the file, so it is a complaint alone")
            return parts
        return self._repeats.joined_to(parts, tab, rows[0]) if self._groups else parts

    def _read(self, tab: TableReader, rows: list[Record], ids: Ids) -> Row | Refusal:
        record, parts = rows[0], self._parts(tab, rows)
        refusal = partial(Refusal, record.line, sheet=tab.name)
        warnings, prefix = parts.warnings, self.options.id_prefix
        given_id = tab.role("id", record, warnings)
        if not parts.files and _is_totals(record.cells, parts.text):
            return refusal("it is a row of totals, not a complaint")
        has_count = any(_is_count(parts.metadata.get(field)) for field in COUNT_FIELDS)
        if not (parts.text or parts.files or has_count):
            if tab.roles["id"] and not given_id:  # units, a footnote, a sum
                return refusal("it has no ID, text or photo")
            if tab.columns_of(*CONTENT):
                warnings.append("it has no text or photo")
        if lost_digits(given_id):
            return refusal(f"a spreadsheet rounded the ID {given_id}; format IDs as text")
        own_id = given_id and self._full_id(tab, record, given_id)
        paths_of = partial(self._photos.paths, tab, record)
        files: dict[str, Any] = load_attachments(parts.photos, parts.audio, self._folders, paths_of)
        try:
            submission = Submission(
                id=prefix + (own_id or "row-" + "0" * 30),  # the length of an ID made from content
                text=parts.text,
                metadata=parts.metadata,
                **files,
            )
        except ValidationError as error:
            return refusal(_cause(error))
        if not self.options.needs_ids:
            return Row(record.line, submission, None, tuple(warnings), sheet=tab.name)
        written, earlier = record.as_typed(), None
        former_id = tab.made_ids.given(written) or tab.made_ids.make(written, ids)
        if not own_id:
            usual = _with_usual_bookkeeping(tab, written)
            is_same = usual == written and not tab.made_ids.given(written)
            own_id = former_id if is_same else tab.made_ids.make(usual, ids)
            submission.id = prefix + own_id
            if tab.roles["id"]:
                warnings.append(f"it has no ID, so it gets {submission.id}")
        elif earlier := ids.earlier_use(own_id, where(tab.name, record.line), submission.text):
            cause = f"{earlier[0]} has the same ID, {quoted(own_id)}"
            if earlier[1]:
                return refusal(f"{cause}, with a different text")
            warnings.append(f"{cause}, so they are one complaint")
        return Row(
            record.line,
            submission,
            parts.label or None,
            (*warnings, *submission.photo_errors, *submission.audio_errors),
            joins_earlier=bool(earlier),
            sheet=tab.name,
            has_lasting_id=tab.has_lasting_ids and bool(given_id),
            # Another sheet's complaint has the plain ID.
            former_id=None if former_id in (own_id, given_id) else prefix + former_id,
        )

    def _full_id(self, tab: TableReader, record: Record, given: str) -> str:
        if tab.headers[tab.roles["id"][0]].endswith("rootUuid"):
            given = given.removeprefix("uuid:")  # as the first `_uuid` was
        full = self._tab_ids.id_of(tab, given)
        if record.merged.intersection(tab.roles["id"]):  # a further school under one merged ID
            return f"{full}/{next(filter(None, tab.place(record)), record.line)}"
        return full


def _on(tab: TableReader, message: str) -> str:
    return message if tab.name is None else f"sheet {quoted(tab.name)}: {message}"


def _with_usual_bookkeeping(tab: TableReader, record: Record) -> Record:
    if not (tab.tool and tab.tool.usual):
        return record
    cells = list(record.cells)
    for n, header in enumerate(tab.headers[: len(cells)]):
        if header in tab.tool.usual and as_text(cells[n]) != as_text(tab.tool.usual[header]):
            cells[n] = tab.tool.usual[header]
    return Record(record.line, cells)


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

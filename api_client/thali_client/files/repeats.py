"""Joins the rows of repeat groups to their submissions, through an index on disk."""

import json
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from itertools import groupby

from thali_client.files.export_tools import repeat_link
from thali_client.files.parts import Parts, joined
from thali_client.files.rows import Record, Refusal, where
from thali_client.files.scratch import scratch_database
from thali_client.files.table_reader import TableReader

_LONGEST_SHEET_NAME = 31


class Repeats:
    """Show it each submission with `expect`, call `load`, then ask for each one `joined_to`."""

    def __init__(self, groups: Sequence[TableReader]) -> None:
        self._groups = groups
        self._links = [link for group in groups if (link := repeat_link(group.headers))]
        self._parent_headers = sorted({header for _, header in self._links})
        self._index = scratch_database("""
            CREATE TABLE submissions (key TEXT PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE rows (grp INTEGER, line INTEGER, key TEXT, place TEXT, parts TEXT);
            CREATE INDEX by_key ON rows (key);
            CREATE INDEX by_line ON rows (grp, line);
            CREATE INDEX by_place ON rows (grp, place);
        """)
        weakref.finalize(self, self._index.close)

    def expect(self, tab: TableReader, record: Record) -> None:
        for key in self._keys(tab, record):
            self._index.execute("INSERT OR IGNORE INTO submissions VALUES (?)", (key,))

    def load(self) -> None:
        for n, group in enumerate(self._groups):
            for record in (
                r for rows in group.complaints() if isinstance(rows, list) for r in rows
            ):
                key = self._submission_of(n, record)
                if self._one("SELECT key FROM submissions WHERE key = ?", key):
                    parts = group.parts(record)
                    place = where(group.name, record.line)
                    parts.warnings = [f"{place}: {warning}" for warning in parts.warnings]
                    row = n, record.line, key, group.under("_index", record)
                    stored = json.dumps(astuple(parts))
                    self._index.execute("INSERT INTO rows VALUES (?,?,?,?,?)", (*row, stored))

    def joined_to(self, own: Parts, tab: TableReader, record: Record) -> Parts:
        """A group's rows add up. Its submission, or a nested group, counts the same children."""
        query = "SELECT grp, parts FROM rows WHERE key = ? ORDER BY rowid"
        found = [
            row for key in self._keys(tab, record) for row in self._index.execute(query, [key])
        ]
        groups = [
            joined([Parts(*json.loads(parts)) for _, parts in rows], add_up=True)
            for _, rows in groupby(found, lambda row: row[0])
        ]
        return joined([own, *groups], add_up=False)

    def strays(self) -> Iterator[tuple[TableReader, list[Record] | Refusal]]:
        """The rows that could not be joined."""
        query = "SELECT key FROM rows WHERE grp = ? AND line = ?"
        for n, group in enumerate(self._groups):
            for rows in group.complaints():
                if isinstance(rows, Refusal) or not self._one(query, n, rows[0].line):
                    yield group, rows

    def _keys(self, tab: TableReader, record: Record) -> list[str]:
        cells = ((header, tab.under(header, record)) for header in self._parent_headers)
        return [f"{header} {cell}" for header, cell in cells if cell]

    def _submission_of(self, n: int, record: Record) -> str | None:
        group, (header, parent_header) = self._groups[n], self._links[n]
        cell = group.under(header, record)
        if header == "PARENT_KEY":  # nested: uuid:…/schools[2]
            cell = cell.partition("/")[0]
        elif header == "_parent_index":
            name = group.under("_parent_table_name", record)[:_LONGEST_SHEET_NAME]
            for outer, each in enumerate(self._groups):
                if each.name == name:
                    return self._one(
                        "SELECT key FROM rows WHERE grp = ? AND place = ?", outer, cell
                    )
        return f"{parent_header} {cell}"

    def _one(self, query: str, *values: object) -> str | None:
        found = self._index.execute(query, values).fetchone()
        return str(found[0]) if found else None

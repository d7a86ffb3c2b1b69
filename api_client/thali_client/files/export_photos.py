"""Finds a submission's photos and voice notes where Kobo and ODK put them, and never another's."""

import os
import re
import weakref
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from thali_client.files.attachments import UnusableFile
from thali_client.files.rows import Record
from thali_client.files.scratch import scratch_database
from thali_client.files.table_reader import TableReader

_DEEPEST = 5  # download/account/attachments/form/submission
_UUID_PREFIX = re.compile(r"^uuid[:_]?")


class ExportPhotos:
    """Show it each submission's files with `observe`, then ask for each one's `paths`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._named = scratch_database(
            "CREATE TABLE named (name TEXT, owner TEXT, PRIMARY KEY (name, owner)) WITHOUT ROWID;"
        )
        weakref.finalize(self, self._named.close)

    def observe(self, tab: TableReader, record: Record, names: Sequence[str]) -> None:
        if names and (keys := _keys(tab, record)):
            rows = [(ascii(name), keys[0]) for name in names]
            self._named.executemany("INSERT OR IGNORE INTO named VALUES (?, ?)", rows)

    def paths(self, tab: TableReader, record: Record, name: str) -> list[str]:
        if not (tab.tool and (keys := _keys(tab, record))) or "/" in name:
            return [name]
        files = [
            file
            for key in keys
            for folder in self._subfolders.get(key, ())
            for file in sorted(Path(folder).iterdir())
        ]
        if own := [file for file in files if file.name == name] or [
            file for file in files if _as_stored(file.name) == _as_stored(name)
        ]:
            return [str(file) for file in own]
        query = "SELECT 1 FROM named WHERE name = ? AND owner != ? LIMIT 1"
        # An iPhone calls every photo image.jpg.
        if self._named.execute(query, (ascii(name), keys[0])).fetchone():
            raise UnusableFile(
                "is named by several submissions; put it in a folder named after this one's UUID"
            )
        return [name, f"{tab.tool.media}/{name}"] if tab.tool.media else [name]

    @cached_property
    def _subfolders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for top in self._folders:
            for folder, inner, _ in os.walk(top):
                inner[:] = sorted(name for name in inner if not name.startswith("."))
                for name in inner:
                    found.setdefault(_UUID_PREFIX.sub("", name), []).append(f"{folder}/{name}")
                if folder.count(os.sep) - str(top).count(os.sep) + 1 >= _DEEPEST:
                    inner.clear()
        return found


def _keys(tab: TableReader, record: Record) -> list[str]:
    headers = tab.tool.folders if tab.tool else ()
    cells = (tab.under(header, record) for header in headers)
    return [_UUID_PREFIX.sub("", cell) for cell in cells if cell]


def _as_stored(name: str) -> str:
    """Kobo turns a name's spaces into underscores, and drops its other odd signs."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))

"""Makes IDs from content, and remembers a file's IDs on disk so that memory stays flat."""

import hashlib
import json
import sqlite3
import unicodedata
from collections.abc import Mapping, Sequence

from thali_client.files.scratch import scratch_database
from thali_schema.values import Scalar


class Ids:
    def __init__(self) -> None:
        self._seen = scratch_database("""
            CREATE TABLE made (digest BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID;
            CREATE TABLE given (id TEXT PRIMARY KEY, place TEXT, text BLOB) WITHOUT ROWID;
        """)

    def close(self) -> None:
        self._seen.close()

    def make(self, text: str, photos: Sequence[str], metadata: Mapping[str, Scalar]) -> str:
        """The nth of several equal rows gets the same ID wherever it stands in the file."""
        fields = sorted((name.casefold(), str(value)) for name, value in metadata.items())
        digest = _digest(json.dumps([unicodedata.normalize("NFC", text), photos, fields]))
        times = 1
        if not self._run("INSERT OR IGNORE INTO made VALUES (?, 1)", digest).rowcount:
            self._run("UPDATE made SET times = times + 1 WHERE digest = ?", digest)
            (times,) = self._run("SELECT times FROM made WHERE digest = ?", digest).fetchone()
        return f"row-{digest.hex()}" + (f"-{times}" if times > 1 else "")

    def earlier_use(self, given: str, where: str, text: str | None) -> tuple[str, bool] | None:
        """Where this ID was before, if anywhere, and whether the two texts differ."""
        digest = _digest(text) if text else None
        if self._run("INSERT OR IGNORE INTO given VALUES (?, ?, ?)", given, where, digest).rowcount:
            return None
        first, known = self._run("SELECT place, text FROM given WHERE id = ?", given).fetchone()
        if digest and not known:
            self._run("UPDATE given SET place = ?, text = ? WHERE id = ?", where, digest, given)
        return first, bool(digest and known and digest != known)

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._seen.execute(statement, values)


def _digest(content: str) -> bytes:
    return hashlib.sha256(content.encode()).digest()[:10]

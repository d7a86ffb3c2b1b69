"""Empties SQLite's write-ahead log. Until then, the log and the file keep what was deleted."""

import sqlite3
import threading
from contextlib import AbstractContextManager, closing

_WAIT_SECONDS = 0.05  # for readers to finish; no one can write meanwhile
_RETRY_SECONDS = 1


class WriteAheadLog:
    def __init__(self, file: str, write_lock: AbstractContextManager[object]) -> None:
        self._file = file
        self._write_lock = write_lock  # guards `_retrying` too
        self._retrying = False
        self._closed = threading.Event()

    def empty(self) -> None:
        """Now, or in the background once the readers that need the old pages have gone."""
        with self._write_lock:
            if not self._retrying and not self._checkpoint("TRUNCATE"):
                self._retrying = True
                threading.Thread(target=self._retry, name="sqlite-log", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _retry(self) -> None:
        while not self._closed.wait(_RETRY_SECONDS):
            self._checkpoint("PASSIVE")  # copies the bulk, and holds up no writer
            with self._write_lock:
                if self._checkpoint("TRUNCATE"):
                    self._retrying = False
                    return

    def _checkpoint(self, mode: str) -> bool:
        try:
            with closing(sqlite3.connect(self._file, timeout=_WAIT_SECONDS)) as connection:
                busy, _, _ = connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        except sqlite3.Error:  # a full disk, say: the deletion is committed all the same
            return False
        return not busy

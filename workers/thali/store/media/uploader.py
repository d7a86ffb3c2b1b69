"""Moves photos from the database to the bucket, and carries out deletions there.

Every step can be repeated, by any number of processes, and none calls S3 in a transaction.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from thali.logs import describe
from thali.store.database import Database
from thali.store.media import blobs
from thali.store.media.blobs import Name

if TYPE_CHECKING:
    from thali.store.media.s3 import Bucket

log = logging.getLogger(__name__)
_PAUSE_SECONDS = 0.25
_ROUND_SECONDS = 5
_ROUND_FILES = 1000
_UPLOADS = 4
_GRACE_SECONDS = 60  # outlasts an upload that was under way when its complaint was erased


class Uploader:
    def __init__(self, database: Database, bucket: Callable[[], "Bucket"], address: str) -> None:
        self._database = database
        self._bucket = bucket
        self._address = address
        self._own: set[Name] = set()
        self._seen: set[Name] = set()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self, *names: Name) -> None:
        """Move these files now, and from here on whatever other processes leave behind."""
        with self._lock:
            self._own.update(names)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="uploader", daemon=True)
                self._thread.start()

    def close(self) -> None:
        self._closed.set()

    def move(self, name: Name) -> None:
        with self._database.read() as connection:
            data = blobs.read(connection, name)
        if data is None:
            return
        self._bucket().put(*name, data)
        with self._database.write() as connection:
            blobs.remove_file(connection, name)
            if erased_meanwhile := blobs.is_erased(connection, name[0]):
                blobs.mark_for_deletion(connection, [name])
        if erased_meanwhile:
            self._bucket().delete(*name)

    def delete_marked(self, grace_seconds: float = _GRACE_SECONDS) -> None:
        with self._database.read() as connection:
            names = blobs.marked(connection, grace_seconds, _ROUND_FILES)
        for name in names:
            self._bucket().delete(*name)
            with self._database.write() as connection:
                blobs.remove_mark(connection, name)

    def _run(self) -> None:
        next_round = 0.0
        with ThreadPoolExecutor(_UPLOADS, "thali-upload") as uploads:
            while not self._closed.wait(_PAUSE_SECONDS):
                with self._lock:
                    names, self._own = self._own, set()
                try:
                    if time.monotonic() >= next_round:
                        names |= self._round()
                        next_round = time.monotonic() + _ROUND_SECONDS
                    list(uploads.map(self.move, names))
                except Exception as error:  # the files are safe, and a later round finds them
                    log.warning("photos stay in the database for now: %s", describe(error))
                    self._closed.wait(_ROUND_SECONDS)

    def _round(self) -> set[Name]:
        """Gives the files that have waited a whole round, so no other process is moving them."""
        with self._database.read() as connection:
            known = blobs.moved_to(connection) == self._address
            before, self._seen = self._seen, blobs.files(connection, _ROUND_FILES)
        if not known:
            self._bucket().check()
            with self._database.write() as connection:
                blobs.set_moved_to(connection, self._address)
        self.delete_marked()
        return before & self._seen

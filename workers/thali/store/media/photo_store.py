"""Keeps photos and voice notes. Workers on other nodes share no folder with the API.

A file is always committed with its complaint, in the database. With a bucket it is moved there
afterwards, so an outage of S3 neither fails intake nor holds a lock.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from thali.domain.errors import NotFound, PhotoMissing, PhotoOutOfReach, SetupError, Unavailable
from thali.store import messages, photos
from thali.store.database import Database, after_commit
from thali.store.media import blobs
from thali.store.media.blobs import Name
from thali.store.media.uploader import Uploader

if TYPE_CHECKING:
    from thali.store.media.s3 import Bucket


class PhotoStore:
    def __init__(self, database: Database, address: str) -> None:
        self._database = database
        self.address = address.rstrip("/")
        self.uploader = None
        if address.startswith("s3://"):
            self.uploader = Uploader(database, lambda: self.bucket, self.address)
        elif address != "database":
            raise SetupError("THALI_PHOTO_STORE must be 'database' or s3://BUCKET/FOLDER")

    @cached_property
    def bucket(self) -> "Bucket":
        from thali.store.media.s3 import Bucket

        return Bucket(self.address)

    def start_uploading(self, *names: Name) -> None:
        """Only the API uploads, so a worker with a wrong setting cannot misplace photos."""
        if self.uploader and self.bucket:  # opening it here shows a wrong setting to the caller
            self.uploader.start(*names)

    def close(self) -> None:
        if self.uploader:
            self.uploader.close()

    def put(self, connection: Connection, key: int, digest: str, data: bytes) -> None:
        blobs.add(connection, (key, digest), data)
        if uploader := self.uploader:
            after_commit(connection, lambda: uploader.start((key, digest)))

    def get(self, connection: Connection, key: int, digest: str) -> bytes:
        """Raises `PhotoMissing` only if the right store answers and lacks the file."""
        # Look in the database first: a file is deleted there only once it is in the bucket.
        if data := blobs.read(connection, (key, digest)):
            return data
        try:
            if self.uploader and (data := self.bucket.get(key, digest)):
                return data
            self.check_address(connection)
        except (Unavailable, SetupError) as error:
            raise PhotoOutOfReach(str(error), key) from error
        raise PhotoMissing(key, digest)

    def read_all(self, connection: Connection, rows: Iterable[photos.PhotoRow]) -> list[bytes]:
        """The files of a complaint's readable photos, in order."""
        return [self.get(connection, r.complaint_key, r.digest) for r in photos.readable(rows)]

    def check_address(self, connection: Connection) -> None:
        right = blobs.moved_to(connection)
        if right not in (None, self.address):
            raise SetupError(
                "THALI_PHOTO_STORE differs from the API's: "
                f"it is {self.address} here, and the photos are in {right}"
            )

    def delete(self, connection: Connection, key: int) -> None:
        """Remove a complaint's files. If the bucket is unavailable, that happens later."""
        blobs.remove_all(connection, key)
        if self.uploader or blobs.moved_to(connection):
            pictures, said = photos.load(connection, [key]), messages.load(connection, [key])
            names = [(key, row.digest) for row in pictures[key] if row.stored]
            names += [(key, row.digest) for row in said[key] if row.stored and row.digest]
            blobs.mark_for_deletion(connection, names)
            if self.uploader:
                after_commit(connection, lambda: self._delete_now(names))
        after_commit(connection, self._database.empty_log)

    def _delete_now(self, names: list[Name]) -> None:
        with suppress(Unavailable, SetupError):  # the uploader tries again later
            for name in names:
                self.bucket.delete(*name)

    def numbered(self, connection: Connection, key: int, n: int) -> bytes:
        """A complaint's photo as it was sent, EXIF and all: not to be served as it is."""
        rows = photos.shown(photos.load(connection, [key])[key])
        if n >= len(rows):
            raise NotFound(f"the complaint has {len(rows)} photos, numbered from 0", "n")
        if not rows[n].usable:
            raise NotFound(f"this photo could not be read: {rows[n].error}", "n")
        try:
            return self.get(connection, key, rows[n].digest)
        except PhotoMissing as error:
            raise NotFound(f"this photo could not be read: {error}", "n") from error

    def voice_note(self, connection: Connection, key: int, n: int) -> bytes:
        """As it was sent. A person may make out what could not be transcribed."""
        rows = messages.voice_notes(messages.load(connection, [key])[key])
        if n >= len(rows):
            raise NotFound(f"the complaint has {len(rows)} voice notes, numbered from 0", "n")
        if not rows[n].stored:
            raise NotFound(f"this voice note could not be read: {rows[n].error}", "n")
        try:
            return self.get(connection, key, rows[n].digest or "")
        except PhotoMissing as error:
            raise NotFound("this voice note is missing from the store", "n") from error

"""Where photos' files are kept. Workers on other nodes share no folder with the API.

A file is always committed with its complaint, in the database. With a bucket it is moved there
afterwards, so an outage of S3 neither fails intake nor holds a lock.
"""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from thali.errors import PhotoMissing, PhotoOutOfReach, SetupError, Unavailable
from thali.store import photo_files, photos
from thali.store.database import Database, after_commit
from thali.store.mover import Mover
from thali.store.photo_files import Name

if TYPE_CHECKING:
    from thali.store.bucket import Bucket


class PhotoStore:
    def __init__(self, database: Database, address: str) -> None:
        self._database = database
        self.address = address.rstrip("/")
        self.mover = None
        if address.startswith("s3://"):
            self.mover = Mover(database, lambda: self.bucket, self.address)
        elif address != "database":
            raise SetupError("THALI_PHOTO_STORE must be 'database' or s3://BUCKET/FOLDER")

    @cached_property
    def bucket(self) -> "Bucket":
        from thali.store.bucket import Bucket  # slow to import, and most pools need no photo

        return Bucket(self.address)

    def start_moving(self, *names: Name) -> None:
        """Only the API does, so that a worker with a wrong setting scatters no photos."""
        if self.mover and self.bucket:  # opening it here shows a wrong setting to the caller
            self.mover.start(*names)

    def close(self) -> None:
        if self.mover:
            self.mover.close()

    def put(self, connection: Connection, key: int, digest: str, data: bytes) -> None:
        photo_files.add(connection, (key, digest), data)
        if mover := self.mover:
            after_commit(connection, lambda: mover.start((key, digest)))

    def get(self, connection: Connection, key: int, digest: str) -> bytes:
        """Raises `PhotoMissing` only if the store that should have the file has not."""
        # The database first: a file leaves it only once it is in the bucket.
        if data := photo_files.read(connection, (key, digest)):
            return data
        try:
            if self.mover and (data := self.bucket.get(key, digest)):
                return data
            self.check_address(connection)
        except (Unavailable, SetupError) as error:
            raise PhotoOutOfReach(str(error), key) from error
        raise PhotoMissing(key, digest)

    def check_address(self, connection: Connection) -> None:
        right = photo_files.moved_to(connection)
        if right not in (None, self.address):
            raise SetupError(
                "THALI_PHOTO_STORE differs from the API's: "
                f"it is {self.address} here, and the photos are in {right}"
            )

    def delete(self, connection: Connection, key: int) -> None:
        """Remove every photo of a complaint. In a bucket that is away, as soon as it is back."""
        photo_files.remove_all(connection, key)
        if self.mover or photo_files.moved_to(connection):
            names = [(key, row.digest) for row in photos.load(connection, [key])[key] if row.stored]
            photo_files.order_deletion(connection, names)
            if self.mover:
                after_commit(connection, lambda: self._delete_now(names))
        after_commit(connection, self._database.empty_log)

    def _delete_now(self, names: list[Name]) -> None:
        with suppress(Unavailable, SetupError):  # the orders stand, and the mover reports outages
            for name in names:
                self.bucket.delete(*name)

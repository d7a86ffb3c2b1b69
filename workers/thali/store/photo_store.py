"""Where photos' files are kept. Workers on other nodes share no folder with the API."""

from typing import Protocol

from sqlalchemy import Connection, delete, select

from thali.errors import SetupError
from thali.store.dialects import upsert
from thali_schema.db.tables import photo_files

c = photo_files.c


class PhotoStore(Protocol):
    """Each call raises `Unavailable` if the store cannot be reached."""

    def put(self, connection: Connection, key: int, digest: str, data: bytes) -> None: ...

    def get(self, connection: Connection, key: int, digest: str) -> bytes | None: ...

    def delete(self, connection: Connection, key: int) -> None:
        """Remove every photo of a complaint."""


class DatabasePhotos:
    """Commits a photo with its complaint, and needs no set-up."""

    def put(self, connection: Connection, key: int, digest: str, data: bytes) -> None:
        insert = upsert(connection.dialect.name, photo_files).on_conflict_do_nothing()
        connection.execute(insert, {"complaint_key": key, "digest": digest, "data": data})

    def get(self, connection: Connection, key: int, digest: str) -> bytes | None:
        query = select(c.data).where(c.complaint_key == key, c.digest == digest)
        data: bytes | None = connection.scalar(query)
        return data

    def delete(self, connection: Connection, key: int) -> None:
        connection.execute(delete(photo_files).where(c.complaint_key == key))


def open_photo_store(address: str) -> PhotoStore:
    if address == "database":
        return DatabasePhotos()
    raise SetupError("THALI_PHOTO_STORE must be 'database'")

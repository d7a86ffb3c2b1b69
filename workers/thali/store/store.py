"""The database and the photo store of one installation."""

from sqlalchemy import Connection, select, update

from thali.domain.errors import SetupError
from thali.domain.evidence import FileSource
from thali.settings import Settings
from thali.store import models
from thali.store.database import Database, allow_pauses
from thali.store.media.photo_store import PhotoStore
from thali_schema.db import migrate
from thali_schema.db.tables import deployment
from thali_schema.models import ModelSpec

_LEAST_IDLE_SECONDS = 5


class Store(Database):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.database_url, max(settings.lease_seconds, _LEAST_IDLE_SECONDS))
        self.settings = settings
        self.photos = PhotoStore(self, settings.photo_store)

    def migrate(self, spec: ModelSpec, files: FileSource) -> None:
        """Create or upgrade the tables, and add this model. In a new database it is active."""
        with self.write() as connection:
            allow_pauses(connection)
            _refuse_newer(migrate.current_revision(connection))
            migrate.upgrade(connection)
            if spec.name not in models.names(connection):
                models.add(connection, spec, files)
            models.activate_if_first(connection, spec.name)

    def check_schema(self) -> None:
        with self.read() as connection:
            revision = migrate.current_revision(connection)
            _refuse_newer(revision)
            is_behind = revision != migrate.HEAD or summarised_to(connection) is not None
        if is_behind:
            raise SetupError("the database's schema is behind this release: run 'thali migrate'")

    def close(self) -> None:
        self.photos.close()
        super().close()

    def model_file(self, digest: str) -> bytes:
        with self.read() as connection:
            return models.read_file(connection, digest)


def summarised_to(connection: Connection, *, locked: bool = False) -> int | None:
    """How far the complaints are summarised since the last migration. None if they all are."""
    query = select(deployment.c.summarised_to)
    key: int | None = connection.scalar(query.with_for_update() if locked else query)
    return key


def set_summarised_to(connection: Connection, key: int | None) -> None:
    connection.execute(update(deployment).values(summarised_to=key))


def _refuse_newer(revision: str | None) -> None:
    if revision is not None and revision > migrate.HEAD:
        raise SetupError(f"the database's schema ({revision}) is of a later release: upgrade thali")

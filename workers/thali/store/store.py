"""The database and the photo store of one installation."""

from thali import bundled
from thali.errors import SetupError
from thali.evidence import FileSource
from thali.settings import Settings
from thali.store import models
from thali.store.database import Database, allow_pauses
from thali.store.photo_store import PhotoStore
from thali_schema.db import migrate
from thali_schema.models import ModelSpec

_LEAST_IDLE_SECONDS = 5


class Store(Database):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.database_url, max(settings.lease_seconds, _LEAST_IDLE_SECONDS))
        self.settings = settings
        self.photos = PhotoStore(self, settings.photo_store)

    def migrate(self, first_model: tuple[ModelSpec, FileSource] | None = None) -> None:
        """Create or upgrade the tables, and add this release's default model."""
        with self.write() as connection:
            allow_pauses(connection)
            _refuse_newer(migrate.current_revision(connection))
            migrate.upgrade(connection)
            spec, files = first_model or (bundled.default_spec(), bundled.default_file)
            if spec.name not in models.names(connection):
                models.add(connection, spec, files)
            models.activate_if_first(connection, spec.name)

    def check_schema(self) -> None:
        with self.read() as connection:
            revision = migrate.current_revision(connection)
        _refuse_newer(revision)
        if revision != migrate.HEAD:
            raise SetupError("the database's schema is behind this release: run 'thali migrate'")

    def make_ready(self) -> None:
        """A SQLite file migrates by itself. A shared database waits for its operator."""
        if self.is_sqlite:
            self.migrate()
        else:
            self.check_schema()

    def close(self) -> None:
        self.photos.close()
        super().close()

    def model_file(self, digest: str) -> bytes:
        with self.read() as connection:
            return models.read_file(connection, digest)


def _refuse_newer(revision: str | None) -> None:
    if revision is not None and revision > migrate.HEAD:
        raise SetupError(f"the database's schema ({revision}) is of a later release: upgrade thali")

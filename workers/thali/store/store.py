"""The database and the photo store of one installation."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, exc, select, text, update

from thali.domain.errors import SetupError
from thali.domain.evidence import FileSource
from thali.settings import Settings
from thali.store import models, postgres_privacy
from thali.store.database import Database, allow_pauses
from thali.store.media.photo_store import PhotoStore
from thali.store.outages import sqlstate
from thali_schema.db import migrate
from thali_schema.db.tables import deployment
from thali_schema.models import ModelSpec

_LEAST_IDLE_SECONDS = 5
_NO_PRIVILEGE = "42501"
_CREATION_RIGHT = text(
    "SELECT has_schema_privilege(current_schema(), 'CREATE'), quote_ident(current_user),"
    " quote_ident(coalesce(current_schema(), 'public'))"
)


class Store(Database):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.database_url, max(settings.lease_seconds, _LEAST_IDLE_SECONDS))
        self.settings = settings
        self.photos = PhotoStore(self, settings.photo_store)

    def migrate(self, spec: ModelSpec, files: FileSource) -> None:
        """Create or upgrade the tables, and add this model.

        It becomes active in a new database, and in one that runs an earlier default.
        """
        with _privileges(), self.write() as connection:
            allow_pauses(connection)
            _check_can_upgrade(connection, migrate.current_revision(connection))
            migrate.upgrade(connection)
            if spec.name not in models.names(connection):
                models.add(connection, spec, files)
                models.activate_if_first(connection, spec.name)
                models.replace_default(connection, spec.name)
            if not self.is_sqlite:
                postgres_privacy.protect(connection)
        self.disconnect()  # the database's settings may have changed
        self.empty_log()  # a process may have ended while its erasure waited for a reader

    def check_schema(self) -> None:
        with _privileges(), self.read() as connection:
            revision = migrate.current_revision(connection)
            _check_can_upgrade(connection, revision)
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


def _check_can_upgrade(connection: Connection, revision: str | None) -> None:
    if revision is not None and revision > migrate.HEAD:
        raise SetupError(f"the database's schema ({revision}) is of a later release: upgrade thali")
    if revision != migrate.HEAD and connection.dialect.name == "postgresql":
        allowed, role, schema = connection.execute(_CREATION_RIGHT).one()
        if not allowed:
            raise SetupError(
                f"the Postgres role {role} may not create tables: as the database's owner, run "
                f"GRANT USAGE, CREATE ON SCHEMA {schema} TO {role}, then 'thali migrate'"
            )


@contextmanager
def _privileges() -> Iterator[None]:
    try:
        yield
    except exc.DBAPIError as error:
        if sqlstate(error) != _NO_PRIVILEGE:
            raise
        cause = str(error.orig).partition("\n")[0]
        raise SetupError(
            f"Postgres refuses this role ({cause}): connect as the role that owns thali's tables"
        ) from error

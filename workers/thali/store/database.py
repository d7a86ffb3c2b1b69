"""Connections and transactions."""

import selectors
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url
from sqlalchemy.engine.interfaces import DBAPIConnection

from thali.domain.errors import SetupError
from thali.store import binary_copy
from thali.store.outages import DiskFull, as_unavailable
from thali.store.sqlite_log import WriteAheadLog

_POSTGRES_TIMEOUTS = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_NO_TRANSACTION = 0  # libpq's PQTRANS_IDLE
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_FULL_SECONDS = 30
_CALLBACKS = "thali.after_commit"
_POOL = {"pool_size": 10, "pool_timeout": 10, "pool_use_lifo": True}


class Database:
    """Connects when first used, and again after any outage."""

    def __init__(self, url: str, idle_seconds: float = 60) -> None:
        """Postgres ends a transaction whose process is silent for `idle_seconds`."""
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self._engine = self._reader = _sqlite(self.url)
        else:
            self._engine = _postgres(self.url, idle_seconds)
            # A pool of its own: switching a connection's mode back costs a round trip.
            self._reader = _postgres(self.url, idle_seconds, isolation_level="AUTOCOMMIT")
        self._users: Counter[int] = Counter()
        # SQLite waits for its own write lock by sleeping, which is slow and unfair.
        self._write_lock: AbstractContextManager[object] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )
        self._log = (
            WriteAheadLog(str(self.url.database), self._write_lock) if self.is_sqlite else None
        )
        self._full: tuple[str, float] | None = None

    @contextmanager
    def write(self, *, redoable: bool = False) -> Iterator[Connection]:
        """A transaction. Keep it short, and lock in one order: complaints, jobs, feed.

        A `redoable` one does not wait for the disk. A crash of the database may undo it, but then
        also all that came after it, so no lasting write rests on a lost one.
        """
        callbacks: list[Callable[[], None]] = []
        with self._in_use(), self._write_lock, self._engine.begin() as connection:
            connection.info[_CALLBACKS] = callbacks
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous={'NORMAL' if redoable else 'FULL'}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif redoable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield connection
        while callbacks:
            callbacks.pop(0)()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """No transaction, so that no old snapshot lingers to slow the claims."""
        with self._in_use(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For reads that must agree with each other. It holds up no writer."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._in_use(), self._engine.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def is_used_by(self, thread: int) -> bool:
        """Whether that thread is inside `read` or `write`, and so may be waiting for others."""
        return thread in self._users

    def check_not_full(self) -> None:
        """Raises if this process has lately found the disk full."""
        if self._full and time.monotonic() - self._full[1] < _FULL_SECONDS:
            raise DiskFull(self._full[0])

    def empty_log(self) -> None:
        """SQLite overwrites what is deleted, but only once its write-ahead log is emptied."""
        if self._log:
            self._log.empty()

    def disconnect(self) -> None:
        """The next read or write connects anew."""
        self._engine.dispose()
        self._reader.dispose()

    def close(self) -> None:
        if self._log:
            self._log.close()
        self.disconnect()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        thread = threading.get_ident()
        self._users[thread] += 1
        try:
            with as_unavailable(self._engine):
                yield
        except DiskFull as error:
            self._full = str(error), time.monotonic()
            raise
        finally:
            self._users[thread] -= 1
            if not self._users[thread]:
                del self._users[thread]


def after_commit(connection: Connection, callback: Callable[[], None]) -> None:
    """Call `callback` once this transaction is committed and holds no lock."""
    connection.info[_CALLBACKS].append(callback)


def allow_pauses(connection: Connection) -> None:
    """For a transaction that does slow work between its statements."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise SetupError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and thali needs 3.35 or later: "
            "use a newer Python, or set THALI_DATABASE_URL to a Postgres"
        )


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError) as error:
        raise SetupError("THALI_DATABASE_URL is not a URL") from error
    if parsed.get_backend_name() in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg2")
    if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
        return parsed
    raise SetupError("THALI_DATABASE_URL must be postgresql://… or sqlite:///FILE")


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(
        url, hide_parameters=True, json_deserializer=orjson.loads, **_POOL, **options
    )


def _postgres(url: URL, idle_seconds: float, **options: Any) -> Engine:
    timeouts = {name: value for name, value in _POSTGRES_TIMEOUTS.items() if name not in url.query}
    engine = _engine(
        url,
        client_encoding="utf8",
        connect_args=timeouts,
        max_overflow=0,
        **options,
    )
    binary_copy.install(engine)

    # The timeout: else a process that freezes while it holds the feed's lock stops every other.
    # The cost: with the default, meant for spinning disks, Postgres scans tables, not indexes.
    milliseconds = min(int(idle_seconds * 1000), 2**31 - 1)
    settings = (
        f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds};"
        " SET LOCAL random_page_cost = 1.1; "
    )

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def configure(_: object, cursor: Any, statement: str, values: object, *__: object) -> Any:
        # They travel with each transaction's first statement. PgBouncer would refuse them as
        # start-up options, and would pass a session's settings on to its other clients.
        is_first = cursor.connection.get_transaction_status() == _NO_TRANSACTION
        if is_first and not statement.startswith("VACUUM"):  # which must be sent alone
            statement = settings + statement
        return statement, values

    @event.listens_for(engine, "checkout")
    def refuse_if_ended(connection: DBAPIConnection, *_: object) -> None:
        # An idle connection is readable only if the server closed it, so this needs no ping.
        with selectors.DefaultSelector() as selector:
            selector.register(connection.fileno(), selectors.EVENT_READ)
            if selector.select(0):
                raise exc.DisconnectionError("the server ended this connection")

    return engine


def _sqlite(url: URL) -> Engine:
    check_sqlite_version()
    file = Path(str(url.database))
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    engine = _engine(url, connect_args={"timeout": 30, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine

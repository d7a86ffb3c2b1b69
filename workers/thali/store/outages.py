"""Tells an outage, which is waited for, from an error of data, which must fail its row alone."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Engine, exc

from thali.domain.errors import Unavailable

_LOST = "the database is unavailable: the connection was lost"
_POSTGRES_FULL = "53100"
# SQLSTATEs, by their beginnings.
_POSTGRES_OUTAGES = (
    *("08", "28", "3D"),  # cannot connect
    *("25006", "25P03", "25P04"),  # read-only, as after a failover; the transaction timed out
    *("40", "55", "57", "72"),  # a deadlock, a lock that is not given, a timeout, a shutdown
    *("53", "58", "F0", "XX"),  # no disk, memory or connection is left; the server is broken
)
# These refuse all writes before IDs wrap round, with the SQLSTATE of a row that is too large.
_POSTGRES_WRAPAROUND = ("GetNewTransactionId", "GetNewMultiXactId")
# SQLite reports a quota as a failure to write.
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_SQLITE_DATA = (
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_RANGE,
)


class DiskFull(Unavailable):
    """The database can be read, but not written."""


@contextmanager
def as_unavailable(engine: Engine) -> Iterator[None]:
    """Outages become `Unavailable`. Any other error comes out as it is."""
    driver = engine.dialect.loaded_dbapi
    try:
        yield
    except (driver.OperationalError, driver.InterfaceError) as error:
        # SQLAlchemy does not wrap what is raised while a connection goes back to its pool.
        raise Unavailable(_LOST) from error
    except exc.TimeoutError as error:
        raise Unavailable("the database is unavailable: every connection is busy") from error
    except exc.DBAPIError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        if sqlstate(error) == _POSTGRES_FULL or _sqlite_code(error) in _SQLITE_FULL:
            raise DiskFull(f"the database's disk is full: {cause}") from error
        if _is_outage(error):
            raise Unavailable(f"the database is unavailable: {cause}") from error
        if error.connection_invalidated:
            raise Unavailable(_LOST) from error
        raise


def is_of_data(error: exc.DBAPIError) -> bool:
    return not (_is_outage(error) or error.connection_invalidated)


def sqlstate(error: exc.DBAPIError) -> str | None:
    return getattr(error.orig, "pgcode", None)


def _sqlite_code(error: exc.DBAPIError) -> int | None:
    return getattr(error.orig, "sqlite_errorcode", None)


def _is_outage(error: exc.DBAPIError) -> bool:
    cause: Any = error.orig
    if state := sqlstate(error):
        wraps_round = cause.diag.source_function in _POSTGRES_WRAPAROUND
        return wraps_round or state.startswith(_POSTGRES_OUTAGES)
    if code := _sqlite_code(error):
        # A missing table has the code of malformed JSON, but is no row's fault.
        return code & 0xFF not in _SQLITE_DATA or str(cause).startswith("no such ")
    return isinstance(error, exc.OperationalError | exc.InterfaceError)  # no server answered

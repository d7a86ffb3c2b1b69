"""Keeps complaints' content out of Postgres's log and statistics, which erasure cannot reach."""

import logging

from sqlalchemy import Connection, exc, text

from thali.store.outages import sqlstate
from thali_schema.db.tables import metadata

log = logging.getLogger(__name__)
# psycopg2 puts values into its statements, and an error's details quote the row.
_QUIET_ERRORS = {"log_min_error_statement": "panic", "log_error_verbosity": "terse"}
# Postgres's defaults. An operator who changed one is told, and not overruled.
_NO_STATEMENTS = {
    "log_statement": "none",
    "log_min_duration_statement": "-1",
    "log_min_duration_sample": "-1",
    "log_transaction_sample_rate": "0",
}
# Of the columns that hold words or bytes, only these are sampled, so a new one is safe. Without
# the codes of schools and kitchens, the planner reads the whole queue to find one school's rows.
_SAMPLED = (
    *("id", "subject", "sender", "actor", "owner", "state", "district", "block", "unplaced"),
    *("school_id", "kitchen_id"),
    *("progress", "outcome", "label", "shelf", "kind", "action", "category"),
    *("pool", "flow", "token", "modality", "fingerprint", "judged_model"),
)
_EXPOSED = text("""
    SELECT attrelid::regclass::text AS relation, quote_ident(attname) AS name,
        format_type(atttypid, atttypmod) AS type, attstorage AS storage
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE attrelid IN (SELECT to_regclass(unnest(:tables))) AND attname <> ALL(:sampled)
        AND atttypid = ANY('{text,varchar,json,jsonb,bytea,tsvector}'::regtype[])
        AND (attstattarget IS DISTINCT FROM 0 OR (current_schema(), relname, attname) IN
            (SELECT schemaname, tablename, attname FROM pg_stats))
    ORDER BY relation, name
""").bindparams(tables=list(metadata.tables), sampled=list(_SAMPLED))
_STORAGE = {"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}
_NOT_ALLOWED = ("42501", "0A000")  # the role may not; a view or a trigger needs the column


def protect(connection: Connection) -> None:
    """Does what the role may, and warns of the rest. The log changes for new connections only."""
    _stop_sampling(connection)
    if not _quieten_log(connection) or sampled_content(connection):
        log.warning("Postgres may keep copies that erasure cannot reach: run 'thali doctor'")


def _quieten_log(connection: Connection) -> bool:
    database = connection.scalar(text("SELECT quote_ident(current_database())"))
    changes = _differing(connection, _QUIET_ERRORS).items()
    statements = [f"ALTER DATABASE {database} SET {name} = {value}" for name, value in changes]
    return not statements or _try(connection, "; ".join(statements))


def _stop_sampling(connection: Connection) -> None:
    """Where all is done already, no table is locked."""
    for table, name, kind, storage in connection.execute(_EXPOSED).all():
        # Setting its own type again is an owner's only way to drop a column's samples. That
        # rewrites no row, but a view can forbid it, so it is a step of its own.
        # It also resets the storage mode, after which Postgres would try to compress each photo.
        retype = f"TYPE {kind}, ALTER {name} SET STORAGE {_STORAGE[storage]}"
        for change in ("SET STATISTICS 0", retype):
            _try(connection, f"ALTER TABLE {table} ALTER {name} {change}")


def log_settings_to_change(connection: Connection) -> dict[str, str]:
    """The values that would keep statements out of the log."""
    return _differing(connection, _QUIET_ERRORS | _NO_STATEMENTS)


def sampled_content(connection: Connection) -> list[str]:
    return [f"{column.relation}.{column.name}" for column in connection.execute(_EXPOSED)]


def _differing(connection: Connection, wanted: dict[str, str]) -> dict[str, str]:
    query = text("SELECT name, setting FROM pg_settings WHERE name = ANY(:names)")
    return {
        name: wanted[name]
        for name, value in connection.execute(query, {"names": list(wanted)})
        if value != wanted[name] and (name, value) != ("log_statement", "ddl")
    }


def _try(connection: Connection, statement: str) -> bool:
    try:
        with connection.begin_nested():
            connection.exec_driver_sql(statement.replace("%", "%%"))
    except exc.DBAPIError as error:
        if sqlstate(error) not in _NOT_ALLOWED:
            raise
        return False
    return True

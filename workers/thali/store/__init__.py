"""SQL for Postgres and SQLite: a file per table, functions that take a connection."""

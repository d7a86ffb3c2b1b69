"""Room on disk for what grows with a file, so that memory does not."""

import sqlite3


def scratch_database(schema: str) -> sqlite3.Connection:
    # An empty name makes a private temporary file, which SQLite deletes.
    database = sqlite3.connect("", check_same_thread=False)
    database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024; {schema}")
    return database

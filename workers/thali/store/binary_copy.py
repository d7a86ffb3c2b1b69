"""Large values to and from Postgres as they are. As parameters they would travel in hexadecimal."""

import io
import struct
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine, Select, Table, event

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = struct.pack("!h", -1)
_BEFORE_FIRST_VALUE = len(_HEADER) + struct.calcsize("!hi")
_OPTION = "thali_copy_file"


def install(engine: Engine) -> None:
    """Runs COPY through SQLAlchemy, so that a lost connection is handled as usual."""

    @event.listens_for(engine, "do_execute")
    def copy(cursor: Any, statement: str, parameters: object, context: Any) -> bool:
        file = context.execution_options.get(_OPTION) if context else None
        if file is not None:
            cursor.copy_expert(cursor.mogrify(statement, parameters), file, size=2**18)
        return file is not None


def insert_row(connection: Connection, table: Table, values: Sequence[int | str | bytes]) -> None:
    """`values` are for all columns, which are `bigint`, `text` or `bytea`."""
    pieces = [_HEADER, struct.pack("!h", len(values))]
    for value in values:
        if isinstance(value, int):
            value = struct.pack("!q", value)
        data = value.encode() if isinstance(value, str) else value
        pieces += [struct.pack("!i", len(data)), data]
    columns = ", ".join(table.c.keys())
    file = io.BytesIO(b"".join([*pieces, _TRAILER]))
    statement = f"COPY {table.name} ({columns}) FROM STDIN (FORMAT binary)"
    connection.exec_driver_sql(statement, execution_options={_OPTION: file})


def select_bytes(connection: Connection, query: Select[bytes]) -> bytes:
    """The one value that the query finds; empty if it finds none."""
    file = io.BytesIO()
    inner = query.compile(connection)
    statement = f"COPY ({inner}) TO STDOUT (FORMAT binary)"
    connection.exec_driver_sql(statement, inner.params, {_OPTION: file})
    return file.getvalue()[_BEFORE_FIRST_VALUE : -len(_TRAILER)]

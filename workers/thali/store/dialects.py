"""The few things that Postgres and SQLite spell differently."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias, TypeVar

import orjson
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    ColumnClause,
    ColumnElement,
    Connection,
    Dialect,
    FromClause,
    Table,
    Text,
    TypeDecorator,
    any_,
    bindparam,
    cast,
    column,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import Function, FunctionElement

from thali_schema.db.tables import Moment

Statement = TypeVar("Statement")
Upsert: TypeAlias = postgresql.Insert | sqlite.Insert
_SQLITE_TIME = "%Y-%m-%d %H:%M:%f000"


class _Clock(FunctionElement[datetime]):
    type = Moment()
    inherit_cache = True


@compiles(_Clock, "postgresql")
def _postgres_clock(clock: _Clock, compiler: SQLCompiler, **options: Any) -> str:
    seconds = compiler.process(clock.clauses, **options)
    return f"(statement_timestamp() + make_interval(secs => {seconds}))"


@compiles(_Clock, "sqlite")
def _sqlite_clock(clock: _Clock, compiler: SQLCompiler, **options: Any) -> str:
    seconds = compiler.process(clock.clauses, **options)
    return f"strftime('{_SQLITE_TIME}', 'now', ({seconds}) || ' seconds')"


def now(plus_seconds: float | ColumnElement[Any] | None = None) -> ColumnElement[datetime]:
    """The database's clock: the only one that all nodes share."""
    return _Clock(literal_column("0") if plus_seconds is None else plus_seconds)


def unix_seconds(dialect: str, moment: ColumnElement[Any]) -> ColumnElement[int]:
    """Whole seconds, rounded down."""
    if dialect == "sqlite":
        return cast(func.strftime("%s", moment), BigInteger)
    return cast(func.floor(func.date_part("epoch", moment)), BigInteger)


def json_list(dialect: str, column: ColumnElement[Any]) -> Function[Any]:
    """An aggregate that keeps nulls. Those of one query list their rows in the same order."""
    return func.json_group_array(column) if dialect == "sqlite" else func.json_agg(column)


def upsert(dialect: str, table: Table) -> Upsert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


class _Keys(TypeDecorator[Iterable[int]]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[int] | None, dialect: Dialect) -> str:
        listed = orjson.dumps(list(value or ())).decode()
        return listed if dialect.name == "sqlite" else f"{{{listed[1:-1]}}}"


def among_keys(dialect: str, key: ColumnElement[int]) -> ColumnElement[bool]:
    """`key IN :keys`, as one parameter: `in_` would write the statement anew for each list."""
    keys = bindparam("keys", type_=_Keys())
    if dialect == "sqlite":
        return key.in_(select(func.json_each(keys).table_valued("value")))
    return key == any_(cast(keys, ARRAY(BigInteger)))


def given_rows(dialect: str, *columns: Column[Any] | ColumnClause[Any]) -> FromClause:
    """A table of the rows that `pack` made.

    One JSON parameter, not one per value: the statement is compiled once, whatever the count.
    """
    document = bindparam("rows", type_=Text)
    if dialect == "sqlite":
        each = func.json_each(document).table_valued("value")
        values = (_sqlite_value(each.c.value, c).label(c.name) for c in columns)
        return select(*values).subquery("given")
    typed = (column(c.name, c.type) for c in columns)
    records = func.json_to_recordset(document).table_valued(*typed)
    return records.render_derived("given", with_types=True)


def _sqlite_value(row: ColumnElement[Any], wanted: ColumnClause[Any]) -> ColumnElement[Any]:
    value = func.json_extract(row, f"$.{wanted.name}")
    # SQLite compares times as text, so all must be spelt alike.
    return func.strftime(_SQLITE_TIME, value) if isinstance(wanted.type, Moment) else value


def insert_or_replace(dialect: str, table: Table) -> Upsert:
    """Saves the whole rows that `pack` made, in place of those with the same primary key."""
    rows = select(given_rows(dialect, *table.c)).where(true())
    insert = upsert(dialect, table).from_select(list(table.c), rows)
    replaced = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=replaced)


def pack(rows: Iterable[object]) -> dict[str, str]:
    """Dictionaries or dataclasses, as the parameter of `given_rows`."""
    return {"rows": orjson.dumps(list(rows)).decode()}


def take_turns(connection: Connection, lock: int) -> None:
    """Wait for any other transaction that gave this number. SQLite has only one at a time."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({lock:d})")


def prepared(build: Callable[[str], Statement]) -> Callable[[Connection], Statement]:
    """Build a statement once for each dialect: building costs more than running it."""
    built = cache(build)
    return lambda connection: built(connection.dialect.name)

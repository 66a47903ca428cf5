"""SQLite and DuckDB files, and DB-API connections. They are only read."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from trailwise.core import sql
from trailwise.core.columns import as_column
from trailwise.core.database import connect
from trailwise.core.errors import TrailwiseError, examples, unknown
from trailwise.io.formats.records import column_of
from trailwise.io.table import Request, Table, find_name

_ROWS = 200_000
_WRITING = {"insert", "update", "delete", "merge", "into", ";"}
_SQLITE_READS = sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE
_SQLITE_TABLES = """
    SELECT name FROM (SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master)
    WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""
_DUCKDB_TABLES = (
    "SELECT if(table_schema = 'main', '', table_schema || '.') || table_name FROM information_schema.tables"
)


def is_connection(data: Any) -> bool:
    return callable(getattr(type(data), "cursor", None))


def read_sqlite(path: Path, request: Request) -> Iterator[Table]:
    uri = f"{path.as_uri()}?mode=ro"
    with _reporting(repr(path.name)), closing(sqlite3.connect(uri, uri=True)) as database:
        # Even so opened, a connection could attach other files and write them.
        database.set_authorizer(lambda action, *_: 0 if action in _SQLITE_READS else sqlite3.SQLITE_DENY)
        yield from read_connection(database, request, repr(path.name))


def read_duckdb(path: Path, request: Request) -> Iterator[Table]:
    with _reporting(repr(path.name)), connect(files=False, attach=str(path)) as database:
        yield from read_connection(database, request, repr(path.name))


def read_connection(connection: Any, request: Request, title: str = "the database") -> Iterator[Table]:
    """It never commits, and leaves the connection open."""
    driver = " ".join(kind.__module__ for kind in type(connection).__mro__).lower()
    with _reporting(title):
        query = _checked(request.query) if request.query else _select(connection, driver, request, title)
        if "duckdb" in driver:  # its cursor is another connection, without the temporary tables
            for batch in pa.RecordBatchReader.from_stream(connection.sql(query)):
                yield Table(pa.table(list(map(as_column, batch.columns)), request.named(batch.schema.names)))
            return
        with closing(connection.cursor()) as cursor, _read_only(cursor, driver):
            cursor.execute(query)
            names = request.named([column[0] for column in cursor.description])
            while rows := cursor.fetchmany(_ROWS):
                rows = [row.values() for row in rows] if isinstance(rows[0], Mapping) else rows
                columns = [column_of(list(cells)) for cells in zip(*rows, strict=True)]
                yield Table(pa.table(columns, names), untyped="sqlite" in driver)  # its times are text


def _checked(query: str) -> str:
    query = sql.statement(query)
    words = [word for word in sql.tokens(query) if word != "("] or [""]
    if words[0] not in ("select", "with", "from", "values", "table") or _WRITING.intersection(words):
        raise TrailwiseError(f"Databases are only read, so query= must be one SELECT, not {query[:200]!r}.")
    return query


def _select(connection: Any, driver: str, request: Request, title: str) -> str:
    """The query for the table that was named, or for the only one with the asked columns."""

    def select(name: str) -> str:
        parts = [name] if "sqlite" in driver else name.split(".")
        if "mysql" in driver or "mariadb" in driver:
            return "SELECT * FROM " + ".".join("`" + part.replace("`", "``") + "`" for part in parts)
        return "SELECT * FROM " + ".".join(map(sql.quoted, parts))

    def has_columns(name: str) -> bool:
        names = [column[0] for column in connection.execute(f"{select(name)} LIMIT 0").description]
        return all(find_name(column, names) for column in request.needed if not sql.is_expression(column))

    if "sqlite" not in driver and "duckdb" not in driver:
        if request.table is None:
            raise TrailwiseError("Say what to read from the database, with table= or query=.")
        return select(request.table)
    rows = connection.execute(_SQLITE_TABLES if "sqlite" in driver else _DUCKDB_TABLES).fetchall()
    tables = [next(iter(row.values())) if isinstance(row, Mapping) else row[0] for row in rows]
    if request.table is not None:
        if (found := find_name(request.table.removeprefix("main."), tables)) is None:
            raise unknown("table", request.table, tables)
        return select(found)
    fitting = [name for name in tables if len(tables) == 1 or has_columns(name)]
    if len(fitting) != 1:
        known = examples(tables, 25) or "no table"
        raise TrailwiseError(f"Choose what to read from {title} with table= or query=. It has {known}.")
    return select(fitting[0])


@contextmanager
def _read_only(cursor: Any, driver: str) -> Iterator[None]:
    """In PostgreSQL a function in a SELECT may write. The caller's transaction is left as it was."""
    if "psycopg" not in driver and "pg8000" not in driver:
        yield
        return
    try:
        cursor.execute("SAVEPOINT trailwise")
        undo = ["ROLLBACK TO SAVEPOINT trailwise", "RELEASE SAVEPOINT trailwise"]
    except Exception:  # in autocommit, outside any transaction
        cursor.execute("BEGIN")
        undo = ["ROLLBACK"]
    try:
        cursor.execute("SET TRANSACTION READ ONLY")
        yield
    finally:
        for statement in undo:
            cursor.execute(statement)


@contextmanager
def _reporting(title: str) -> Iterator[None]:
    try:
        yield
    except TrailwiseError:
        raise
    except Exception as error:  # each driver has its own root
        reason = (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
        raise TrailwiseError(
            f"Cannot read {title}: {reason}. Check table= or query=, and that no other program has it locked."
        ) from None

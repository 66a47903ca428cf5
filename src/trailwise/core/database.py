"""DuckDB connections that fetch nothing and read every time as UTC."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trailwise.core.runtime import thread_count

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(*, files: bool, **config: str) -> DuckDBPyConnection:
    """A fresh in-memory database. Anything that runs a user's SQL must pass `files=False`."""
    import duckdb

    database = duckdb.connect(
        config={
            "threads": thread_count(),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
            **config,
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    if not files:
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database

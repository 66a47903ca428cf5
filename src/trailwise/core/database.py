"""DuckDB connections that fetch nothing and take no time zone from the machine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import numpy as np

from trailwise.core.runtime import thread_count

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_seeds: ContextVar[np.random.Generator | None] = ContextVar("seeds", default=None)


@contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Make SQL's `random()` give the same values whenever the work inside is repeated."""
    token = _seeds.set(np.random.default_rng(seed))
    try:
        yield
    finally:
        _seeds.reset(token)


def connect(
    *, files: bool, zone: str = "UTC", attach: str | None = None, **config: str
) -> DuckDBPyConnection:
    """A fresh in-memory database. Anything that runs a user's SQL must pass `files=False`.

    `attach` is a database file, whose tables can then be read.
    """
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
    database.execute(f"SET TimeZone = {_literal(zone)}; SET enable_progress_bar = false")
    if attach is not None:
        database.execute(f"ATTACH {_literal(attach)} AS stored (TYPE duckdb, READ_ONLY); USE stored")
    if seeds := _seeds.get():  # threads would share out the draws differently each time
        database.execute("SET threads = 1; SELECT setseed(?)", [seeds.uniform(-1, 1)]).fetchall()
    if not files:
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
    return database


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

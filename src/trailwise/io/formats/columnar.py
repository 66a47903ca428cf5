"""Parquet and Arrow files."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from trailwise.core.columns import as_column
from trailwise.core.runtime import parallel
from trailwise.io.files import parsing
from trailwise.io.table import Request, Table, with_null_columns

_ROWS = 1 << 20


def read_parquet(path: Path, request: Request) -> Iterator[Table]:
    with parsing(path, pa.ArrowException, OSError), _open(path) as file:
        stored, metadata = file.schema_arrow.names, file.metadata
        names = request.named(stored)
        wanted = request.wanted(names)
        columns = [stored[names.index(name)] for name in wanted]
        groups = range(metadata.num_row_groups)
        if not metadata.num_rows:
            batches = iter([file.schema_arrow.empty_table().select(columns)])
        elif all(metadata.row_group(g).num_rows <= 2 * _ROWS for g in groups):
            read = partial(_row_group, path, metadata, columns, _repetitive(file))
            batches = parallel(read, groups, "Reading")
        else:
            batches = file.iter_batches(_ROWS, columns=columns)
        for batch in batches:
            yield Table(with_null_columns(pa.table([as_column(c) for c in batch.columns], wanted), names))


def _open(path: Path, **options: Any) -> Any:
    import pyarrow.parquet as pq

    pa.array(pd.PeriodIndex([], freq="D"))  # only now does pandas tell Arrow of its periods and intervals
    return pq.ParquetFile(path, coerce_int96_timestamp_unit="us", **options)  # nanoseconds end in 2262


def _repetitive(file: Any) -> list[str]:
    """The text columns with so few values that they are best left encoded."""
    group, texts = file.metadata.row_group(0), (pa.string(), pa.large_string())
    chunks = (group.column(place) for place in range(group.num_columns))
    small = {chunk.path_in_schema for chunk in chunks if chunk.total_uncompressed_size < 2 * group.num_rows}
    return [field.name for field in file.schema_arrow if field.name in small and field.type in texts]


def _row_group(path: Path, metadata: Any, columns: list[str], encoded: list[str], group: int) -> pa.Table:
    with _open(path, metadata=metadata, read_dictionary=encoded, pre_buffer=False) as file:
        return file.read_row_group(group, columns, use_threads=False)


def read_arrow(path: Path, request: Request) -> Iterator[Table]:
    with parsing(path, pa.ArrowException, OSError), pa.OSFile(str(path)) as file:
        table = pa.ipc.open_file(file).read_all()
    yield Table(pa.table([as_column(c) for c in table.columns], request.named(table.column_names)))

"""Tables that are already in memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.columns import as_column, text_of
from trailwise.core.errors import TrailwiseError
from trailwise.io.formats.records import from_records
from trailwise.io.table import Request, Table


def read_frame(data: Any, request: Request) -> Table:
    """From pandas, Polars or Arrow, a dict of columns, a 2-D array, or rows as tuples or dicts."""
    if isinstance(data, pd.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data, request)
    if type(data).__name__ == "LazyFrame":
        data = data.collect()
    if hasattr(data, "get_columns"):  # Polars, some of whose types Arrow cannot take as a stream
        return _table(data.columns, data.get_columns(), request)
    if hasattr(data, "__arrow_c_stream__"):
        data = pa.table(data)
        return _table(data.column_names, data.columns, request)
    if isinstance(data, Mapping) and all(_is_sequence(values) for values in data.values()):
        return _table(list(data), list(data.values()), request)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_pandas(pd.DataFrame(data), request)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return _table([""] * data.shape[1], [np.array(column) for column in np.asarray(data).T], request)
    if _is_sequence(data) and not hasattr(data, "read"):
        rows = list(data)
        if all(isinstance(row, Mapping) for row in rows):
            return read_frame(from_records(rows), request)
        if all(_is_sequence(row) for row in rows):
            if len(widths := {len(row) for row in rows}) > 1:
                raise TrailwiseError(
                    f"The rows have from {min(widths)} to {max(widths)} values. Make them equal."
                )
            names = getattr(rows[0], "_fields", [""] * widths.pop())
            return _table(names, [list(column) for column in zip(*rows, strict=True)], request)
    raise TrailwiseError(
        f"Cannot read a table from this {type(data).__name__}. "
        "Give a file name, or a pandas, Polars or Arrow table."
    )


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _from_pandas(frame: pd.DataFrame, request: Request) -> Table:
    """An index that has a name or holds labels follows the columns, which keep their positions."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    if len(levels) == 1 and levels[0].name is None and pd.api.types.is_integer_dtype(levels[0]):
        levels = []
    numbered = isinstance(frame.columns, pd.RangeIndex) and frame.columns.equals(
        pd.RangeIndex(frame.shape[1])
    )
    names = [*([""] * frame.shape[1] if numbered else frame.columns), *(x.name or "index" for x in levels)]
    wanted = set(request.wanted(distinct := request.named([text_of(name) or "" for name in names])))
    series: list[Any] = [*(frame.iloc[:, place] for place in range(frame.shape[1])), *levels]
    columns = [
        x if name in wanted else pa.nulls(len(frame)) for name, x in zip(distinct, series, strict=True)
    ]
    table = _table(names, columns, request)
    return Table(table.columns, headed=table.headed, index=tuple(table.names[frame.shape[1] :]))


def _table(names: Iterable[Any], columns: list[Any], request: Request) -> Table:
    cells = [text_of(name) or "" for name in names]
    arrays = [as_column(_detached(column)) for column in columns]
    if len(lengths := {len(array) for array in arrays}) > 1:
        raise TrailwiseError(
            f"The columns have from {min(lengths)} to {max(lengths)} values. Make them equal."
        )
    return Table(pa.table(arrays, request.named(cells)), headed=any(cells))


def _detached(column: Any) -> Any:
    """Arrow would share NumPy's memory, and a later edit of the input would then change the network."""
    shared = isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype != object
    masked = isinstance(column, pd.Series) and not isinstance(column.array, pd.arrays.ArrowExtensionArray)
    return column.copy() if shared or (masked and column.dtype != object) else column

"""A text log's ids and times, parsed batch by batch, so that their text is never all in memory.

Nothing is lost. A batch that does not parse as the first did stays text, and stacking then turns the others
back: a plain integer has just one text, so `007` and `7` stay apart, and an instant reads the same again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa

from trailwise.core.columns import Column, is_text
from trailwise.io.table import Table

Parser = Callable[[Column], Column | None]  # None if some cell is not of its type


def parsed_early(batches: Iterable[Table], parsers: Mapping[str, Parser]) -> Iterator[Table]:
    types: dict[str, pa.DataType] = {}
    parsers = dict(parsers)
    for batch in batches:
        columns = batch.columns
        for place, name in enumerate(batch.names):
            if name in parsers and batch.untyped and is_text(columns[name]):
                values = parsers[name](columns[name])
                if values is not None and values.type == types.setdefault(name, values.type):
                    columns = columns.set_column(place, name, values)
                else:
                    del parsers[name]
        yield replace(batch, columns=columns)

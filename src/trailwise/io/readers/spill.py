"""A log that is too large for memory, hash-partitioned by trail into parts that fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from trailwise.core.arrays import Codes
from trailwise.core.columns import as_arrow, as_text, decoded
from trailwise.core.database import connect
from trailwise.core.ordering import group_rows
from trailwise.io.spill_file import Spilled, SpillFile
from trailwise.io.table import Name, Table, common_schema, conform, stack
from trailwise.network.steps import Part

MEMORY = 640 << 20  # bytes of columns that are read in one piece
PART = 96 << 20
_BUCKETS = 256


def by_whole_trails(
    batches: Iterator[Table], trail: Sequence[Name]
) -> tuple[Iterator[Table], SpillFile | None]:
    """One table if the log fits. Otherwise parts, each in file order, and a spill file for their steps."""
    held: list[Table] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += _footprint(batch.columns)
        if size > MEMORY and trail:
            return _partitioned(chain(_drained(held), batches), trail), SpillFile()
    return iter([stack(held)]), None


def _footprint(columns: pa.Table) -> int:
    """Sorting takes 24 bytes a row, however narrow the rows are."""
    return int(max(columns.nbytes, 24 * columns.num_rows))


def _drained(held: list[Table]) -> Iterator[Table]:
    while held:
        yield held.pop(0)


def _partitioned(batches: Iterator[Table], trail: Sequence[Name]) -> Iterator[Table]:
    spill_file = SpillFile()
    empties = []
    buckets: list[list[Spilled[pa.Table]]] = [[] for _ in range(_BUCKETS)]
    sizes = np.zeros(_BUCKETS)
    with connect(files=False) as database:
        for batch in _resized(batches):
            empties.append(batch.without_rows())
            rows, offsets = group_rows(_buckets(database, batch[trail[0]]), _BUCKETS)
            columns = pa.table([as_arrow(decoded(c)) for c in batch.columns.columns], batch.names)
            for b in np.flatnonzero(np.diff(offsets)):
                piece = columns.take(rows[offsets[b] : offsets[b + 1]])
                buckets[b].append(spill_file.put(piece))
                sizes[b] += _footprint(piece)
    empty = replace(stack(empties), origins=())
    schema = common_schema(bucket_piece.get().schema for bucket_piece in chain(*buckets))
    numbers = np.cumsum(sizes) // PART
    for number in np.unique(numbers[sizes > 0]):
        pieces = chain(*(buckets[b] for b in np.flatnonzero(numbers == number)))
        pa.default_memory_pool().release_unused()
        yield replace(empty, columns=pa.concat_tables(conform(piece.get(), schema) for piece in pieces))


def _resized(batches: Iterator[Table]) -> Iterator[Table]:
    """Batches of about `PART` bytes."""
    held: list[Table] = []
    for batch in batches:
        rows = max(batch.size * PART // max(_footprint(batch.columns), 1), 1)
        for start in range(0, max(batch.size, 1), rows):
            held.append(replace(batch, columns=batch.columns[start : start + rows]))
            if sum(_footprint(table.columns) for table in held) >= PART // 2:
                yield stack(held)
                held = []
    if held:
        yield stack(held)


def _buckets(database: Any, ids: pa.ChunkedArray) -> Codes:
    """Ids that are one label share a bucket, whether they come as 7, 7.0 or "7"."""
    key = "hash(id::BIGINT)"
    if not pa.types.is_signed_integer(ids.type):
        ids = decoded(ids) if pa.types.is_floating(ids.type) else as_text(ids)
        text = "replace(nfc_normalize(id::VARCHAR), chr(160), ' ')"
        key = f"if(try_cast(id AS BIGINT) IS NULL, hash({text}), hash(try_cast(id AS BIGINT)))"
    found = database.from_arrow(pa.table({"id": ids})).select(f"({key} % {_BUCKETS})::INTEGER")
    return np.array(found.to_arrow_table().column(0), np.int32)


@dataclass(frozen=True, eq=False)
class SpilledPart:
    """A part of the steps that waits on disk."""

    spilled: Spilled[Any]
    size: int
    view: Callable[[Any], Part] | None = None  # of what is on disk

    def column(self, name: str) -> pa.Array:
        part = self.spilled.get()
        return (part if self.view is None else self.view(part)).column(name)

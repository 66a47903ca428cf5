"""A Spark DataFrame as local tables, each with all the rows of some keys and in one order on every run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, functions

from trailwise.core.arrays import Codes, Offsets, as_codes
from trailwise.core.columns import as_mask, as_text, is_text
from trailwise.core.errors import TrailwiseError
from trailwise.core.ordering import group_rows
from trailwise.io.files import natural_order
from trailwise.io.formats.frames import read_frame
from trailwise.io.table import Request, Table, no_rows
from trailwise.spark.partitions import Batches, Partitions
from trailwise.stats.units import keys_of

PART = 128 << 20  # bytes of columns that one task reads, as in Spark's own splits of files
_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_SAMPLE = 5000
_TITLE = (("Spark DataFrame", 0),)  # its rows have no numbers that a message could give
_REORDERING = re.compile(r"^[\s\d:+*()-]*(Exchange|Sort|TakeOrderedAndProject)\b", re.MULTILINE)  # in a plan
_Piece = tuple[tuple[str, int], pa.Table]  # with the file and the offset that its rows came from


@dataclass(frozen=True, eq=False)
class Rows:
    frame: DataFrame
    sample: Table  # the first rows, to settle the columns on
    ordered: bool  # whether the rows come in one order on every run

    @classmethod
    def of(cls, frame: DataFrame, request: Request) -> Rows:
        if frame.isStreaming or ".connect." in type(frame).__module__:
            raise TrailwiseError(
                "Streams and Spark Connect are not supported. Read a stored table in a job that "
                "spark-submit starts."
            )
        frame = frame.toDF(*names) if (names := request.named(frame.columns)) != frame.columns else frame
        sample = read_frame(frame.limit(_SAMPLE).toArrow(), request)
        if not sample.size:
            raise no_rows("the Spark DataFrame")
        columns = _in_zone(sample.columns, frame.sparkSession.conf.get("spark.sql.session.timeZone") or "UTC")
        sample = replace(sample, columns=columns, origins=_TITLE, keep=request.keep, decimal=request.decimal)
        plan = frame._jdf.queryExecution().executedPlan().toString()
        return cls(frame, sample, not _REORDERING.search(plan))

    def tables(self, names: Sequence[str], key: Callable[[Table], Offsets]) -> Partitions[Table]:
        """These columns, in file order or else sorted by their values from the left."""
        frame, sample, names = self.frame, self.sample, list(dict.fromkeys(names))
        nbytes = frame.count() * max(24, sample.columns.select(names).nbytes // sample.size)
        cores = frame.sparkSession.sparkContext.defaultParallelism
        width = cores * -(-nbytes // (PART * cores))
        columns = [functions.col("`" + name.replace("`", "``") + "`") for name in names]
        chosen = frame.select(*columns, *self._places()).toDF(*map(str, range(len(names) + 2)))
        empty = replace(sample, columns=sample.columns.select(names).schema.empty_table())
        repetitive = [name for name in names if self.ordered and _repeats_text(sample.columns[name])]

        def deal(batches: Batches) -> Iterator[tuple[int, _Piece]]:
            for place, rows in _pieces(names, batches):
                keys = key(replace(empty, columns=rows)).view(np.uint64)
                hashes = keys * np.uint64(0x9E3779B97F4A7C15) >> 32
                order, offsets = group_rows(as_codes(hashes % width), width)
                for part in np.flatnonzero(np.diff(offsets)).tolist():
                    own = rows.take(order[offsets[part] : offsets[part + 1]])
                    yield part, (place, _encoded(own, repetitive))

        with _unmeasured_batches(frame.sparkSession):
            return Partitions.of(chosen, deal, width).map(partial(_joined, empty, self.ordered))

    def _places(self) -> list[Column]:
        """Spark reads the largest files first, so its own order is not that of the files."""
        if self.ordered and self.frame.inputFiles():
            try:
                self.frame.metadataColumn("_metadata")  # it has the same values, at twice the cost a row
                return [functions.input_file_name(), functions.input_file_block_start()]
            except AnalysisException:  # a union or a join
                pass
        return [functions.lit(""), functions.lit(0)]


@contextmanager
def _unmeasured_batches(session: SparkSession) -> Iterator[None]:
    """Spark measures an Arrow batch after every row, in half of a scan's time, unless the limit is 2 GB."""
    before = session.conf.get(_BATCH_BYTES, None)
    session.conf.set(_BATCH_BYTES, 2**31 - 1)
    try:
        yield
    finally:
        if before is None:
            session.conf.unset(_BATCH_BYTES)
        else:
            session.conf.set(_BATCH_BYTES, before)


def _repeats_text(values: pa.ChunkedArray) -> bool:
    return is_text(values) and 10 * len(values.unique()) < len(values)


def _encoded(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    """With these columns as dictionaries, which take less to shuffle and to store."""
    return pa.table({n: rows[n].dictionary_encode() if n in names else rows[n] for n in rows.column_names})


def keys_in(codes: Codes, labels: pa.Array) -> Offsets:
    """A number for each row, which is the same for one label in every partition, be it text there or not."""
    return np.append(keys_of(as_text(labels)), 0)[codes]


def _pieces(names: list[str], batches: Batches) -> Iterator[_Piece]:
    """Runs of rows from one stretch of one file, of about `PART` bytes at most."""
    held: list[pa.RecordBatch] = []
    place, nbytes = ("", 0), 0
    for batch in filter(len, batches):
        files, starts = batch.columns[-2:]
        changes = pc.or_(pc.not_equal(files[1:], files[:-1]), pc.not_equal(starts[1:], starts[:-1]))
        for first, end in pairwise([0, *(np.flatnonzero(as_mask(changes)) + 1), len(batch)]):
            here = files[first].as_py(), starts[first].as_py()
            if held and (here != place or nbytes > PART):
                yield place, pa.Table.from_batches(held)
                held, nbytes = [], 0
            held.append(pa.record_batch(batch[first:end].columns[:-2], names))
            place, nbytes = here, nbytes + held[-1].nbytes
    if held:
        yield place, pa.Table.from_batches(held)


def _in_zone(rows: pa.Table, zone: str) -> pa.Table:
    """Spark shows its instants in the session's zone, so expressions on the steps use that too."""
    zone = re.sub(r"^(GMT|UTC)(?=[-+]\d\d:)", "", zone)
    fields = [
        f.with_type(pa.timestamp(f.type.unit, zone)) if getattr(f.type, "tz", None) else f
        for f in rows.schema
    ]
    return rows.cast(pa.schema(fields))


def _joined(empty: Table, ordered: bool, pieces: list[_Piece]) -> Table:
    pieces = sorted(pieces, key=lambda piece: (natural_order(unquote(piece[0][0])), piece[0][1]))
    rows = pa.concat_tables(rows for _, rows in pieces)
    if zones := [kind.tz for kind in empty.columns.schema.types if getattr(kind, "tz", None)]:
        rows = _in_zone(rows, zones[0])
    plain = [(field.name, "ascending") for field in rows.schema if not pa.types.is_nested(field.type)]
    return replace(empty, columns=rows if ordered else rows.sort_by(plain))

"""What a worker holds of a network: some trails as they were read, or all the steps from some nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from trailwise.core.arrays import Codes, Csr, as_codes, sums_by
from trailwise.core.ordering import group_rows
from trailwise.io.table import common_schema, conform
from trailwise.network.counting import Sum
from trailwise.network.labels import locate
from trailwise.network.network import Network
from trailwise.network.steps import Cells, Columns, Part, Steps, counts_in
from trailwise.spark.partitions import Partitions


@dataclass(frozen=True, eq=False)
class Shard:
    """Whole trails, or all rows between some pairs of nodes. It has its own labels, so nodes can be added."""

    labels: pa.Array
    steps: Steps

    def within(self, outline: Network) -> Network:
        """The outline with these steps, which are not counted."""
        return replace(outline, stored_steps=self.steps.recode(locate(self.labels, outline.labels)))

    def counts(self, outline: Network) -> Csr:
        return self.within(outline).stored_steps.count(outline.size)


@dataclass(frozen=True, eq=False)
class Stored:
    """The steps of a network, whatever its attributes and links."""

    outline: Network  # it has all their nodes
    shards: Partitions[Shard]

    def by_source(self, outline: Network, columns: Sequence[str]) -> Partitions[Network]:
        """Local networks that each have all the steps from some nodes, with these step columns."""
        if not columns:
            return self.counted.map(partial(_counts_block, outline))
        return self._dealt(outline, columns)

    @cached_property
    def counted(self) -> Partitions[Shard]:
        """The counts, with each source's in one shard. They are stored, since many passes need no more."""
        blocks = self._dealt(self.outline, [])
        return blocks.map(lambda block: Shard(block.labels, Steps((Cells(block.counts),)))).keep()

    def _dealt(self, outline: Network, columns: Sequence[str]) -> Partitions[Network]:
        width = self.shards.width
        pieces = self.shards.regroup(partial(_deal_by_source, outline, columns, width), width)
        return pieces.map(partial(block, outline))


def _counts_block(outline: Network, shard: Shard) -> Network:
    counts = shard.counts(outline)
    return replace(outline, counts=counts, stored_steps=replace(outline.stored_steps, parts=(Cells(counts),)))


def no_steps(like: Steps, size: int) -> tuple[Csr, Steps]:
    """The counts and the steps of an outline."""
    none = np.empty(0, np.int32)
    counts = Csr.from_pairs(none, none, None, (size, size))
    return counts, replace(like, parts=(Cells(counts),))


def added(matrices: list[Csr]) -> Csr:
    total = Sum()
    for matrix in matrices:
        total.add(matrix)
    return total.result()


def summarised(counts: Csr, links: Csr | None, classes: Codes | None = None) -> Csr:
    """A few cells a target: its self-steps, and the other steps to it along a link and along none.

    Each kind comes from just one of its sources, or from one of each of the nodes' `classes`. So arrivals
    stay exact, and so does whatever loops, links or those classes set aside.
    """
    kinds = np.where(counts.rows == counts.columns, 0, 1 if links is None else 1 + (links.on(counts) > 0))
    if classes is not None:
        kinds += 3 * classes[counts.rows]
    cells, found = pd.factorize(kinds * counts.width + counts.columns)
    sources = np.empty(len(found), np.int32)
    sources[cells] = counts.rows
    sums = sums_by(cells, counts.values, len(found))
    return Csr.from_pairs(sources, found % counts.width, sums, counts.shape)


def _table_of(part: Part, columns: Sequence[str]) -> pa.Table:
    """Counts of 1 travel as a bit each."""
    arrays = {name: part.column(name) for name in ("source", "target", *columns)}
    counts = counts_in(part)
    return pa.table(arrays | {"count": counts == 1 if (counts == 1).all() else counts})


def thinned(outline: Network, columns: Sequence[str], share: float, shard: Shard) -> list[pa.Table]:
    """A seeded sample of the steps, with these columns."""
    steps = shard.within(outline).stored_steps
    if share < 1:
        steps = steps.take(np.random.default_rng(steps.size).random(steps.size) < share)
    return [_table_of(part, columns) for part in steps.parts]


def _deal_by_source(
    outline: Network, columns: Sequence[str], width: int, shard: Shard
) -> Iterator[tuple[int, pa.Table]]:
    """The steps with these columns, dealt by source. Without columns they are counted first."""
    parts = shard.within(outline).stored_steps.parts if columns else [Cells(shard.counts(outline))]
    for part in parts:
        steps = _table_of(part, columns)
        rows, offsets = group_rows(as_codes(steps["source"].to_numpy() % width), width)
        for place in np.flatnonzero(np.diff(offsets)).tolist():
            yield place, steps.take(rows[offsets[place] : offsets[place + 1]])


def block(outline: Network, pieces: list[pa.Table]) -> Network:
    """The network of the steps in some tables."""
    pieces = [p.drop_columns("count").append_column("count", p["count"].cast(pa.float64())) for p in pieces]
    schema = common_schema(piece.schema for piece in pieces)
    table = pa.concat_tables(conform(piece, schema) for piece in pieces).combine_chunks()
    arrays = {name: table[name] for name in table.column_names}
    steps = replace(outline.stored_steps, parts=(Columns(arrays),))
    return replace(outline, counts=steps.count(outline.size), stored_steps=steps)

"""A network whose steps stay in the cluster. The driver holds its outline: labels, attributes and links."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, as_codes
from trailwise.core.errors import TrailwiseError, check_choice, counted
from trailwise.core.notes import Note
from trailwise.io.attach import unlinked_notes
from trailwise.network import query
from trailwise.network.distributed import Distributed
from trailwise.network.network import Network
from trailwise.network.steps import Cells, Steps
from trailwise.spark.blocks import SparkBlocks
from trailwise.spark.partitions import joined
from trailwise.spark.refusals import INSTEAD, check_expression, refusal
from trailwise.spark.shards import Shard, Stored, added, block, no_steps, summarised, thinned

MOST_ROWS = 2_000_000  # of a sample of the steps on the driver


class SparkNetwork(Distributed):
    """What `read_events` and `read_edges` make of a Spark DataFrame. Its methods are those of `Network`."""

    _interface = (
        "nodes",
        "size",
        "total",
        "notes",
        "with_nodes",
        "with_links",
        "without_loops",
        "where",
        "split",
        "collect",
    )

    def __init__(self, outline: Network, stored: Stored, unfiltered: SparkNetwork | None = None) -> None:
        counts, steps = no_steps(outline.stored_steps, outline.size)
        self.outline = replace(outline, counts=counts, stored_steps=steps, unfiltered_counts=None)
        self.stored = stored
        self.unfiltered = unfiltered  # the network before `where` or `split`
        self._sums: dict[Callable[[Csr], Floats], Floats] = {}

    def __getattr__(self, name: str) -> Any:
        if name in ("nodes", "size", "notes"):
            return getattr(self.outline, name)
        raise self.refusal(name) if name in INSTEAD else AttributeError(name)

    def refusal(self, what: str) -> TrailwiseError:
        return refusal(what, INSTEAD[what])

    def blocks(self, attributes: frozenset[str], *, collect: bool) -> SparkBlocks:
        if collect:
            return SparkBlocks(self, replace(self.collect(), stored_steps=self.outline.stored_steps))
        classes = np.zeros(self.size, np.int64)  # of the nodes, by which of the attributes they have
        for name in sorted(attributes):
            classes = pd.factorize(2 * classes + self.outline.attribute(name).known)[0]
        summary = self._summary_by(as_codes(classes)) if classes.any() else self.summary
        whole = self.unfiltered.summary.counts if self.unfiltered else None
        return SparkBlocks(self, replace(summary, unfiltered_counts=whole))

    @cached_property
    def summary(self) -> Network:
        """The outline with counts that are right in their sums by target, and no larger than the nodes."""
        return self._summary_by(None)

    def _summary_by(self, classes: Codes | None) -> Network:
        outline = self.outline
        merge = partial(summarised, links=outline.links, classes=classes)
        pieces = self.stored.counted.map(lambda shard: merge(shard.counts(outline)))
        return replace(outline, counts=pieces.reduce(lambda some: merge(added(some))))

    def sum_over_shards(self, function: Callable[[Csr], Floats]) -> Floats:
        """Kept, since each part of a split asks the same of the whole."""
        if function not in self._sums:
            outline = self.outline
            pieces = self.stored.counted.map(lambda shard: function(shard.counts(outline)))
            self._sums[function] = pieces.reduce(partial(np.sum, axis=0))
        return self._sums[function]

    def sample(self, columns: Sequence[str]) -> tuple[Network, float]:
        """A local network of about `MOST_ROWS` steps at most, with these step columns; and their share.

        Steps are drawn one by one, not by unit. Intervals by unit hold either way, and this keeps the most
        units in the sample, however few or unequal they are.
        """
        shards = self.stored.shards if columns else self.stored.counted
        share = min(1.0, MOST_ROWS / shards.map(lambda shard: shard.steps.size).reduce(sum))
        tables = shards.map(partial(thinned, self.outline, columns, share)).reduce(joined)
        whole = self.unfiltered._sampled_counts if self.unfiltered else None
        return replace(block(self.outline, tables), unfiltered_counts=whole), share

    @cached_property
    def _sampled_counts(self) -> Csr:
        return self.sample([])[0].counts

    def collect(self) -> Network:
        """A local network of the counts, with the attributes and links but without trails or step columns."""
        counts = self._counts()
        unfiltered = self.unfiltered._shared_counts if self.unfiltered else None
        return replace(
            self.outline, counts=counts, stored_steps=Steps((Cells(counts),)), unfiltered_counts=unfiltered
        )

    def _counts(self) -> Csr:
        """The matrix of steps, on the driver."""
        outline = self.outline
        return self.stored.shards.map(lambda shard: shard.counts(outline)).reduce(added)

    @cached_property
    def _shared_counts(self) -> Csr:
        """For the parts of this network, which each need them."""
        return self.stored.counted.map(partial(Shard.counts, outline=self.outline)).reduce(added)

    @property
    def total(self) -> float:
        return self.summary.total

    def with_notes(self, *notes: Note) -> SparkNetwork:
        return self._with_outline(self.outline.with_notes(*notes))

    def with_nodes(self, data: Any, **options: Any) -> SparkNetwork:
        return self._with_outline(self.outline.with_nodes(_local(data), **options))

    def _with_outline(self, outline: Network) -> SparkNetwork:
        """The same steps and links. The summary and the whole hold too, unless there are new nodes."""
        network = SparkNetwork(outline, self.stored, self.unfiltered if outline.size == self.size else None)
        if "summary" in vars(self) and outline.size == self.size:
            network.summary = replace(outline, counts=self.summary.counts)
        return network

    def with_links(self, data: Any, **options: Any) -> SparkNetwork:
        linked = SparkNetwork(self.outline.with_links(_local(data), **options), self.stored)
        if self.unfiltered and linked.size == self.size:
            outline = replace(self.unfiltered.outline, links=linked.outline.links)
            linked.unfiltered = SparkNetwork(outline, self.unfiltered.stored)
        assert linked.outline.links is not None
        return linked.with_notes(*unlinked_notes(linked.summary, linked.outline.links))

    def without_loops(self) -> SparkNetwork:
        summary = replace(self.summary, stored_steps=Steps((Cells(self.summary.counts),)))
        summary = replace(summary.without_loops(), stored_steps=self.outline.stored_steps)
        moved = SparkNetwork(summary, Stored(summary, self.stored.shards.map(_moves)), self.unfiltered)
        moved.summary = summary
        return moved

    def where(self, condition: Any) -> SparkNetwork:
        check_expression("where", [condition] if isinstance(condition, Mapping) else condition)
        return self._parts({0: condition})[0][0]

    def split(self, by: Any, *, nodes: str = "all") -> dict[Any, SparkNetwork]:
        check_choice("nodes", nodes, ["all", "own"])
        if nodes == "own":
            raise refusal("nodes='own'", "Filter the DataFrame for each population, and read each by itself")
        if isinstance(by, list | tuple) and by and all(isinstance(key, str) for key in by):
            by = query.Keys(by)
        check_expression("split", by)
        parts, left = self._parts(by)
        if not parts:
            raise TrailwiseError(f"No step has a value of {str(by)[:60]!r} to split by. Choose another.")
        notes = [Note("steps_in_no_part", rows=left)] if left > 0 else []
        return {name: part.with_notes(*notes) for name, part in parts.items()}

    def _parts(self, by: Any) -> tuple[dict[Any, SparkNetwork], int]:
        """The parts, and how many rows are in none. `keep` pins any `random()` in `by`."""
        outline = self.outline
        shards = self.stored.shards
        chosen = shards.map(lambda shard: (shard, query.members(shard.within(outline), by))).keep()
        found = chosen.map(lambda pair: _Groups.of(*pair, outline.directed)).reduce(_Groups.merged)
        parts = {
            name: SparkNetwork(
                replace(outline, directed=outline.directed or name in found.asymmetric).chosen(by, name),
                Stored(outline, chosen.map(partial(_taken, name))),
                self.unfiltered or self,
            )
            for name in (by if isinstance(by, Mapping) else sorted(found.rows))
        }
        return parts, found.left

    def __repr__(self) -> str:
        return f"<Network on Spark: {counted(self.size, 'node')}, {counted(self.total, 'step')}>"


@dataclass(frozen=True)
class _Groups:
    left: int  # rows in no group
    rows: Counter[Any]
    asymmetric: set[Any]  # those that are undirected no more

    @classmethod
    def of(cls, shard: Shard, members: dict[Any, Index | Mask], directed: bool) -> _Groups:
        rows = Counter({name: shard.steps.take(own).size for name, own in members.items()})
        each = [] if directed else shard.steps.count_each(list(members.values()), len(shard.labels))
        even = (np.array_equal(c.at(c.columns, c.rows), c.values) for c in each)
        left = query.left_out(members, shard.steps.size)
        return cls(left, rows, {name for name, ok in zip(members, even, strict=False) if not ok})

    @classmethod
    def merged(cls, some: list[_Groups]) -> _Groups:
        rows = sum((one.rows for one in some), Counter[Any]())
        if len(rows) > query.MAX_GROUPS:
            raise TrailwiseError(f"That makes over {query.MAX_GROUPS:,} groups. Choose a column with fewer.")
        return cls(sum(one.left for one in some), rows, set().union(*(one.asymmetric for one in some)))


def _taken(name: Any, chosen: tuple[Shard, dict[Any, Index | Mask]]) -> Shard:
    shard, members = chosen
    return Shard(shard.labels, shard.steps.take(members.get(name, np.empty(0, np.int32))))


def _moves(shard: Shard) -> Shard:
    uncounted = Network(shard.labels, no_steps(shard.steps, len(shard.labels))[0], shard.steps)
    return Shard(shard.labels, uncounted.without_loops().stored_steps)


def _local(data: Any) -> Any:
    if isinstance(data, SparkNetwork):
        return data.collect()
    return data.toArrow() if isinstance(data, DataFrame) else data

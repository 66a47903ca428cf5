"""A network whose steps stay in the cluster. The driver holds its outline: labels, attributes and links."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask
from trailwise.core.errors import TrailwiseError, check_choice
from trailwise.core.notes import Note
from trailwise.io.attach import unlinked_notes
from trailwise.methods.adherence import unseen
from trailwise.network import query
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Cells, Steps
from trailwise.spark import shards
from trailwise.spark.partitions import Partitions
from trailwise.spark.shards import Shard

_COLLECT = "collect() brings the counts to the driver, as a local network"
_LOCALLY = "Read a part of the data locally, from frame.where(...).toArrow()"


def refusal(what: str, instead: str) -> TrailwiseError:
    return TrailwiseError(f"{what} does not run on Spark. {instead}.")


def check_expression(user: str, by: Any) -> None:
    """Arrays and windows need all steps in one order, in one place."""
    for text in by.values() if isinstance(by, Mapping) else [by]:
        if not isinstance(text, str):
            raise refusal(
                f"{user} with a {type(text).__name__}", "Give a step column or a DuckDB expression, as text"
            )
        if re.search(r"\bover\b", re.sub(r"""'[^']*'|"[^"]*\"""", " ", text), re.IGNORECASE):
            raise refusal(f"{user} with a window (OVER)", "Add its values to the DataFrame as a column")


class SparkNetwork(Network):
    """What `read_events` and `read_edges` make of a Spark DataFrame."""

    outline: Network
    shards: Partitions[Shard]
    whole: SparkNetwork | None  # before `where` or `split`

    def __init__(self, outline: Network, pile: Partitions[Shard], whole: SparkNetwork | None = None) -> None:
        counts, steps = shards.no_steps(outline.stored_steps, outline.size)
        known = {f.name: getattr(outline, f.name) for f in fields(outline)}
        del known["counts"], known["stored_steps"]
        outline = replace(outline, counts=counts, stored_steps=steps)
        vars(self).update(known, outline=outline, shards=pile, whole=whole)

    def __getattr__(self, name: str) -> Any:
        """Whatever else asks for the steps is refused, rather than given those of the outline."""
        if name in ("counts", "stored_steps"):
            raise refusal("Work on single steps or edges, such as preview,", _COLLECT)
        raise AttributeError(name)

    @cached_property
    def digest(self) -> Network:
        """The outline with counts that are right in their sums by target, and no larger than the nodes."""
        return self.digest_by(None)

    def digest_by(self, classes: Codes | None) -> Network:
        outline = self.outline
        merge = partial(shards.digest, links=outline.links, classes=classes)
        pieces = self.shards.map(lambda shard: merge(shard.counts(outline)))
        return replace(outline, counts=pieces.reduce(lambda some: merge(shards.added(some))))

    @cached_property
    def sightings(self) -> Floats:
        outline = self.outline
        pieces = self.shards.map(lambda shard: unseen.sightings(shard.counts(outline)))
        return pieces.reduce(partial(np.sum, axis=0))

    def blocks(self, columns: Sequence[str] = ()) -> Partitions[Network]:
        """Local networks that each have all the steps from some nodes, with these step columns."""
        columns, width = [c for c in dict.fromkeys(columns) if c not in EDGE_COLUMNS], self.shards.width
        pieces = self.shards.regroup(partial(shards.by_source, self.outline, columns, width), width)
        return pieces.map(partial(shards.block, self.outline))

    def collect(self) -> Network:
        """A local network of the counts, with the attributes and links but without trails or step columns."""
        counts, whole = self.count(), None if self.whole is None else self.whole.count(self.outline)
        return replace(
            self.outline, counts=counts, stored_steps=Steps((Cells(counts),)), unfiltered_counts=whole
        )

    def count(self, outline: Network | None = None) -> Csr:
        """The matrix of steps, on the driver, among its own nodes or those of another outline."""
        outline = outline or self.outline
        return self.shards.map(lambda shard: shard.counts(outline)).reduce(shards.added)

    @property
    def total(self) -> float:
        return self.digest.total

    @property
    def edges(self) -> Any:
        raise refusal("edges", f"{_COLLECT}: use collect().edges")

    @property
    def steps(self) -> Any:
        raise refusal("steps", _LOCALLY)

    def step_table(self, columns: Sequence[str]) -> Any:
        raise refusal("step_table", _LOCALLY)

    def abstract(self, attribute: str) -> Network:
        raise refusal("abstract", "Use collect().abstract(...), or read the attribute's column as the node")

    def plot(self, kind: str = "flows", **options: Any) -> Any:
        raise refusal("plot", f"{_COLLECT}: use collect().plot()")

    def save_plot(self, path: Any, kind: str = "flows", **options: Any) -> None:
        raise refusal("save_plot", f"{_COLLECT}: use collect().save_plot(...)")

    def with_notes(self, *notes: Note) -> SparkNetwork:
        return self._outlined(self.outline.with_notes(*notes))

    def with_nodes(self, data: Any, **options: Any) -> SparkNetwork:
        return self._outlined(self.outline.with_nodes(_local(data), **options))

    def _outlined(self, outline: Network) -> SparkNetwork:
        """The same steps and links. The digest holds too, unless there are new nodes."""
        network = SparkNetwork(outline, self.shards, self.whole)
        if "digest" in vars(self) and outline.size == self.size:
            vars(network)["digest"] = replace(outline, counts=self.digest.counts)
        return network

    def with_links(self, data: Any, **options: Any) -> SparkNetwork:
        linked = SparkNetwork(self.outline.with_links(_local(data), **options), self.shards)
        assert linked.links is not None
        return linked.with_notes(*unlinked_notes(linked.digest, linked.links))

    def without_loops(self) -> SparkNetwork:
        digest = replace(self.digest, stored_steps=Steps((Cells(self.digest.counts),)))
        digest = replace(digest.without_loops(), stored_steps=self.outline.stored_steps)
        moved = SparkNetwork(digest, self.shards.map(_moves), self.whole)
        vars(moved)["digest"] = digest
        return moved

    def where(self, condition: Any) -> SparkNetwork:
        check_expression("where", [condition] if isinstance(condition, Mapping) else condition)
        return self._parts({0: condition})[0][0]

    def split(self, by: Any, *, nodes: str = "all") -> dict[Any, Network]:
        check_choice("nodes", nodes, ["all", "own"])
        if nodes == "own":
            raise refusal("nodes='own'", "Filter the DataFrame for each population, and read each by itself")
        check_expression("split", by)
        parts, left = self._parts(by)
        if not parts:
            raise TrailwiseError(f"No step has a value of {str(by)[:60]!r} to split by. Choose another.")
        notes = [Note("steps_in_no_part", rows=left)] if left > 0 else []
        return {name: part.with_notes(*notes) for name, part in parts.items()}

    def _parts(self, by: Any) -> tuple[dict[Any, SparkNetwork], int]:
        """The parts, and how many rows are in none. They are stored, as `by` may use `random()`."""
        outline = self.outline
        chosen = self.shards.map(lambda shard: (shard, query.members(shard.within(outline), by))).keep()
        found = chosen.map(lambda pair: _Groups.of(*pair, outline.directed)).reduce(_Groups.merged)
        parts = {
            name: SparkNetwork(
                replace(outline, directed=outline.directed or name in found.lopsided),
                chosen.map(partial(_taken, name)),
                self.whole or self,
            )
            for name in (by if isinstance(by, Mapping) else sorted(found.rows))
        }
        return parts, found.size - found.rows.total()

    def __repr__(self) -> str:
        facts = re.sub(r"[\d,]+ edges?, ", "", repr(self.digest), count=1)
        return facts.replace("<Network", "<Network on Spark", 1)


@dataclass(frozen=True)
class _Groups:
    size: int
    rows: Counter[Any]
    lopsided: set[Any]  # those that are undirected no more

    @classmethod
    def of(cls, shard: Shard, members: dict[Any, Index | Mask], directed: bool) -> _Groups:
        rows = Counter({name: shard.steps.take(own).size for name, own in members.items()})
        each = [] if directed else shard.steps.count_each(list(members.values()), len(shard.labels))
        even = (np.array_equal(c.at(c.columns, c.rows), c.values) for c in each)
        return cls(shard.steps.size, rows, {name for name, ok in zip(members, even, strict=False) if not ok})

    @classmethod
    def merged(cls, some: list[_Groups]) -> _Groups:
        rows = sum((one.rows for one in some), Counter[Any]())
        if len(rows) > query.MAX_GROUPS:
            raise TrailwiseError(f"That makes over {query.MAX_GROUPS:,} groups. Choose a column with fewer.")
        return cls(sum(one.size for one in some), rows, set().union(*(one.lopsided for one in some)))


def _taken(name: Any, chosen: tuple[Shard, dict[Any, Index | Mask]]) -> Shard:
    shard, members = chosen
    return Shard(shard.labels, shard.steps.take(members.get(name, np.empty(0, np.int32))))


def _moves(shard: Shard) -> Shard:
    uncounted = Network(shard.labels, shards.no_steps(shard.steps, len(shard.labels))[0], shard.steps)
    return Shard(shard.labels, uncounted.without_loops().stored_steps)


def _local(data: Any) -> Any:
    if isinstance(data, SparkNetwork):
        return data.collect()
    return data.toArrow() if isinstance(data, DataFrame) else data

"""A network as a method sees it: rows, their possible targets, and the steps that went to one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, as_codes, as_floats
from trailwise.core.errors import TrailwiseError, counted
from trailwise.hypotheses.weights.base import Samples
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.hypotheses.weights.within import Within
from trailwise.network.network import Network
from trailwise.network.steps import Part, codes_in, counts_in


class Context(Protocol):
    """Something about a step, beyond its source, that a belief may depend on. Hashable."""

    def codes(self, network: Network) -> Codes:
        """A number from -1 up for each step."""


@dataclass(frozen=True, eq=False)
class Scope:
    """Row r leaves `node[r]`. Without contexts there is a row for each node, and with them one for each
    combination of a source and contexts that occurs."""

    network: Network
    loops: bool
    counts: Csr  # the steps from each row to its possible targets
    links: Csr | None  # each node's possible targets; None for all nodes
    node: Codes
    context: dict[Context, Codes] = field(default_factory=dict)
    step_rows: Codes | None = None
    wanted: Codes | None = None  # the rows that beliefs must know; by default those with steps
    notes: tuple[str, ...] = ()
    targets: Mask | None = None  # from `among`: the nodes that can be a target
    whole: Scope | None = None  # from `among`: the scope before

    @classmethod
    def of(cls, network: Network, *, links: bool, loops: bool = True) -> Scope:
        """Loops are on only if both the network and the caller allow them."""
        loops = loops and network.loops
        counts, possible, notes = network.counts, network.links if links else None, []
        if links and possible is None:
            raise TrailwiseError("structure='links' needs links: attach them with with_links.")
        total = network.total
        if not loops:
            counts = counts.without_loops()
            possible = possible and possible.without_loops()
            if stays := total - counts.values.sum() if counts is not network.counts else 0:
                share = percent(stays / total)
                notes.append(f"Loops are off: set aside {counted(stays, 'self-step')} ({share}).")
        if possible is not None:
            linked = possible.on(counts) > 0
            if aside := counts.values[~linked].sum():
                share = percent(aside / total)
                notes.append(f"Set aside {counted(aside, 'step')} ({share}) that follow no link.")
            counts = counts.select(linked)
        nodes = np.arange(network.size, dtype=np.int32)
        return cls(network, loops, counts, possible, nodes, notes=tuple(notes))

    def given(self, contexts: Sequence[Context]) -> Scope:
        """This scope of nodes, with its rows told apart by the contexts."""
        if not contexts:
            return self
        network, parts = self.network, self.network.stored_steps.parts
        sources, targets = (np.concatenate([codes_in(p, end) for p in parts]) for end in ("source", "target"))
        values = {context: context.codes(network) for context in contexts}
        rows = sources.astype(np.int64)
        for codes in values.values():
            rows = pd.factorize(rows * (int(codes.max()) + 2) + codes + 1, sort=True)[0]
        example = np.empty(rows.max() + 1, np.int64)
        example[rows] = np.arange(len(rows))
        amounts = np.concatenate([counts_in(part) for part in parts])
        shape = len(example), network.size
        counts = Csr.from_pairs(rows, targets, None if (amounts == 1).all() else amounts, shape)
        node = sources[example]
        return replace(
            self,
            counts=counts.select(self.counts.find(node[counts.rows], counts.columns) >= 0),
            node=node,
            context={context: codes[example] for context, codes in values.items()},
            step_rows=as_codes(rows),
        )

    def among(self, rows: Mask, targets: Mask) -> Scope:
        """Only the steps from these rows, and only these nodes as targets. Give contexts first."""
        counts = self.counts.select(rows[self.counts.rows] & targets[self.counts.columns])
        links = self.links and self.links.select(targets[self.links.columns])
        return replace(self, counts=counts, links=links, targets=targets, whole=self)

    def for_rows(self, rows: Codes) -> Scope:
        return replace(self, wanted=rows)

    @property
    def size(self) -> int:
        """The number of nodes."""
        return self.counts.width

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.counts.height

    @cached_property
    def rows(self) -> Codes:
        return as_codes(np.flatnonzero(self.counts.lengths)) if self.wanted is None else self.wanted

    @cached_property
    def own(self) -> Codes:
        """The target that each row may not go to, or -1."""
        return np.full(self.height, -1, np.int32) if self.loops else self.node

    @cached_property
    def steps(self) -> Floats:
        """The number of steps from each row."""
        return self.counts.row_sums()

    @property
    def staying(self) -> float:
        """The share of the steps that are self-steps."""
        rows = np.arange(self.height, dtype=np.int32)
        return float(self.counts.at(rows, self.node).sum() / self.steps.sum())

    @cached_property
    def choices(self) -> Floats:
        """The number of possible targets of each row."""
        if self.links is not None:
            return as_floats(self.links.lengths[self.node] if self.context else self.links.lengths)
        if self.targets is not None:
            return as_floats(self.targets.sum() - (self.targets[self.node] & (not self.loops)))
        return np.full(self.height, float(self.size - (not self.loops)))

    @cached_property
    def within(self) -> Within | None:
        """The links, where rows are not nodes and so cannot be laid out beside them."""
        return Within(self.links, self.node) if self.links and self.context else None

    @cached_property
    def ones(self) -> Grouped:
        """Weight 1 for every node that can be a target."""
        value = np.ones(self.size) if self.targets is None else self.targets.astype(float)
        return Grouped(np.zeros(self.height, np.int32), np.zeros(self.size, np.int32), value)

    def ask(self, rows: Codes) -> Samples:
        """These rows over all nodes."""
        return Samples.one(rows, self.own.take(rows), *self._each_node_once)

    @cached_property
    def _each_node_once(self) -> tuple[Codes, Floats]:
        return np.arange(self.size, dtype=np.int32), np.ones(self.size)

    def edges_of_steps(self) -> Iterator[tuple[Part, Offsets]]:
        """Each part of the steps, with every step's place among the cells of `counts`: -1 if set aside."""
        for part, place in self.network.stored_steps.placed():
            rows = codes_in(part, "source") if self.step_rows is None else self.step_rows[place]
            yield part, self.counts.find(rows, codes_in(part, "target"))


def percent(share: float) -> str:
    """A share for a note, which never reads as none or all unless it is."""
    return "under 0.1%" if 0 < share < 0.001 else "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"

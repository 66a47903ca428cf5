"""Markov chains of each order on the same steps.

A context ends with the step's source, so the steps are cut into bands of sources that share no context. A
band's arrays fit in the cache, and bands run on all threads.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Mask, Offsets, as_codes
from trailwise.core.ordering import group_rows
from trailwise.core.runtime import kernel, parallel
from trailwise.hypotheses.contexts import Before
from trailwise.network.network import Network
from trailwise.network.steps import codes_in

_BAND = 1 << 16  # steps


@dataclass(frozen=True, eq=False)
class Chain:
    """A band's steps, counted by their context at one order and their target."""

    counts: Csr
    cells: Codes  # of each step, until the next order is made
    below: Codes  # each cell's cell at the order below
    parent: Codes  # each context's context at the order below; ascending
    earliest: Codes  # each context's first node, or -1 if its trail began too late to fill it
    choices: Codes  # each context's number of possible targets

    @property
    def complete(self) -> Mask:
        """Which cells have a full context. Where a trail began is no memory."""
        return np.repeat(self.earliest >= 0, np.diff(self.counts.offsets))


@dataclass(frozen=True, eq=False)
class Band:
    """The steps from some nodes, by source and target."""

    steps: Codes  # their places among the network's
    amounts: Floats
    visits: list[Codes]  # their targets, their sources, and the nodes before those
    nodes: int

    def chains(self) -> Iterator[Chain]:
        """From order 1 up. They are made anew each time, since all together would take too much memory."""
        targets, *earlier = self.visits
        steps, cells = (np.arange(len(targets), dtype=np.int32) for _ in range(2))
        starts, choices = np.array([0, len(targets)], np.int32), None  # order 0 has one context
        for nodes in earlier:
            steps, starts, parent, earliest = _refine(steps, starts, nodes)
            offsets, columns, values, below = _count(steps, starts, targets, self.amounts, cells)
            counts = Csr(offsets, columns, values, self.nodes)
            choices = as_codes(counts.lengths) if choices is None else choices[parent]
            yield Chain(counts, cells, below, parent, earliest, choices)


def bands_of(network: Network, amounts: Floats, max_order: int) -> list[Band]:
    """Of the steps with an amount above 0."""

    def visit(back: int) -> Codes:
        if back > 1:
            return Before(back - 1).codes(network)
        return np.concatenate(
            [codes_in(p, "source" if back else "target") for p in network.stored_steps.parts]
        )

    visits = list(parallel(visit, range(max_order + 1), "Reading"))
    by_source, offsets = group_rows(np.where(amounts > 0, visits[1], -1), network.size)
    cuts = np.unique(offsets[np.searchsorted(offsets, np.arange(_BAND, len(by_source), _BAND))])

    def band(steps: Codes) -> Band:
        steps = steps[np.argsort(visits[1].take(steps).astype(np.int64) << 32 | visits[0].take(steps))]
        return Band(steps, amounts.take(steps), [nodes.take(steps) for nodes in visits], network.size)

    return list(parallel(band, np.split(by_source, cuts[cuts < len(by_source)])))


@kernel
def _refine(steps: Codes, starts: Codes, earlier: Codes) -> tuple[Codes, Codes, Codes, Codes]:
    """Split each context, whose steps begin at its place in `starts`, by the earlier node.

    Gives the steps by new context, in their old order, and each one's start, old context and earlier node.
    """
    parent, earliest, contexts = np.empty_like(steps), np.empty_like(steps), np.empty_like(steps)
    places = np.zeros(len(steps) + 2, np.int32)
    table = np.full(2 * np.diff(starts).max(), -1, np.int32)  # hashes a node to its context
    size = 0
    for old in range(len(starts) - 1):
        first, room = size, 2 * (starts[old + 1] - starts[old])  # entries below `first` count as empty
        for p in range(starts[old], starts[old + 1]):
            node = earlier[steps[p]]
            slot = (node * 0x9E3779B1 & 0xFFFFFFFF) * room >> 32
            while table[slot] >= first and earliest[table[slot]] != node:
                slot = slot + 1 if slot + 1 < room else 0
            if table[slot] < first:
                table[slot], parent[size], earliest[size] = size, old, node
                size += 1
            contexts[p] = table[slot]
            places[contexts[p] + 2] += 1
    for context in range(size):
        places[context + 2] += places[context + 1]
    ordered = np.empty_like(steps)
    for p in range(len(steps)):
        ordered[places[contexts[p] + 1]] = steps[p]
        places[contexts[p] + 1] += 1
    return ordered, places[: size + 1].copy(), parent[:size].copy(), earliest[:size].copy()


@kernel
def _count(
    steps: Codes, starts: Codes, targets: Codes, amounts: Floats, cells: Codes
) -> tuple[Offsets, Codes, Floats, Codes]:
    """Merge steps that are sorted by context and target into a matrix. Also gives the old cell of each new
    one, and puts the steps' new cells in `cells`."""
    offsets, values = np.zeros(len(starts), np.int64), np.zeros_like(amounts)
    columns, below = np.empty_like(steps), np.empty_like(steps)
    size = 0
    for context in range(len(starts) - 1):
        last = -1
        for p in range(starts[context], starts[context + 1]):
            step = steps[p]
            size += targets[step] != last
            last = columns[size - 1] = targets[step]
            values[size - 1] += amounts[step]
            below[size - 1], cells[step] = cells[step], size - 1
        offsets[context + 1] = size
    return offsets, columns[:size].copy(), values[:size].copy(), below[:size].copy()

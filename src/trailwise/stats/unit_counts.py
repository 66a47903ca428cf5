"""The steps of one or more networks, summed by unit and by cell. A cell is a source and a target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, as_codes, is_whole, sums_by
from trailwise.core.errors import TrailwiseError
from trailwise.network.network import Network
from trailwise.network.steps import Cells, Part, Steps, codes_in, counts_in
from trailwise.stats.units import NODE, PERIOD, STEP, keys_of, resolve_unit, unit_labels

_PERIODS = 25  # for each network


def unit_within_sources(networks: Sequence[Network], asked: str | None) -> str:
    """`resolve_unit` of these networks together, but never the source, whose shares need several units."""
    unit = resolve_unit(networks[0], asked, lambda look: [look(network) for network in networks])
    if asked is not None or unit != NODE:
        return unit
    steps = [network.stored_steps for network in networks]
    if steps[0].unit is not None:
        return steps[0].unit
    if all(one.time is not None for one in steps):
        return PERIOD
    if not all(is_whole(network.counts.values) for network in networks):
        raise TrailwiseError(
            "Some counts are fractional, so it is unknown how many steps they stand for. Name a column of "
            "independent units with unit=, or read the data with count=False."
        )
    return STEP


@dataclass(frozen=True, eq=False)
class UnitCounts:
    """One entry for each cell that a unit takes, sorted by unit and cell.

    A unit may stand for several `copies` that behaved alike, as a path with a count does. The counts are
    those of one copy.
    """

    units: Codes
    cells: Codes
    counts: Floats
    copies: Floats  # by unit
    layout: Csr  # has the cells

    @cached_property
    def starts(self) -> Offsets:
        """Where each group starts: the entries of one unit at one source."""
        sources = self.layout.rows[self.cells]
        return np.flatnonzero(np.diff(self.units, prepend=-1) | np.diff(sources, prepend=-1))

    @cached_property
    def totals(self) -> Floats:
        """The steps of each group."""
        return np.add.reduceat(self.counts, self.starts)

    @cached_property
    def sources(self) -> Codes:
        """The source of each group."""
        return self.layout.rows[self.cells[self.starts]]

    @property
    def unit_count(self) -> int:
        return int(self.copies[self.units[np.diff(self.units, prepend=-1) != 0]].sum())

    def on_entries(self, of_groups: Floats) -> Floats:
        return np.repeat(of_groups, np.diff(self.starts, append=len(self.cells)))

    def by_cell(self, of_entries: Floats | float) -> Floats:
        """A sum over all copies of the units."""
        return sums_by(self.cells, of_entries * self.copies[self.units], self.layout.size)

    def by_source(self, of_groups: Floats | float) -> Floats:
        """A sum over all copies of the units, given for each cell of the source."""
        weights = of_groups * self.copies[self.units[self.starts]]
        return sums_by(self.sources, weights, self.layout.height)[self.layout.rows]


def with_rest(cells: Csr) -> Csr:
    """The layout of these cells and, in a last column, one for all of a source's other targets."""
    nodes = np.arange(cells.height, dtype=np.int32)
    rows, columns = np.append(cells.rows, nodes), np.append(cells.columns, np.full_like(nodes, cells.width))
    return Csr.from_pairs(rows, columns, None, (cells.height, cells.width + 1))


def count_by_unit(
    networks: Sequence[Network], units: Sequence[str], codes: Sequence[Codes], layout: Csr
) -> list[UnitCounts]:
    """Node i of network k is `codes[k][i]` in the layout, which `with_rest` made.

    A unit has one number in all networks. Trails of separate files are never one, whatever their ids.
    """
    networks = [_summed(one) if unit == STEP else one for one, unit in zip(networks, units, strict=True)]
    numbers = _unit_numbers(networks, units)
    weights = [np.concatenate([counts_in(part) for part in one.stored_steps.parts]) for one in networks]
    copies = np.full(1 + max(int(own.max()) for own in numbers), np.inf)
    for network, unit, own, counts in zip(networks, units, numbers, weights, strict=True):
        repeated = unit == STEP or (unit == "trail" and network.stored_steps.trails)
        np.minimum.at(copies, own, np.maximum(counts, 1) if repeated and is_whole(counts) else 1.0)
    counted = []
    for network, mapping, own, counts in zip(networks, codes, numbers, weights, strict=True):
        cells = np.concatenate([_cells_in(part, mapping, layout) for part in network.stored_steps.parts])
        amounts = None if (counts == copies[own]).all() else counts / copies[own]
        sums = Csr.from_pairs(own, cells, amounts, (len(copies), layout.size))
        counted.append(UnitCounts(sums.rows, sums.columns, sums.values, copies, layout))
    return counted


def _summed(network: Network) -> Network:
    return replace(network, stored_steps=Steps((Cells(network.counts),)))


def _cells_in(part: Part, codes: Codes, layout: Csr) -> Codes:
    sources = codes[codes_in(part, "source")]
    cells = layout.find(sources, codes[codes_in(part, "target")])
    return as_codes(np.where(cells < 0, layout.offsets[sources + 1] - 1, cells))


def _unit_numbers(networks: Sequence[Network], units: Sequence[str]) -> list[Codes]:
    """For each network, the number of each step's unit."""
    timed = [one.stored_steps.times() for one, unit in zip(networks, units, strict=True) if unit == PERIOD]
    shares = np.linspace(0, 1, _PERIODS * len(timed) + 1)[1:-1]
    breaks = np.quantile(np.concatenate(timed), shares) if timed else shares
    kinds: dict[object, int] = {}
    keys, lengths = [], []
    for network, unit in zip(networks, units, strict=True):
        steps = network.stored_steps
        kind = kinds.setdefault((unit, steps.reading) if unit in (steps.unit, STEP) else unit, len(kinds))
        own, runs = _runs_of_units(network, unit, breaks)
        keys.append(pd.util.hash_array(own).view(np.int64) ^ kind)
        lengths.append(runs)
    numbers = np.split(as_codes(pd.factorize(np.concatenate(keys))[0]), np.cumsum([*map(len, keys)])[:-1])
    return [np.repeat(own, runs) for own, runs in zip(numbers, lengths, strict=True)]


def _runs_of_units(network: Network, unit: str, breaks: Floats) -> tuple[Offsets, Index | int]:
    """The key and the length of each run of steps with one unit."""
    counts, steps = network.counts, network.stored_steps
    if unit == PERIOD:
        return np.searchsorted(breaks, steps.times()), 1
    if unit == STEP:  # an undirected edge is one unit, with a step each way
        turned = (counts.rows > counts.columns) & (not network.directed)
        return np.where(turned, counts.find(counts.columns, counts.rows), np.arange(counts.size)), 1
    keys, lengths = [], []
    for labels in (unit_labels(network, part, unit) for part in steps.parts if part.size):
        changes = pc.not_equal(labels[1:], labels[:-1]).to_numpy(zero_copy_only=False)
        starts = np.flatnonzero(np.append(True, changes))
        keys.append(keys_of(labels.take(starts)))
        lengths.append(np.diff(starts, append=len(labels)))
    return np.concatenate(keys), np.concatenate(lengths)

"""Whether networks differ as wholes: a chi-square over all cells, against that of permuted units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trailwise.core.arrays import Codes, Floats, Offsets, ranges, ratio
from trailwise.core.ordering import group_rows
from trailwise.core.runtime import kernel
from trailwise.stats import permutation
from trailwise.stats.jackknife import LEAST_UNITS
from trailwise.stats.shares import Shares

Labels = NDArray[np.uint8]  # small, so that those of a million lots stay in the cache

_MOST_COPIES = 500_000  # beyond the first of each unit; past this the test takes a sample of them
_LIGHT = 16  # steps; a unit with more trades places only with those within a factor of about 4


@dataclass(frozen=True, eq=False)
class Wholes:
    """A lot is what moves as one: the steps of a unit, or of one copy of it, in one network.

    Lots trade networks within strata. A unit that is in several networks is a stratum of its own. The others
    are grouped by their activity, or a network of a few heavy users would differ from one of many light ones,
    wherever they went.
    """

    networks: Labels  # of each lot, sorted by stratum
    firsts: Offsets  # the first lot of its stratum
    offsets: Offsets  # where the entries of each cell start
    lots: Codes
    counts: Floats
    sources: Offsets  # where the cells of each source start
    pooled: Floats  # each cell's share over all networks
    weights: Floats  # the inverse of its variance a step, or 0 if it is too rare
    size: int  # the number of networks
    sampled: float  # the share of the copies that have a lot

    @classmethod
    def of(cls, networks: Sequence[Shares], seed: int) -> Wholes:
        counts = [one.counts for one in networks]
        steps = np.sum([one.steps for one in networks], axis=0)
        pooled = ratio(np.sum([one.taken for one in networks], axis=0), steps)
        squares = np.sum([one.products.squares(pooled) for one in networks], axis=0)
        common = (np.sum([one.takers for one in networks], axis=0) >= LEAST_UNITS) & (squares > 1e-9 * steps)

        units, amounts = np.concatenate([c.units for c in counts]), np.concatenate([c.counts for c in counts])
        owners = np.repeat(np.arange(len(counts), dtype=np.uint8), [len(c.units) for c in counts])
        starts = np.flatnonzero(np.diff(units, prepend=-1) | np.diff(owners, prepend=-1))
        units, lengths = units[starts].astype(np.int64), np.diff(starts, append=len(amounts))
        activity = np.log2(np.maximum(4 * np.add.reduceat(amounts, starts) / _LIGHT, 1)) // 2
        copies = counts[0].copies
        sampled = min((len(units) + _MOST_COPIES) / copies[units].sum(), 1)
        lots = np.random.default_rng(seed).binomial(copies.astype(np.int64), sampled)[units]
        members, numbers = np.repeat(np.arange(len(units)), lots), ranges(np.zeros_like(lots), lots)
        shared = np.bincount(units)[units] > 1
        strata = np.where(shared[members], units[members] << 32 | numbers, -1 - activity.astype(int)[members])
        order = np.argsort(strata, kind="stable")
        members, strata = members[order], strata[order]
        entries = ranges(starts[members], lengths[members])
        lot_of = np.repeat(np.arange(len(members), dtype=np.int32), lengths[members])
        by_cell, offsets = group_rows(np.concatenate([c.cells for c in counts])[entries], len(pooled))
        return cls(
            owners[starts[members]],
            np.searchsorted(strata, strata),
            offsets,
            lot_of[by_cell],
            amounts[entries[by_cell]],
            counts[0].layout.offsets,
            pooled,
            ratio(steps, squares * common),
            len(counts),
            sampled,
        )

    @property
    def cost(self) -> float:
        return 2 * len(self.networks) + len(self.lots) + self.size * len(self.pooled)

    def p_value(self, permutations: int, seed: int) -> float:
        def permuted(rng: np.random.Generator) -> float:
            return self._statistic(_shuffled(self.networks, self.firsts, rng.random(len(self.networks))))

        null = permutation.null_distribution(permuted, permutations, self.cost, seed)
        return permutation.p_value(self._statistic(self.networks), null)

    def _statistic(self, networks: Labels) -> float:
        entries = self.offsets, self.lots, self.counts
        return _chi_square(networks, self.size, *entries, self.sources, self.pooled, self.weights)


@kernel
def _shuffled(networks: Labels, firsts: Offsets, uniform: Floats) -> Labels:
    """Fisher and Yates's shuffle, within each stratum."""
    networks = networks.copy()
    for lot in range(len(networks)):
        other = firsts[lot] + int(uniform[lot] * (lot - firsts[lot] + 1))
        networks[lot], networks[other] = networks[other], networks[lot]
    return networks


@kernel
def _chi_square(
    networks: Labels,
    size: int,
    offsets: Offsets,
    lots: Codes,
    counts: Floats,
    sources: Offsets,
    pooled: Floats,
    weights: Floats,
) -> float:
    """The sum over networks and cells of weight (x - pooled n)^2 / n, with the square multiplied out."""
    taken, steps, xx, xp = np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size)
    total = 0.0
    for source in range(len(sources) - 1):
        pp = 0.0
        for cell in range(sources[source], sources[source + 1]):
            for entry in range(offsets[cell], offsets[cell + 1]):
                taken[networks[np.uint32(lots[entry])]] += counts[entry]
            pp += weights[cell] * pooled[cell] ** 2
            for k in range(size):
                steps[k] += taken[k]
                xx[k] += weights[cell] * taken[k] ** 2
                xp[k] += weights[cell] * taken[k] * pooled[cell]
                taken[k] = 0
        for k in range(size):
            if steps[k] > 0:
                total += xx[k] / steps[k] - 2 * xp[k] + pp * steps[k]
            steps[k] = xx[k] = xp[k] = 0
    return total

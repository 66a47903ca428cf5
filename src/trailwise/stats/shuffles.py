"""Permutations of the steps' covariates that keep dependent steps together.

A covariate is binned. A step's pattern is its bin in every covariate.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, as_codes, offsets_of, ranges
from trailwise.core.runtime import kernel
from trailwise.stats.draws import random_tables, random_tables_cost

Bins = NDArray[np.uint8]  # a row for each covariate, and a column for each step

_SIZE_RATIO = 1.25  # units whose sizes are within about this ratio may trade covariates that vary inside them
_MAX_MERGED = 1 << 20  # up to this many patterns, an edge's steps with the same one are merged


@dataclass(frozen=True, eq=False)
class StepsByEdge:
    """Edge e has the entries from `offsets[e]`. Entry i is `amounts[i]` steps in `bins[:, i]`."""

    offsets: Offsets
    amounts: Floats
    bins: Bins


def patterns(bins: Bins) -> tuple[Codes, Bins]:
    """Number the distinct columns of `bins`, and list them."""
    codes = np.zeros(bins.shape[1], np.int64)
    for start in range(0, len(bins), 4):
        for row in bins[start : start + 4]:
            codes = codes << 8 | row
        codes = pd.factorize(codes)[0]
    example = np.empty(codes.max() + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return as_codes(codes), np.ascontiguousarray(bins[:, example])


def sort_by_unit(steps: Codes, units: Index) -> tuple[Codes, Offsets]:
    """The steps by unit, from the smallest unit up, and the offsets of the units."""
    if (units[1:] < units[:-1]).any():
        steps = steps[np.argsort(units, kind="stable")]
    sizes = np.bincount(units)
    order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :]
    return steps[ranges(offsets_of(sizes)[order], sizes[order])], offsets_of(sizes[order])


class WithinRows:
    """For independent steps: patterns are permuted among the steps of each row of `counts`."""

    def __init__(self, counts: Csr, edges: Index, amounts: Floats, bins: Bins) -> None:
        codes, self._bins = patterns(bins)
        self._counts = counts
        width = self._bins.shape[1]
        self._observed = Csr.from_pairs(edges, codes, amounts, (counts.size, width))
        self._margins = Csr.from_pairs(counts.rows[edges], codes, amounts, (counts.height, width))
        self.cost = random_tables_cost(self._margins.offsets, counts.offsets, counts.values)

    def by_edge(self, rng: np.random.Generator | None = None) -> StepsByEdge:
        """The steps with their covariates permuted or, without `rng`, as they are."""
        if rng is None:
            observed = self._observed
            return StepsByEdge(observed.offsets, observed.values, self._bins.take(observed.columns, axis=1))
        margins, counts = self._margins, self._counts
        offsets, places, amounts = random_tables(
            margins.offsets, margins.values, counts.offsets, counts.values, rng
        )
        return StepsByEdge(offsets, amounts, self._bins.take(margins.columns[places], axis=1))


class BetweenUnits:
    """For steps in units. Covariates that are constant in each unit are permuted between whole units.

    The others are permuted within a unit, and traded with one of similar size: a time varies inside a trail,
    but most of all between trails. Unit u has the `edges` from `units[u]`.
    """

    def __init__(self, counts: Csr, edges: Codes, units: Offsets, bins: Bins) -> None:
        """Every step is single, and they are in the order of `sort_by_unit`."""
        self.units, self.edges = units, edges
        self.cost = 2.0 * len(edges)
        sizes = np.diff(units)
        self.constant = np.array([np.array_equal(row, np.repeat(row[units[:-1]], sizes)) for row in bins])
        self._between, self._between_bins = patterns(bins[self.constant][:, units[:-1]])
        self._within, self._within_bins = patterns(bins[~self.constant])
        self._offsets = offsets_of(counts.values.astype(np.int64))
        self._strata = offsets_of(np.bincount((np.log(sizes) / np.log(_SIZE_RATIO)).astype(np.uint8)))

    def keys(self, rng: np.random.Generator | None = None) -> Offsets:
        """Each step's pattern of constant covariates in the upper 32 bits, and of the others in the lower."""
        if rng is None:
            return np.repeat(self._between.astype(np.int64) << 32, np.diff(self.units)) | self._within
        return _permuted(self.units, self._between, self._within, self._strata, int(rng.integers(1 << 62)))

    def bins(self, keys: Offsets) -> Bins:
        bins = np.empty((len(self.constant), len(keys)), np.uint8)
        bins[self.constant] = self._between_bins.take(keys >> 32, axis=1)
        bins[~self.constant] = self._within_bins.take(keys & 0xFFFFFFFF, axis=1)
        return bins

    def by_edge(self, rng: np.random.Generator | None = None) -> StepsByEdge:
        between, within = self._between_bins.shape[1], self._within_bins.shape[1]
        room = between * within if between * within <= _MAX_MERGED else 0
        offsets, keys, amounts = _sort_by_edge(self.keys(rng), self.edges, self._offsets, within, room)
        return StepsByEdge(offsets, amounts, self.bins(keys))


Shuffle = WithinRows | BetweenUnits


@kernel
def _random_below(limit: int, counter: int) -> int:
    """SplitMix64's number at a counter, scaled to a limit: several times as quick as a Generator."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z >> np.uint64(28)) * np.uint64(limit) >> np.uint64(36)))


@kernel
def _permuted(units: Offsets, between: Codes, within: Codes, strata: Offsets, seed: int) -> Offsets:
    """Three inside-out Fisher-Yates shuffles: of `between`, of donors in a stratum, and of a unit's steps."""
    moved, keys = np.empty(len(between), np.int32), np.empty(len(within), np.int64)
    starts, sizes = np.empty(len(between), np.int32), np.empty(len(between), np.int32)  # of each unit's donor
    for stratum in range(len(strata) - 1):
        low = strata[stratum]
        for unit in range(low, strata[stratum + 1]):
            other = _random_below(unit + 1, seed + 3 * unit)
            moved[unit], moved[other] = moved[other], between[unit]
            other = low + _random_below(unit - low + 1, seed + 3 * unit + 1)
            starts[unit], starts[other] = starts[other], units[unit]
            sizes[unit], sizes[other] = sizes[other], units[unit + 1] - units[unit]
    for unit in range(len(between)):
        low, size, donor_size = units[unit], units[unit + 1] - units[unit], sizes[unit]
        upper, stretch, phase = np.int64(moved[unit]) << 32, donor_size / size, 0.0
        if donor_size != size:  # the donor's steps are stretched to fit
            phase = (_random_below(donor_size, seed + 3 * unit + 2) + 0.5) / size
        for p in range(size):
            other = low + _random_below(p + 1, seed - 1 - low - p)
            keys[low + p] = keys[other]
            keys[other] = upper | within[starts[unit] + int(p * stretch + phase)]
    return keys


@kernel
def _sort_by_edge(
    keys: Offsets, edges: Codes, offsets: Offsets, within: int, room: int
) -> tuple[Offsets, Offsets, Floats]:
    """Sort the keys by edge and, if there is `room` to count each pattern, merge equal ones."""
    ends, ordered = offsets.copy(), np.empty(len(keys), np.int64)
    for step in range(len(keys)):
        ordered[ends[edges[step]]] = keys[step]
        ends[edges[step]] += 1
    if not room:
        return offsets, ordered, np.ones(len(keys), np.float64)
    seen, amounts = np.zeros(room, np.int32), np.empty(len(keys), np.float64)
    ends[0] = size = 0
    for edge in range(len(offsets) - 1):
        for p in range(offsets[edge], offsets[edge + 1]):
            key = ordered[size] = ordered[p]
            pattern = (key >> 32) * within + (key & 0xFFFFFFFF)
            size += seen[pattern] == 0
            seen[pattern] += 1
        for p in range(ends[edge], size):
            pattern = (ordered[p] >> 32) * within + (ordered[p] & 0xFFFFFFFF)
            amounts[p], seen[pattern] = seen[pattern], 0
        ends[edge + 1] = size
    return ends, ordered[:size], amounts[:size]

"""Permutations of the steps' covariates that keep dependent steps together.

A covariate is binned. A step's pattern is its bin in every covariate.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, as_codes, offsets_of, ranges, sums_by
from trailwise.core.ordering import group_rows
from trailwise.core.runtime import kernel
from trailwise.stats.draws import random_tables, random_tables_cost

Bins = NDArray[np.uint8]  # a row for each covariate, and a column for each step or pattern

_MAX_PATTERNS = 1 << 20  # up to here all that a permutation can make are listed


@dataclass(frozen=True, eq=False)
class StepsByEdge:
    """Edge e has the entries from `offsets[e]`. Entry i is `amounts[i]` steps in `bins[:, patterns[i]]`."""

    offsets: Offsets
    amounts: Floats
    patterns: Codes
    bins: Bins

    @classmethod
    def of(cls, edges: Index, amounts: Floats, patterns: Codes, bins: Bins, size: int) -> StepsByEdge:
        merged = Csr.from_pairs(
            edges, patterns, None if (amounts == 1).all() else amounts, (size, bins.shape[1])
        )
        return cls(merged.offsets, merged.values, merged.columns, bins)


@dataclass(frozen=True, eq=False)
class StepsByUnit:
    """As `StepsByEdge`, but unit u has the entries from `offsets[u]`, and occurs `copies[u]` times."""

    offsets: Offsets
    amounts: Floats
    patterns: Codes
    bins: Bins
    edges: Codes
    copies: Floats

    @property
    def totals(self) -> Floats:
        """Each entry's steps in all copies."""
        return self.amounts * np.repeat(self.copies, np.diff(self.offsets))


def patterns_of(bins: Bins) -> tuple[Codes, Bins]:
    """Number the distinct columns of `bins`, and list them."""
    codes = np.zeros(bins.shape[1], np.int64)
    for start in range(0, len(bins), 4):
        for row in bins[start : start + 4]:
            codes = codes << 8 | row
        codes = pd.factorize(codes)[0]
    example = np.empty(codes.max() + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return as_codes(codes), np.ascontiguousarray(bins[:, example])


class WithinRows:
    """For independent steps: patterns are permuted among the steps of each row of `counts`."""

    def __init__(self, counts: Csr, steps: StepsByUnit) -> None:
        self.observed, self._counts = steps, counts
        shape = counts.height, steps.bins.shape[1]
        self._margins = Csr.from_pairs(counts.rows[steps.edges], steps.patterns, steps.totals, shape)
        self.cost = random_tables_cost(self._margins.offsets, counts.offsets, counts.values)

    def by_edge(self, rng: np.random.Generator) -> StepsByEdge:
        margins, counts = self._margins, self._counts
        offsets, places, amounts = random_tables(
            margins.offsets, margins.values, counts.offsets, counts.values, rng
        )
        return StepsByEdge(offsets, amounts, margins.columns[places], self.observed.bins)


class _Covariates:
    """Those that are constant in each unit, with a pattern a unit, and the others, with one an entry."""

    def __init__(self, steps: StepsByUnit) -> None:
        firsts = steps.patterns[steps.offsets[:-1]]
        own = np.repeat(firsts, np.diff(steps.offsets))
        unlike = own != steps.patterns
        own, other = own[unlike], steps.patterns[unlike]
        self._constant = np.array([np.array_equal(row[own], row[other]) for row in steps.bins])
        between, self._between_bins = patterns_of(steps.bins[self._constant])
        within, self._within_bins = patterns_of(steps.bins[~self._constant])
        self.between, self.within = between[firsts], within[steps.patterns]
        self.width = self._within_bins.shape[1]
        size = self._between_bins.shape[1] * self.width
        self.listed = size <= min(_MAX_PATTERNS, len(steps.edges))
        if self.listed:
            self._every = self._bins(*np.divmod(np.arange(size), self.width))

    def joined(self, between: Codes, within: Codes | None) -> tuple[Codes, Bins]:
        """Each entry's whole pattern, and the bins of those. Without `within`, no covariate varies."""
        if within is None:
            return between, self._between_bins
        if self.listed:
            return between * np.int32(self.width) + within, self._every
        return np.arange(len(between), dtype=np.int32), self._bins(between, within)

    def _bins(self, between: Index, within: Index) -> Bins:
        bins = np.empty((len(self._constant), len(between)), np.uint8)
        bins[self._constant] = self._between_bins.take(between, axis=1)
        bins[~self._constant] = self._within_bins.take(within, axis=1)
        return bins

    @property
    def vary(self) -> bool:
        return not self._constant.all()


class BetweenUnits:
    """For single steps in units. Covariates that are constant in each unit are permuted between whole units.

    The others are permuted within a unit, and traded with another of its stratum: a time varies inside a
    trail, but most of all between trails. Stratum s has the units from `strata[s]`.
    """

    def __init__(self, counts: Csr, steps: StepsByUnit, strata: Offsets) -> None:
        self.observed, self._strata = steps, strata
        self._covariates = _Covariates(steps)
        self._by_edge, self._offsets = group_rows(steps.edges, counts.size)
        units = np.repeat(np.arange(len(steps.copies), dtype=np.int32), np.diff(steps.offsets))
        self._units = units[self._by_edge]
        self._merging = self._covariates.listed and len(units) > 8 * counts.size  # then most entries repeat
        self.cost = (2.0 if self._covariates.vary else 0.5) * len(units)

    def by_unit(self, rng: np.random.Generator) -> StepsByUnit:
        between, within = self._permuted(rng)
        patterns, bins = self._covariates.joined(np.repeat(between, np.diff(self.observed.offsets)), within)
        return replace(self.observed, patterns=patterns, bins=bins)

    def by_edge(self, rng: np.random.Generator) -> StepsByEdge:
        between, within = self._permuted(rng)
        within = None if within is None else _take(within, self._by_edge)
        patterns, bins = self._covariates.joined(_take(between, self._units), within)
        if self._merging:
            return StepsByEdge(*_merged(self._offsets, patterns, bins.shape[1]), bins)
        return StepsByEdge(self._offsets, self.observed.amounts, patterns, bins)

    def _permuted(self, rng: np.random.Generator) -> tuple[Codes, Codes | None]:
        own, seeds = self._covariates, rng.integers(1 << 62, size=2).tolist()
        within = _traded(self.observed.offsets, own.within, self._strata, seeds[1]) if own.vary else None
        return _shuffled(own.between, seeds[0]), within


class CountedUnits:
    """`BetweenUnits` for entries with amounts and units with copies, in time and memory by entries.

    Each of its permutations is a random contingency table. A lot is the copies of a unit that get the same
    constant covariates and the same donor of the others.
    """

    def __init__(self, counts: Csr, steps: StepsByUnit, strata: Offsets) -> None:
        self.observed, self._strata, self._edges = steps, strata, counts.size
        self._covariates = own = _Covariates(steps)
        units = np.repeat(np.arange(len(steps.copies)), np.diff(steps.offsets))
        donors = Csr.from_pairs(units, own.within, steps.amounts, (len(steps.copies), own.width))
        self._sizes = donors.row_sums()
        # Donors of a stratum with the same sum of random hashes hold the same patterns, and count as one.
        hashes = np.random.default_rng(0).integers(1 << 62, size=(own.width,))[donors.columns]
        hashes = np.add.reduceat(hashes * donors.values.astype(np.int64), donors.offsets[:-1])
        stratum = np.repeat(np.arange(len(strata) - 1), np.diff(strata))
        kinds = pd.factorize(hashes + stratum)[0]
        examples = np.unique(kinds, return_index=True)[1]
        self._donors = donors.take(examples)
        self._supply = np.searchsorted(examples, strata), sums_by(kinds, steps.copies, 0)
        self._constants = sums_by(own.between, steps.copies, 0)
        self.cost = 30.0 * len(self.by_unit(np.random.default_rng(0)).edges) + 20_000

    def by_unit(self, rng: np.random.Generator) -> StepsByUnit:
        """All copies of a lot are alike here, which leaves sums over units unbiased."""
        units, between, donors, copies = self._lots(rng)
        return replace(self._dealt(units, between, donors, np.ones(len(units)), rng), copies=copies)

    def by_edge(self, rng: np.random.Generator) -> StepsByEdge:
        """A lot of m copies of n steps is dealt as one table. That lacks about (m - 1) / n copies' worth of
        the variance of m shuffles, and dealing (m - 1) / (2 n - 2) pairs of copies alike restores it.
        """
        units, between, donors, copies = self._lots(rng)
        pairs = (copies - 1) / np.maximum(2 * self._sizes[units] - 2, 2)
        pairs = np.floor(pairs + rng.random(len(pairs)))
        times = np.append(copies - 2 * pairs, pairs)
        used = np.flatnonzero(times)
        lots = used % len(units)
        dealt = self._dealt(units[lots], between[lots], donors[lots], times[used], rng)
        totals = replace(dealt, copies=np.where(used < len(units), 1.0, 2.0)).totals
        return StepsByEdge.of(dealt.edges, totals, dealt.patterns, dealt.bins, self._edges)

    def _lots(self, rng: np.random.Generator) -> tuple[Index, Codes, Codes, Floats]:
        copies = self.observed.copies
        whole = offsets_of([len(self._constants)]), self._constants, offsets_of([len(copies)])
        ends, between, copies = random_tables(*whole, copies, rng)
        units = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        ends, donors, copies = random_tables(*self._supply, ends[self._strata], copies, rng)
        return np.repeat(units, np.diff(ends)), np.repeat(between, np.diff(ends)), donors, copies

    def _dealt(
        self, units: Index, between: Codes, donors: Codes, times: Floats, rng: np.random.Generator
    ) -> StepsByUnit:
        """Each donor's patterns, stretched to fit, dealt at random to so many times the steps of its unit."""
        steps, held = self.observed, self._donors.take(donors)
        ends = np.cumsum(held.values)
        ends -= np.append(0, ends)[held.offsets[:-1]][held.rows]  # within each donor
        wanted, had = (times * self._sizes[units])[held.rows], held.row_sums()[held.rows]
        phase = rng.uniform(0.001, 0.999, len(units))[held.rows]
        supply = np.floor(ends / had * wanted + phase) - np.floor((ends - held.values) / had * wanted + phase)
        lengths = np.diff(steps.offsets)[units]
        entries, starts = ranges(steps.offsets[units], lengths), offsets_of(lengths)
        demand = steps.amounts[entries] * np.repeat(times, lengths)
        cells, places, amounts = random_tables(held.offsets, supply, starts, demand, rng)
        offsets = cells[starts]
        patterns, bins = self._covariates.joined(np.repeat(between, np.diff(offsets)), held.columns[places])
        return StepsByUnit(
            offsets, amounts, patterns, bins, np.repeat(steps.edges[entries], np.diff(cells)), times
        )


Shuffle = WithinRows | BetweenUnits | CountedUnits


@kernel
def _random_below(limit: int, counter: int) -> int:
    """SplitMix64's number at a counter, scaled to a limit: several times as quick as a Generator."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z >> np.uint64(28)) * np.uint64(limit) >> np.uint64(36)))


@kernel
def _shuffled(values: Codes, seed: int) -> Codes:
    """The inside-out Fisher-Yates shuffle."""
    moved = np.empty_like(values)
    for p in range(len(values)):
        other = _random_below(p + 1, seed + p)
        moved[p], moved[other] = moved[other], values[p]
    return moved


@kernel
def _traded(units: Offsets, within: Codes, strata: Offsets, seed: int) -> Codes:
    """Two such shuffles: of the donors in a stratum, and of a unit's steps."""
    moved = np.empty_like(within)
    starts, sizes = np.empty(len(units), np.int32), np.empty(len(units), np.int32)  # of each unit's donor
    for stratum in range(len(strata) - 1):
        low = strata[stratum]
        for unit in range(low, strata[stratum + 1]):
            other = low + _random_below(unit - low + 1, seed + 2 * unit)
            starts[unit], starts[other] = starts[other], units[unit]
            sizes[unit], sizes[other] = sizes[other], units[unit + 1] - units[unit]
    for unit in range(len(units) - 1):
        low, size, donor_size = units[unit], units[unit + 1] - units[unit], sizes[unit]
        stretch, phase = donor_size / size, 0.0
        if donor_size != size:  # the donor's steps are stretched to fit
            phase = (_random_below(donor_size, seed + 2 * unit + 1) + 0.5) / size
        for p in range(size):
            other = low + _random_below(p + 1, seed - 1 - low - p)
            moved[low + p] = moved[other]
            moved[other] = within[starts[unit] + int(p * stretch + phase)]
    return moved


@kernel
def _take(values: Codes, places: Codes) -> Codes:
    """`np.take` would first copy the places to 64 bits."""
    taken = np.empty_like(places)
    for p in range(len(places)):
        taken[p] = values[np.uint32(places[p])]
    return taken


@kernel
def _merged(offsets: Offsets, patterns: Codes, width: int) -> tuple[Offsets, Floats, Codes]:
    """One entry for the single steps of an edge that have the same pattern. `patterns` is overwritten."""
    ends, seen, amounts = (
        np.zeros_like(offsets),
        np.zeros(width, np.int32),
        np.empty(len(patterns), np.float64),
    )
    size = 0
    for edge in range(len(offsets) - 1):
        for p in range(offsets[edge], offsets[edge + 1]):
            pattern = patterns[size] = patterns[p]
            size += seen[pattern] == 0
            seen[pattern] += 1
        for p in range(ends[edge], size):
            amounts[p], seen[patterns[p]] = seen[patterns[p]], 0
        ends[edge + 1] = size
    return ends, amounts[:size], patterns[:size]

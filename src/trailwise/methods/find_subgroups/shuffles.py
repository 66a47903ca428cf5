"""The searched columns as they are, and permuted in a way that keeps dependent steps together."""

from __future__ import annotations

from typing import Protocol

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, as_codes, offsets_of
from trailwise.core.runtime import kernel
from trailwise.methods.find_subgroups.conditions import Bins
from trailwise.methods.find_subgroups.quality import Tally
from trailwise.stats.draws import deal, dealing_cost

_SIMILAR = 1.25  # units whose sizes are within about this ratio may trade columns that vary inside them
_MERGED = 1 << 20  # up to this many patterns, an edge's steps with the same one are merged


class Shuffle(Protocol):
    cost: float

    def tally(self, rng: np.random.Generator | None = None) -> Tally:
        """The steps with their columns permuted or, without `rng`, as they are."""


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


class WithinRows:
    """For independent steps: among those of each row, whatever their counts."""

    def __init__(self, counts: Csr, edges: Index, amounts: Floats, bins: Bins) -> None:
        codes, self._bins = patterns(bins)
        self._counts, width = counts, self._bins.shape[1]
        self._seen = Csr.from_pairs(edges, codes, amounts, (counts.size, width))
        self._margins = Csr.from_pairs(counts.rows[edges], codes, amounts, (counts.height, width))
        self.cost = dealing_cost(self._margins.offsets, counts.offsets, counts.values)

    def tally(self, rng: np.random.Generator | None = None) -> Tally:
        if rng is None:
            return Tally(self._seen.offsets, self._seen.values, self._bins.take(self._seen.columns, axis=1))
        margins, counts = self._margins, self._counts
        offsets, places, amounts = deal(margins.offsets, margins.values, counts.offsets, counts.values, rng)
        return Tally(offsets, amounts, self._bins.take(margins.columns[places], axis=1))


class BetweenUnits:
    """For single steps, by unit from the smallest up. Columns constant in each move between whole units.

    The others are shuffled within a unit, and traded with one of similar size: a time varies inside a trail,
    but most of all between trails.
    """

    def __init__(self, counts: Csr, edges: Codes, units: Offsets, bins: Bins) -> None:
        self.units, self.edges, sizes = units, edges, np.diff(units)
        self.constant = np.array([np.array_equal(row, np.repeat(row[units[:-1]], sizes)) for row in bins])
        self._outer, self._outer_bins = patterns(bins[self.constant][:, units[:-1]])
        self._inner, self._inner_bins = patterns(bins[~self.constant])
        self._offsets, self.cost = offsets_of(counts.values.astype(np.int64)), 2.0 * len(edges)
        classes = (np.log(sizes) / np.log(_SIMILAR)).astype(np.uint8)
        self._classes = offsets_of(np.bincount(classes))

    def keys(self, rng: np.random.Generator | None = None) -> Offsets:
        """Each step's pattern of constant columns in the upper 32 bits, and of the others in the lower."""
        if rng is None:
            return np.repeat(self._outer.astype(np.int64) << 32, np.diff(self.units)) | self._inner
        return _permuted(self.units, self._outer, self._inner, self._classes, int(rng.integers(1 << 62)))

    def bins(self, keys: Offsets) -> Bins:
        bins = np.empty((len(self.constant), len(keys)), np.uint8)
        bins[self.constant] = self._outer_bins.take(keys >> 32, axis=1)
        bins[~self.constant] = self._inner_bins.take(keys & 0xFFFFFFFF, axis=1)
        return bins

    def tally(self, rng: np.random.Generator | None = None) -> Tally:
        outer, inner = self._outer_bins.shape[1], self._inner_bins.shape[1]
        room = outer * inner if outer * inner <= _MERGED else 0
        offsets, keys, amounts = _by_edge(self.keys(rng), self.edges, self._offsets, inner, room)
        return Tally(offsets, amounts, self.bins(keys))


@kernel
def _below(limit: int, counter: int) -> int:
    """SplitMix64's number at a counter, scaled to a limit: several times as quick as a Generator."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((z >> np.uint64(28)) * np.uint64(limit) >> np.uint64(36)))


@kernel
def _permuted(units: Offsets, outer: Codes, inner: Codes, classes: Offsets, seed: int) -> Offsets:
    """Shuffles are built inside out: the next value goes to a random place, and what was there last."""
    moved, keys = np.empty(len(outer), np.int32), np.empty(len(inner), np.int64)
    starts, sizes = np.empty(len(outer), np.int32), np.empty(len(outer), np.int32)  # of each unit's donor
    for similar in range(len(classes) - 1):
        low = classes[similar]
        for unit in range(low, classes[similar + 1]):
            other = _below(unit + 1, seed + 3 * unit)
            moved[unit], moved[other] = moved[other], outer[unit]
            other = low + _below(unit - low + 1, seed + 3 * unit + 1)
            starts[unit], starts[other] = starts[other], units[unit]
            sizes[unit], sizes[other] = sizes[other], units[unit + 1] - units[unit]
    for unit in range(len(outer)):
        low, size, given = units[unit], units[unit + 1] - units[unit], sizes[unit]
        upper, stretch, phase = np.int64(moved[unit]) << 32, given / size, 0.0
        if given != size:  # the donor's steps are stretched to fit
            phase = (_below(given, seed + 3 * unit + 2) + 0.5) / size
        for p in range(size):
            other = low + _below(p + 1, seed - 1 - low - p)
            keys[low + p] = keys[other]
            keys[other] = upper | inner[starts[unit] + int(p * stretch + phase)]
    return keys


@kernel
def _by_edge(
    keys: Offsets, edges: Codes, offsets: Offsets, inner: int, room: int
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
            pattern = (key >> 32) * inner + (key & 0xFFFFFFFF)
            size += seen[pattern] == 0
            seen[pattern] += 1
        for p in range(ends[edge], size):
            pattern = (ordered[p] >> 32) * inner + (ordered[p] & 0xFFFFFFFF)
            amounts[p], seen[pattern] = seen[pattern], 0
        ends[edge + 1] = size
    return ends, ordered[:size], amounts[:size]

"""The distance of subgroups from expected shares q, and its mean and variance among random subsets.

With n steps from a row, x of them along an edge, the distance is the sum of |x - n q| over all targets
(Lemmerich et al. 2016). That is twice the sum of max(x - n q, 0), which needs only the edges that are taken.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import erfc, exp, pi, sqrt

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, offsets_of
from trailwise.core.runtime import kernel
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.stats.shuffles import StepsByEdge

_NORMAL = 64.0  # from this variance up, a count is taken as normal with an Edgeworth term for skew
_CACHED = 1 << 14  # moments are cached for subgroups with at most this many steps from a row
_CACHE_SLOTS = 1 << 22  # beyond one for each entry, so that large counts take no more memory
_FEW_SUBGROUPS = 128  # up to here, sweeping all after each edge is quicker than listing those on it


@dataclass(frozen=True, eq=False)
class Distances:
    """Of each subgroup: its steps, its distance, and the mean and variance of that under the null."""

    steps: Floats
    observed: Floats
    mean: Floats
    variance: Floats

    def quality(self, min_steps: int, sign: int) -> Floats:
        """The z-score; minus infinity for a subgroup that is too small, or that has no variance."""
        valid = (self.steps >= min_steps) & (self.variance > 1e-9)
        sd = np.sqrt(np.where(valid, self.variance, 1))
        return np.where(valid, sign * (self.observed - self.mean) / sd, -np.inf)


class QualityMeasure:
    def __init__(self, counts: Csr, shares: Floats | None, entries: int) -> None:
        """Without `shares`, each edge is expected to take the share of its row that it has in `counts`."""
        self.counts = counts
        self._steps = counts.row_sums()
        self.shares = counts.values / self._steps[counts.rows] if shares is None else shares
        # Edges of a row with the same count and share have the same moments: (count, share, how many).
        codes, distinct = pd.factorize(counts.values if shares is None else counts.values + 1j * shares)
        kinds = Csr.from_pairs(counts.rows, codes, None, (counts.height, len(distinct)))
        alike = distinct[kinds.columns]
        own = alike / self._steps[kinds.rows] if shares is None else alike.imag
        self._kinds, self._kind_offsets = np.column_stack([alike.real, own, kinds.values]), kinds.offsets
        most = _CACHED
        while np.minimum(self._steps, most).sum() > entries + _CACHE_SLOTS:
            most //= 2
        self._slots = offsets_of(np.minimum(self._steps, most).astype(np.int64))
        self._cache = np.full((self._slots[-1], 2), np.nan)  # threads that fill one slot write the same

    def distances(self, steps: StepsByEdge, candidates: Candidates) -> Distances:
        edges = self.counts.offsets, self.shares, steps.offsets, steps.amounts, steps.patterns
        moments = self._kind_offsets, self._kinds, self._steps, self._slots, self._cache
        found = np.empty((4, len(candidates)))
        for batch in candidates.batches:
            groups = (
                batch.cells(steps.bins),
                batch.members.offsets,
                batch.members.columns,
                batch.members.width,
            )
            found[:, batch.subgroups] = _distances(*(edges + groups + moments))
        return Distances(*found)


@kernel
def _distances(
    rows: Offsets,
    shares: Floats,
    entries: Offsets,
    amounts: Floats,
    patterns: Codes,
    cells: Codes,
    starts: Offsets,
    members: Codes,
    size: int,
    kind_offsets: Offsets,
    kinds: Floats,
    steps: Floats,
    slots: Offsets,
    cache: Floats,
) -> Floats:
    """For each subgroup of a batch: its steps, its distance, and that distance's mean and variance.

    Unsigned indices spare Numba's test for negative ones.
    """
    sums, in_cell = np.zeros((4, size), np.float64), np.zeros(len(starts), np.float64)
    n, x, excess = np.zeros(size, np.float64), np.zeros(size, np.float64), np.zeros(size, np.float64)
    used, on_row, on_edge = (
        np.empty(len(starts), np.uint32),
        np.empty(size + 1, np.uint32),
        np.empty(size + 1, np.uint32),
    )

    def gather(low: int, high: int, totals: Floats, present: Index) -> int:
        """Add entries to the `totals` of their subgroups, list those in `present`, and count them."""
        filled = found = np.uint64(0)
        for entry in range(np.uint64(low), np.uint64(high)):
            cell = used[filled] = np.uint32(cells[np.uint32(patterns[entry])])
            filled += np.uint64(in_cell[cell] == 0)
            in_cell[cell] += amounts[entry]
        for q in range(filled):
            cell = used[q]
            amount, in_cell[cell] = in_cell[cell], 0
            for p in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                group = present[found] = np.uint32(members[p])
                found += np.uint64(totals[group] == 0)
                totals[group] += amount
        return int(found)

    for row in range(len(steps)):
        present = gather(entries[rows[row]], entries[rows[row + 1]], n, on_row)
        for edge in range(rows[row], rows[row + 1]):
            low, high, share = entries[edge], entries[edge + 1], shares[edge]
            if size <= _FEW_SUBGROUPS and high - low < len(in_cell):
                for entry in range(np.uint64(low), np.uint64(high)):
                    cell, amount = np.uint32(cells[np.uint32(patterns[entry])]), amounts[entry]
                    for p in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                        x[np.uint32(members[p])] += amount
                for every in range(size):
                    excess[every] += max(x[every] - n[every] * share, 0.0)
                    x[every] = 0
            elif high - low == 1:
                cell = np.uint32(cells[patterns[low]])
                for p in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                    group = np.uint32(members[p])
                    excess[group] += max(amounts[low] - n[group] * share, 0.0)
            else:
                for q in range(gather(low, high, x, on_edge)):
                    group = on_edge[q]
                    excess[group] += max(x[group] - n[group] * share, 0.0)
                    x[group] = 0
        for q in range(present):
            group = on_row[q]
            slot = np.uint64(slots[row] + int(n[group]) - 1)
            cached = slot < np.uint64(slots[row + 1])
            mean, variance = (cache[slot, 0], cache[slot, 1]) if cached else (np.nan, np.nan)
            if np.isnan(mean + variance):
                mean, variance = _moments(
                    kinds[kind_offsets[row] : kind_offsets[row + 1]], steps[row], n[group]
                )
                if cached:
                    cache[slot, 0], cache[slot, 1] = mean, variance
            sums[0, group] += n[group]
            sums[2, group] += mean
            sums[3, group] += variance
            n[group] = 0
    sums[1] = 2 * excess
    return sums


@kernel
def _moments(kinds: Floats, total: float, n: float) -> tuple[float, float]:
    """The mean and variance of a row's distance, when n of its steps are drawn without replacement.

    Each edge's excess is a slope times its count plus a residual. The covariances of the counts are exact.
    Residuals correlate as the square of their counts' correlation, as they would for squares of normals.
    """
    scale = n * (total - n) / max(total - 1, 1.0)
    mean = slopes = slope_squares = residuals = loadings = loading_squares = 0.0
    for kind in range(len(kinds)):
        count, times, share = kinds[kind, 0], kinds[kind, 2], kinds[kind, 0] / total
        variance = scale * share * (1 - share)
        if variance <= 0:
            mean += times * max(n * share - n * kinds[kind, 1], 0.0)
            continue
        first, second, joint = _excess(count, total, n, n * kinds[kind, 1], variance)
        slope = joint / variance
        residual = max(second - first * first - slope * joint, 0.0)
        loading = sqrt(residual) * share / (1 - share)
        mean += times * first
        residuals += times * residual
        slopes += times * slope * share
        slope_squares += times * slope * slope * share
        loadings += times * loading
        loading_squares += times * loading * loading
    variance = scale * (slope_squares - slopes * slopes) + residuals + loadings * loadings - loading_squares
    return 2 * mean, 4 * variance if variance > 1e-11 * (1 + scale) else 0.0


@kernel
def _excess(count: float, total: float, n: float, cut: float, variance: float) -> tuple[float, float, float]:
    """For a hypergeometric x and f = max(x - cut, 0): the means of f, of f^2 and of f (x - its mean)."""
    centre = n * count / total
    if variance >= _NORMAL:
        sd = sqrt(variance)
        z = (cut - centre) / sd
        skew = (1 - 2 * count / total) * (total - 2 * n) / (total - 2) / sd
        density = exp(-z * z / 2) / sqrt(2 * pi)
        tail = erfc(z / sqrt(2)) / 2
        fraction = cut % 1
        continuity = (fraction * (1 - fraction) - 1 / 6) / 2 / variance  # Euler-Maclaurin
        first = sd * (density * (1 + skew * z / 6 + continuity) - z * tail)
        second = variance * ((1 + z * z) * tail - z * density + skew * density / 3)
        return first, second, second + (cut - centre) * first
    mode = np.floor((count + 1) * (n + 1) / (total + 2))
    mass = first = second = 0.0
    for direction in (1, -1):  # outward from the mode, by the ratio of neighbouring probabilities
        x, weight = mode, 1.0
        while weight > 1e-13:
            if direction == 1 or x < mode:
                excess = max(x - cut, 0.0)
                mass += weight
                first += weight * excess
                second += weight * excess * excess
            if direction == 1:
                weight *= (count - x) * (n - x) / ((x + 1) * (total - count - n + x + 1))
            else:
                weight *= x * (total - count - n + x) / ((count - x + 1) * (n - x + 1))
            x += direction
    return first / mass, second / mass, (second + (cut - centre) * first) / mass

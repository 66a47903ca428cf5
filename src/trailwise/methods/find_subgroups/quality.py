"""The distance of subgroups from expected shares q, and its mean and variance among random subsets.

With n steps from a row, x of them along an edge, the distance is the sum of |x - n q| over all targets
(Lemmerich et al. 2016). That is twice the sum of max(x - n q, 0), which needs only the edges that are taken.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import erfc, exp, pi, sqrt

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Offsets, offsets_of
from trailwise.core.runtime import kernel
from trailwise.methods.find_subgroups.candidates import Candidates
from trailwise.stats.shuffles import StepsByEdge

_NORMAL = 64.0  # from this variance up, a count is taken as normal with an Edgeworth term for skew
_CACHED = 1 << 14  # moments are cached for subgroups with fewer steps than this from a row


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
    def __init__(self, counts: Csr, shares: Floats | None = None) -> None:
        """Without `shares`, each edge is expected to take the share of its row that it has in `counts`."""
        self.counts = counts
        self.empirical = shares is None
        self._steps = counts.row_sums()
        self.shares = counts.values / self._steps[counts.rows] if shares is None else shares
        order = np.lexsort((self.shares, counts.values, counts.rows))
        cells = np.column_stack([counts.rows, counts.values, self.shares])[order]
        firsts = np.flatnonzero(np.append(True, (cells[1:] != cells[:-1]).any(axis=1)))
        # Edges of a row with the same count and share have the same moments: (count, share, how many).
        self._kinds = np.column_stack([cells[firsts, 1:], np.diff(firsts, append=len(cells))])
        self._kind_offsets = np.searchsorted(firsts, counts.offsets)
        self._slots = offsets_of(np.minimum(self._steps + 1, _CACHED).astype(np.int64))
        self._cache = np.full((self._slots[-1], 2), np.nan)  # threads that fill one slot write the same

    def distances(self, steps: StepsByEdge, candidates: Candidates) -> Distances:
        edges = self.counts.offsets, self.shares, steps.offsets, steps.amounts
        moments = self._kind_offsets, self._kinds, self._steps, self._slots, self._cache
        found = []
        for family in candidates.families:
            groups = family.cells(steps.bins), family.members.offsets, family.members.columns, family.size
            found.append(_distances(*(edges + groups + moments)))
        return Distances(*np.concatenate(found).T)


@kernel
def _distances(
    rows: Offsets,
    shares: Floats,
    entries: Offsets,
    amounts: Floats,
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
    """For each subgroup of a family: its steps, its distance, and that distance's mean and variance."""
    sums, in_cell = np.zeros((size, 4), np.float64), np.zeros(len(starts), np.float64)
    n, x = np.zeros(size, np.float64), np.zeros(size, np.float64)
    used = np.empty(len(starts), np.int32)
    on_row, on_edge = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)
    for row in range(len(steps)):
        if rows[row + 1] - rows[row] == 0:
            continue
        low, high = entries[rows[row]], entries[rows[row + 1]]
        present = _gather(low, high, amounts, cells, starts, members, in_cell, used, n, on_row)
        for edge in range(rows[row], rows[row + 1]):
            low, high, share = entries[edge], entries[edge + 1], shares[edge]
            if high - low == 1:
                for p in range(starts[cells[low]], starts[cells[low] + 1]):
                    sums[members[p], 1] += 2 * max(amounts[low] - n[members[p]] * share, 0.0)
                continue
            for p in range(_gather(low, high, amounts, cells, starts, members, in_cell, used, x, on_edge)):
                group = on_edge[p]
                sums[group, 1] += 2 * max(x[group] - n[group] * share, 0.0)
                x[group] = 0
        for p in range(present):
            group = on_row[p]
            slot = slots[row] + min(int(n[group]), _CACHED - 1)
            mean, variance = cache[slot, 0], cache[slot, 1]
            if n[group] >= _CACHED - 1 or np.isnan(mean + variance):
                row_kinds = kinds[kind_offsets[row] : kind_offsets[row + 1]]
                mean, variance = _moments(row_kinds, steps[row], n[group])
                cache[slot, 0], cache[slot, 1] = mean, variance
            sums[group, 0] += n[group]
            sums[group, 2] += mean
            sums[group, 3] += variance
            n[group] = 0
    return sums


@kernel
def _gather(
    low: int,
    high: int,
    amounts: Floats,
    cells: Codes,
    starts: Offsets,
    members: Codes,
    in_cell: Floats,
    used: Codes,
    totals: Floats,
    present: Codes,
) -> int:
    """Add a run of entries to the `totals` of their subgroups, list those in `present`, and count them."""
    filled = found = 0
    for entry in range(low, high):
        used[filled] = cells[entry]
        filled += in_cell[cells[entry]] == 0
        in_cell[cells[entry]] += amounts[entry]
    for q in range(filled):
        cell = used[q]
        for p in range(starts[cell], starts[cell + 1]):
            present[found] = members[p]
            found += totals[members[p]] == 0
            totals[members[p]] += in_cell[cell]
        in_cell[cell] = 0
    return found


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

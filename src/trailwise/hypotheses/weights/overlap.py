"""Sums over all pairs of `left @ right.T` that are not linear in the weight, without visiting the pairs.

The few features that many nodes have are *common*, and the others *rare*. On the common ones a target is a
scale times one of a few patterns, so a row's sums over a pattern follow from running sums down its sorted
scales. Only the pairs that share a rare feature are then corrected one by one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, Offsets, as_codes, offsets_of, sums_by
from trailwise.core.runtime import kernel, parallel, spans
from trailwise.hypotheses.weights.base import ROUNDING, Samples, classes_of

_MOST_COMMON = 64
_PATTERN_COST = 4  # a search among a pattern's scales, in pairs visited
_WORK = 1 << 23  # pairs a task


@dataclass(frozen=True, eq=False)
class Overlap:
    left: Csr
    holders: Csr  # the targets of each feature
    common: Index
    pattern: Codes  # by target, as is `scale`
    scale: Floats
    cost: float  # in pairs visited

    @classmethod
    def of(cls, left: Csr, holders: Csr, rows: Codes) -> Overlap:
        """With as many common features as make these rows cheapest."""
        pairs = sums_by(left.take(rows).columns, None, holders.height) * holders.lengths
        order = np.argsort(-pairs, kind="stable")[:_MOST_COMMON]
        pattern: Index = np.zeros(holders.width, np.int64)
        scale = np.zeros(holders.width)
        best = cls(left, holders, order[:0], as_codes(pattern), scale + 1, pairs.sum())
        for taken, feature in enumerate(order, 1):
            own = holders.band(slice(feature, feature + 1))
            targets, values = own.columns[own.values > 0], own.values[own.values > 0]
            scale[targets] = np.where(scale[targets] > 0, scale[targets], values)
            # Proportional values give quotients that differ in their last bits, so those are dropped.
            quotients = ((values / scale[targets]).view(np.int64) + 128) >> 8
            pattern[targets] = holders.width + classes_of(pattern[targets], quotients)
            pattern = classes_of(pattern)
            searches = _PATTERN_COST * len(rows) * (pattern.max() + 1.0)
            if searches > best.cost:
                break
            if (cost := searches + pairs.sum() - pairs[order[:taken]].sum()) < best.cost:
                best = cls(
                    left, holders, order[:taken], as_codes(pattern), np.where(scale > 0, scale, 1), cost
                )
        return best

    def sums(self, sample: Samples, mean: Floats) -> tuple[Floats, Mask]:
        """For each row asked, the three sums of `Weights.excess` and the mass of the targets without weight.

        The mask marks the sums that lost their precision in a correction.
        """
        left, holders, pattern, scale = self.left, self.holders, self.pattern, self.scale
        mass = sums_by(sample.targets, sample.mass, holders.width)
        order, offsets = np.lexsort((scale, pattern)), offsets_of(np.bincount(pattern))
        members, ascending = order[offsets[:-1]], scale[order]
        shapes = holders.at(self.common[:, None], members[None, :]) / scale[members]
        place = np.full(holders.height, -1, np.int32)
        place[self.common] = np.arange(len(self.common))
        given: list[Any] = [part for m in (left, holders) for part in (m.offsets, m.columns, m.values)]
        given += [place, shapes, offsets, ascending, *tails(offsets, ascending, mass[order])]
        given += [pattern, scale, mass]

        def some(span: slice) -> tuple[Floats, Floats]:
            rows = sample.rows[span]
            arguments: list[Any] = [*given, rows, sample.excluded[span], mean[rows]]
            return _sums(*arguments)

        height = max(1, int(_WORK * len(sample.rows) / (self.cost + 1)))
        pieces = parallel(some, spans(len(sample.rows), height), "Summing over all pairs")
        sums, removed = map(np.hstack, zip(*pieces, strict=True))
        return sums, ~(removed <= 1e4 * sums)


@kernel
def tails(offsets: Offsets, value: Floats, base: Floats) -> tuple[Floats, Floats, Floats]:
    """Running sums down each group's targets, which come sorted by value, and each group's squares."""
    mass, first = np.empty(len(value), np.float64), np.empty(len(value), np.float64)
    second = np.zeros(len(offsets), np.float64)
    for g in range(len(offsets) - 1):
        m = f = s = 0.0
        for p in range(offsets[g + 1] - 1, offsets[g] - 1, -1):
            scaled = value[p] / value[offsets[g + 1] - 1]  # squares of raw values could overflow
            m, f, s = m + base[p], f + base[p] * value[p], s + base[p] * scaled * scaled
            mass[p], first[p] = m, f
        second[g] = s
    return mass, first, second


@kernel
def _sums(
    left_offsets: Offsets,
    left_features: Codes,
    left_values: Floats,
    holder_offsets: Offsets,
    holders: Codes,
    values: Floats,
    place: Codes,
    shapes: Floats,
    offsets: Offsets,
    ascending: Floats,
    tail_mass: Floats,
    first: Floats,
    second: Floats,
    pattern: Codes,
    scale: Floats,
    mass: Floats,
    rows: Codes,
    excluded: Codes,
    means: Floats,
) -> tuple[Floats, Floats]:
    """The four sums by row, and what the corrections took from each. Weights are relative to `means`."""
    sums, removed = np.empty((4, len(rows)), np.float64), np.empty((4, len(rows)), np.float64)
    rare, met = np.zeros(len(mass), np.float64), np.empty(len(mass) + 1, np.int32)
    slopes, cuts = np.empty(len(offsets) - 1, np.float64), np.empty(len(offsets) - 1, np.float64)
    for r in range(len(rows)):
        slopes[:], size = 0.0, 0
        if excluded[r] >= 0:
            rare[excluded[r]], met[0], size = 1.0, excluded[r], 1
        for p in range(left_offsets[rows[r]], left_offsets[rows[r] + 1]):
            feature, value = left_features[p], left_values[p] / means[r]
            if place[feature] >= 0:
                for g in range(len(slopes)):
                    slopes[g] += value * shapes[place[feature], g]
                continue
            for q in range(np.uint64(holder_offsets[feature]), np.uint64(holder_offsets[feature + 1])):
                target, term = np.uint32(holders[q]), value * values[q]
                met[np.uint64(size)] = target  # without a branch: the next write replaces one already met
                size += (rare[target] == 0) & (term > 0)
                rare[target] += term
        above = weight = squares = none = 0.0
        for g in range(len(slopes)):
            low, end, cuts[g] = offsets[g], offsets[g + 1], ROUNDING / slopes[g]
            none += tail_mass[low] * (slopes[g] == 0)
            squares += second[g] * (slopes[g] * ascending[end - 1]) ** 2
            if ascending[end - 1] > cuts[g]:
                at = (
                    low
                    if ascending[low] > cuts[g]
                    else low + np.searchsorted(ascending[low:end], cuts[g], "right")
                )
                above, weight = above + tail_mass[at], weight + slopes[g] * first[at]
        a = b = c = d = 0.0
        for p in range(size):
            target = np.uint32(met[p])
            g, m = pattern[target], mass[target]
            before = slopes[g] * scale[target]
            was = m * (scale[target] > cuts[g])
            a, b, c, d = a + was, b + was * before, c + m * before * before, d + m * (before == 0)
            after = (before + rare[target]) * (target != excluded[r])
            now, rare[target] = m * (after > ROUNDING), 0.0
            above, weight, squares = above + now, weight + now * after, squares + m * after * after
        sums[0, r], sums[1, r], sums[2, r], sums[3, r] = above - a, weight - b, squares - c, none - d
        removed[0, r], removed[1, r], removed[2, r], removed[3, r] = a, b, c, d
    return sums, removed

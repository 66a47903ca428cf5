"""A ratio of sums over units: its variance, and its covariance with others that share units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from trailwise.core.arrays import Floats, Offsets, ratio
from trailwise.core.runtime import kernel
from trailwise.stats.units import POOLS, Sums

LEAST_UNITS = 5
LEAST_FREEDOM = 3  # below this the jackknife overshoots, which guards enough


@dataclass(frozen=True, eq=False)
class Jackknife:
    value: float
    variance: float
    freedom: float  # the degrees of freedom of the variance
    units: int
    effective: float  # as many units of equal weight would be as good
    weight: float  # the ratio's denominator
    moves: Sums  # how far the ratio moves when each unit is left out

    @classmethod
    def of(cls, units: Sums, pairs: Sums | None, independent: float, pattern: float = 0) -> Jackknife:
        """The two terms of the sums are the numerator and the denominator, whose total is above 0.

        `independent` is the variance that independent steps would give. With `pairs`, an edge is in the sums
        of both of its nodes, and `pattern` is the part of the pairs' squared moves that is no noise.
        """
        above, weight = (pairs or units).values.sum(axis=1).tolist()
        value = above / weight

        def moves(sums: Sums) -> Sums:
            used = sums.values[1] > 0
            keys, top, bottom = (x if used.all() else x[used] for x in (sums.keys, *sums.values))
            rest = weight - bottom
            moved = ratio(top - value * bottom, rest * (rest > 1e-9 * weight))
            return Sums(keys, (moved - moved.mean())[None] * sqrt(1 - 1 / len(keys)), sums.pooled)

        by_unit, shares = moves(units), np.square(units.values[1] / units.values[1].sum())
        variance = _squares(by_unit.values)
        if pairs:  # the dyadic variance: the nodes count each pair's own noise twice
            twice = min(max(_squares(moves(pairs).values) - pattern, 0), variance)
            variance = max(variance - twice, twice)
        # Noise between steps grows with a unit's weight, but differences between units with its square, and
        # then the few heaviest decide the variance. Each kind counts by its part.
        effective, heaviest = 1 / float(shares.sum()), float(shares.sum()) ** 2 / _squares(shares)
        freedom, between = effective - 1, 1 - independent / variance if variance > independent else 0
        if freedom > LEAST_FREEDOM:
            freedom = max(1 / ((1 - between) / freedom + between / min(heaviest, freedom)), LEAST_FREEDOM)
        return cls(value, variance, freedom, len(by_unit.keys), effective, weight, by_unit)

    @property
    def shortage(self) -> str:
        """Why there can be no interval, if that is so."""
        if self.units < LEAST_UNITS:
            return f"it takes {LEAST_UNITS} units, not {self.units}"
        return "one unit outweighs all the others" if self.freedom < 1 else ""


def quantile(freedom: Floats | float) -> Floats:
    """Student's t for a 95% interval."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, 0.975))


def correlations(knives: Sequence[Jackknife]) -> Floats:
    """Between each two ratios, through the units whose keys they share."""
    moves = [knife.moves for knife in knives]
    keys, values = np.concatenate([m.keys for m in moves]), np.concatenate([m.values[0] for m in moves])
    if any(m.pooled for m in moves):
        keys %= POOLS
    order, owners = (
        np.argsort(keys, kind="stable"),
        np.repeat(range(len(moves)), [len(m.keys) for m in moves]),
    )
    products = _within_keys(keys[order], owners[order], values[order], len(moves))
    return np.clip(ratio(products, np.sqrt(np.outer(products.diagonal(), products.diagonal()))), -1, 1)


def _squares(values: Floats) -> float:
    return float(np.square(values).sum())  # not BLAS, whose sums vary with its threads


@kernel
def _within_keys(keys: Offsets, owners: Offsets, values: Floats, size: int) -> Floats:
    products, start = np.zeros((size, size), np.float64), 0
    for p in range(len(keys)):
        if keys[p] != keys[start]:
            start = p
        products[owners[p], owners[p]] += values[p] * values[p]
        for q in range(start, p):
            products[owners[p], owners[q]] += values[p] * values[q]
            products[owners[q], owners[p]] += values[p] * values[q]
    return products

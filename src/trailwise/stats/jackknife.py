"""A ratio of sums over units: its variance, and its covariance with others that share units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from trailwise.core.arrays import Floats, Offsets, ratio
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel
from trailwise.stats.units import POOLS, Sums, UnitSums

LEAST_UNITS = 5
LEAST_DF = 3  # below this the jackknife overshoots, which guards enough
_ROUNDING = 1e-24  # what is left of a variance of 0, depending on the order of the sums


@dataclass(frozen=True, eq=False)
class Jackknife:
    value: float
    variance: float
    df: float  # the degrees of freedom of the variance
    units: int
    effective_units: float  # Kish's: as many units of equal weight would be as good
    denominator: float
    influence: Sums  # how far the ratio moves without each unit; its squares sum to the variance

    @classmethod
    def of(cls, sums: UnitSums, independent: float, systematic: float = 0) -> Jackknife:
        """The two variables are the numerator and the denominator, whose total is above 0.

        `independent` is the variance that independent steps would give. For undirected edges, `systematic` is
        the part of the pairs' squared influence that is the same in every sample.
        """
        numerator, denominator = sums.totals.tolist()
        value = numerator / denominator

        def influence_of(sums: Sums) -> Sums:
            used = sums.values[1] > 0
            keys, top, bottom = (x if used.all() else x[used] for x in (sums.keys, *sums.values))
            rest = denominator - bottom
            moved = ratio(top - value * bottom, rest * (rest > 1e-9 * denominator))
            return Sums(keys, (moved - moved.mean())[None] * sqrt(1 - 1 / len(keys)), sums.pooled)

        influence = influence_of(sums.by_unit)
        variance = _squares(influence.values)
        if sums.by_pair:
            variance = dyadic_variance(variance, _squares(influence_of(sums.by_pair).values) - systematic)
        effective, df = degrees_of_freedom(sums.by_unit.values[1], variance, independent)
        return cls(value, variance, df, len(influence.keys), effective, denominator, influence)

    @property
    def no_interval(self) -> Note | None:
        """Why there can be no interval, if that is so."""
        if self.units < LEAST_UNITS:
            return Note("too_few_units", least=LEAST_UNITS, units=self.units)
        return Note("one_unit_dominates") if self.df < 1 else None


def dyadic_variance(by_node: float, by_pair: float) -> float:
    """Fafchamps and Gubert (2007): sums by node count each pair's own variance twice, so take it off once."""
    twice = min(max(by_pair, 0), by_node)
    return max(by_node - twice, twice)


def degrees_of_freedom(weights: Floats, variance: float, independent: float) -> tuple[float, float]:
    """The effective number of units with these weights, and Satterthwaite's degrees of freedom.

    Variance within units grows with their weight w, which gives (sum w)^2 / sum w^2 units. Variance between
    units grows with w^2, which gives (sum w^2)^2 / sum w^4. Each counts by its part of the variance.
    """
    squares = np.square(weights / weights.sum())
    effective, heaviest = 1 / float(squares.sum()), float(squares.sum()) ** 2 / _squares(squares)
    df = effective - 1
    if df > LEAST_DF:
        between = 1 - independent / variance if variance > independent + _ROUNDING else 0
        df = max(1 / ((1 - between) / df + between / min(heaviest, df)), LEAST_DF)
    return effective, df


def correlations(jackknives: Sequence[Jackknife]) -> Floats:
    """Between each two ratios, through the units whose keys they share."""
    products = covariances([jackknife.influence for jackknife in jackknives])
    return np.clip(ratio(products, np.sqrt(np.outer(products.diagonal(), products.diagonal()))), -1, 1)


def covariances(influences: Sequence[Sums]) -> Floats:
    """The sums of the products of each two influences, over the keys that they share."""
    keys = np.concatenate([m.keys for m in influences])
    values = np.concatenate([m.values[0] for m in influences])
    if any(m.pooled for m in influences):
        keys %= POOLS
    order = np.argsort(keys, kind="stable")
    owners = np.repeat(range(len(influences)), [len(m.keys) for m in influences])
    return _within_keys(keys[order], owners[order], values[order], len(influences))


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

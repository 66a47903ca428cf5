"""Adherence and its interval, from sums by unit alone."""

from __future__ import annotations

from math import inf, nan, sqrt

from trailwise.core.arrays import Floats, Mask
from trailwise.methods.favoured import Favoured
from trailwise.stats.intervals import Estimate, proportion_interval
from trailwise.stats.jackknife import Jackknife
from trailwise.stats.units import UnitSums, Variable


def variables_of(favoured: Favoured) -> list[Variable]:
    """Of each step: whether it is favoured, how likely that is under u and b, and whether it could be."""
    by_row: list[Floats | Mask] = [favoured.chance, favoured.predicted, favoured.predicted > 0]
    return [Variable(favoured.edges, by_edge=True), *map(Variable, by_row)]


def estimate(sums: UnitSums, possible_pairs: float = inf) -> Estimate:
    """(observed - chance) / (predicted - chance), from the sums of `variables_of`.

    The variance is the jackknife's over units. The interval is that of the observed proportion, rescaled.
    """
    *totals, steps = sums.totals.tolist()
    observed, chance, predicted = (min(total / steps, 1) for total in totals)
    contrast, binomial = predicted - chance, observed * (1 - observed)
    # A pair's influence has one sign if it is favoured and the other if not. That is the same in every
    # sample, so its square, summed over the pairs, is no part of the variance.
    systematic = (binomial / contrast) ** 2 / max(1, possible_pairs * chance * (1 - chance))
    beyond_chance = sums.transform(lambda values: values[[0, 2]] - values[1])
    jackknife = Jackknife.of(beyond_chance, binomial / steps / contrast**2, systematic)
    if jackknife.no_interval:
        return Estimate(jackknife.value, nan, nan, jackknife)
    low, high = proportion_interval(observed, sqrt(jackknife.variance) * contrast, jackknife, steps)
    if predicted > 1 - 1e-9:  # nothing can be more extreme than this hypothesis
        high = min(high, 1)
    low, high = (jackknife.value + (bound - observed) / contrast for bound in (low, high))
    return Estimate(jackknife.value, low, high, jackknife)

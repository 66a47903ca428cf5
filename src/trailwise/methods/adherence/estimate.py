"""Adherence, its interval and the differences between networks, from sums by unit alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, inf, nan, sqrt

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.stats.jackknife import LEAST_FREEDOM, Jackknife, correlations, quantile
from trailwise.stats.permutation import holm
from trailwise.stats.units import Sums

# Steps to a favoured target; those expected by chance; those predicted; steps that had one to go to.
TERMS = 4
_NORMAL = 1.959963984540054


@dataclass(frozen=True, eq=False)
class Estimate:
    """The bounds are NaN where `knife.shortage` says why."""

    value: float
    low: float
    high: float
    knife: Jackknife

    def with_noise(self, error: float) -> Estimate:
        """With the interval widened for an independent standard error."""
        down, up = (hypot(bound - self.value, _NORMAL * error) for bound in (self.low, self.high))
        return replace(self, low=self.value - down, high=self.value + up) if error else self

    def allowing(self, shift: float) -> Estimate:
        """With the interval stretched over a bias that is too small to withhold the value for."""
        return replace(self, low=self.low + min(shift, 0), high=self.high + max(shift, 0))


def estimate(units: Sums, pairs: Sums | None = None, possible_pairs: float = inf) -> Estimate:
    """From the `TERMS` sums of each unit. Some step must have had a favoured target."""

    def beyond_chance(sums: Sums) -> Sums:
        return Sums(sums.keys, sums.values[:3:2] - sums.values[1], sums.pooled)

    *totals, steps = (pairs or units).values.sum(axis=1).tolist()
    observed, chance, predicted = (min(total / steps, 1) for total in totals)
    room, spread = predicted - chance, observed * (1 - observed)
    # Favoured pairs exceed the mean and the others fall short of it, in every sample alike.
    pattern = (spread / room) ** 2 / max(1, possible_pairs * chance * (1 - chance))
    knife = Jackknife.of(
        beyond_chance(units), pairs and beyond_chance(pairs), spread / steps / room**2, pattern
    )
    if knife.shortage:
        return Estimate(knife.value, nan, nan, knife)
    low, high = _share_interval(observed, sqrt(knife.variance) * room, knife, steps)
    if predicted > 1 - 1e-9:  # nothing can be more extreme than this hypothesis
        high = min(high, 1)
    low, high = (knife.value + (bound - observed) / room for bound in (low, high))
    return Estimate(knife.value, low, high, knife)


def _share_interval(share: float, error: float, knife: Jackknife, steps: float) -> tuple[float, float]:
    """Korn and Graubard's: the exact binomial interval for as many trials as would give this error."""
    from scipy.special import betaincinv

    spread, far = share * (1 - share), knife.freedom
    if spread < 1e-12:  # all steps or none: each unit may have acted as one
        trials = knife.effective
    else:
        trials = max(spread / error**2 if error > 1e-9 else steps, knife.effective)
        # A rare outcome may come from a few units that the sample lacks, and then its error looks small too.
        far = min(far, max(4 * spread * knife.effective, LEAST_FREEDOM))

    def lowest(part: float, freedom: float) -> float:
        t = float(quantile(freedom))
        if part <= t * error:  # chance differs between rows, so adherence is uncertain even past the end
            return part - t * error
        worth = trials * (_NORMAL / t) ** 2
        return float(betaincinv(part * worth, (1 - part) * worth + 1, 0.025))

    down, up = (knife.freedom, far) if share < 0.5 else (far, knife.freedom)
    return lowest(share, down), 1 - lowest(1 - share, up)


def differences(estimates: Sequence[Estimate | None], units: Sequence[str]) -> dict[str, Floats]:
    """`difference`, `low`, `high` and Holm's `p` for each two estimates, in the order of `combinations`.

    Each bound joins the two margins that face it (Newcombe's method), so it keeps their skew. Estimates
    share units only if those are of the same kind.
    """
    from scipy.special import stdtr

    size = len(estimates)
    value, low, high = np.array([(e.value, e.low, e.high) if e else (nan, nan, nan) for e in estimates]).T
    knives = {i: e.knife for i, e in enumerate(estimates) if e and not e.knife.shortage}
    shared, variance, freedom = np.zeros((size, size)), np.zeros(size), np.ones(size)
    for kind in {units[i] for i in knives}:
        alike = [i for i in knives if units[i] == kind]
        shared[np.ix_(alike, alike)] = correlations([knives[i] for i in alike])
    for i, knife in knives.items():
        variance[i], freedom[i] = knife.variance, knife.freedom
    a, b = np.triu_indices(size, 1)

    def joined(one: Floats, other: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(one**2 + other**2 - 2 * shared[a, b] * one * other, 0)))

    difference, down, up = value[a] - value[b], value - low, high - value
    below, above = joined(down[a], up[b]), joined(up[a], down[b])
    welch = ratio(
        (variance[a] + variance[b]) ** 2, variance[a] ** 2 / freedom[a] + variance[b] ** 2 / freedom[b]
    )
    welch = np.maximum(welch, np.minimum(freedom[a], freedom[b]))
    margins = np.abs(difference) / np.maximum(np.where(difference > 0, below, above), 1e-9)
    p = 2 * stdtr(welch, -margins * quantile(welch))  # 0.05 where the interval just reaches 0
    return {"difference": difference, "low": difference - below, "high": difference + above, "p": holm(p)}

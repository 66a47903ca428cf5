"""95% intervals: of a proportion among unequal units, and of the differences between estimates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.stats.jackknife import LEAST_DF, Jackknife, correlations
from trailwise.stats.permutation import holm

NORMAL_QUANTILE = 1.959963984540054
NEGLIGIBLE_BIAS = 0.02  # of a share; up to this it only stretches the interval


def t_quantile(df: Floats | float, tries: int = 1) -> Floats:
    """For 95% intervals, of which so many `tries` hold at once (Bonferroni)."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(df, 1 - 0.025 / tries))


@dataclass(frozen=True, eq=False)
class Estimate:
    """The bounds are NaN where `jackknife.no_interval` says why."""

    value: float
    low: float
    high: float
    jackknife: Jackknife

    def with_bias(self, bias: float) -> Estimate:
        """With the interval stretched to cover a possible bias."""
        return replace(self, low=self.low + min(bias, 0), high=self.high + max(bias, 0))


def proportion_interval(p: float, error: float, jackknife: Jackknife, steps: float) -> tuple[float, float]:
    """Korn and Graubard (1998): the exact binomial interval for p (1 - p) / error^2 trials."""
    from scipy.special import betaincinv

    variance, df_toward_half = p * (1 - p), jackknife.df
    if variance < 1e-12:  # all steps or none: each unit may have acted as one
        trials = jackknife.effective_units
    else:
        trials = max(variance / error**2 if error > 1e-9 else steps, jackknife.effective_units)
        # A rare outcome may come from a few units that the sample lacks, and then its error looks small too.
        df_toward_half = min(df_toward_half, max(4 * variance * jackknife.effective_units, LEAST_DF))

    def lower_bound(p: float, df: float) -> float:
        t = float(t_quantile(df))
        if p <= t * error:  # the error includes that of chance, so the bound may pass 0
            return p - t * error
        n = trials * (NORMAL_QUANTILE / t) ** 2
        return float(betaincinv(p * n, (1 - p) * n + 1, 0.025))

    df_down, df_up = (jackknife.df, df_toward_half) if p < 0.5 else (df_toward_half, jackknife.df)
    return lower_bound(p, df_down), 1 - lower_bound(1 - p, df_up)


def correlation_of(estimates: Sequence[Estimate | None], units: Sequence[str]) -> Floats:
    """Estimates are correlated through the units that they share, if those are of the same kind."""
    jackknives = {i: e.jackknife for i, e in enumerate(estimates) if e and not e.jackknife.no_interval}
    correlation = np.zeros((len(estimates), len(estimates)))
    for kind in {units[i] for i in jackknives}:
        alike = [i for i in jackknives if units[i] == kind]
        correlation[np.ix_(alike, alike)] = correlations([jackknives[i] for i in alike])
    np.fill_diagonal(correlation, 1)
    return correlation


def differences(estimates: Sequence[Estimate | None], units: Sequence[str]) -> dict[str, Floats]:
    """`difference`, `low`, `high` and Holm's `p` for each two estimates, in the order of `combinations`.

    Each bound joins the two margins that face it (Newcombe 1998), so it keeps their skew.
    """
    from scipy.special import stdtr

    size = len(estimates)
    value, low, high = np.array([(e.value, e.low, e.high) if e else (nan, nan, nan) for e in estimates]).T
    correlation, variance, df = correlation_of(estimates, units), np.zeros(size), np.ones(size)
    for i, one in enumerate(estimates):
        if one and not one.jackknife.no_interval:
            variance[i], df[i] = one.jackknife.variance, one.jackknife.df
    a, b = np.triu_indices(size, 1)

    def joined(one: Floats, other: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(one**2 + other**2 - 2 * correlation[a, b] * one * other, 0)))

    difference, down, up = value[a] - value[b], value - low, high - value
    below, above = joined(down[a], up[b]), joined(up[a], down[b])
    welch = ratio((variance[a] + variance[b]) ** 2, variance[a] ** 2 / df[a] + variance[b] ** 2 / df[b])
    welch = np.maximum(welch, np.minimum(df[a], df[b]))
    margins = np.abs(difference) / np.maximum(np.where(difference > 0, below, above), 1e-9)
    p = 2 * stdtr(welch, -margins * t_quantile(welch))  # 0.05 where the interval just reaches 0
    return {"difference": difference, "low": difference - below, "high": difference + above, "p": holm(p)}

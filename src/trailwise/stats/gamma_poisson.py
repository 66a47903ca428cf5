"""Counts that are Poisson with a gamma-distributed factor of mean 1: the negative binomial."""

from __future__ import annotations

import numpy as np

from trailwise.core.arrays import Floats

_LOG_SHAPES = (-4.0, 12.0)
_MOST_COUNTS = 20_000  # evenly spaced ones fix the shape to about 2%


def likeliest_shape(counts: Floats, means: Floats) -> float:
    """The maximum likelihood shape k, by bisection on its score. The variance is mean + mean^2 / k."""
    from scipy.special import digamma

    every = 1 + len(counts) // _MOST_COUNTS
    counts, means = counts[::every], means[::every]
    distinct, times = np.unique(counts, return_counts=True)
    low, high = _LOG_SHAPES
    while high - low > 0.01:
        k = np.exp(middle := (low + high) / 2)
        score = (times * (digamma(distinct + k) - digamma(k))).sum()
        score += ((means - counts) / (means + k) - np.log1p(means / k)).sum()
        low, high = (middle, high) if score > 0 else (low, middle)
    return float(np.exp(high))


def log_excess(counts: Floats, means: Floats, shape: float) -> float:
    """The log likelihood of the counts, less that under Poisson at the factor's posterior mean."""
    from scipy.special import gammaln

    factors = (shape + counts) / (shape + means)
    rising = gammaln(counts + shape) - gammaln(shape) - counts * np.log(shape + counts)
    return float((rising - shape * np.log1p(means / shape) + means * factors).sum())

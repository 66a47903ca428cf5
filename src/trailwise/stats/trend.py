"""The course of estimates that have an order: a rise, a fall, a turn or a cycle.

Each test is a contrast in a random-effects meta-regression: a part's true value may stray from the course at
random, with a variance that is estimated by restricted maximum likelihood. Only the order of the
parts counts, not their spacing.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from trailwise.core.arrays import Floats, Mask
from trailwise.stats.intervals import NORMAL_QUANTILE, Estimate, correlation_of, t_quantile
from trailwise.stats.permutation import LEVEL

Index = NDArray[np.intp]

LEAST_PARTS = 3
_ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class Series:
    """One estimate a part, or NaN where it has no interval."""

    values: Floats
    components: Sequence[Floats]  # of the covariance; where one gives a variance below 0, that counts as 0
    df: Floats

    @classmethod
    def of(cls, estimates: Sequence[Estimate | None], units: Sequence[str]) -> Series:
        """The errors are read off the intervals, which may allow for more than the jackknife does."""
        rows = [(e.value, e.high - e.low, e.jackknife.df) if e else (np.nan,) * 3 for e in estimates]
        values, widths, df = np.array(rows).T
        errors = widths / (2 * t_quantile(df))
        covariance = correlation_of(estimates, units) * np.outer(errors, errors)
        return cls(np.where(np.isnan(errors), np.nan, values), [covariance], df)

    def take(self, parts: Index) -> Series:
        return Series(self.values[parts], [c[np.ix_(parts, parts)] for c in self.components], self.df[parts])

    @cached_property
    def variances(self) -> Floats:
        return np.asarray(sum(np.maximum(c.diagonal(), 1e-12) for c in self.components))

    def expected(self, form: Floats) -> float:
        """Of the quadratic form e' F e in the sampling errors e."""
        return sum(max(float(np.einsum("ij,ij->", form, c)), 0.0) for c in self.components)

    def mean(self, parts: Index) -> float:
        return float(self._weights(parts) @ self.values)

    def differ(self, some: Index, others: Index) -> bool:
        """Whether they have no part in common, and their means are further apart than sampling explains."""
        contrast = self._weights(some) - self._weights(others)
        margin = NORMAL_QUANTILE * np.sqrt(self.expected(np.outer(contrast, contrast)))
        return not np.intersect1d(some, others).size and bool(abs(contrast @ self.values) > margin)

    def _weights(self, parts: Index) -> Floats:
        """Imprecise parts count less. Precise ones do not rule, as a share near 0 always looks precise."""
        variances, weights = self.variances[parts], np.zeros(len(self.values))
        weights[parts] = 1 / np.maximum(variances, np.median(variances))
        return np.asarray(weights / weights.sum())


@dataclass(frozen=True, eq=False)
class Course:
    """It rises or falls from each stop to the next."""

    stops: list[int]
    windows: list[Index]  # the parts that stand for each stop
    p: float


def course_of(measures: Sequence[Series], cyclic: bool) -> Course | None:
    """A course that all the measures show. A cycle has two stops, its trough and its peak."""
    windows, last = _windows(measures[0], cyclic), len(measures[0].values) - 1
    levels = [measures[0].mean(window) for window in windows]
    trough, peak = int(np.argmin(levels)), int(np.argmax(levels))

    def clearest(*candidates: list[int]) -> Course | None:
        found = []
        for stops in candidates:
            own = [windows[stop] for stop in stops]
            signs = np.sign([np.diff([one.mean(window) for window in own]) for one in measures])
            if (signs == signs[0]).all() and all(measures[0].differ(*ends) for ends in pairwise(own)):
                p = _p_of_cycle(measures, *stops) if cyclic else _p_of_legs(measures, stops, signs[0])
                found.append(Course(stops, own, p))
        return min((one for one in found if one.p < LEVEL), key=lambda one: one.p, default=None)

    if cyclic:
        return clearest([trough, peak])
    return clearest([0, peak, last], [0, trough, last]) or clearest([0, last])


def _windows(series: Series, cyclic: bool) -> list[Index]:
    """Around each part, the fewest whose mean has a small variance beside that between the parts.

    So precise parts stand for themselves, and no noisy one is taken for a peak or quoted as an end. The more
    parts there are, the more luck the highest has had, and the smaller the variance must be.
    """
    size = len(series.values)
    between = _heterogeneity(series, np.ones((1, size)))[0]
    windows = []
    for part in range(size):
        offsets = np.arange(size) - part
        if cyclic:
            offsets = (offsets + size // 2) % size - size // 2
        precision = np.bincount(np.abs(offsets), 1 / series.variances).cumsum()
        radius = min(np.count_nonzero(precision * between < max(4, size / 3)), size // 6)
        near = np.flatnonzero(np.abs(offsets) <= radius)
        windows.append(near[np.argsort(offsets[near])])
    return windows


def _p_of_legs(measures: Sequence[Series], stops: list[int], signs: Floats) -> float:
    """That every leg has a slope of its own sign, each among its own parts: then a plateau is no fall.

    Bonferroni allows for the three shapes, for the two directions and for every place that a turn could have.
    """
    from scipy.special import stdtr

    size = stops[-1] + 1
    if size <= len(stops):
        return 1.0
    parts = np.arange(size)
    within = np.array([(parts >= start) & (parts <= end) for start, end in pairwise(stops)])
    gone = np.array([np.clip(parts - start, 0, end - start) for start, end in pairwise(stops)], float)
    early, late = np.log1p(gone), -np.log1p(gone[:, -1:] - gone)
    # A second leg mirrors the first, for a rounded turn or a pointed one.
    shapes = [gone, np.vstack([early[:1], late[1:]]), np.vstack([late[:1], early[1:]])]
    tests = [[_slopes(one, signs[:, None] * shape, within) for one in measures] for shape in shapes]
    p = min(max(stdtr(df, -t) for own in each for t, df in own) for each in tests)
    return float(p) * len(shapes) * 2 * (size - 2 if len(signs) > 1 else 1)


def _p_of_cycle(measures: Sequence[Series], trough: int, peak: int) -> float:
    """That the values follow a cosine. Scheffé's bound, t^2 / 2 as F(2, df - 1), allows for any phase."""
    from scipy.special import fdtrc

    size = len(measures[0].values)
    up, down = (np.cos(2 * np.pi * (np.arange(size) - stop) / size) for stop in (peak, trough))
    tests = [test for one in measures for test in _slopes(one, (up - down)[None], np.ones((1, size), bool))]
    return max(float(fdtrc(2, df - 1, t**2 / 2)) if t > 0 and df > 1 else 1.0 for t, df in tests)


def _slopes(series: Series, scores: Floats, within: Mask) -> Iterator[tuple[float, float]]:
    """t and its degrees of freedom, for the slope on each row of scores among the parts `within` it."""
    between, information = _heterogeneity(series, np.vstack([np.ones(len(series.values)), scores]))
    totals = series.variances + between
    for score, weights in zip(scores, within / totals, strict=True):
        contrast = weights * (score - np.average(score, weights=weights))
        squares = np.square(contrast)
        variance = series.expected(np.outer(contrast, contrast)) + between * squares.sum()
        # Satterthwaite's for `between`: few, if the slope rests on a few precise parts. Those of the sampling
        # variances are taken as in a difference between two parts.
        of_between = information * np.average(totals, weights=squares) ** 2
        of_sampling = 2 * np.average(series.df, weights=squares * series.variances)
        df = min(of_between, of_sampling, len(totals) - len(scores) - 1)
        yield contrast @ series.values / np.sqrt(max(variance, 1e-6 * squares @ totals)), df


def _heterogeneity(series: Series, terms: Floats) -> tuple[float, float]:
    """The variance of the true values around a regression on the terms, and tr(P^2), twice its information.

    With P the weighted residual maker, REML equates y' P^2 y with its mean, tr(P^2 C) + variance tr(P^2).
    """
    between = float(np.var(series.values))
    for _ in range(_ITERATIONS):
        weights = 1 / (series.variances + between)
        weighted = terms * weights
        solved = np.linalg.solve(weighted @ terms.T, weighted)
        maker = np.diag(weights) - weighted.T @ solved
        squared = weights[:, None] * maker - weighted.T @ (solved @ maker)
        information = float(squared.trace())
        between = max((np.square(maker @ series.values).sum() - series.expected(squared)) / information, 0.0)
    return between, information

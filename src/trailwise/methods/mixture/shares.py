"""The shares of a mixture of beliefs that make the steps likeliest, and how well the units fix them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from trailwise.core.arrays import CHUNK, Floats, Mask, as_floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import kernel, parallel, spans
from trailwise.hypotheses.observations import Observations
from trailwise.stats.intervals import t_quantile
from trailwise.stats.jackknife import Jackknife, correlations
from trailwise.stats.units import Variable, sums_by_unit

_FLAT = 1e-10  # information below this part of the usual means that the steps say nothing
_MAX_ROUNDS = 500
_VALUES_AT_ONCE = 1 << 26  # numbers by edge that are held for one pass over the steps


@dataclass(frozen=True, eq=False)
class Intervals:
    """The 95% bounds of the shares; NaN where `jackknife.no_interval` says why."""

    low: Floats
    high: Floats
    confounded: list[list[int]]  # groups of parts that the steps cannot tell apart
    jackknife: Jackknife  # of the share with the fewest units


@dataclass(frozen=True, eq=False)
class Errors:
    """Of each share."""

    jackknives: list[Jackknife]
    variances: Floats
    unidentified: Mask  # it can move at no cost


@dataclass(frozen=True, eq=False)
class Mixture:
    """`beliefs` has a row for each part and a column for each edge. Edges that all rule out do not count."""

    beliefs: Floats
    counts: Floats
    shares: Floats
    gradient: Floats
    information: Floats  # minus the Hessian of the log likelihood

    @classmethod
    def fit(cls, beliefs: Floats, counts: Floats, start: Floats | None = None) -> Mixture:
        """Newton's method within shares >= 0, on the mean log likelihood less the sum of the shares.

        At that maximum the shares sum to 1, so no other constraint is needed.
        """
        from scipy.optimize import nnls

        size = len(beliefs)
        weights, shares = counts / counts.sum(), np.full(size, 1 / size)
        if start is not None:
            shares = np.maximum(start, 1e-6)

        def derivatives(shares: Floats) -> tuple[float, Floats, Floats]:
            pieces = parallel(
                lambda s: _derivatives(beliefs, weights, shares, s.start, s.stop), spans(len(counts), CHUNK)
            )
            value, gradient, information = (np.sum(values, axis=0) for values in zip(*pieces, strict=True))
            return float(value - shares.sum()), gradient - 1, information

        value, gradient, information = derivatives(shares)
        for _ in range(_MAX_ROUNDS):
            damped = information + _FLAT * np.diag(information.diagonal() + 1)
            root = np.linalg.cholesky(damped)
            goal = nnls(root.T, np.linalg.solve(root, gradient + damped @ shares), maxiter=100 * size)[0]
            step = goal - shares
            if gradient @ step < 1e-13:
                goal[goal < 1e-9] = 0
                usable = np.array_equal(goal > 0, shares > 0) or (goal @ beliefs > 0)[counts > 0].all()
                shares = goal if usable else shares
                return cls(
                    beliefs,
                    counts,
                    shares / shares.sum(),
                    gradient * counts.sum(),
                    information * counts.sum(),
                )
            # Stop short of 0: a step that only one belief allows would leave no way back.
            length = 1.0 if (goal >= 0.01 * shares).all() else 0.99
            while (found := derivatives(shares + length * step))[0] < value - 1e-13:
                length /= 2
            shares, (value, gradient, information) = as_floats(shares + length * step), found
        raise TrailwiseError("The shares do not settle. Drop hypotheses that nearly repeat each other.")

    @property
    def unbounded_shares(self) -> Floats:
        """One Newton step past 0 and 1, since a share that is held at a bound cannot be tested."""
        return self.shares + self._inverse()[0] @ self.gradient

    def errors(self, observations: Observations, unit: str) -> Errors:
        inverse, unidentified = self._inverse()
        independent = inverse.diagonal() * min(1, self.counts.sum() / len(self.counts))  # flows may be tiny
        jackknives = list(self._jackknives(observations, unit, inverse, independent))
        # Units that all act alike would give no margin at all, so it is never below that of single steps.
        variances = np.maximum([jackknife.variance for jackknife in jackknives], independent)
        return Errors(jackknives, variances, unidentified)

    def intervals(self, observations: Observations, unit: str) -> Intervals:
        errors = self.errors(observations, unit)
        jackknives, unidentified = errors.jackknives, errors.unidentified
        worst = min(jackknives, key=lambda jackknife: (not jackknife.no_interval, jackknife.effective_units))
        confounded = [np.flatnonzero(unidentified).tolist()] if unidentified.any() else []
        if worst.no_interval:
            return Intervals(
                np.full(len(jackknives), np.nan), np.full(len(jackknives), np.nan), confounded, worst
            )
        margins = t_quantile(np.array([jackknife.df for jackknife in jackknives])) * np.sqrt(errors.variances)
        unsure, correlation = (
            np.flatnonzero((margins > self.shares) & ~unidentified),
            correlations(jackknives),
        )
        for a, b in combinations(unsure.tolist(), 2):  # either may be 0, but not both
            joint = margins[a] ** 2 + margins[b] ** 2 + 2 * correlation[a, b] * margins[a] * margins[b]
            if correlation[a, b] < -0.5 and (self.shares[a] + self.shares[b]) ** 2 > joint:
                confounded.append([a, b])
        low, high = self.shares - margins, self.shares + margins
        low[unidentified], high[unidentified] = 0, high[unidentified].sum()
        return Intervals(np.maximum(low, 0), np.minimum(high, 1), confounded, worst)

    def _inverse(self) -> tuple[Floats, Mask]:
        """The inverse information among shares that sum to 1, and the shares that can move at no cost."""
        scale = 1 / np.sqrt(self.information.diagonal() + self.counts.sum())
        across = scale / np.linalg.norm(scale)
        within = np.linalg.svd(across[None])[2][1:].T  # the directions that keep the sum
        sizes, axes = np.linalg.eigh(within.T @ (self.information * np.outer(scale, scale)) @ within)
        identified, axes = sizes > _FLAT, within @ axes
        kept = axes[:, identified] * scale[:, None]
        return kept / sizes[identified] @ kept.T, np.abs(axes[:, ~identified]).sum(axis=1) > 1e-4

    def _jackknives(
        self, observations: Observations, unit: str, inverse: Floats, independent: Floats
    ) -> Iterator[Jackknife]:
        """Leaving a unit out moves a share by one Newton step: its score over the others' information."""
        mixed = np.einsum("k,ke->e", self.shares, self.beliefs)
        mixed[mixed == 0] = np.inf
        for span in spans(len(inverse), max(1, _VALUES_AT_ONCE // (2 * len(mixed)))):
            variables = []
            for part in range(span.start, span.stop):
                influence = np.einsum("k,ke->e", inverse[part], self.beliefs) / mixed
                weight = influence**2 / inverse[part, part] if influence.any() else np.ones(len(influence))
                variables += [Variable(influence, by_edge=True), Variable(weight, by_edge=True)]
            sums = sums_by_unit(observations, unit, variables)
            for own, variance in zip(spans(len(variables), 2), independent[span], strict=True):
                yield Jackknife.of(sums.select(own), variance)


@kernel
def _derivatives(
    beliefs: Floats, weights: Floats, shares: Floats, start: int, stop: int
) -> tuple[float, Floats, Floats]:
    size = len(shares)
    value, gradient, information = 0.0, np.zeros(size, np.float64), np.zeros((size, size), np.float64)
    for edge in range(start, stop):
        if weights[edge] == 0:
            continue
        mixed = 0.0
        for a in range(size):
            mixed += shares[a] * beliefs[a, edge]
        value += weights[edge] * np.log(mixed)
        inverse = 1 / mixed
        for a in range(size):
            score = weights[edge] * (beliefs[a, edge] * inverse)
            gradient[a] += score
            for b in range(size):
                information[a, b] += score * (beliefs[b, edge] * inverse)
    return value, gradient, information

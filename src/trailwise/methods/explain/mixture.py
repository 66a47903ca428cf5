"""The shares of a mixture of beliefs that make the steps likeliest, and how well the units fix them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from trailwise.core.arrays import CHUNK, Floats, Mask, as_floats
from trailwise.core.errors import TrailwiseError
from trailwise.core.runtime import kernel, parallel, spans
from trailwise.hypotheses.scope import Scope
from trailwise.stats.jackknife import Jackknife, correlations, quantile
from trailwise.stats.units import Term, sums_of

_FLAT = 1e-10  # curvature below this part of the usual means that the steps say nothing
_MAX_ROUNDS = 500
_TERMS_AT_ONCE = 1 << 26  # numbers by edge that are held for one pass over the steps


@dataclass(frozen=True, eq=False)
class Doubt:
    """The 95% bounds of the shares; NaN where `knife.shortage` says why."""

    low: Floats
    high: Floats
    twins: list[list[int]]  # groups of parts that the steps cannot tell apart
    knife: Jackknife  # of the share with the fewest units


@dataclass(frozen=True, eq=False)
class Mixture:
    """`beliefs` has a row for each part and a column for each edge. Edges that all rule out do not count."""

    beliefs: Floats
    counts: Floats
    shares: Floats
    curvature: Floats  # of the log likelihood

    @classmethod
    def fit(cls, beliefs: Floats, counts: Floats) -> Mixture:
        """Newton's method within shares >= 0, on the mean log likelihood less their sum, which makes it 1."""
        from scipy.optimize import nnls

        size = len(beliefs)
        weights, shares = counts / counts.sum(), np.full(size, 1 / size)

        def assess(shares: Floats) -> tuple[float, Floats, Floats]:
            pieces = parallel(
                lambda s: _assess(beliefs, weights, shares, s.start, s.stop), spans(len(counts), CHUNK)
            )
            value, slope, curvature = (np.sum(values, axis=0) for values in zip(*pieces, strict=True))
            return float(value - shares.sum()), slope - 1, curvature

        value, slope, curvature = assess(shares)
        for _ in range(_MAX_ROUNDS):
            damped = curvature + _FLAT * np.diag(curvature.diagonal() + 1)
            root = np.linalg.cholesky(damped)
            goal = nnls(root.T, np.linalg.solve(root, slope + damped @ shares), maxiter=100 * size)[0]
            step = goal - shares
            if slope @ step < 1e-13:
                goal[goal < 1e-9] = 0
                usable = np.array_equal(goal > 0, shares > 0) or (goal @ beliefs > 0)[counts > 0].all()
                shares = goal if usable else shares
                return cls(beliefs, counts, shares / shares.sum(), curvature * counts.sum())
            # Stop short of 0: a step that only one belief allows would leave no way back.
            length = 1.0 if (goal >= 0.01 * shares).all() else 0.99
            while (found := assess(shares + length * step))[0] < value - 1e-13:
                length /= 2
            shares, (value, slope, curvature) = as_floats(shares + length * step), found
        raise TrailwiseError("The shares do not settle. Drop hypotheses that nearly repeat each other.")

    def doubt(self, scope: Scope, unit: str) -> Doubt:
        inverse, loose = self._inverse()
        independent = inverse.diagonal() * min(1, self.counts.sum() / len(self.counts))  # flows may be tiny
        knives = list(self._jackknives(scope, unit, inverse, independent))
        worst = min(knives, key=lambda knife: (not knife.shortage, knife.effective))
        twins = [np.flatnonzero(loose).tolist()] if loose.any() else []
        if worst.shortage:
            return Doubt(np.full(len(knives), np.nan), np.full(len(knives), np.nan), twins, worst)
        # Units that all act alike would give no margin at all, so it is never below that of single steps.
        variances = np.maximum([knife.variance for knife in knives], independent)
        margins = quantile(np.array([knife.freedom for knife in knives])) * np.sqrt(variances)
        unsure, together = np.flatnonzero((margins > self.shares) & ~loose), correlations(knives)
        for a, b in combinations(unsure.tolist(), 2):  # either may be 0, but not both
            joint = margins[a] ** 2 + margins[b] ** 2 + 2 * together[a, b] * margins[a] * margins[b]
            if together[a, b] < -0.5 and (self.shares[a] + self.shares[b]) ** 2 > joint:
                twins.append([a, b])
        low, high = self.shares - margins, self.shares + margins
        low[loose], high[loose] = 0, high[loose].sum()
        return Doubt(np.maximum(low, 0), np.minimum(high, 1), twins, worst)

    def _inverse(self) -> tuple[Floats, Mask]:
        """The inverse curvature among shares that sum to 1, and the shares that can move at no cost."""
        scale = 1 / np.sqrt(self.curvature.diagonal() + self.counts.sum())
        across = scale / np.linalg.norm(scale)
        within = np.linalg.svd(across[None])[2][1:].T  # the directions that keep the sum
        sizes, axes = np.linalg.eigh(within.T @ (self.curvature * np.outer(scale, scale)) @ within)
        firm, axes = sizes > _FLAT, within @ axes
        kept = axes[:, firm] * scale[:, None]
        return kept / sizes[firm] @ kept.T, np.abs(axes[:, ~firm]).sum(axis=1) > 1e-4

    def _jackknives(
        self, scope: Scope, unit: str, inverse: Floats, independent: Floats
    ) -> Iterator[Jackknife]:
        """Leaving a unit out moves a share by one Newton step: its steps' pull over the others' curvature."""
        mixed = np.einsum("k,ke->e", self.shares, self.beliefs)
        mixed[mixed == 0] = np.inf
        for span in spans(len(inverse), max(1, _TERMS_AT_ONCE // (2 * len(mixed)))):
            terms = []
            for part in range(span.start, span.stop):
                pull = np.einsum("k,ke->e", inverse[part], self.beliefs) / mixed
                weight = pull**2 / inverse[part, part] if pull.any() else np.ones(len(pull))
                terms += [Term(pull, by_edge=True), Term(weight, by_edge=True)]
            units, pairs = sums_of(scope, unit, terms)
            for own, variance in zip(spans(len(terms), 2), independent[span], strict=True):
                yield Jackknife.of(units.only(own), pairs and pairs.only(own), variance)


@kernel
def _assess(
    beliefs: Floats, weights: Floats, shares: Floats, start: int, stop: int
) -> tuple[float, Floats, Floats]:
    size = len(shares)
    value, slope, curvature = 0.0, np.zeros(size, np.float64), np.zeros((size, size), np.float64)
    for edge in range(start, stop):
        if weights[edge] == 0:
            continue
        mixed = 0.0
        for a in range(size):
            mixed += shares[a] * beliefs[a, edge]
        value += weights[edge] * np.log(mixed)
        inverse = 1 / mixed
        for a in range(size):
            pull = weights[edge] * (beliefs[a, edge] * inverse)
            slope[a] += pull
            for b in range(size):
                curvature[a, b] += pull * (beliefs[b, edge] * inverse)
    return value, slope, curvature

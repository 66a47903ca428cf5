"""The likelihood of p(j | i) = a_j W_ij / sum_j a_j W_ij, and Newton's method on it.

ln a = offset + gamma . features + eta. The coefficients are theta = (beta, gamma), and eta is each node's own
popularity. Newton's equations for eta are solved by conjugate gradients and eliminated, which leaves the
information about theta that popularity cannot absorb.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from trailwise.core.arrays import Floats, Index, Mask, ratio
from trailwise.methods.fit.alternatives import Alternatives, Kernel
from trailwise.stats.gamma_poisson import likeliest_shape, log_excess

# eta is 0; or free, as a fixed effect; or the log of a gamma variable with mean 1, as a random effect.
Popularity = Literal["none", "free", "gamma"]

MAX_ITERATIONS = 100
_MAX_SOLVER_ITERATIONS = 100
_SOLVER_TOLERANCE = 1e-4  # on the squared residual
_LEAST_TOTAL = 1e-100  # of a row's weights, which is divided by twice
_SETTLED = 1e-6  # the squared last step, in standard errors


@dataclass(frozen=True, eq=False)
class Likelihood:
    alternatives: Alternatives
    steps: Floats  # from each row
    arrivals: Floats  # at each node
    observed: Floats  # the sum of each term of pairs over the steps
    features: Floats  # a row for each term of the target, and a column for each node
    possible: Mask  # the nodes that are targets
    offset: Floats | float = 0.0
    popularity: Popularity = "none"

    @property
    def pairs(self) -> int:
        return len(self.observed)

    @cached_property
    def ranges(self) -> Floats:
        of_targets = [np.ptp(values[self.possible]) for values in self.features]
        return np.append(self.alternatives.ranges[: self.pairs], of_targets)

    @cached_property
    def active(self) -> Mask:
        """A free popularity is 0 for a node that no step reaches."""
        return self.arrivals > 0 if self.popularity == "free" else self.possible

    def at(
        self, theta: Floats, eta: Floats | None = None, shape: float = 0, like: Point | None = None
    ) -> Point:
        """W is taken from the point `like`, if that has the same beta."""
        beta, eta = theta[: self.pairs], np.zeros(len(self.arrivals)) if eta is None else eta
        same = like is not None and np.array_equal(like.theta[: self.pairs], beta)
        return Point(
            self, theta, eta, shape, like.kernel if like and same else self.alternatives.kernel(beta)
        )


@dataclass(frozen=True, eq=False)
class Point:
    model: Likelihood
    theta: Floats
    eta: Floats
    shape: float  # of the gamma distribution; 0 where there is none
    kernel: Kernel

    @cached_property
    def log_a(self) -> Floats:
        model = self.model
        logs = self.eta + model.offset + np.einsum("k,kj->j", self.theta[model.pairs :], model.features)
        return np.asarray(logs - logs.max(where=model.active, initial=-np.inf))

    @cached_property
    def a(self) -> Floats:
        return np.asarray(np.exp(self.log_a, where=self.model.active, out=np.zeros(len(self.eta))))

    @cached_property
    def totals(self) -> Floats:
        return self.kernel.forward(self.a)

    @cached_property
    def expected(self) -> Floats:
        """The arrivals that the model expects at each node."""
        return np.maximum(self.a * self.kernel.backward(self.model.steps / self.totals), 0)

    @cached_property
    def log_likelihood(self) -> float:
        model = self.model
        if not self.totals.min() > _LEAST_TOTAL:
            return -np.inf
        normalisers = _dot(model.steps, np.log(self.totals) + self.kernel.shifts)
        return (
            _dot(model.observed, self.theta[: model.pairs]) + _dot(model.arrivals, self.log_a) - normalisers
        )

    @cached_property
    def objective(self) -> float:
        """With the log density of eta under the gamma distribution, up to a constant."""
        if not self.shape:
            return self.log_likelihood
        return self.log_likelihood + self.shape * float((self.eta - np.expm1(self.eta)).sum())

    @property
    def marginal_likelihood(self) -> float:
        """With a gamma popularity integrated out: each node's arrivals are then negative binomial."""
        if not self.shape:
            return self.log_likelihood
        reachable = self.expected > 0
        return self.log_likelihood + log_excess(
            self.model.arrivals[reachable], self.prior_means[reachable], self.shape
        )

    @property
    def prior_means(self) -> Floats:
        """The arrivals expected at each node if its own popularity were 1."""
        return np.asarray(self.expected * np.exp(-self.eta))

    def rebalanced(self) -> Point:
        """One sweep of proportional fitting or, under the gamma distribution, of EM."""
        model = self.model
        if model.popularity == "none":
            return self
        reachable = self.expected > 0
        if model.popularity == "free":
            return replace(self, eta=self.eta + np.log(ratio(model.arrivals, self.expected) + ~reachable))
        means = self.prior_means
        shape = likeliest_shape(model.arrivals[reachable], means[reachable])
        factors = (shape + model.arrivals) / (shape + means)
        return replace(self, eta=np.log(factors / factors[reachable].mean()) * reachable, shape=shape)

    def row_means(self, by_target: Floats) -> Floats:
        return np.asarray(self.kernel.forward(self.a * by_target) / self.totals)

    def information_times(self, by_target: Floats) -> Floats:
        """H v, where H is the information about ln a."""
        return np.asarray(
            self.expected * by_target - self.a * self.kernel.round_trip(self.a * by_target, self._rates)
        )

    @cached_property
    def _rates(self) -> Floats:
        return np.asarray(self.model.steps / self.totals / self.totals)

    @cached_property
    def penalty(self) -> Floats:
        """The information about eta in its gamma distribution."""
        return np.asarray(self.shape * np.exp(self.eta))

    def solve(self, right: Floats, start: Floats | None, total: float | None) -> tuple[Floats, Floats]:
        """u with (H + penalty) u = right, by preconditioned conjugate gradients; and the residual.

        With a `total`, it is precise enough for total - right . u, however little of the total that is. Under
        a gamma popularity, u itself is precise too, since the variance over nodes is made from it.
        """
        inverse = ratio(1, self.expected + self.penalty) * (self.expected > 0)

        def times(v: Floats) -> Floats:
            return self.information_times(v) + self.penalty * v if self.shape else self.information_times(v)

        u, residual = (
            (np.zeros(len(right)), right.copy()) if start is None else (start.copy(), right - times(start))
        )
        direction = inverse * residual
        size = first = _dot(residual, direction)
        for _ in range(_MAX_SOLVER_ITERATIONS):
            explained = _dot(right + residual, u)
            scale = first if total is None else max(total - explained, 1e-9 * total)
            if self.shape and total is not None:
                scale = min(scale, explained)
            if size <= _SOLVER_TOLERANCE * scale or size < 1e-22 * self.model.steps.sum():
                break
            product = times(direction)
            if not (curvature := _dot(direction, product)) > 1e-12 * size:
                break
            u += size / curvature * direction
            residual -= size / curvature * product
            scaled, previous = inverse * residual, size
            size = _dot(residual, scaled)
            direction = scaled + size / previous * direction
        return u, residual


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The second-order expansion at a point in the coefficients `terms`, with eta at its best for each."""

    point: Point
    terms: Index
    means: Floats  # of each term, by row
    absorbed: Floats  # of each term, by node: the part that eta can take over
    whole_information: Floats  # about each term if eta were known
    information: Floats
    gradient: Floats
    eta_step: Floats  # with theta held
    eta_gain: float

    @classmethod
    def at(cls, point: Point, terms: Index, previous: Quadratic | None = None) -> Quadratic:
        model, count = point.model, len(terms)
        surplus = model.arrivals - point.expected
        found = model.alternatives.map(lambda term: _moments(point, term, surplus), terms.tolist())
        means, cross = np.zeros((count, len(model.steps))), np.zeros((count, len(surplus)))
        information, gradient = np.zeros((count, count)), np.zeros(count)
        for place, (means[place], cross[place], with_pairs, gradient[place]) in enumerate(found):
            information[place] = np.append(with_pairs, np.einsum("kj,j->k", model.features, cross[place]))[
                terms
            ]
        of_pairs = terms < model.pairs
        information[np.ix_(~of_pairs, of_pairs)] = information[np.ix_(of_pairs, ~of_pairs)].T
        whole = information.diagonal().copy()
        if model.popularity == "none":
            return cls(point, terms, means, 0 * cross, whole, information, gradient, 0 * surplus, 0.0)

        eta_gradient = surplus - point.shape * np.expm1(point.eta) if point.shape else surplus
        starts = [None] * count if previous is None else list(previous.absorbed)
        systems = [(eta_gradient, None, None), *zip(cross, starts, whole, strict=True)]
        solved = np.array(model.alternatives.map(lambda system: point.solve(*system), systems))
        eta_step, absorbed, residuals = solved[0, 0], solved[1:, 0], solved[1:, 1]
        # With the residuals, the errors of both are of second order in the solver's.
        information -= np.einsum("kj,lj->kl", cross, absorbed) + np.einsum("kj,lj->kl", absorbed, residuals)
        gradient -= np.einsum("kj,j->k", absorbed, eta_gradient) + np.einsum("kj,j->k", residuals, eta_step)
        gain = _dot(eta_gradient, eta_step) / 2
        information = (information + information.T) / 2
        return cls(point, terms, means, absorbed, whole, information, gradient, eta_step, gain)

    @property
    def is_finite(self) -> bool:
        return bool(
            np.isfinite(self.information).all() and np.isfinite([self.gain, self.point.objective]).all()
        )

    @cached_property
    def covariance(self) -> Floats:
        """The inverse information."""
        scale = 1 / np.sqrt(np.maximum(self.information.diagonal(), 1e-100))
        values, vectors = np.linalg.eigh(np.clip(self.information * np.outer(scale, scale), -1, 1))
        vectors *= scale[:, None]
        return np.asarray(vectors / np.maximum(values, 1e-12) @ vectors.T)

    @cached_property
    def step(self) -> Floats:
        return np.asarray(self.covariance @ self.gradient)

    @property
    def decrement(self) -> float:
        """The squared length of the step, in standard errors."""
        return float(self.gradient @ self.step)

    @property
    def gain(self) -> float:
        """What the step is expected to add to the objective."""
        return self.decrement / 2 + self.eta_gain

    @property
    def theta(self) -> Floats:
        """After the step."""
        theta = self.point.theta.copy()
        theta[self.terms] += self.step
        return theta

    @property
    def running(self) -> Mask:
        """Which of the terms would still change the odds by a good factor."""
        return np.asarray(np.abs(self.step) * self.point.model.ranges[self.terms] > 0.01)

    def line_search(self) -> Point:
        """Halve the step while that is better, or else double it while that is: far from the maximum, a rare
        indicator overshoots, and a distance falls short."""
        point = self.point
        eta_step = np.clip(self.eta_step, -3, 3) - np.einsum("k,kj->j", self.step, self.absorbed)

        def along(length: float) -> Point:
            theta = point.theta + length * (self.theta - point.theta)
            return point.model.at(theta, point.eta + length * eta_step, point.shape, point)

        length, best = 1.0, along(1.0)
        achieved = (best.objective - point.objective) / max(self.gain, 1e-300)
        rounding = 1e-12 * abs(point.objective)
        if 0.6 <= achieved <= 1.15 or (
            self.gain < rounding and best.objective > point.objective - 100 * rounding
        ):
            return best
        factor = 2.0 if achieved > 1 else 0.5
        while 1e-12 < length < 4:
            other = along(length := length * factor)
            if best.objective > point.objective and not other.objective > best.objective:
                break
            best = other
        return best if best.objective > point.objective else point


def maximise(point: Point, terms: Index, *, below: float | None = None) -> tuple[Quadratic, bool]:
    """The expansion at the maximum over `terms` and eta, and whether it was reached.

    It stops on the coefficients, since a free eta may have no finite maximum. If all that is wanted is how
    far the maximum lies `below` some value, it stops once that is known to three digits.
    """
    quadratic, settled = None, False
    with np.errstate(all="ignore"):  # the line search refuses points that overflow
        for _ in range(MAX_ITERATIONS):
            before, previous = point.shape, quadratic
            quadratic = Quadratic.at(point := point.rebalanced(), terms, previous)
            if not quadratic.is_finite:
                return previous or quadratic, False
            steady = abs(point.shape - before) <= 0.02 * before
            if below is not None and steady and quadratic.gain < 0.01 * (below - point.marginal_likelihood):
                return quadratic, True
            # Under separation the steps keep their length while the information vanishes.
            small = quadratic.decrement < (_SETTLED**1.5 if quadratic.running.any() else _SETTLED)
            balanced = quadratic.eta_gain < max(1e-4, _SETTLED * len(point.eta))
            if small and ((steady and balanced) or (settled and len(terms))):
                return quadratic, True
            point, settled = quadratic.line_search(), small
            if point is quadratic.point and steady and previous and previous.gain <= quadratic.gain:
                break
    assert quadratic is not None
    return quadratic, settled


def _moments(point: Point, term: int, surplus: Floats) -> tuple[Floats, Floats, Floats, float]:
    """A term's mean by row, its information with ln a and with the terms of pairs, and its gradient."""
    model = point.model
    if term < model.pairs:
        means, cross, with_pairs = point.kernel.moments(term, point.a, point.totals, model.steps)
        return means, cross, with_pairs, model.observed[term] - _dot(model.steps, means)
    values = model.features[term - model.pairs]
    return (
        point.row_means(values),
        point.information_times(values),
        np.zeros(model.pairs),
        _dot(values, surplus),
    )


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i->", a, b))  # not BLAS, whose sums vary with its threads

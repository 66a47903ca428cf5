"""The sandwich variance of the estimates, and of the differences between networks.

An estimate's error is, to first order, a sum of each step's influence. Its variance comes from the sums by
unit. Beside a gamma popularity it also depends on which nodes happen to be popular, which adds a variance
over nodes. So do edges that are more or less attractive than the model can say.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, nan, sqrt

import numpy as np

from trailwise.core.arrays import Floats
from trailwise.core.notes import Note
from trailwise.methods.fit.bias import incidental_bias
from trailwise.methods.fit.estimation import Estimates, loss_at
from trailwise.methods.fit.influence import influences_of
from trailwise.methods.fit.likelihood import Quadratic
from trailwise.methods.fit.node_variance import NodeVariance, of_edges, of_popularity, systematic_part
from trailwise.stats.intervals import NORMAL_QUANTILE, t_quantile
from trailwise.stats.jackknife import Jackknife, correlations, covariances
from trailwise.stats.permutation import holm
from trailwise.stats.units import UnitSums, Variable

SumByUnit = Callable[[Sequence[Variable]], UnitSums]

_MANY_UNITS = 100
_FEW_STEPS = 10  # where fewer carry an estimate, they cannot show that edges differ
BIAS_ERROR = 0.25  # the part of the bias that its formula may miss


@dataclass(frozen=True, eq=False)
class Coefficient:
    """Under separation it is infinite, with one finite `bound`."""

    value: float
    jackknife: Jackknife
    unit_variance: float
    by_node: NodeVariance | None = None
    bias: float = 0.0
    bound: float = nan
    bound_p: float = nan

    @property
    def variance(self) -> float:
        if self.jackknife.no_interval or np.isinf(self.value):
            return nan
        return self.unit_variance + (self.by_node.variance if self.by_node else 0.0)

    @property
    def df(self) -> float:
        """Satterthwaite's, of the two variances."""
        if self.by_node and self.by_node.whole:
            return self.by_node.df
        parts = [(self.unit_variance, self.jackknife.df)]
        if self.by_node:
            parts.append((self.by_node.variance, self.by_node.df))
        return self.variance**2 / sum(variance**2 / max(df, 1) for variance, df in parts)

    def columns(self, tries: int = 1) -> dict[str, float]:
        """With Bonferroni's correction, if it is one of several `tries`."""
        if np.isinf(self.value):
            low, high = (self.bound, inf) if self.value > 0 else (-inf, self.bound)
            p = np.minimum(tries * self.bound_p, 1)
            return {"estimate": self.value, "se": nan, "low": low, "high": high, "p": float(p)}
        value, variance, df, bias = map(np.array, (self.value, self.variance, self.df, self.bias))
        below, above, p = _t_test(value, variance, df, bias, tries)
        return {
            "estimate": self.value,
            "se": sqrt(self.variance),
            "low": float(below),
            "high": float(above),
            "p": float(p),
        }


def coefficients(estimates: Estimates, sum_by_unit: SumByUnit) -> tuple[dict[int, Coefficient], list[Note]]:
    problem, names = estimates.problem, list(estimates.problem.hypotheses)
    found, notes, counts = {}, [], problem.observations.counts.values
    biases = {stage: incidental_bias(stage.optimum) for stage in estimates.stages if stage.converged}
    influences = influences_of(estimates)
    if not influences:
        return {}, []
    squares = [np.square(one.by_edge) for one in influences]
    totals = [float(np.einsum("e,e->", own, counts)) for own in squares]
    variables = []
    for one, shares, total in zip(influences, squares, totals, strict=True):
        # A unit's leverage is its share of the information, for which that of the squared influence stands.
        shares[:] = shares / total if total > 0 else 1 / counts.sum()
        variables += [Variable(one.by_edge, by_edge=True), Variable(shares, by_edge=True)]
    sums = sum_by_unit(variables)
    ways = 1 if problem.observations.network.directed else 2  # in which a step is counted

    for place, one in enumerate(influences):
        stage, own = one.stage, one.place
        term, optimum = int(stage.terms[own]), stage.optimum
        if term in estimates.hidden or stage.undetermined[own]:
            continue
        # Where a term happens to fit its few steps exactly, the information still bounds the variance.
        independent = ways * max(totals[place] / problem.weight, optimum.covariance[own, own] / 4)
        systematic = systematic_part(problem, stage, one.by_edge) if sums.by_pair else 0.0
        columns = slice(2 * place, 2 * place + 2)
        jackknife = Jackknife.of(sums.select(columns), independent, systematic)
        # Units that all act alike would give no margin at all, so it is never below that of single steps.
        variance = (
            max(jackknife.variance, independent) + one.sampling + estimates.borrowed_variance.get(term, 0.0)
        )
        steps = problem.weight / float(np.einsum("e,e,e->", squares[place], squares[place], counts))
        steps_a_unit = max(1.0, steps / jackknife.effective_units)  # of those that carry the estimate
        if steps_a_unit < 1.5 and jackknife.units >= _MANY_UNITS and jackknife.variance < 4 * independent:
            # Rare steps, each in a unit of its own, are Poisson: their variance is known.
            jackknife = replace(jackknife, df=jackknife.units - 1)
        if optimum.running[own]:
            found[term] = _separated(optimum, own, jackknife, steps_a_unit)
            notes.append(
                Note("separation", side="lower" if found[term].value > 0 else "upper").about(names[term])
            )
        elif optimum.point.shape:
            by_node = of_popularity(problem, optimum, own)
            if sums.by_pair:  # the nodes are the units already
                variance = max(independent, by_node.counting)
            found[term] = Coefficient(float(optimum.theta[term]), jackknife, variance, by_node)
        else:
            # Steps that repeat each other raise the bias as they do the variance.
            bias = biases[stage][own] * variance / (ways * optimum.covariance[own, own])
            by_edges = None
            if steps >= _FEW_STEPS:
                by_edges = of_edges(problem, stage, variables[columns], independent, (variance, jackknife.df))
            found[term] = Coefficient(float(optimum.theta[term]), jackknife, variance, by_edges, bias)
            if abs(bias) > sqrt(found[term].variance):
                notes.append(Note("incidental_bias", bias=bias).about(names[term]))
    return found, notes


def _separated(optimum: Quadratic, place: int, jackknife: Jackknife, design_effect: float) -> Coefficient:
    """The bound of the profile likelihood, as if each unit's steps were one."""
    from scipy.optimize import brentq
    from scipy.special import chdtrc

    term, sign = int(optimum.terms[place]), float(np.sign(optimum.step[place]))
    near, width = float(optimum.theta[term]), 1 / float(optimum.point.model.ranges[term])

    def excess(value: float) -> float:
        return 2 * loss_at(optimum, term, value) / design_effect - NORMAL_QUANTILE**2

    far = 0.0
    while (deviance := excess(far)) < 0 and abs(far) < 30 * width:
        far -= sign * max(width, abs(far))
    bound = brentq(excess, far, near, xtol=1e-3 * width) if deviance >= 0 else -sign * inf
    p = chdtrc(1, excess(0.0) + NORMAL_QUANTILE**2)
    return Coefficient(sign * inf, jackknife, nan, bound=float(bound), bound_p=float(p))


def covariance_components(estimates: Sequence[Coefficient | None], units: Sequence[str]) -> list[Floats]:
    """Through the units that the estimates share, if those are of one kind, and through their nodes.

    The second is a difference of variances, so a contrast's variance under it may come out below 0.
    """
    size = len(estimates)
    known = {i: e for i, e in enumerate(estimates) if e and not np.isnan(e.variance)}
    by_unit, by_node = np.zeros((2, size, size))
    for kind in {units[i] for i in known}:
        alike = [i for i in known if units[i] == kind]
        errors = np.sqrt([min(known[i].jackknife.variance, known[i].unit_variance) for i in alike])
        by_unit[np.ix_(alike, alike)] = correlations([known[i].jackknife for i in alike]) * np.outer(
            errors, errors
        )
        by_unit[alike, alike] = [known[i].unit_variance for i in alike]
    if nodes := {i: one.by_node for i, one in known.items() if one.by_node}:
        by_node[np.ix_(list(nodes), list(nodes))] = covariances([one.influence for one in nodes.values()])
        by_node[list(nodes), list(nodes)] -= [one.counting for one in nodes.values()]
    return [by_unit, by_node]


def moments(estimates: Sequence[Coefficient | None]) -> Floats:
    """A row each of the values, variances, degrees of freedom and biases: NaN where there is no interval."""
    found = np.full((4, len(estimates)), nan)
    for i, one in enumerate(estimates):
        if one and not np.isnan(one.variance):
            found[:, i] = one.value, one.variance, one.df, one.bias
    return found


def differences(estimates: Sequence[Coefficient | None], units: Sequence[str]) -> dict[str, Floats]:
    """`difference`, `low`, `high` and Holm's `p` for each two, in the order of `combinations`."""
    value, variance, df, bias = moments(estimates)
    a, b = np.triu_indices(len(estimates), 1)
    total = sum(
        np.maximum(c[a, a] + c[b, b] - 2 * c[a, b], 0) for c in covariance_components(estimates, units)
    )
    total = np.maximum(total, 1e-6 * (variance[a] + variance[b]))
    welch = (variance[a] + variance[b]) ** 2 / (variance[a] ** 2 / df[a] + variance[b] ** 2 / df[b])
    low, high, p = _t_test(value[a] - value[b], total, welch, bias[a] - bias[b])
    return {"difference": value[a] - value[b], "low": low, "high": high, "p": holm(p)}


def _t_test(
    value: Floats, variance: Floats, df: Floats, bias: Floats, tries: int = 1
) -> tuple[Floats, Floats, Floats]:
    """The 95% bounds, and p against 0. They hold with and without the bias, which is a rough figure."""
    from scipy.special import stdtr

    values = np.array([value, value - bias])
    errors = np.sqrt([variance, variance + np.square(BIAS_ERROR * bias)])
    margins, p = t_quantile(df, tries) * errors, 2 * tries * stdtr(df, -np.abs(values) / errors)
    p = np.where(values[0] * values[1] < 0, 1.0, np.minimum(p.max(axis=0), 1))
    return (values - margins).min(axis=0), (values + margins).max(axis=0), p

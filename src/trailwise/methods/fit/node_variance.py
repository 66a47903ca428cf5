"""The part of an estimate's variance that lies in the nodes, and that no number of units would remove."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from trailwise.core.arrays import Floats, as_floats, ratio, sums_by
from trailwise.methods.fit.estimation import Stage
from trailwise.methods.fit.likelihood import Quadratic
from trailwise.methods.fit.problem import Problem
from trailwise.stats.intervals import t_quantile
from trailwise.stats.jackknife import LEAST_DF, Jackknife, degrees_of_freedom
from trailwise.stats.units import NODE, Sums, UnitSums, Variable, keys_of, sums_by_unit


@dataclass(frozen=True, eq=False)
class NodeVariance:
    influence: Sums
    counting: float  # the part of its squares that comes from counting steps, which the units have already
    df: float
    whole: bool = False  # whether `df` is that of all its squares, and so of the whole variance

    @property
    def variance(self) -> float:
        return max(float(np.square(self.influence.values).sum()) - self.counting, 0.0)


def of_popularity(problem: Problem, optimum: Quadratic, place: int) -> NodeVariance:
    """The negative binomial regression's influence of each node, raised for its leverage (HC3)."""
    point = optimum.point
    nodes = np.flatnonzero(point.expected > 0)
    means, arrivals, absorbed = (
        point.prior_means[nodes],
        point.model.arrivals[nodes],
        optimum.absorbed[:, nodes],
    )
    levers = np.einsum("kl,lj->kj", optimum.covariance, absorbed)
    weights = point.penalty[nodes] * means / (means + point.shape)
    leverage = (
        np.square(point.penalty[nodes]) / weights * (levers * absorbed).sum(axis=0) + weights / weights.sum()
    )
    lever = point.shape * levers[place] / means
    influence = lever * (arrivals - means) / (1 - np.minimum(leverage, 0.9))
    variances = np.square(lever) * means * (1 + means / point.shape)
    effective = degrees_of_freedom(variances, 0, 0)[0] if variances.any() else len(nodes)
    keys = keys_of(problem.observations.network.labels)[nodes]
    df = max(min(effective, len(nodes) - len(optimum.terms) - 1), LEAST_DF)
    return NodeVariance(Sums(keys, influence[None]), float((np.square(lever) * arrivals).sum()), df)


def of_edges(
    problem: Problem,
    stage: Stage,
    variables: Sequence[Variable],
    independent: float,
    by_unit: tuple[float, float],
) -> NodeVariance | None:
    """The variance over nodes of a term of pairs, if it gives a wider interval than that over units.

    Real edges have attractions of their own, which all units share. Without this, many units would make the
    chance overlap of any attribute with those edges a clear effect. `variables` are influence and leverage,
    and `by_unit` is the other variance with its degrees of freedom.
    """
    sums, counts = sums_by_unit(problem.observations, NODE, variables), problem.observations.counts
    systematic = systematic_part(problem, stage, as_floats(variables[0].values)) if sums.by_pair else 0.0
    jackknife = Jackknife.of(sums, independent, systematic)
    variance = jackknife.variance
    if not sums.by_pair and stage.whole.point.model.popularity == "free":
        # i -> j and j -> i tend to be attractive together. Sums over both ends see that, and each edge twice.
        arriving = [sums_by(counts.columns, counts.values * one.values, counts.width) for one in variables]
        ends = Sums(sums.by_unit.keys, sums.by_unit.values + arriving)
        both = Jackknife.of(UnitSums(ends), independent / 2)
        if 2 * both.variance > variance:
            jackknife, variance = both, 2 * both.variance
    unit_variance, unit_df = by_unit
    if jackknife.no_interval or variance <= unit_variance:
        return None
    if variance * t_quantile(jackknife.df) ** 2 <= unit_variance * t_quantile(unit_df) ** 2:
        return None
    keys, values = jackknife.influence.keys, jackknife.influence.values
    scaled = values * sqrt(variance / float(np.square(values).sum()))
    return NodeVariance(Sums(keys, scaled), unit_variance, jackknife.df, whole=True)


def systematic_part(problem: Problem, stage: Stage, influence: Floats) -> float:
    """Of an undirected pair's squared influence (count * x)^2, all but the noise ((count - expected) * x)^2.

    Each pair with steps also stands for those like it that had none, in the ratio that Poisson gives.
    """
    counts, point = problem.observations.counts, stage.whole.point
    logs = (
        np.einsum("k,ke->e", point.theta[: point.model.pairs], problem.edge_values)
        + point.log_a[counts.columns]
    )
    logs += problem.at_edges(np.log(point.model.steps / point.totals) - point.kernel.shifts)
    expected, both = np.exp(logs), counts.with_values(influence).at(counts.columns, counts.rows) + influence
    with np.errstate(over="ignore"):
        noise = np.square(counts.values * problem.weight - expected) + ratio(expected**2, np.expm1(expected))
    return float((np.square(both) * (np.square(counts.values) - noise / problem.weight**2)).sum() / 2)

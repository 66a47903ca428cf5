"""How far one more step along each edge would move each estimate, to first order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Codes, Floats, Offsets, sums_by
from trailwise.core.runtime import kernel
from trailwise.methods.fit.estimation import Estimates, Stage
from trailwise.methods.fit.likelihood import Quadratic
from trailwise.methods.fit.problem import Problem
from trailwise.methods.fit.sampling import Conditional


@dataclass(frozen=True, eq=False)
class Influence:
    stage: Stage
    place: int  # among the stage's terms
    by_edge: Floats
    sampling: float = 0.0  # the variance that sampled alternatives add beyond what the units show


def influences_of(estimates: Estimates) -> list[Influence]:
    problem, found = estimates.problem, list[Influence]()
    for stage in (stage for stage in estimates.stages if stage.converged):
        held = [one for one in found if not one.stage.optimum.running[one.place]]
        for place in range(len(stage.terms)):
            if stage.conditional:
                found.append(
                    Influence(stage, place, *_sampled(problem, stage.optimum, stage.conditional, place))
                )
                continue
            by_edge = _exact(problem, stage.optimum, place)
            # An error in a coefficient that is held moves this one.
            slopes = [_covariance_with(problem, by_edge, one) for one in held]
            for slope, one in zip(slopes, held, strict=True):
                by_edge -= slope * one.by_edge
            found.append(Influence(stage, place, by_edge))
    return found


def _covariance_with(problem: Problem, by_edge: Floats, other: Influence) -> float:
    """The sum over the steps of these values times the other's term, less its mean in the row."""
    counts = problem.observations.counts
    weighted, term = by_edge * counts.values, problem.edge_values[other.stage.terms[other.place]]
    by_row, means = counts.row_sums(weighted)[problem.rows], other.stage.whole.means[other.place]
    return float(np.einsum("e,e->", weighted, term) - np.einsum("i,i->", by_row, means))


def _exact(problem: Problem, optimum: Quadratic, place: int) -> Floats:
    """The inverse information times the terms, less what popularity absorbs and their mean in the row."""
    model, counts, weights = optimum.point.model, problem.observations.counts, np.zeros(len(problem.terms))
    weights[optimum.terms] = own = optimum.covariance[place] * problem.weight
    absorbed = np.einsum("k,kj->j", own, optimum.absorbed)
    by_node = np.einsum("k,kj->j", weights[model.pairs :], model.features) - absorbed
    by_row = np.zeros(counts.height)
    by_row[problem.rows] = optimum.point.row_means(absorbed) - np.einsum("k,ki->i", own, optimum.means)
    by_edge: Floats = np.einsum("k,ke->e", weights[: model.pairs], problem.edge_values)
    _add_ends(counts.offsets, counts.columns, by_row, by_node, by_edge)
    return by_edge


@kernel
def _add_ends(offsets: Offsets, targets: Codes, by_row: Floats, by_node: Floats, by_edge: Floats) -> None:
    for row in range(len(by_row)):
        for edge in range(offsets[row], offsets[row + 1]):
            by_edge[edge] += by_row[row] + by_node[targets[edge]]


def _sampled(problem: Problem, optimum: Quadratic, sample: Conditional, place: int) -> tuple[Floats, float]:
    """A sampled choice's influence is shared among the steps of its edges. The units' sums then hold 1 /
    count of its square for each of its edges, where they should hold it once."""
    counts = problem.observations.counts.values
    each = np.einsum("k,kr->r", optimum.covariance[place], sample.chosen[optimum.terms] - optimum.means)
    held = sum(1 / np.maximum(counts[edges], 1) for edges in sample.edges)
    influence = sum(sums_by(edges, each, len(counts)) for edges in sample.edges) / counts
    return influence, float((np.square(each) * (1 - held)).sum())

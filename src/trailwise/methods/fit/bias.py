"""The bias that comes from estimating each node's popularity from a few sources (Neyman and Scott 1948).

It does not shrink as a network grows while each node keeps a few links, so in a large one it can be many
standard errors. The likelihood that is conditional on the arrivals has none. That is about the profile
likelihood plus half the log determinant of the information J about popularity (Barndorff-Nielsen 1983).
With J's diagonal for J, the profile's score for a term x is too large by

    sum_ij n_i p_ij^2 x~_ij / J_jj,    J_jj = sum_i n_i p_ij (1 - p_ij),

where x~ is what neither the row nor the popularity absorbs.
"""

from __future__ import annotations

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.methods.fit.likelihood import Quadratic


def incidental_bias(optimum: Quadratic) -> Floats:
    """Of each estimate beside a free popularity, if the steps are independent."""
    point, model = optimum.point, optimum.point.model
    if model.popularity != "free" or not len(optimum.terms):
        return np.zeros(len(optimum.terms))
    squared = model.alternatives.kernel(2 * point.theta[: model.pairs])  # W^2
    rates, a_squared = model.steps / point.totals / point.totals, np.square(point.a)
    by_node = a_squared * squared.backward(rates)
    inverse = ratio(1, np.maximum(point.expected - by_node, 1e-3 * point.expected))
    by_node, factors = by_node * inverse, a_squared * inverse
    totals = np.maximum(squared.forward(factors), 1e-300)
    by_row = rates * totals

    def excess(place: int) -> float:
        absorbed = optimum.absorbed[place]
        whole = (by_row * squared.moments(optimum.terms[place], factors, totals, by_row)[0]).sum()
        row_means = optimum.means[place] - point.row_means(absorbed)
        return float(whole - (by_node * absorbed).sum() - (by_row * row_means).sum())

    return np.asarray(optimum.covariance @ model.alternatives.map(excess, range(len(optimum.terms))))

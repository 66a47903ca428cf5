"""How often steps go where a belief leans, against its baseline or against that with the nodes reweighted."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan

import numpy as np

from trailwise.core.arrays import Floats, Mask
from trailwise.core.runtime import vector_kernel
from trailwise.hypotheses.belief import Belief, Favour
from trailwise.hypotheses.scope import Scope
from trailwise.hypotheses.weights.algebra import product
from trailwise.hypotheses.weights.base import ROUNDING
from trailwise.hypotheses.weights.forms import Grouped


@dataclass(frozen=True)
class Leaning:
    """The shares of all steps that go to a favoured target."""

    observed: float
    chance: float
    predicted: float

    @classmethod
    def of(cls, favoured: Floats, steps: float) -> Leaning:
        return cls(*(favoured / steps).tolist())

    @property
    def adherence(self) -> float:
        room = self.predicted - self.chance
        return (self.observed - self.chance) / room if room > 0 else nan


def favoured(scope: Scope, favour: Favour) -> Floats:
    """The steps that go to a favoured target, those that would by chance, and those predicted to."""
    rows = (_dot(scope.steps, favour.chance), _dot(scope.steps, favour.predicted))
    return np.array([_dot(scope.counts.values, favour.edges), *rows])


def favoured_reweighted(belief: Belief, factor: Floats) -> Floats:
    """Against the belief's baseline with each node counted `factor` times. There must be no links."""
    assert belief.baseline is not None
    other = Belief(belief.scope, belief.weights, reweighted(belief.baseline, factor))
    # A target is favoured if its weight passes the row's mean, and only that mean has changed.
    with np.errstate(divide="ignore", invalid="ignore"):  # nothing is above the NaN of a silent row
        bar = _mean_weights(other) / _mean_weights(belief) * ROUNDING
    np.copyto(bar, np.inf, where=bar == 0)
    return favoured(belief.scope, Favour(belief.above(bar), *other.favour_by_row()))


def reweighted(baseline: Belief, factor: Floats) -> Belief:
    scope = baseline.scope
    return Belief(scope, product(baseline.weights, Grouped.toward(factor).lift(scope.node)))


def _mean_weights(belief: Belief) -> Floats:
    scope, base = belief.scope, belief.baseline
    assert base is not None
    mass = Belief(scope, scope.ones, base) if base.silent.take(scope.rows).any() else base
    return belief.totals / mass.totals


@vector_kernel
def _dot(counts: Floats, values: Floats | Mask) -> float:
    total = 0.0
    for p in range(len(counts)):
        total += counts[p] * values[p]
    return total

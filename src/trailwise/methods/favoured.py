"""The targets that a belief b favours over its baseline u, and the shares of the steps that go to them."""

from __future__ import annotations

from dataclasses import dataclass
from math import nan

import numpy as np

from trailwise.core.arrays import CHUNK, Codes, Floats, Mask, Offsets, as_floats, ratio
from trailwise.core.runtime import kernel, parallel, vector_kernel
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.choice_sets import AllNodes, Links
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights.algebra import product
from trailwise.hypotheses.weights.base import ROUNDING, excess_terms
from trailwise.hypotheses.weights.forms import Grouped


@dataclass(frozen=True)
class Proportions:
    """The shares of all steps that go to a favoured target: in the data, under u, and under b."""

    observed: float
    chance: float
    predicted: float

    @classmethod
    def of(cls, favoured_steps: Floats, steps: float) -> Proportions:
        return cls(*(favoured_steps / steps).tolist())

    @property
    def adherence(self) -> float:
        contrast = self.predicted - self.chance
        return (self.observed - self.chance) / contrast if contrast > 0 else nan


@dataclass(frozen=True)
class Favoured:
    """Where b > u. All but `edges` are by row."""

    edges: Mask  # the observed edges whose target is favoured
    chance: Floats  # u's mass on the favoured targets
    predicted: Floats  # b's mass on them
    chi_square: Floats  # the sum of (b - u)^2 / u over all targets

    @classmethod
    def of(cls, belief: Belief, edges: Floats | None = None) -> Favoured:
        """Pass `belief.edges` if they are at hand: they are too large to keep for this alone."""
        return cls(_above(belief, np.full(belief.choices.height, ROUNDING), edges), *_by_row(belief))

    def steps(self, observations: Observations) -> Floats:
        """The numerators of the `Proportions`."""
        expected = (_dot(observations.row_totals, mass) for mass in (self.chance, self.predicted))
        return np.array([_dot(observations.counts.values, self.edges), *expected])


def reweighted(baseline: Belief, factors: Floats) -> Belief:
    """The baseline with each node counted `factors` times."""
    by_target = Grouped.toward(factors).lift(baseline.choices.sources)
    return Belief(baseline.observations, product(baseline.weights, by_target))


def steps_reweighted(belief: Belief, factors: Floats, edges: Floats | None) -> Floats:
    """`Favoured.steps` on top of the `reweighted` baseline. There must be no links."""
    other = Belief(belief.observations, belief.weights, reweighted(belief.chance, factors))
    # A target is favoured if its weight passes the row's mean weight, and only that mean has changed.
    with np.errstate(divide="ignore", invalid="ignore"):  # nothing is above the NaN of a row without weight
        thresholds = _mean_weights(other) / _mean_weights(belief) * ROUNDING
    np.copyto(thresholds, np.inf, where=thresholds == 0)
    return Favoured(_above(belief, thresholds, edges), *_by_row(other)).steps(belief.observations)


def _mean_weights(belief: Belief) -> Floats:
    """Each row's mean weight under the baseline."""
    return belief.totals / belief.chance.unnormalised[1]


def _above(belief: Belief, thresholds: Floats, edges: Floats | None) -> Mask:
    """The observed edges where b / u passes the row's threshold."""
    counts, probabilities = belief.observations.counts, belief.probabilities
    chance, by_row = belief.chance.compact_edges
    marks = np.empty(counts.size, bool)

    def mark(rows: slice) -> None:
        band, cells = counts.band(rows), slice(counts.offsets[rows.start], counts.offsets[rows.stop])
        b = as_floats(probabilities.on_band(rows, band)) if edges is None else edges[cells]
        _mark(band.offsets, b, chance[rows if by_row else cells], by_row, thresholds[rows], marks[cells])

    for _ in parallel(mark, counts.row_spans(CHUNK // 4)):
        pass
    return marks


def _by_row(belief: Belief) -> tuple[Floats, Floats, Floats]:
    """`chance`, `predicted` and `chi_square`, which is the sum of b^2 / u, less 1."""
    choices, rows = belief.choices, belief.observations.rows
    if isinstance(choices, Links):
        parts = [belief.probabilities, belief.chance.probabilities]
        sums = choices.sums(lambda b, u: excess_terms(ratio(b, u), u), parts, rows)
    else:  # too many pairs to visit, so the weights use what shortcut they have
        assert isinstance(choices, AllNodes)
        rows, (base, mass) = rows[~belief.zero_weight[rows]], belief.chance.unnormalised
        with np.errstate(over="ignore", invalid="ignore"):
            found = belief.weights.excess(base, choices.samples(rows), belief.totals / mass, mass)
        sums = np.zeros((3, choices.height))
        _place_divided(found, rows, mass, sums)
    chance, predicted, chi_square = sums
    chi_square -= 1
    np.copyto(chi_square, 0, where=chi_square < 1e-12)
    return chance, predicted, chi_square


@vector_kernel
def _dot(counts: Floats, values: Floats | Mask) -> float:
    total = 0.0
    for p in range(len(counts)):
        total += counts[p] * values[p]
    return total


@kernel
def _place_divided(values: Floats, rows: Codes, divisors: Floats, into: Floats) -> None:
    for term in range(len(values)):
        for place, row in enumerate(rows):
            into[term, row] = values[term, place] / divisors[row]


@kernel
def _mark(offsets: Offsets, b: Floats, u: Floats, by_row: bool, thresholds: Floats, marks: Mask) -> None:
    for row in range(len(thresholds)):
        for p in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            marks[p] = b[p] > (u[row] if by_row else u[p]) * thresholds[row]

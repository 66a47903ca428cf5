"""Memory, or a mix? The past also predicts the future if units each follow a shorter chain of their own.

If a unit follows any chain of the order below, some rearrangements of its steps are as likely as what it did
(Diaconis and Freedman 1980): to swap the two loops between three visits to a context in one trail, or to swap
what follows the first visits to it in two trails. The longer chain gives each arrangement a log odds d
against its swap. Without memory d is symmetric about 0. With all the memory of that chain, its mean given
its size is d tanh(d / 2).
"""

from __future__ import annotations

from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np

from trailwise.core.arrays import Floats, Index, sums_by
from trailwise.hypotheses.observations import Observations
from trailwise.methods.select_order.chains import Chain
from trailwise.methods.select_order.held_out import Halves, Prediction
from trailwise.stats.permutation import LEVEL


@dataclass(frozen=True)
class WithinUnits:
    p: float  # of no memory within the units; NaN if they repeat no context
    is_mix: bool  # clearly less memory than the chain has, and under half of it

    @classmethod
    def of(
        cls,
        observations: Observations,
        below: Chain,
        chain: Chain,
        halves: Halves,
        predictions: list[Prediction],
    ) -> WithinUnits:
        sums = []
        for counts, prediction in zip(halves.counts, predictions, strict=True):
            steps = np.flatnonzero(counts)
            steps = steps[chain.complete[observations.counts.rows[halves.edges[steps]]]]
            edges, stretches = halves.edges[steps], halves.stretches[steps]
            rows, targets = observations.counts.rows[edges], observations.counts.columns[edges]
            for visits in _swaps(below.context[rows], halves.units[steps], stretches):
                contexts, following = chain.context[rows[visits]], targets[visits]
                prior = prediction.below[edges[visits]]
                d = _log_likelihood(prediction, contexts, following, prior)
                d -= _log_likelihood(prediction, np.roll(contexts, 1, axis=0), following, prior)
                weights = np.zeros(halves.stretches.max() + 1)
                weights[stretches[visits[-1]]] = counts[steps[visits[-1]]]
                by_stretch = (
                    sums_by(stretches[visits[-1]], x, len(weights)) for x in (d, d * np.tanh(d / 2))
                )
                sums.append(np.array([weights, *by_stretch])[:, weights > 0])
        weights, observed, expected = np.hstack(sums)
        p = _one_sided(observed, weights)
        lacking = _one_sided(expected - observed, weights) < LEVEL / 2
        return cls(p, lacking and not p < LEVEL and (weights * (2 * observed - expected)).sum() < 0)


def _swaps(contexts: Index, units: Index, stretches: Index) -> tuple[Index, Index]:
    """By column, the steps of three visits running in one stretch, and of two stretches' first visits."""
    order = np.lexsort((stretches, units.astype(np.int64) * (int(contexts.max(initial=0)) + 1) + contexts))
    new_context = np.diff(contexts[order], prepend=-1) != 0
    new_unit = new_context | (np.diff(units[order], prepend=-1) != 0)
    new_stretch = new_context | (np.diff(stretches[order], prepend=-1) != 0)
    thirds = np.flatnonzero(~new_stretch[1:-1] & ~new_stretch[2:]) + 2
    firsts = np.flatnonzero(new_stretch)
    places = np.arange(len(firsts))
    places -= np.maximum.accumulate(places * new_unit[firsts])  # among the unit's first visits to the context
    seconds = np.flatnonzero(places % 2)
    return order[np.array([thirds - 2, thirds - 1, thirds])], order[firsts[np.array([seconds - 1, seconds])]]


def _log_likelihood(prediction: Prediction, contexts: Index, targets: Index, below: Floats) -> Floats:
    probabilities = prediction.at(contexts.ravel(), targets.ravel(), below.ravel())
    return np.asarray(np.log(probabilities).reshape(contexts.shape).sum(axis=0))


def _one_sided(values: Floats, weights: Floats) -> float:
    """The p of a sum above 0. Each half is scored by the other, which can double the variance."""
    variance = 2 * (weights * values**2).sum()
    return erfc((weights * values).sum() / sqrt(2 * variance)) / 2 if variance > 1e-18 else np.nan

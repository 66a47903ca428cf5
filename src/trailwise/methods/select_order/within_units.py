"""Memory, or a mix? The past also predicts the future if units each follow a shorter chain of their own.

If a unit follows any chain of the order below, some rearrangements of its steps are as likely as what it did
(Diaconis and Freedman 1980): to swap the two loops between three visits to a context in one trail, or to swap
what follows the first visits to it in two trails. The longer chain gives each arrangement a log odds d
against its swap. Without memory d is symmetric about 0. With all the memory of that chain, its mean given
its size is d tanh(d / 2).

A chain that is learned from few steps says little. So a second test needs none: it counts the steps that go
back to the first node of their context, the commonest kind of memory, against those of the swap.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np

from trailwise.core.arrays import Codes, Floats, Index, as_codes
from trailwise.core.ordering import group_rows
from trailwise.core.runtime import parallel
from trailwise.methods.select_order.held_out import Halves, Prediction, add_at
from trailwise.stats.permutation import LEVEL

_BACK_SHARE = 0.2  # of the level, for the second test: a weighted Bonferroni correction


@dataclass(frozen=True)
class WithinUnits:
    p: float  # of no memory within the units; NaN if they repeat no context
    is_mix: bool  # clearly less memory than the chain has, and under half of it

    @classmethod
    def of(cls, predictions: list[Prediction], halves: Halves) -> WithinUnits:
        """At the order that the predictions have reached."""
        # For each half and kind of swap, a stretch is one observation.
        weights, observed, expected, back = np.zeros((4, 4, halves.stretches.max() + 1))
        for found in parallel(lambda one: list(_scored_swaps(one, halves)), predictions, "Within units"):
            for kind, (stretches, copies, d, returns) in enumerate(found):
                weights[kind, stretches] = copies
                for total, values in (observed, d), (expected, d * np.tanh(d / 2)), (back, returns):
                    add_at(total[kind], stretches, values)
        # Each half is scored by the other, which can double the variance.
        p_chain = _one_sided(observed, weights, inflation=2)
        lacking = _one_sided(expected - observed, weights, inflation=2) < LEVEL / 2
        p_back = _one_sided(back, weights, continuity=1)
        p = float(np.minimum(np.fmin(p_chain / (1 - _BACK_SHARE), p_back / _BACK_SHARE), 1))
        return cls(p, lacking and not p < LEVEL and (weights * (2 * observed - expected)).sum() < 0)


def _scored_swaps(prediction: Prediction, halves: Halves) -> Iterator[tuple[Codes, Floats, Floats, Floats]]:
    """For each half and kind of swap: each swap's stretch, how often that was taken, d, and how many more
    steps go back than in the swap."""
    chain, band = prediction.chain, prediction.band
    in_order = np.argsort(band.steps)
    in_order = in_order[chain.complete[chain.cells[in_order]]]
    for half, counts in enumerate([prediction.first, band.amounts - prediction.first]):
        kept = in_order[counts[in_order] > 0]
        steps, cells = band.steps[kept], chain.cells[kept]
        contexts, stretches = chain.counts.rows[cells], halves.stretches[steps]
        for visits in _swaps(chain.parent[contexts], halves.units[steps], stretches):
            taken, following = contexts[visits], cells[visits]
            swapped, targets = np.roll(taken, 1, axis=0), chain.counts.columns[following]
            odds = (prediction.at(half, taken, following) / prediction.at(half, swapped, following)).prod(
                axis=0
            )
            returns = (chain.earliest[taken] == targets) * 1.0 - (chain.earliest[swapped] == targets)
            yield stretches[visits[-1]], counts[kept[visits[-1]]], np.log(odds), returns.sum(axis=0)


def _swaps(contexts: Codes, units: Index, stretches: Index) -> tuple[Index, Index]:
    """By column, the steps of three visits running in one stretch, and of two stretches' first visits."""
    order = np.lexsort((stretches, units))
    order = order[group_rows(as_codes(contexts[order]), int(contexts.max(initial=0)) + 1)[0]]
    new_context = np.diff(contexts[order], prepend=-1) != 0
    new_unit = new_context | (np.diff(units[order], prepend=-1) != 0)
    new_stretch = new_context | (np.diff(stretches[order], prepend=-1) != 0)
    thirds = np.flatnonzero(~new_stretch[1:-1] & ~new_stretch[2:]) + 2
    firsts = np.flatnonzero(new_stretch)
    places = np.arange(len(firsts))
    places -= np.maximum.accumulate(places * new_unit[firsts])  # among the unit's first visits to the context
    seconds = np.flatnonzero(places % 2)
    return order[np.array([thirds - 2, thirds - 1, thirds])], order[firsts[np.array([seconds - 1, seconds])]]


def _one_sided(values: Floats, weights: Floats, inflation: float = 1, continuity: float = 0) -> float:
    """The p of a sum above 0, of values that are symmetric about 0."""
    variance = inflation * (weights * values**2).sum()
    excess = (weights * values).sum() - continuity
    return erfc(excess / sqrt(2 * variance)) / 2 if variance > 1e-18 else np.nan

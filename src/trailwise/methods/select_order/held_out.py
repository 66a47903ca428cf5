"""Chains that are learned from one half of the units, and predict the steps of the other.

Each order has the one below as its prior: p = (t + c p_below) / (n + c), for t of a context's n steps.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from trailwise.core.arrays import Codes, Floats, Index, Offsets, as_codes, sums_by
from trailwise.core.runtime import kernel, parallel
from trailwise.methods.select_order.chains import Band, Chain
from trailwise.network.network import Network
from trailwise.stats.units import ENOUGH_UNITS, unit_codes

_STRENGTHS = 3.0 ** np.arange(-1, 13)


@dataclass(frozen=True, eq=False)
class Halves:
    """Each step's unit, and the half that it is in."""

    units: Codes
    stretches: Codes  # the steps of one unit in one trail
    clusters: Codes  # the units or, if they are too few to give a variance, the stretches
    first: Floats  # its count in the first half

    @classmethod
    def of(cls, network: Network, counts: Floats, unit: str, seed: int) -> Halves:
        """A trail that was taken several times stands for as many, and so may be in both halves."""
        trails, units = parallel(partial(unit_codes, network), ["trail", unit])
        starts = np.flatnonzero(np.append(True, (units[1:] != units[:-1]) | (trails[1:] != trails[:-1])))
        runs = pd.factorize(units[starts].astype(np.int64) << 32 | trails[starts])[0]
        stretches = np.repeat(as_codes(runs), np.diff(starts, append=len(units)))
        clusters = units if units.max() >= ENOUGH_UNITS - 1 else stretches
        random = np.random.default_rng([seed, 0])
        first = counts * (random.permutation(clusters.max() + 1) % 2 > 0)[clusters]
        if unit == "trail" and counts.max() > 1:
            copies = np.zeros(trails.max() + 1, np.int64)
            copies[trails] = counts
            first = np.minimum(random.binomial(copies, 0.5)[trails], counts)
        return cls(units, stretches, clusters, first)


class Prediction:
    """A band's chain in each half, as learned from the other, one order after another."""

    chain: Chain
    strength: float  # c
    _learned: Floats  # for each half and cell, the other half's steps
    _below: Floats  # and the probability at the order below

    def __init__(self, band: Band, halves: Halves) -> None:
        self.band = band
        self.first = halves.first.take(band.steps)
        self.clusters = halves.clusters.take(band.steps)
        self._chains = enumerate(band.chains(), 1)

    def lengthen(self) -> Floats:
        """Go on to the next order. Gives its log likelihood at each strength, up to a constant.

        p / p_below = (1 + t / (c p_below)) / (1 + n / c), so only what both halves have seen counts.
        """
        order, chain = next(self._chains)
        if order == 1:
            self._below = np.array([1 / chain.choices[chain.counts.rows]] * 2)
        else:
            self._below = self._probabilities().take(chain.below, axis=1)
        self.chain = chain
        first = sums_by(chain.cells, self.first, 0)
        self._learned = np.array([chain.counts.values - first, first]) * chain.complete
        totals = np.array([chain.counts.row_sums(half) for half in self._learned])
        return _log_products(self._learned, self._below) - _log_products(totals, np.ones_like(totals))

    def bits(self, strength: float) -> Floats:
        """-log2 p of each step, times its count."""
        self.strength = strength
        one, other = np.log2(self._probabilities()).take(self.chain.cells, axis=1)
        return np.asarray((other - one) * self.first - other * self.band.amounts)

    def at(self, half: int, contexts: Index, cells: Index) -> Floats:
        """The probability of these cells' targets after other contexts, which have the same parents."""
        learned = self.chain.counts.with_values(self._learned[half])
        seen = learned.at(contexts, learned.columns[cells])
        totals = learned.row_sums()[contexts]
        return np.asarray((seen + self.strength * self._below[half, cells]) / (totals + self.strength))

    def _probabilities(self) -> Floats:
        return _smoothed(self.chain.counts.offsets, self._learned, self._below, self.strength)


def held_out(
    predictions: list[Prediction], halves: Halves, amounts: Floats
) -> Iterator[tuple[float, float, float]]:
    """Take the predictions through the orders. Each gives its mean of -log2 p, what that gains over order 1,
    and the gain's standard error. Its one free number, c, is the best of a few for both halves together."""
    sizes = sums_by(halves.clusters, amounts, 0)
    first_order = None
    while True:
        strength = _STRENGTHS[np.argmax(sum(parallel(Prediction.lengthen, predictions, "Predicting")))]
        bits = np.zeros(len(sizes))
        by_step = parallel(partial(Prediction.bits, strength=strength), predictions)
        for prediction, own in zip(predictions, by_step, strict=True):
            add_at(bits, prediction.clusters, own)
        if first_order is None:
            first_order = bits
        gain = (first_order - bits).sum() / sizes.sum()
        error = np.sqrt(np.square(first_order - bits - gain * sizes).sum()) / sizes.sum()
        yield bits.sum() / sizes.sum(), gain, error


def _log_products(learned: Floats, below: Floats) -> Floats:
    """For each strength c, the sum of log(1 + learned / (c below)) over the steps that are tested."""
    both = np.flatnonzero(learned[0] * learned[1])
    learned = learned.take(both, axis=1)
    x, tested = (learned / below.take(both, axis=1)).ravel(), learned[::-1].ravel()
    return np.array([np.einsum("i,i", tested, np.log(1 + x / c)) for c in _STRENGTHS])


@kernel
def add_at(totals: Floats, places: Codes, values: Floats) -> None:
    """`np.add.at` is ten times as slow on the arrays that cached kernels return."""
    for p in range(len(places)):
        totals[places[p]] += values[p]


@kernel
def _smoothed(offsets: Offsets, learned: Floats, below: Floats, strength: float) -> Floats:
    p = np.empty_like(below)
    for context in range(len(offsets) - 1):
        one = other = strength
        for cell in range(offsets[context], offsets[context + 1]):
            one += learned[0, cell]
            other += learned[1, cell]
        for cell in range(offsets[context], offsets[context + 1]):
            p[0, cell] = (learned[0, cell] + strength * below[0, cell]) / one
            p[1, cell] = (learned[1, cell] + strength * below[1, cell]) / other
    return p

"""Whether the nodes that happened to be seen can stand for all that there are."""

from __future__ import annotations

from dataclasses import dataclass
from math import sqrt

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Offsets
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel
from trailwise.stats.intervals import NEGLIGIBLE_BIAS

_LEAST_STEPS = 3  # a node; with fewer, too few nodes are seen twice to say how many were missed
_FEW_UNSEEN = 0.002  # as a share of the nodes


@dataclass(frozen=True, eq=False)
class Unseen:
    """Steps reveal the nodes that they favour first, so among the nodes seen, chance is too high."""

    weights: Floats  # a node seen once stands for itself and for those like it that were missed
    too_thin: Note | None  # why no estimate at all can be given

    @classmethod
    def of(cls, sightings: Floats) -> Unseen | None:
        """None if hardly any node can be missing."""
        leaving, arriving = sightings
        seen = np.maximum(leaving, arriving)
        once, twice = int(np.count_nonzero(seen < 2)), int(np.count_nonzero((seen >= 2) & (seen < 3)))
        surely_once = once - sqrt(once)  # less its Poisson noise: one rare node says nothing of others
        if surely_once <= _FEW_UNSEEN * len(seen):
            return None
        # The larger of two estimates of unseen species: the jackknife's f1, and Chao's f1^2 / (2 f2 + 2).
        missed = surely_once * max(1, once / (2 * twice + 2))
        weights = 1 + missed / once * (seen < 2)
        if leaving.mean() < _LEAST_STEPS:
            return cls(weights, Note("too_thin", steps=_LEAST_STEPS, remedy=Note("name_the_nodes")))
        return cls(weights, None)

    @staticmethod
    def too_biased(bias: float, standard_error: float) -> Note | None:
        """Why an estimate is withheld, if the nodes missed could move it by a good part of its error."""
        if abs(bias) <= max(NEGLIGIBLE_BIAS, standard_error / 2):
            return None
        return Note("unseen_bias", bias=abs(bias), remedy=Note("name_the_nodes"))


def sightings(counts: Csr) -> Floats:
    """A row of the steps from each node, and one of those to it."""
    return np.array(_sightings(counts.offsets, counts.columns, counts.values))


@kernel
def _sightings(offsets: Offsets, targets: Codes, counts: Floats) -> tuple[Floats, Floats]:
    """A self-step shows nothing new, and a fraction of a step shows a node as a whole step does."""
    leaving, arriving = np.zeros(len(offsets) - 1, np.float64), np.zeros(len(offsets) - 1, np.float64)
    for node in range(len(leaving)):
        for p in range(offsets[node], offsets[node + 1]):
            times = max(counts[p], 1.0) * (targets[p] != node)
            leaving[node] += times
            arriving[targets[p]] += times
    return leaving, arriving

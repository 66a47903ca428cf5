"""How far an estimate might move if the nodes that were never seen, and the missing values, were known."""

from __future__ import annotations

from dataclasses import dataclass
from math import sqrt

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Offsets, ratio
from trailwise.core.notes import Note
from trailwise.core.runtime import kernel
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.observations import Observations
from trailwise.methods.adherence.favoured import Favoured

_LEAST_STEPS = 3  # a node; with fewer, too few nodes are seen twice to say how many were missed
_FEW_UNSEEN = 0.002  # as a share of the nodes
_TOLERANCE = 0.02


@dataclass(frozen=True)
class Bias:
    unseen: float
    missing: float

    def too_large(self, standard_error: float, cases: CompleteCases) -> Note | None:
        """Why the estimate is withheld, if a bias could be a good part of its standard error."""
        if max(abs(self.unseen), abs(self.missing)) <= max(_TOLERANCE, standard_error / 2):
            return None
        if abs(self.unseen) > abs(self.missing):
            return Note("unseen_bias", bias=abs(self.unseen), remedy=Note("name_the_nodes"))
        return Note("missing_bias", attributes=cases.names, bias=abs(self.missing))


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


def sightings(counts: Csr) -> Floats:
    """A row of the steps from each node, and one of those to it."""
    return np.array(_sightings(counts.offsets, counts.columns, counts.values))


def contrast_sums(everything: Observations, complete: Observations, favoured: Favoured) -> Floats:
    """For `missing_bias`: the sums of predicted - chance and of 1 over the complete steps, first as they are,
    and then as they would be if a step were as likely to be complete as a target is."""
    if complete is everything:
        return np.zeros((2, 2))
    rows, contrast = complete.rows, favoured.predicted - favoured.chance
    expected = everything.row_totals * ratio(complete.choices.sizes, everything.choices.sizes)
    return np.array([[(contrast * n)[rows].sum(), n[rows].sum()] for n in (complete.row_totals, expected)])


def missing_bias(contrasts: Floats, share: float) -> float:
    """How far the share of all steps that follow a hypothesis may lie from its `share` of the complete ones.

    A row with few favoured targets counts only if one of them is complete. Steps that follow the hypothesis
    then end at complete nodes more often than others do, so such rows are over-represented.
    """
    if not contrasts.any():
        return 0.0
    actual, expected = contrasts[:, 0] / contrasts[:, 1]
    return float(np.clip((1 - share) * (1 - ratio(actual, expected)), -abs(share), abs(share)))


def missing_error(choices: ChoiceSets, mean_chi_square: float, share: float) -> float:
    """The standard error that comes from which nodes are complete, for a hypothesis about the target alone.

    All rows favour the same nodes, so it does not average out: it is that of a sample of the nodes.
    """
    if choices.targets is None:
        return 0.0
    finite_sample = 1 / np.count_nonzero(choices.targets) - 1 / choices.size
    return float(abs(share * (1 - share)) * np.sqrt(mean_chi_square * finite_sample))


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

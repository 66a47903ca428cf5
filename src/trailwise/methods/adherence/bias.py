"""How far an estimate might move if the nodes that were never seen, and the missing values, were known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.core.notes import Note
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.observations import Observations
from trailwise.methods.adherence.favoured import Favoured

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

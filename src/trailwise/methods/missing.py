"""What leaving out the nodes that lack an attribute does to the share of the steps that follow a hypothesis.

A row with few favoured targets has a say only if one of them is complete. Steps that follow the hypothesis
then end at complete nodes more often than others do, so their share s of the complete steps is too high.
Steps by chance are complete as often as the targets are. That gives 1 - s for all steps: it is that of the
complete ones, times their mean contrast over what that would be if every step were complete so often.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.observations import Observations
from trailwise.methods.favoured import Favoured
from trailwise.stats.intervals import NEGLIGIBLE_BIAS, NORMAL_QUANTILE


@dataclass(frozen=True)
class Missing:
    shift: float = 0.0  # from the share of the complete steps to that of all
    error: float = 0.0  # the standard error of that
    stretch: float = 1.0  # of the share's own error

    @staticmethod
    def sums(complete: Observations, favoured: Favoured) -> Floats:
        """Of 1, the contrast c = predicted - chance, c^2 and the belief's chi-square: a row of sums over the
        complete steps, and a row over as many steps as would be complete by chance."""
        if (whole := complete.whole) is None:
            return np.zeros((2, 4))
        contrast = favoured.predicted - favoured.chance
        values = np.array([np.ones(len(contrast)), contrast, contrast**2, favoured.chi_square])
        by_chance = whole.row_totals * ratio(complete.choices.sizes, whole.choices.sizes)
        steps = np.array([complete.row_totals, by_chance])
        return np.asarray(np.einsum("ki,vi->kv", steps[:, complete.rows], values[:, complete.rows]))

    @classmethod
    def of(cls, sums: Floats, choices: ChoiceSets, share: float, target_only: bool) -> Missing:
        if choices.targets is None or not sums[1, 1]:
            return cls()
        steps, by_chance = sums[0, 0], sums[1, 1] / sums[1, 0]
        contrast, squared, chi_square = sums[0, 1:] / steps
        shift = (1 - share) * (1 - contrast / by_chance)
        variance = ((1 - share) / by_chance) ** 2 * max(squared - contrast**2, 0) / steps
        variance = min(variance, share**2)  # as for the shift: no step that follows, nothing to correct
        if target_only:  # all rows favour the same nodes, so the complete ones are a sample of those
            finite_sample = 1 / np.count_nonzero(choices.targets) - 1 / choices.size
            variance += (share * (1 - share)) ** 2 * chi_square * finite_sample
        return cls(
            float(np.clip(shift, -abs(share), abs(share))), sqrt(variance), max(contrast / by_chance, 1)
        )

    @classmethod
    def of_belief(cls, belief: Belief, share: float, target_only: bool) -> Missing:
        if belief.observations.whole is None:
            return cls()
        sums = cls.sums(belief.observations, Favoured.of(belief, belief.edges))
        return cls.of(sums, belief.choices, share, target_only)

    @property
    def correction(self) -> float:
        return self.shift if abs(self.shift) > NEGLIGIBLE_BIAS else 0.0

    @property
    def notes(self) -> list[Note]:
        return [Note("missing_corrected", shift=self.correction)] if self.correction else []

    def corrected(self, value: float, low: float, high: float) -> tuple[float, float, float]:
        """The interval holds with and without the shift, which takes values to be missing at random."""
        down, up = (hypot(self.stretch * (end - value), NORMAL_QUANTILE * self.error) for end in (low, high))
        return value + self.correction, value - down + min(self.shift, 0), value + up + max(self.shift, 0)

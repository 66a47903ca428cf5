"""Each node's popularity a: what makes p(j | i) = a_j / (the sum of a over i's targets) fit the arrivals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.weights.base import all_but_each

_MOST_SWEEPS = 50


@dataclass(frozen=True, eq=False)
class Popularity:
    arrivals: Floats
    exposure: Floats  # the arrivals that a popularity of 1 would bring

    @classmethod
    def of(cls, choices: ChoiceSets, departures: Floats, arrivals: Floats) -> Popularity:
        """By proportional fitting, until what is left to fit is under one unit of chi-square."""
        links = (
            None
            if choices.links is None
            else choices.links.with_values(np.ones(choices.links.size)).to_scipy()
        )

        def over_pairs(values: Floats, backward: bool = False) -> Floats:
            if links is not None:
                return np.asarray((links.T if backward else links) @ values)
            return np.full(len(values), values.sum()) if choices.loops else all_but_each(values)

        values = choices.ones.value
        for _ in range(_MOST_SWEEPS):
            exposure = over_pairs(ratio(departures, over_pairs(values)), backward=True)
            expected = values * exposure
            values = ratio(arrivals, exposure)
            if ratio((arrivals - expected) ** 2, expected).sum() < 1:
                break
        return cls(arrivals, exposure * choices.ones.value)

    @property
    def values(self) -> Floats:
        return ratio(self.arrivals, self.exposure)

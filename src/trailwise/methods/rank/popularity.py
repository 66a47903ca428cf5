"""Each node's popularity a: what makes p(j | i) = a_j / (the sum of a over i's targets) fit the arrivals."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from trailwise.core.arrays import Floats, ratio
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.weights.base import all_but_each
from trailwise.methods.rank import mixture
from trailwise.stats.gamma_poisson import likeliest_shape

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

    def log_bayes_factor(self, weights: Floats) -> float:
        """For a hypothesis of the target alone: do its `weights` tell which nodes are the popular ones?

        Nodes are the units here. A node's arrivals are negative binomial, about its exposure times a
        mixture of its weight and 1. The likelihood is averaged over the shares, each at its likeliest shape.
        """
        from scipy.special import gammaln

        exposed = self.exposure > 0
        arrivals, exposure, weights = self.arrivals[exposed], self.exposure[exposed], weights[exposed]
        if not weights.any():
            return 0.0
        chance, believed = (x * arrivals.sum() / x.sum() for x in (exposure, exposure * weights))
        counts, times = np.unique(arrivals, return_counts=True)

        def fitted(share: float) -> tuple[Floats, float]:
            means = np.maximum(share * believed + (1 - share) * chance, 1e-100)
            return means, likeliest_shape(arrivals, means)

        def log_likelihood(means: Floats, k: float) -> float:
            by_node = arrivals * np.log(means / k) - (arrivals + k) * np.log1p(means / k)
            return float(by_node.sum() + (times * (gammaln(counts + k) - gammaln(k))).sum())

        logs = np.array([log_likelihood(*fitted(share)) for share in mixture.SHARES])
        # Popularity has heavier tails than a gamma. So temper the likelihood by the sandwich variance of the
        # share's score over its model variance, as in quasi-likelihood.
        means, k = fitted(mixture.SHARES[logs.argmax()])
        variances = means + means**2 / k
        levers = np.square((believed - chance) / variances)
        dispersion = max(
            float(ratio((levers * (arrivals - means) ** 2).sum(), (levers * variances).sum())), 1
        )
        return mixture.log_bayes_factor(logs[:, None] / dispersion)

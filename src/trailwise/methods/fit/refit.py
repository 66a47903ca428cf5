"""The same model on other steps, for its coefficients and likelihood alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from trailwise.core.arrays import Floats, Index
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods.fit.likelihood import Popularity, Quadratic, maximise
from trailwise.methods.fit.problem import Problem
from trailwise.methods.fit.screening import Screening
from trailwise.network.network import Network


@dataclass(frozen=True, eq=False)
class Refit:
    hypotheses: Mapping[str, Hypothesis]
    links: bool
    loops: bool
    offset: Floats | float = 0.0  # the log of a popularity that is held
    popularity: Popularity = "none"
    start: Floats | None = None
    terms: Index | None = None  # to estimate; by default, all that can be

    def observations(self, network: Network) -> Observations:
        """By node."""
        cases = CompleteCases.of(self.hypotheses.values(), network)
        return cases.of_observations(Observations.of(network, links=self.links, loops=self.loops))

    def __call__(self, network: Network) -> Quadratic | None:
        """The optimum, unless there is none."""
        contexts = [context for hypothesis in self.hypotheses.values() for context in hypothesis.contexts]
        scored = self.observations(network).given(list(dict.fromkeys(contexts)))
        if not scored.counts.size:
            return None
        problem = Problem.of(scored, self.hypotheses, seed=0)
        model = replace(problem.likelihood, offset=self.offset, popularity=self.popularity)
        terms = Screening.of(problem, popularity=False).first if self.terms is None else self.terms
        start = np.zeros(len(problem.terms)) if self.start is None else self.start
        optimum, converged = maximise(model.at(start), terms)
        return optimum if converged else None

"""Two models of some hypotheses: `fit`, where they multiply, and the mixture, where they take turns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief, UniformBelief
from trailwise.hypotheses.hypothesis import Hypothesis
from trailwise.hypotheses.observations import Observations
from trailwise.methods.fit.estimation import Estimates
from trailwise.methods.fit.favourites import Shuffles, against_shuffles
from trailwise.methods.fit.history import Corrected
from trailwise.methods.fit.network_fit import estimate
from trailwise.methods.fit.uncertainty import Coefficient
from trailwise.methods.mixture.popularity import with_popularity
from trailwise.methods.mixture.shares import Mixture
from trailwise.methods.specification import Selection, Specification
from trailwise.stats.units import sums_by_unit


@dataclass(frozen=True, eq=False)
class Models:
    specification: Specification
    hypotheses: Mapping[str, Hypothesis]
    selection: Selection
    estimates: Estimates

    @classmethod
    def of(
        cls,
        specification: Specification,
        hypotheses: Mapping[str, Hypothesis],
        selection: Selection,
        effort: float = 1,
    ) -> Models:
        """`effort` multiplies the size of a sample."""
        network, links = specification.blocks.summary, specification.structure == "links"
        selection = replace(selection, effort=effort)
        estimates = estimate(network, hypotheses, links, selection, popularity=True, seed=0)
        return cls(specification, hypotheses, selection, estimates)

    @property
    def scored(self) -> Observations:
        return self.estimates.problem.observations

    @property
    def notes(self) -> list[Note]:
        return [note for note in self.estimates.step_notes if note.code == "sources_sampled"]

    @cached_property
    def coefficients(self) -> dict[str, Coefficient]:
        """Without the hypotheses that have no estimate."""
        return self._corrected.coefficients(partial(sums_by_unit, self.scored, self.specification.unit))[0]

    @cached_property
    def shuffles(self) -> dict[str, Shuffles]:
        """Of the hypotheses about history."""
        network = self.specification.blocks.summary
        return against_shuffles(network, self._corrected.estimates, self.coefficients, seed=0)[0]

    @cached_property
    def _corrected(self) -> Corrected:
        return Corrected.of(self.estimates)

    @cached_property
    def of_pairs(self) -> list[str]:
        """The hypotheses that popularity cannot absorb. The others are about popularity itself."""
        names = list(self.estimates.problem.hypotheses)
        absorbed = {names[term] for term in self.estimates.stages[-1].terms.tolist()}
        return [name for name, h in self.hypotheses.items() if not h.target_only and name not in absorbed]

    @cached_property
    def plain(self) -> Mixture:
        """Of all the hypotheses and then chance, without popularity."""
        return Mixture.fit(np.array([belief.edges for belief in self.beliefs]), self.scored.counts.values)

    @cached_property
    def popular(self) -> Mixture:
        """The same, each times the popularity. Only the shares `of_pairs` mean something here. The others
        stay in, or the popularity would take them over, and multiply steps that they have no say in."""
        return with_popularity(self.beliefs, np.append(np.isin(list(self.hypotheses), self.of_pairs), False))

    def mixture_of(self, name: str) -> tuple[Mixture, int]:
        """The mixture that gives this hypothesis its share, and its place there."""
        return self.popular if name in self.of_pairs else self.plain, list(self.hypotheses).index(name)

    @cached_property
    def beliefs(self) -> list[Belief]:
        """Of each hypothesis, and then of chance."""
        return [*(one.belief(self.scored) for one in self.hypotheses.values()), UniformBelief.of(self.scored)]

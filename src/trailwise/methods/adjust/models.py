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
from trailwise.methods.fit.network_fit import estimate, selected_steps
from trailwise.methods.fit.uncertainty import Coefficient, coefficients
from trailwise.methods.mixture.popularity import with_popularity
from trailwise.methods.mixture.shares import Mixture
from trailwise.methods.specification import Selection, Specification
from trailwise.stats.units import sums_by_unit

MOST_PAIRS = 500_000  # of a row and a possible target; past this the source nodes are sampled
LEAST_EDGES = 30_000  # that a sample keeps
LEAST_SOURCES = 300
LEAST_LINKS = 4  # that it keeps into a node, on average: with one, the node's popularity would explain all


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
        sources = _sample(selected_steps(network, links, selection)[0])
        selection = replace(selection, sources=min(effort * sources, 1.0))
        estimates = estimate(network, hypotheses, links, selection, popularity=True, seed=0)
        return cls(specification, hypotheses, selection, estimates)

    @property
    def scored(self) -> Observations:
        return self.estimates.problem.observations

    @property
    def notes(self) -> list[Note]:
        return [Note("sources_sampled", share=self.selection.sources)] if self.selection.sources < 1 else []

    @cached_property
    def coefficients(self) -> dict[str, Coefficient]:
        """Without the hypotheses that have no estimate."""
        names = list(self.estimates.problem.hypotheses)
        found = coefficients(self.estimates, partial(sums_by_unit, self.scored, self.specification.unit))[0]
        return {names[term]: coefficient for term, coefficient in found.items()}

    @cached_property
    def of_pairs(self) -> list[str]:
        """The hypotheses that popularity cannot absorb. The others are about popularity itself."""
        names = list(self.estimates.problem.hypotheses)
        absorbed = {names[term] for term in self.estimates.stages[-1].terms.tolist()}
        return [name for name, h in self.hypotheses.items() if not h.target_only and name not in absorbed]

    @cached_property
    def plain(self) -> Mixture:
        """Of all the hypotheses and then chance, without popularity."""
        beliefs = [*self._beliefs.values(), UniformBelief.of(self.scored)]
        return Mixture.fit(np.array([belief.edges for belief in beliefs]), self.scored.counts.values)

    @cached_property
    def popular(self) -> Mixture:
        """Of the hypotheses `of_pairs` and then chance, each times the popularity."""
        return with_popularity(
            [*(self._beliefs[name] for name in self.of_pairs), UniformBelief.of(self.scored)]
        )

    def mixture_of(self, name: str) -> tuple[Mixture, int]:
        """The mixture that gives this hypothesis its share, and its place there."""
        if name in self.of_pairs:
            return self.popular, self.of_pairs.index(name)
        return self.plain, list(self.hypotheses).index(name)

    @cached_property
    def _beliefs(self) -> dict[str, Belief]:
        return {name: hypothesis.belief(self.scored) for name, hypothesis in self.hypotheses.items()}


def _sample(scored: Observations) -> float:
    """The share of the source nodes to take. Both models are of a step's target given its source."""
    choices = scored.choices
    shares = [MOST_PAIRS / choices.sizes[scored.rows].sum(), LEAST_EDGES / scored.counts.size]
    shares.append(LEAST_SOURCES / len(np.unique(choices.sources[scored.rows])))
    if choices.links is not None:
        shares.append(LEAST_LINKS * choices.size / choices.links.size)
    return float(max(shares))

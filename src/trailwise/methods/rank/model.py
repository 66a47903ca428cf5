"""From a hypothesis to its evidence curve, under the options of `rank`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from trailwise.core.arrays import Floats, as_codes
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.basic import uniform
from trailwise.hypotheses.recipes.by_step import Before, Goal, Groups, mixed
from trailwise.hypotheses.scope import Context, Scope
from trailwise.methods import inputs
from trailwise.methods.rank import evidence
from trailwise.methods.rank.roulette import Roulette
from trailwise.methods.rank.soft import SoftGroups


@dataclass(frozen=True, eq=False)
class Fit:
    evidence: evidence.Evidence
    reference: bool
    notes: list[str]


@dataclass(eq=False)
class Model:
    nodes: Scope
    scale: str
    smoothing: float
    chips: bool
    whole: bool  # one Dirichlet for the whole network
    order: int
    seed: int
    believe: Callable[[Hypothesis, Scope], tuple[Belief, list[str]]] = inputs.believe
    _scopes: dict[frozenset[Context], Scope] = field(default_factory=dict)

    def check(self) -> None:
        """Refuse what no hypothesis could be ranked under."""
        links, network = self.scope().links, self.nodes.network
        if self.whole and self.chips:
            raise TrailwiseError("The global model has no trial roulette: use chips=False.")
        if (
            self.whole
            and not network.directed
            and links
            and (links.find(links.columns, links.rows) < 0).any()
        ):
            raise TrailwiseError(
                "The network is undirected but its links are not: attach them with directed=False."
            )

    def scope(self, *contexts: Context) -> Scope:
        """Rows by the last `order` nodes and by the contexts."""
        every = list(dict.fromkeys([*(Before(lag) for lag in range(1, self.order)), *contexts]))
        if every and (self.whole or self.scale == "matrix"):
            raise TrailwiseError(
                "Groups, goals and orders above 1 need a prior for each row: use model='local', "
                "with scale='row' or 'cell'."
            )
        if frozenset(every) not in self._scopes:
            self._scopes[frozenset(every)] = self.nodes.given(every)
        return self._scopes[frozenset(every)]

    def fit_all(self, hypotheses: Mapping[str, Hypothesis], ks: Floats | None) -> dict[str, Fit]:
        """`ks` are the strengths that will be asked for, or None for the default grid."""
        fits = {}
        for name, hypothesis in hypotheses.items():
            with inputs.about(f"Hypothesis {name!r}"):
                fits[name] = self.fit(hypothesis)
        return fits

    def widest(self) -> float:
        """The most possible targets that share one Dirichlet with some step."""
        choices = self.nodes.choices
        return float(choices.sum() if self.whole else choices[self.nodes.rows].max())

    def fit(self, hypothesis: Hypothesis) -> Fit:
        if self.order < 2 and Before(1) in hypothesis.contexts:
            raise TrailwiseError("back() looks at the previous node: rank it with order=2.")
        if self.whole or self.scale == "matrix":
            scope = self.scope(*hypothesis.contexts)
            belief, notes = self.believe(hypothesis, scope.for_rows(as_codes(np.flatnonzero(scope.choices))))
            if self.whole:
                return Fit(
                    evidence.whole_network(belief, self.scale, self.smoothing), belief.reference, notes
                )
            stakes = evidence.matrix_stakes(belief)
            curve = Roulette(belief, stakes, True, self.smoothing, self.seed) if self.chips else None
            return Fit(curve or evidence.matrix(belief, self.smoothing), belief.reference, notes)
        if hypothesis == uniform() and not self.chips:
            return Fit(evidence.chance(self.scope(), self.scale, self.smoothing), False, [])
        soft = hypothesis.context() if isinstance(hypothesis, mixed) and hypothesis.context().soft else None
        parts = hypothesis.parts() if soft else (hypothesis,)
        contexts = [context for part in parts for context in part.contexts]
        chain = self.scope(*(context for context in contexts if isinstance(context, Groups)))
        beliefs, found = zip(*(self.believe(part, self.scope(*contexts)) for part in parts), strict=True)
        reference, notes = any(b.reference for b in beliefs), [note for notes in found for note in notes]
        stakes = evidence.row_stakes(chain, self.scale)
        if self.chips:
            if soft or any(isinstance(context, Goal) for context in contexts):
                raise TrailwiseError("Chips cannot be placed by goals or by probabilities: use chips=False.")
            return Fit(Roulette(beliefs[0], stakes, False, self.smoothing, self.seed), reference, notes)
        edges = [belief.mean_over(chain) for belief in beliefs]
        if isinstance(soft, Groups):
            memberships = soft.probabilities(chain.network)
            return Fit(
                SoftGroups.of(chain, memberships, edges, stakes, self.smoothing, self.seed), reference, notes
            )
        return Fit(evidence.local(chain, edges[0], stakes, self.smoothing), reference, notes)

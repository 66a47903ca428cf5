"""`rank` by blocks of source nodes. Each row has its own Dirichlet, so the blocks' log evidences add."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Floats
from trailwise.hypotheses.belief import Belief
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.recipes.by_step import Before
from trailwise.hypotheses.scope import Scope
from trailwise.methods import inputs
from trailwise.methods.adherence.tally import coverage, spoken
from trailwise.methods.preview import worst_edges
from trailwise.methods.rank.model import Fit, Model
from trailwise.methods.rank.result import Ranking
from trailwise.methods.rank.verb import ranking
from trailwise.network.network import Network
from trailwise.spark import beliefs
from trailwise.spark.misses import worst_of
from trailwise.spark.network import SparkNetwork, refusal
from trailwise.spark.partitions import Partitions

# The default grid grows as its curves demand. One pass over all that it can reach costs less than two.
_GRID = np.array([0, *(digit * 10.0**power for power in range(17) for digit in (1, 3))])


def rank(network: SparkNetwork, **options: Any) -> Ranking:
    for option, value in (("scale", "matrix"), ("model", "global"), ("chips", True)):
        if options[option] == value:
            raise refusal(f"{option}={value!r}", "It needs all rows at once: rank network.collect() instead")
    models: list[_Spread] = []

    def make_model(*arguments: Any) -> Model:
        models.append(_Spread(*arguments, network=network))
        return models[0]

    result = ranking(make_model, network.digest, **options)
    return replace(result, worst_residuals=partial(models[0].misses, list(result.settings["hypotheses"])))


@dataclass(frozen=True)
class _Sums:
    """By hypothesis."""

    evidence: Floats  # and by k
    steps: Floats  # those from rows that speak, and from silent ones
    widest: float

    @classmethod
    def merged(cls, some: list[_Sums]) -> _Sums:
        evidence, steps = np.sum([x.evidence for x in some], axis=0), np.sum([x.steps for x in some], axis=0)
        return cls(evidence, steps, max(x.widest for x in some))


@dataclass(eq=False, kw_only=True)
class _Spread(Model):
    """The model on the driver, whose `nodes` are those of a digest."""

    network: SparkNetwork
    hypotheses: Mapping[str, Hypothesis] = field(init=False)
    blocks: Partitions[Network] = field(init=False)
    sums: _Sums = field(init=False)

    def check(self) -> None:
        """The workers do."""

    def widest(self) -> float:
        return self.sums.widest

    def fit_all(self, hypotheses: Mapping[str, Hypothesis], ks: Floats | None) -> dict[str, Fit]:
        scope, outline, ks = self.nodes, self.network.outline, _GRID if ks is None else ks
        columns, bindings = beliefs.columns_for(map(Before, range(1, self.order)), outline), {}
        for name, hypothesis in hypotheses.items():
            with inputs.about(f"Hypothesis {name!r}"):
                columns += beliefs.columns_for(hypothesis.contexts, outline)
                bindings[name] = beliefs.bound(hypothesis, scope)
        if incomplete := {name for binding in bindings.values() for name in binding.incomplete}:
            scope = Scope.of(beliefs.digest_for(self.network, incomplete), links=scope.links is not None)
            bindings = {name: beliefs.bound(hypothesis, scope) for name, hypothesis in hypotheses.items()}
        visits = beliefs.visits_of(scope) if any(binding.reference for binding in bindings.values()) else {}
        self.hypotheses = hypotheses
        self.blocks = self.network.blocks(columns).map(partial(beliefs.knowing, visits))
        options = self.scale, self.smoothing, self.chips, self.whole, self.order, self.seed
        work = partial(_fit, hypotheses, ks, scope.links is not None, options)
        self.sums, fits = self.blocks.map(work).reduce(_Sums.merged), {}
        for name, curve, steps in zip(hypotheses, self.sums.evidence, self.sums.steps, strict=True):
            notes, reference = bindings[name].notes, bindings[name].reference
            with inputs.about(f"Hypothesis {name!r}"):
                notes = inputs.remarks(hypotheses[name], scope, notes, coverage(steps), reference)
            fits[name] = Fit(partial(_looked_up, dict(zip(ks, curve, strict=True))), reference, notes)
        return fits

    def misses(self, names: list[str]) -> pd.DataFrame:
        named = {name: self.hypotheses[name] for name in names}
        structure = "none" if self.nodes.links is None else "links"
        return self.blocks.map(partial(_worst, named, structure)).reduce(partial(worst_of, names))


def _worst(named: Mapping[str, Hypothesis], structure: str, block: Network) -> pd.DataFrame | None:
    scored = Scope.of(block, links=structure == "links").counts.size
    return worst_edges({"": block}, named, structure) if scored else None


def _looked_up(curve: Mapping[float, float], ks: Floats) -> tuple[Floats, Floats]:
    return np.array([curve[k] for k in ks]), np.zeros(len(ks))


def _fit(
    hypotheses: Mapping[str, Hypothesis], ks: Floats, links: bool, options: tuple[Any, ...], block: Network
) -> _Sums | None:
    scope = Scope.of(block, links=links)
    if not scope.counts.size:
        return None
    evidence, steps = np.zeros((len(hypotheses), len(ks))), np.zeros((len(hypotheses), 2))

    def believe(hypothesis: Hypothesis, scope: Scope) -> tuple[Belief, list[str]]:
        """Silence on one block is no error, so it is only counted."""
        belief = hypothesis.belief(scope)
        steps[place] = spoken(belief)
        return belief, []

    model = replace(Model(scope, *options), believe=believe)
    model.check()
    for place, (name, hypothesis) in enumerate(hypotheses.items()):
        with inputs.about(f"Hypothesis {name!r}"):
            evidence[place] = model.fit(hypothesis).evidence(ks)[0]
    return _Sums(evidence, steps, model.widest())

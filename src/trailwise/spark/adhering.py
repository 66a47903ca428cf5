"""`adherence` from the tallies of blocks of source nodes, and `compare` with that and the counts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from trailwise.core.arrays import Csr, Floats
from trailwise.core.errors import TrailwiseError
from trailwise.hypotheses.recipe import Hypothesis
from trailwise.hypotheses.scope import Context, Scope
from trailwise.hypotheses.text import as_hypothesis
from trailwise.methods import inputs
from trailwise.methods.adherence.known import Needs
from trailwise.methods.adherence.question import Elsewhere, Question, baseline_on
from trailwise.methods.adherence.result import Adherence
from trailwise.methods.adherence.tally import AT_ONCE, Order, Tallies, Tally, tally
from trailwise.methods.adherence.verb import adherence as local_adherence
from trailwise.methods.compare.result import Comparison
from trailwise.methods.compare.verb import compare as local_compare
from trailwise.methods.preview import worst_edges
from trailwise.network.network import Network
from trailwise.network.steps import Cells
from trailwise.spark import beliefs
from trailwise.spark.misses import worst_of
from trailwise.spark.network import SparkNetwork, refusal
from trailwise.spark.partitions import Partitions
from trailwise.stats.units import NODE


def adherence(network: SparkNetwork, hypotheses: inputs.Hypotheses, **options: Any) -> Adherence:
    named, local = inputs.named_hypotheses(hypotheses), _standing_for(network, network.digest.counts)
    result = local_adherence(local, named, **options)
    question = Question.of(local, **options)
    assert isinstance(question, _Spread)
    return replace(result, worst_residuals=partial(question.misses, named))


def compare(networks: Any, baseline: Hypothesis | str | None, **options: Any) -> Comparison:
    def collected(network: Any) -> Any:
        return _standing_for(network, network.count()) if isinstance(network, SparkNetwork) else network

    with inputs.about("The baseline"):
        if baseline is not None and as_hypothesis(baseline).contexts:
            raise refusal("compare with a baseline that varies by step", "Use adherence on each network")
    if isinstance(networks, Mapping):
        networks = {name: collected(network) for name, network in networks.items()}
    elif isinstance(networks, list | tuple):
        networks = [collected(network) for network in networks]
    return local_compare(networks, baseline=baseline, **options)


def _standing_for(network: SparkNetwork, counts: Csr) -> Network:
    """A local network with these counts, whose steps are tallied in the cluster."""
    steps = network.outline.stored_steps
    question = partial(_Spread, spread=network)
    stored_steps = Elsewhere((Cells(counts),), steps.columns, steps.unit, steps.trails, question=question)
    return replace(network.outline, counts=counts, stored_steps=stored_steps)


@dataclass(frozen=True, eq=False)
class _Tallied:
    baseline: Floats
    tallies: Tallies

    @classmethod
    def merged(cls, some: list[_Tallied]) -> _Tallied:
        def one(name: str) -> Tally | TrailwiseError:
            found = [piece.tallies[name] for piece in some]
            errors = [error for error in found if isinstance(error, TrailwiseError)]
            return errors[0] if errors else reduce(add, (own for own in found if isinstance(own, Tally)))

        return cls(
            np.sum([piece.baseline for piece in some], axis=0), {name: one(name) for name in some[0].tallies}
        )


@dataclass(eq=False, kw_only=True)
class _Spread(Question):
    """The question on the driver, whose scopes tell only what a digest does."""

    spread: SparkNetwork

    def given(self, nodes: Scope, contexts: Sequence[Context]) -> Scope:
        if beliefs.columns_for(contexts, self.network) and not self.network.directed and self.unit == NODE:
            raise refusal("adherence to mixed on an undirected network", "Split it, and ask of each part")
        return beliefs.as_given(nodes, contexts)

    def sightings(self) -> Floats:
        whole = self.spread.whole  # its nodes are the same, or else the nodes are known and nobody asks
        return (whole or self.spread).sightings

    def tallies(
        self, scope: Scope, needs: Needs, hypotheses: Mapping[str, Hypothesis], alone: bool
    ) -> Iterator[tuple[Scope, Order, Tallies]]:
        known, references, blocks = self._prepared(scope, needs, hypotheses)
        chance = beliefs.bound(self.baseline, known)
        blocks = blocks.keep() if len(hypotheses) > AT_ONCE else blocks
        for order in self.orders(known, chance.reference, hypotheses, alone):
            work = partial(_tally, _Cut.of(scope, needs), self.baseline, order)
            found = blocks.map(work).reduce(_Tallied.merged)
            self.note_baseline(known, chance.notes, found.baseline)
            for name, own in found.tallies.items():
                if isinstance(own, Tally):
                    found.tallies[name] = replace(own, reference=name in references)
            yield known, order, found.tallies

    def misses(self, hypotheses: Mapping[str, Hypothesis]) -> pd.DataFrame:
        tables = []
        for name, hypothesis in hypotheses.items():
            scope = self.scope(self.stays(hypothesis), hypothesis.contexts)
            needs, one = self.needs(scope, name, hypothesis), {name: hypothesis}
            work = partial(_worst, _Cut.of(scope, needs), one, self.structure, self.baseline)
            tables.append(self._prepared(scope, needs, one)[2].map(work).reduce(partial(worst_of, [name])))
        return worst_of(list(hypotheses), tables)

    def _prepared(
        self, scope: Scope, needs: Needs, hypotheses: Mapping[str, Hypothesis]
    ) -> tuple[Scope, set[str], Partitions[Network]]:
        """The digest's scope among the nodes that have what is needed, the references, and the blocks."""
        columns = beliefs.columns_for(scope.context, self.network)
        columns += (
            ["first", "last"] if self.unit == "shortest" and self.network.stored_steps.trails else [self.unit]
        )
        if needs.source:
            digest = beliefs.digest_for(self.spread, needs.source)
            scope = Scope.of(digest, links=scope.links is not None, loops=scope.loops)
        known, references = needs.narrow(scope), set()
        with inputs.about("The baseline"):
            visited = beliefs.bound(self.baseline, known).reference
        for name, hypothesis in hypotheses.items():
            with inputs.about(f"Hypothesis {name!r}"):
                references |= {name} if beliefs.bound(hypothesis, known).reference else set()
        visits = beliefs.visits_of(known) if visited or references else {}
        return known, references, self.spread.blocks(columns).map(partial(beliefs.knowing, visits))


@dataclass(frozen=True)
class _Cut:
    """How the driver's scope was made, for the workers to make theirs alike."""

    links: bool
    loops: bool
    contexts: tuple[Context, ...]
    needs: Needs

    @classmethod
    def of(cls, scope: Scope, needs: Needs) -> _Cut:
        return cls(scope.links is not None, scope.loops, tuple(scope.context), needs)

    def __call__(self, block: Network) -> Scope:
        return self.needs.cut(Scope.of(block, links=self.links, loops=self.loops).given(self.contexts))


def _tally(cut: _Cut, baseline: Hypothesis, order: Order, block: Network) -> _Tallied | None:
    if not len((scope := cut(block)).rows):
        return None
    chance, sums = baseline_on(baseline, scope)
    return _Tallied(sums, tally(order, chance))


def _worst(
    cut: _Cut, named: Mapping[str, Hypothesis], structure: str, baseline: Hypothesis, block: Network
) -> pd.DataFrame | None:
    return worst_edges({"": block}, named, structure, cut.loops, baseline) if cut(block).counts.size else None

"""The default summary: each hypothesis at any share of the steps, with and without the nodes' popularity.

One pass over the blocks sums the steps by node and by group, and a second works out the evidence.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from trailwise.core.arrays import Floats, sums_by
from trailwise.core.notes import Note
from trailwise.hypotheses.belief import Belief, UniformBelief
from trailwise.hypotheses.choice_sets import ChoiceSets
from trailwise.hypotheses.complete_cases import CompleteCases
from trailwise.hypotheses.contexts import Context, Groups
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.recipe import from_sources
from trailwise.hypotheses.rivals import counts_loops, grouping_to_pool
from trailwise.hypotheses.weights.forms import Grouped
from trailwise.methods import inputs
from trailwise.methods.rank import mixture
from trailwise.methods.rank.curves import Curves
from trailwise.methods.rank.mixture import CONCENTRATIONS, SHARES, Runs
from trailwise.methods.rank.model import Candidate, Prior
from trailwise.methods.rank.popularity import Popularity
from trailwise.methods.rank.sequence import Sequence, belief_of, in_contexts
from trailwise.methods.rank.standings import Standing, best_first
from trailwise.network.steps import counts_in
from trailwise.stats.units import ENOUGH_UNITS


@dataclass(frozen=True, eq=False)
class Summary:
    standings: list[Standing]
    notes: list[Note]

    @classmethod
    def of(cls, curves: Curves, prior: Prior, in_cluster: bool) -> Summary:
        by_node, entries = curves.summary, _entries(curves)
        cases, notes = _common_cases(curves)
        blocks = curves.blocks.map(partial(_Steps, prior, cases))
        margins = blocks.map(partial(_margins, entries)).reduce(_added)
        popularity = {
            loops: Popularity.of(_Steps(prior, cases, by_node).given(loops).choices, *margins[loops])
            for loops in {entry.loops for entry in entries.values()}
        }
        plan = _Plan(entries, {loops: one.values for loops, one in popularity.items()}, margins, in_cluster)
        grids = blocks.map(plan.grids).reduce(_added)

        found = []
        for name, entry in entries.items():
            plain, popular = grids[name]
            factor = mixture.log_bayes_factor(plain)
            if entry.of_pairs:
                beyond = mixture.log_bayes_factor(popular)
            elif np.count_nonzero(popularity[entry.loops].exposure) < ENOUGH_UNITS:
                beyond = factor  # among so few nodes there is no popularity to allow for
            else:
                beyond = popularity[entry.loops].log_bayes_factor(entry.target_weights(by_node))
            best_k = curves.ks[curves.evidence[name][0].argmax()] if name in curves.evidence else np.nan
            standing = Standing(
                name,
                mixture.log_mean(grids[entry.chain]) + factor,
                factor,
                best_k,
                0.0,
                entry.candidate.reference,
                np.inf,
                *mixture.best_point(plain),
                beyond_popularity=beyond,
                coverage=margins[entry.loops][1].sum() / by_node.network.total,
                pools=entry.pools,
            )
            found.append(standing)
        if by_node.self_step_share and False in popularity:
            notes.append(Note("summary_of_moves", share=by_node.self_step_share))
        return cls(best_first(found), notes)


@dataclass(frozen=True, eq=False)
class _Entry:
    """A row of the summary. One that `pools` another gives every step the same mixture of its parts."""

    candidate: Candidate
    loops: bool
    pools: str | None = None
    grouping: Groups | None = None

    @property
    def contexts(self) -> tuple[Context, ...]:
        return tuple(dict.fromkeys(c for part in self.candidate.parts for c in part.hypothesis.contexts))

    @property
    def chain(self) -> tuple[Context, ...]:
        """The contexts that give steps a chain of their own."""
        return tuple(context for context in self.contexts if isinstance(context, Groups))

    @property
    def of_pairs(self) -> bool:
        """Otherwise it is about the target alone, and popularity would absorb it whole."""
        parts = [part for bound in self.candidate.parts for part in bound.hypothesis.walk()]
        return (
            len(self.candidate.parts) > 1
            or bool(self.contexts)
            or not all(part.target_only for part in parts if not part.parts())
        )

    def target_weights(self, by_node: Observations) -> Floats:
        """Unless it is `of_pairs`: its belief from a source that may go to any node."""
        size, first = by_node.choices.size, np.zeros(1, np.int32)
        anywhere = replace(by_node, choices=ChoiceSets.of(size, None, True), wanted_rows=first)
        return self.candidate.parts[0].belief(anywhere).probabilities.at(first.repeat(size), np.arange(size))

    def beliefs(self, scored: Observations) -> list[Belief]:
        """One, or one for each group where they are to be mixed."""
        parts, grouping = self.candidate.parts, self.grouping
        if grouping is None or grouping.soft:
            return [belief_of(part, scored) for part in parts]
        everyone = (np.full(scored.choices.height, group, np.int32) for group in range(len(grouping.names)))
        return [parts[0].belief(replace(scored, context={**scored.context, grouping: g})) for g in everyone]


def _entries(curves: Curves) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    for name, hypothesis in curves.hypotheses.items():
        entries[name] = _Entry(curves.candidates[name], counts_loops(curves.summary.network, hypothesis))
    for name, hypothesis in curves.hypotheses.items():
        if (grouping := grouping_to_pool(hypothesis)) and name not in curves.references:
            pooled = replace(entries[name], pools=name, grouping=grouping)
            entries[inputs.free_name(f"{name}, pooled", entries)] = pooled
    return entries


def _common_cases(curves: Curves) -> tuple[CompleteCases, list[Note]]:
    """What a step needs for all the hypotheses to judge it. If no step has that, all steps serve."""
    ranked = (hypothesis for name, hypothesis in curves.hypotheses.items() if name not in curves.references)
    cases, by_node = CompleteCases.of(ranked, curves.summary.network), curves.summary
    if not cases:
        return cases, []
    if kept := cases.of_observations(by_node).counts.values.sum() / by_node.counts.values.sum():
        return cases, cases.notes(kept, "The summary")
    return CompleteCases(), [Note("no_common_steps", attributes=cases.names)]


@dataclass(frozen=True, eq=False)
class _Steps:
    """A block's steps that all the hypotheses can judge."""

    prior: Prior
    cases: CompleteCases
    by_node: Observations
    _given: dict[object, Observations] = field(default_factory=dict)

    def given(self, loops: bool, contexts: tuple[Context, ...] = ()) -> Observations:
        if (key := (loops, frozenset(contexts))) not in self._given:
            found = self.by_node
            links = found.choices.links
            if found.choices.loops and not loops and (links is None or links.without_loops() is not links):
                found = Observations.of(found.network, links=found.choices.links is not None, loops=False)
            self._given[key] = self.cases.of_observations(in_contexts(found, contexts))
        return self._given[key]

    def in_rows(self, loops: bool, contexts: tuple[Context, ...]) -> Observations:
        """With the rows told apart by the order of the chain too."""
        return self.given(loops, self.prior.contexts(*contexts))


Sums = dict[object, Floats]


def _added(some: list[Sums]) -> Sums:
    return {key: np.sum([one[key] for one in some], axis=0) for key in some[0]}


def _margins(entries: Mapping[str, _Entry], steps: _Steps) -> Sums:
    """Departures and arrivals by node, with and without self-steps, and the steps of each group."""
    sums: Sums = {}
    for loops in {entry.loops for entry in entries.values()}:
        scored = steps.given(loops)
        sums[loops] = np.array([scored.row_totals, scored.counts.column_sums()])
    for name, entry in entries.items():
        if entry.grouping and entry.grouping.soft:
            network = steps.by_node.network
            amounts = np.concatenate([counts_in(part) for part in network.stored_steps.parts])
            sums[name] = amounts @ entry.grouping.probabilities(network)
        elif entry.grouping:
            scored = steps.in_rows(True, entry.contexts)
            sums[name] = sums_by(scored.context[entry.grouping], scored.row_totals, len(entry.grouping.names))
    return sums


@dataclass(frozen=True, eq=False)
class _Plan:
    entries: Mapping[str, _Entry]
    popularity: Mapping[bool, Floats]
    margins: Sums
    whole: bool  # a block cannot tell where the sum over all blocks peaks

    def grids(self, steps: _Steps) -> Sums:
        """By name, the grids without and with popularity. By chain, chance's evidence of all steps."""
        sums: Sums = {}
        layouts: dict[object, _Layout] = {}
        for name, entry in self.entries.items():
            if entry.chain not in sums:
                scored = steps.in_rows(True, entry.chain)
                sums[entry.chain] = Runs(scored.counts.values, scored.row_totals).chance(
                    UniformBelief.of(scored).edges
                )
            fine, chain = (steps.in_rows(entry.loops, c) for c in (entry.contexts, entry.chain))
            by_step = entry.candidate.soft_groups is not None or fine is not chain
            if (key := (fine, chain, by_step)) not in layouts:
                layouts[key] = _Layout.of(fine, chain, by_step, self.popularity[entry.loops])
            with inputs.about(f"Hypothesis {name!r}"):
                sums[name] = self._grids_of(name, entry, layouts[key])
        return sums

    def _grids_of(self, name: str, entry: _Entry, layout: _Layout) -> Floats:
        grids = np.zeros((2, len(SHARES), len(CONCENTRATIONS)))
        if not layout.scored.counts.size:
            return grids
        beliefs, soft = entry.beliefs(layout.scored), entry.candidate.soft_groups
        weights = np.ones(1)
        if entry.grouping:
            weights = self.margins[name] / self.margins[name].sum()
        elif soft:
            weights = soft.probabilities(layout.scored.network)[layout.steps].T
        for place, (baseline, u, chance) in enumerate(layout.chances[: 1 + entry.of_pairs]):
            parts = [belief.edges_over(baseline)[layout.edges] for belief in beliefs]
            b = parts[0] if len(parts) == 1 else sum(w * part for w, part in zip(weights, parts, strict=True))
            grids[place] = layout.runs.grid(np.asarray(b), u, chance, whole=self.whole)
        return grids


@dataclass(frozen=True, eq=False)
class _Layout:
    """The steps as runs, and chance on them: a run for each edge or, where beliefs vary, for each step."""

    scored: Observations
    runs: Runs
    edges: np.typing.NDArray[np.int64] | slice  # of each run, among those of `scored`
    steps: np.typing.NDArray[np.int64] | slice  # among the network's
    chances: list[tuple[Belief, Floats, Floats]]  # uniform, then popularity: the belief, u and its evidence

    @classmethod
    def of(cls, scored: Observations, chain: Observations, by_step: bool, popularity: Floats) -> _Layout:
        layout = cls(scored, Runs(scored.counts.values, scored.row_totals), slice(None), slice(None), [])
        if by_step:
            steps = Sequence.of(scored, chain)
            layout = cls(
                scored, Runs(steps.counts, chain.row_totals, steps.earlier), steps.edges, steps.steps, []
            )
        for belief in (
            UniformBelief.of(scored),
            Belief(scored, from_sources(Grouped.toward(popularity), scored)),
        ):
            u = belief.edges[layout.edges]
            layout.chances.append((belief, u, layout.runs.chance(u)))
        return layout

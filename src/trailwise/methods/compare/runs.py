"""Node and edge synchronisation: the samples that make networks of different size comparable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Index, Offsets, as_floats, offsets_of
from trailwise.core.runtime import parallel, spans
from trailwise.hypotheses.weights.base import Samples
from trailwise.methods.compare import kernels
from trailwise.methods.compare.prepared import Prepared, PreparedBelief

_WORK = 1 << 19  # nodes and edges that a chunk of runs should touch
_MOST_RUNS = 250


@dataclass(frozen=True)
class Plan:
    sample: int | None
    snowball: bool
    sync_edges: bool
    replace: bool
    runs: int
    seed: int

    @property
    def repeats_nodes(self) -> bool:
        return self.sample is not None and self.replace and not self.snowball

    def takes_all(self, network: Prepared) -> bool:
        return self.sample is None or (self.sample == network.size and not self.repeats_nodes)


@dataclass(frozen=True, eq=False)
class Draws:
    """Some runs of one network: the rows to score, and the steps drawn in each."""

    network: Prepared
    chosen: Codes  # runs by sampled nodes
    mass: Floats  # how often each was drawn; 0 for a repeat
    run: Index  # of each row, ascending
    rows: Codes
    quotas: Floats
    offsets: Offsets  # of each row's cells
    edges: Offsets
    drawn: Floats

    def probabilities(self, belief: PreparedBelief) -> tuple[Floats, Offsets]:
        """Some of the belief's probabilities, and the place of each cell's among them."""
        if belief.edges is not None:
            return belief.edges, self.edges
        sources, targets = (
            np.repeat(self.rows, np.diff(self.offsets)),
            self.network.counts.columns[self.edges],
        )
        return as_floats(belief.probabilities.at(sources, targets)), np.arange(len(targets))

    @cached_property
    def samples(self) -> Samples:
        runs, size = self.chosen.shape
        row_offsets = np.searchsorted(self.run, np.arange(runs + 1))
        targets, mass, target_offsets = self.chosen.ravel(), self.mass.ravel(), np.arange(runs + 1) * size
        if not mass.all():
            target_offsets = offsets_of(mass > 0)[target_offsets]
            targets, mass = targets[mass > 0], mass[mass > 0]
        return Samples(
            self.rows, self.network.excluded[self.rows], row_offsets, targets, mass, target_offsets
        )


Metric = Callable[[Draws, PreparedBelief], Floats]  # a score for each run, NaN if it has no row to score


def scores(networks: Sequence[Prepared], plan: Plan, metric: Metric) -> Floats:
    """By hypothesis, network and run. Hypotheses share their samples, unless snowballs follow them."""
    names = list(networks[0].beliefs)
    shared = networks[0].beliefs[names[0]].followed is None
    work = max(_work(network, plan) for network in networks)
    chunks = spans(plan.runs, int(np.clip(_WORK // work, 1, _MOST_RUNS)))

    def chunk(span: slice) -> Floats:
        found, draws = [], None
        for name in names:
            if draws is None or not shared:
                followed = [network.beliefs[name].followed or network.counts for network in networks]
                rng = np.random.default_rng([plan.seed, span.start])
                draws = _draw(networks, followed, plan, span.stop - span.start, rng)
            found.append([metric(one, one.network.beliefs[name]) for one in draws])
        return np.array(found)

    return np.concatenate(list(parallel(chunk, chunks, "Sampling")), axis=2)


def _work(network: Prepared, plan: Plan) -> float:
    """Roughly the nodes and edges that one run touches. A snowball meets nodes by their degree."""
    lengths = network.counts.lengths
    degree = np.average(lengths, weights=lengths if plan.snowball else None)
    return float(
        (plan.sample or network.size) + min(network.counts.size, (plan.sample or network.size) * degree)
    )


def _draw(
    networks: Sequence[Prepared], followed: list[Csr], plan: Plan, runs: int, rng: np.random.Generator
) -> list[Draws]:
    chosen = [
        _nodes(network, graph, plan, runs, rng) for network, graph in zip(networks, followed, strict=True)
    ]
    cuts = [
        kernels.cut_out(s.counts.offsets, s.counts.columns, s.counts.values, c)
        for s, c in zip(networks, chosen, strict=True)
    ]
    picks: list[tuple[Any, ...]]  # the run, place and quota of each row to score
    if plan.sync_edges:
        ranks = min(nodes.shape[1] for nodes in chosen)
        whole = [np.floor(steps + 1e-9) for steps, *_ in cuts]
        # Rows are matched by their rank in steps, with ties broken at random.
        orders = [np.argsort(0.5 * rng.random(w.shape) - w, axis=1)[:, :ranks] for w in whole]
        quotas = np.min(
            [np.take_along_axis(w, order, 1) for w, order in zip(whole, orders, strict=True)], axis=0
        )
        run, rank = np.nonzero(quotas)
        picks = [(run, order[run, rank], quotas[run, rank]) for order in orders]
    else:
        picks = [(*np.nonzero(steps), steps[steps > 0]) for steps, *_ in cuts]
    draws = []
    for network, nodes, (steps, mass, starts, edges), (run, place, wanted) in zip(
        networks, chosen, cuts, picks, strict=True
    ):
        places, replace = run * nodes.shape[1] + place, plan.replace and plan.sync_edges
        cells = kernels.draw_steps(
            starts, edges, network.counts.values, places, steps.take(places), wanted, replace, rng
        )
        draws.append(Draws(network, nodes, mass, run, nodes.take(places), wanted, *cells))
    return draws


def _nodes(network: Prepared, graph: Csr, plan: Plan, runs: int, rng: np.random.Generator) -> Codes:
    if plan.sample is None or plan.takes_all(network):
        return np.tile(np.arange(network.size, dtype=np.int32), (runs, 1))
    if plan.repeats_nodes:
        return rng.integers(network.size, size=(runs, plan.sample), dtype=np.int32)
    return kernels.sample_nodes(
        graph.offsets, graph.columns, 2 if plan.snowball else 0, runs, plan.sample, rng
    )

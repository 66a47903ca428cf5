"""Node and edge synchronisation: the samples that make networks of different size comparable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trailwise.core.arrays import Codes, Csr, Floats, Offsets, as_floats, offsets_of, ranges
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
    row_offsets: Offsets  # of each run's rows
    rows: Codes
    quotas: Floats
    starts: Offsets  # of each row's cells
    ends: Offsets
    edges: Offsets  # by cell. Cells that are in no row mean nothing
    drawn: Floats

    def packed(self) -> Draws:
        """With only the rows' cells, in the order of the rows."""
        lengths = self.ends - self.starts
        cells, offsets = ranges(self.starts, lengths), offsets_of(lengths)
        return replace(
            self, starts=offsets[:-1], ends=offsets[1:], edges=self.edges[cells], drawn=self.drawn[cells]
        )

    def probabilities(self, belief: PreparedBelief) -> tuple[Floats, Offsets]:
        """Some of the belief's probabilities, and the place of each cell's among them."""
        if belief.edges is not None:
            return belief.edges, self.edges
        lengths = self.ends - self.starts
        cells, places = ranges(self.starts, lengths), np.zeros(len(self.edges), np.int64)
        places[cells] = np.arange(len(cells))
        sources, targets = np.repeat(self.rows, lengths), self.network.counts.columns[self.edges[cells]]
        return as_floats(belief.probabilities.at(sources, targets)), places

    @cached_property
    def samples(self) -> Samples:
        runs, size = self.chosen.shape
        targets, mass, target_offsets = self.chosen.ravel(), self.mass.ravel(), np.arange(runs + 1) * size
        if not mass.all():
            target_offsets = offsets_of(mass > 0)[target_offsets]
            targets, mass = targets[mass > 0], mass[mass > 0]
        return Samples(
            self.rows, self.network.excluded.take(self.rows), self.row_offsets, targets, mass, target_offsets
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
    all_steps = [steps for steps, *_ in cuts]
    if plan.sync_edges:
        picks = _synchronised(all_steps, rng)
    else:
        picks = [_Rows.of(steps, np.arange(steps.size)) for steps in all_steps]
    draws = []
    for network, nodes, (steps, mass, offsets, edges, counts), (row_offsets, places, quotas) in zip(
        networks, chosen, cuts, picks, strict=True
    ):
        starts, ends = offsets.take(places), offsets[1:].take(places)
        kernels.draw_steps(
            starts, ends, counts, steps.take(places), quotas, plan.replace and plan.sync_edges, rng
        )
        rows = nodes.take(places)
        draws.append(Draws(network, nodes, mass, row_offsets, rows, quotas, starts, ends, edges, counts))
    return draws


class _Rows(NamedTuple):
    """Those of one network that are to be scored."""

    offsets: Offsets  # of each run's rows
    places: Offsets  # among the sampled nodes of all runs
    quotas: Floats

    @classmethod
    def of(cls, quotas: Floats, places: Offsets) -> _Rows:
        """Those with a quota, which is given for each run and row."""
        runs, size = quotas.shape
        kept = np.flatnonzero(quotas > 0)
        return cls(np.searchsorted(kept, np.arange(runs + 1) * size), places.take(kept), quotas.take(kept))


def _synchronised(steps: Sequence[Floats], rng: np.random.Generator) -> list[_Rows]:
    """Rows are matched by their rank in steps, with ties broken at random. Each gets the poorest's steps."""
    ranks = min(own.shape[1] for own in steps)
    quotas, places = np.full((len(steps[0]), ranks), np.inf), []
    for own in steps:
        whole = np.floor(own + 1e-9)
        order = np.argsort(0.5 * rng.random(own.shape) - whole, axis=1)[:, :ranks]
        places.append(order + np.arange(0, own.size, own.shape[1])[:, None])
        quotas = np.minimum(quotas, whole.take(places[-1]))
    return [_Rows.of(quotas, own) for own in places]


def _nodes(network: Prepared, graph: Csr, plan: Plan, runs: int, rng: np.random.Generator) -> Codes:
    if plan.sample is None or plan.takes_all(network):
        return np.tile(np.arange(network.size, dtype=np.int32), (runs, 1))
    if plan.repeats_nodes:
        return rng.integers(network.size, size=(runs, plan.sample), dtype=np.int32)
    return kernels.sample_nodes(
        graph.offsets, graph.columns, 2 if plan.snowball else 0, runs, plan.sample, rng
    )

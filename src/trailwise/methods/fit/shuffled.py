"""A person's steps in a random order: what their favourites would give, if the past played no part.

Let p(j | i) be in proportion to f_j m(i, j), with any favourites f for each person, and a Markov chain m that
all share. Given the nodes that a person visits, an order of them has a probability in proportion to the
product of m along it, whatever f is. m has a Dirichlet prior about the hypotheses that are not about history,
and is integrated out. Metropolis swaps draw from that, so a shuffle makes no impossible step, and keeps what
the other hypotheses and the edges' own attractions explain.

Where edges differ much, no prior is right enough. The shuffle then keeps each person's very steps, as it
always does in timed edges: it is exact for any stable chain, but has fewer orders to take.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trailwise.core.arrays import Codes, Csr, Floats, Index, Mask, Offsets, as_codes, ranges
from trailwise.core.ordering import combinations_of, group_rows, sorted_by
from trailwise.core.runtime import kernel
from trailwise.hypotheses.history import History
from trailwise.methods.fit.history import is_late
from trailwise.network.network import Network
from trailwise.network.steps import EDGE_COLUMNS, Columns, Part, Steps, lag_of
from trailwise.network.trails import Trails
from trailwise.network.unfiltered import unfiltered
from trailwise.stats.dirichlet import predictive_concentration

Prior = Callable[[Codes, Codes], Floats]  # the pseudo-counts of pairs of nodes; 0 for an impossible step

_ROUNDS = 20  # of swaps; each offers one to a third of the visits
_LONGEST_ROUTE = 20_000  # visits that are rerouted together, which bounds the time
_LEAST_PERSONS = 10  # that a sample is spread over


@dataclass(frozen=True, eq=False)
class Log:
    """Some steps to score, and others that are only their history."""

    network: Network
    steps: Steps
    column: Callable[[str], pa.Array]
    scored: Mask
    persons: Codes
    ranks: Codes

    @classmethod
    def of(cls, network: Network, loops: bool, most: int) -> Log:
        """With about the `most` steps to score: the earliest of some persons."""
        whole, places = unfiltered(network.stored_steps)
        history = History.of(network, loops)[0]
        sources, targets = whole.codes("source"), whole.codes("target")
        kept = (sources >= 0) & (targets >= 0) & (loops | (sources != targets))
        scored = np.zeros(whole.size, bool)
        scored[places] = True
        scored &= kept
        ranks = history.rank[history.visit_of]
        persons = sources if history.persons is None else history.persons[history.visit_of]
        last = _last_ranks(persons[scored], ranks[scored], max(network.size, int(persons.max()) + 1), most)
        sampled, known = np.count_nonzero(scored) > most, ranks <= last[persons]
        scored &= known
        if history.persons is not None:
            kept &= known
        elif sampled:  # a source's past is also the steps to it
            kept &= known | (ranks <= last[targets])
        steps = whole.take(kept)
        column = cache(lambda name: pa.concat_arrays([part.column(name) for part in steps.parts]))
        return cls(network, steps, column, scored[kept], persons[kept], ranks[kept])

    @property
    def whole(self) -> Network:
        """With all the steps scored."""
        return replace(self.network, stored_steps=self.steps, counts=self.steps.count(self.network.size))

    @property
    def as_it_was(self) -> Network:
        if self.steps.trails:
            return self._of_trails(*self._visits()[:2])
        return self._of_edges(np.arange(len(self.scored)))

    def concentration(self, chances: Prior) -> tuple[float, float]:
        """Of the chain about these chances: by how well the first halves of the persons' steps predict the
        second halves. An edge that recurs only within a short while is no stable attraction.

        Also gives the bits a step that the chain saves.
        """
        sources, targets = self._ends()
        prior = chances(sources, targets)
        late = is_late(self.persons, self.ranks)
        early = Csr.from_pairs(sources[~late], targets[~late], None, (self.network.size,) * 2)
        late &= prior > 0
        counts = early.at(sources[late], targets[late])
        totals = early.row_sums()[sources[late]]
        return predictive_concentration(counts, totals, prior[late])

    def with_steps_permuted(self, rng: np.random.Generator) -> tuple[Network, float]:
        """A shuffle that keeps each person's steps, and the share of them that have moved."""
        if self.steps.trails:
            nodes, opens, steps = self._visits()
            order = _rerouted(nodes, opens, self.scored[steps], rng)
            order = order[_other_sessions(opens, self.persons[steps], self.scored[steps], rng)]
            return self._of_trails(nodes[order], opens), float(np.mean(nodes[order] != nodes))
        order = self._other_places(rng)
        return self._of_edges(order), float(np.mean(order != np.arange(len(order))))

    def with_visits_swapped(self, prior: Prior, rng: np.random.Generator) -> tuple[Network, float]:
        """A shuffle of trails that keeps each person's visits, and the share of those that have moved."""
        nodes, opens, steps = self._visits()
        closes = np.append(opens[1:], True)
        # A first visit is no choice, and a last one leads to none. Each kind is swapped among itself.
        strata = combinations_of([self.persons[steps], opens + 2 * closes + 4 * self.scored[steps]])[0]
        order = _swapped(nodes, opens, closes, strata, prior, self.network.size, rng)
        return self._of_trails(nodes[order], opens), float(np.mean(order != np.arange(len(order))))

    def _ends(self) -> tuple[Codes, Codes]:
        return as_codes(self.column("source").to_numpy()), as_codes(self.column("target").to_numpy())

    def _visits(self) -> tuple[Codes, Mask, Index]:
        """Their nodes, whether each opens a trail, and the step of each."""
        sources, targets = self._ends()
        trails = self.column("trail")
        new = np.asarray(pc.not_equal(trails[1:], trails[:-1])) | (sources[1:] != targets[:-1])
        firsts = np.flatnonzero(np.append(True, new))
        opens = np.insert(np.zeros(len(targets), bool), firsts, True)
        return (
            np.insert(targets, firsts, sources[firsts]),
            opens,
            np.insert(np.arange(len(targets)), firsts, firsts),
        )

    def _other_places(self, rng: np.random.Generator) -> Index:
        """Each source's steps change places. The two ways of an undirected edge do so together, with any."""
        sources, targets = self._ends()
        order = np.arange(len(sources))
        by_pair = sorted_by([self.ranks, np.minimum(sources, targets), np.maximum(sources, targets)])
        up, down = by_pair[(sources < targets)[by_pair]], by_pair[(sources > targets)[by_pair]]
        twins = (sources[up], targets[up], self.ranks[up]), (targets[down], sources[down], self.ranks[down])
        if not len(up) or not all(map(np.array_equal, *twins)):
            return _permuted([sources, self.scored.astype(np.int32)], rng)
        moved = _permuted([self.scored[up] + 2 * self.scored[down]], rng)
        order[up], order[down] = up[moved], down[moved]
        return order

    def _of_trails(self, nodes: Codes, opens: Mask) -> Network:
        offsets = np.flatnonzero(np.append(opens, True))
        return self._with(Trails(nodes, offsets, pa.nulls(len(offsets) - 1)), ("source", "target"))

    def _of_edges(self, order: Index) -> Network:
        return self._with(
            Columns({name: self.column(name).take(order) for name in EDGE_COLUMNS}), EDGE_COLUMNS
        )

    def _with(self, part: Part, own: tuple[str, ...]) -> Network:
        steps = replace(self.steps, parts=(_Reordered(part, own, self.column),))
        return replace(self.network, stored_steps=steps).with_some_steps(self.scored)


@dataclass(frozen=True, eq=False)
class _Reordered:
    """Its own nodes, at the times and in the trails of other steps."""

    part: Part
    own: tuple[str, ...]
    others: Callable[[str], pa.Array]

    @property
    def size(self) -> int:
        return self.part.size

    def column(self, name: str) -> pa.Array:
        return self.part.column(name) if name in self.own or lag_of(name) else self.others(name)


def _last_ranks(persons: Codes, ranks: Codes, size: int, most: int) -> Codes:
    """Up to which each person's steps are scored, or -1."""
    steps = np.bincount(persons, minlength=size)
    last = np.full(size, -1, np.int32)
    if len(persons) > most:
        steps = np.minimum(steps, most // min(int(np.count_nonzero(steps)), _LEAST_PERSONS))
        turns = np.random.default_rng(0).permutation(size)
        steps[turns[np.cumsum(steps[turns]) > most]] = 0
        chosen = (steps > 0)[persons]
        persons, ranks = persons[chosen], ranks[chosen]
    some = np.flatnonzero(steps)
    order = sorted_by([persons, ranks])
    last[some] = ranks[order[np.searchsorted(persons[order], some) + steps[some] - 1]]
    return last


def _permuted(strata: list[Index], rng: np.random.Generator) -> Index:
    """A random permutation within each stratum."""
    shuffled = rng.permutation(len(strata[0]))
    order = np.empty(len(strata[0]), np.int64)
    order[sorted_by(strata)] = shuffled[sorted_by([stratum[shuffled] for stratum in strata])]
    return order


def _other_sessions(opens: Mask, persons: Codes, scored: Mask, rng: np.random.Generator) -> Index:
    """The visit that comes to each place, if a person's trails of equal length change places."""
    firsts = np.flatnonzero(opens)
    lengths = np.diff(firsts, append=len(opens))
    return ranges(
        firsts[_permuted([persons[firsts], lengths, np.add.reduceat(scored * 1, firsts)], rng)], lengths
    )


def _rerouted(nodes: Codes, opens: Mask, scored: Mask, rng: np.random.Generator) -> Index:
    """The same, if each trail takes its steps in a random one of the orders that they can be walked in."""
    opens = opens | np.diff(scored, prepend=False) | (np.arange(len(nodes)) % _LONGEST_ROUTE == 0)
    vertices = combinations_of([np.cumsum(opens), nodes])[0]
    closes = np.append(opens[1:], True)
    shuffled = rng.permutation(len(nodes))
    exits, offsets = group_rows(np.where(closes, np.int32(-1), vertices)[shuffled], int(vertices.max()) + 1)
    return _euler(vertices, opens, closes, offsets, shuffled[exits], rng)


@kernel
def _euler(
    vertices: Codes, opens: Mask, closes: Mask, offsets: Offsets, exits: Offsets, rng: np.random.Generator
) -> Offsets:
    """Kandel et al. (1996). Each vertex has the visits that leave it in a random order. The last
    must lead toward the trail's end, by a random spanning tree (Wilson 1996)."""
    size = len(offsets) - 1
    in_tree = np.zeros(size, np.bool_)
    last = np.empty(size, np.int64)
    for visit in range(len(vertices)):
        in_tree[vertices[visit]] |= closes[visit]
    for start in range(size):
        vertex = start
        while not in_tree[vertex]:
            last[vertex] = offsets[vertex] + int(rng.random() * (offsets[vertex + 1] - offsets[vertex]))
            vertex = vertices[exits[last[vertex]] + 1]
        vertex = start
        while not in_tree[vertex]:
            in_tree[vertex], end, leaving = True, offsets[vertex + 1] - 1, exits[last[vertex]]
            exits[last[vertex]], exits[end] = exits[end], leaving
            vertex = vertices[leaving + 1]
    order = np.arange(len(vertices))
    used = offsets.copy()
    for place in range(len(vertices)):
        if not opens[place]:
            vertex = vertices[order[place - 1]]
            order[place] = exits[used[vertex]] + 1
            used[vertex] += 1
    return order


def _swapped(
    nodes: Codes, opens: Mask, closes: Mask, strata: Codes, prior: Prior, size: int, rng: np.random.Generator
) -> Index:
    """The visit that comes to each place. A round takes no two neighbours, so its swaps are independent."""
    order, nodes = np.arange(len(nodes)), np.append(nodes, np.int32(0))

    def around(places: Index, own: Codes, present: Mask) -> Floats:
        """The chain's weight of the steps to and from these nodes at these places, given all other steps."""
        sources, targets = np.append(nodes[places - 1], own), np.append(own, nodes[places + 1])
        steps = ~np.append(opens[places], closes[places])
        counts = Csr.from_pairs(nodes[:-1][~closes], nodes[:-1][~opens], None, (size, size))
        pseudo = prior(sources, targets)
        weights = (counts.at(sources, targets) - np.tile(present, 2) + pseudo) * (pseudo > 0)
        return np.asarray(np.where(steps, weights, 1.0).reshape(2, -1).prod(axis=0))

    for _ in range(_ROUNDS):
        # Random peaks, and not the odd and the even places in turn, which would never mix with each other.
        heights = np.pad(rng.random(len(order)), 1)
        places = rng.permutation(
            np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:]))
        )
        places = places[sorted_by([strata[places]])]
        a, b = places[:-1:2], places[1::2]
        a, b = a[strata[a] == strata[b]], b[strata[a] == strata[b]]
        here, there = np.concatenate([a, b, a, b]), np.concatenate([a, b, b, a])
        old, new = around(here, nodes[there], here == there).reshape(2, 2, len(a)).prod(axis=1)
        taken = (old > 0) & (rng.random(len(a)) * old < new)
        a, b = a[taken], b[taken]
        order[a], order[b] = order[b], order[a]
        nodes[a], nodes[b] = nodes[b], nodes[a]
    return order

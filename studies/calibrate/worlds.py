"""Graphs, and data made on them with known shares of each hypothesis.

The walkers draw by rejection from weights that are written out here, so they share no code with the beliefs
under test.
"""

from dataclasses import dataclass, replace
from functools import cache

import networkx as nx
import numba
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

import trailwise as tw
from trailwise.core.arrays import Csr
from trailwise.network.steps import EDGE_COLUMNS, Columns, Steps

KM, KM_A_DEGREE = 15.0, 111.195  # the nodes lie in one square degree at the equator
IDEAS = {
    "hubs": tw.toward("degree"),
    "large": tw.toward("size"),
    "even": tw.toward("parity", 0),
    "odd": tw.toward("parity", 1),
    "same": tw.same("kind"),
    "near": tw.near("lat", "lon", KM),
}
_SAME, _NEAR = (list(IDEAS).index(name) for name in ("same", "near"))


@numba.njit(cache=True)
def _weight(idea, i, j, facts):
    """`facts` has a column for each idea in turn; near has two."""
    if idea == _NEAR:
        squares = (facts[i, idea] - facts[j, idea]) ** 2 + (facts[i, idea + 1] - facts[j, idea + 1]) ** 2
        return np.exp(-squares * (KM_A_DEGREE / KM) ** 2 / 2)
    return 1.0 * (facts[i, idea] == facts[j, idea]) if idea == _SAME else facts[j, idea]


@numba.njit(cache=True)
def _ceilings(idea, facts, offsets, targets):
    ceilings = np.zeros(len(facts))
    for i in range(len(facts)):
        for j in targets[offsets[i] : offsets[i + 1]] if len(targets) else np.arange(len(facts)):
            ceilings[i] = max(ceilings[i], _weight(idea, i, j, facts) * (i != j))
    return ceilings


@numba.njit(cache=True)
def _walk(rng, starts, fresh, ideas, ceilings, facts, offsets, targets):
    """Step s leaves `starts[s]` if it is `fresh`, else where the last one ended. Idea -1 is chance."""
    sources, ends = np.empty(len(ideas), np.int32), np.empty(len(ideas), np.int32)
    for s, idea in enumerate(ideas):
        i = starts[s] if fresh[s] else ends[s - 1]
        while True:
            if len(targets):
                j = targets[offsets[i] + int(rng.random() * (offsets[i + 1] - offsets[i]))]
            else:
                j = int(rng.random() * len(facts))
            if j != i and (idea < 0 or rng.random() * ceilings[idea, i] <= _weight(idea, i, j, facts)):
                break
        sources[s], ends[s] = i, j
    return sources, ends


@dataclass(frozen=True)
class World:
    graph: str  # "scale-free", "random" or "none"
    nodes: int
    links: int = 0  # a node
    kinds: int = 5

    def __str__(self):
        return f"{self.nodes:,} nodes, " + (f"{self.graph}, {self.links} links" if self.links else "no links")

    def steps(self, rng, starts, fresh, names, ideas):
        """Sources and targets. `ideas` holds places in `names`, or -1."""
        _, facts, offsets, targets = _built(self)
        codes = np.array([*(list(IDEAS).index(name) for name in names), -1])
        return _walk(
            rng, starts, fresh, codes[ideas], _all_ceilings(self, tuple(names)), facts, offsets, targets
        )

    def network(self, sources, targets, counts=None, unit=None, directed=True, **columns):
        counts = np.ones(len(sources)) if counts is None else counts.astype(float)
        ends = {"source": sources.astype(np.int32), "target": targets.astype(np.int32), "count": counts}
        part = Columns({name: pa.array(values) for name, values in (ends | columns).items()})
        steps = Steps((part,), (*EDGE_COLUMNS, *columns), unit)
        return replace(_built(self)[0], counts=steps.count(self.nodes), stored_steps=steps, directed=directed)


@cache
def _built(world):
    n, rng = world.nodes, np.random.default_rng([world.nodes, world.links])
    links = sparse.csr_array((n, n))
    if world.graph == "scale-free":
        links = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(n, world.links // 2, seed=n))
    elif world.graph == "random":
        hops = np.concatenate([1 + rng.choice(n - 1, world.links, replace=False) for _ in range(n)])
        sources = np.repeat(np.arange(n), world.links)
        links = sparse.csr_array((np.ones(len(hops)), (sources, (sources + hops) % n)), shape=(n, n))
    ids = np.arange(n)
    table = {
        "id": ids,
        "size": rng.lognormal(0, 1, n),
        "parity": ids % 2,
        "kind": rng.permutation(n) % world.kinds,
    }
    table |= {"lat": rng.random(n) - 0.5, "lon": rng.random(n)}
    network = tw.read_matrix(sparse.eye_array(n, k=1)).with_nodes(pd.DataFrame(table))
    degree = links.sum(axis=0) + links.sum(axis=1)
    facts = [degree, table["size"], 1 - ids % 2, ids % 2, table["kind"], table["lat"], table["lon"]]
    arrays = (
        np.column_stack(facts).astype(float),
        links.indptr.astype(np.int64),
        links.indices.astype(np.int64),
    )
    return network.with_links(links) if world.links else network, *arrays


@cache
def _all_ceilings(world, names):
    ceilings = np.zeros((len(IDEAS), world.nodes))
    for idea in map(list(IDEAS).index, names):
        ceilings[idea] = _ceilings(idea, *_built(world)[1:])
    return ceilings


def loyalties(rng, share, size, unequal):
    """Each unit's own share. Unequal ones pile up near 0 and 1."""
    return rng.beta(share, 1 - share, size) if unequal and 0 < share < 1 else np.full(size, float(share))


def sizes(rng, mean, size, unequal):
    """Unequal ones are log-normal: the largest of 30 is about 12 times the median."""
    return np.ceil(mean * rng.lognormal(-0.72, 1.2, size)).astype(int) if unequal else np.full(size, mean)


def trails(rng, world, shares, count, length=8, unequal=False):
    """`shares` is by idea. The column `late` marks the second half of each trail."""
    lengths, whole = sizes(rng, length, count, unequal), sum(shares.values())
    trail = np.repeat(np.arange(count), lengths)
    position = np.arange(len(trail)) - (np.cumsum(lengths) - lengths)[trail]
    loyal = rng.random(len(trail)) < loyalties(rng, whole, count, unequal)[trail]
    chosen = np.searchsorted(np.cumsum(list(shares.values())), rng.random(len(trail)) * whole)
    starts = rng.integers(world.nodes, size=len(trail))
    ends = world.steps(rng, starts, position == 0, list(shares), np.where(loyal, chosen, -1))
    return world.network(*ends, unit="trail", trail=trail, late=2 * position >= lengths[trail])


def contacts(rng, world, shares, count, unequal=False):
    """Each node starts about `count` meetings. Unequal nodes differ in that and in loyalty, as meetings do in
    length."""
    starts = np.repeat(np.arange(world.nodes), sizes(rng, count, world.nodes, unequal))
    loyal = rng.random(len(starts)) < loyalties(rng, sum(shares.values()), world.nodes, unequal)[starts]
    a, b = world.steps(rng, starts, np.ones(len(starts), bool), list(shares), loyal - 1)
    lengths, late = np.tile(sizes(rng, 3, len(a), unequal), 2), np.tile(rng.random(len(a)) < 0.5, 2)
    return world.network(np.append(a, b), np.append(b, a), lengths, directed=False, late=late)


def memberships(rng, world, shares, count, unequal=False):
    """A loyal group's founder picks all its members by the idea. Each two members make a step each way."""
    members = 1 + np.minimum(sizes(rng, 2, count, unequal), 15)
    group = np.repeat(np.arange(count), members)
    loyal, founders = rng.random(count) < sum(shares.values()), rng.integers(world.nodes, size=count)
    _, nodes = world.steps(rng, founders[group], np.ones(len(group), bool), list(shares), loyal[group] - 1)
    a = np.repeat(np.arange(len(group)), members[group])
    b = np.arange(len(a)) - np.searchsorted(a, a) + np.searchsorted(group, group[a])
    a, b = a[nodes[a] != nodes[b]], b[nodes[a] != nodes[b]]
    return world.network(nodes[a], nodes[b], unit="group", directed=False, group=group[a])


def matrix(rng, world, shares, count, unequal=False):
    """About `count` steps from each node. Unequal nodes differ in that and in loyalty."""
    ((name, share),) = shares.items()
    belief, chance = _dense(world, name)
    loyal = loyalties(rng, share, world.nodes, unequal)[:, None]
    counts = rng.multinomial(sizes(rng, count, world.nodes, unequal), loyal * belief + (1 - loyal) * chance)
    cells = Csr.from_matrix(counts)
    return world.network(cells.rows, cells.columns, cells.values)


@cache
def _dense(world, name):
    nodes, facts, others = range(world.nodes), _built(world)[1], 1 - np.eye(world.nodes)
    weights = others * [[_weight(list(IDEAS).index(name), i, j, facts) for j in nodes] for i in nodes]
    return weights / weights.sum(axis=1, keepdims=True), others / (world.nodes - 1)


def only_seen(network):
    """As if read from a file of the steps alone."""
    (part,) = network.split({"all": np.ones(network.stored_steps.size, bool)}, nodes="own").values()
    return replace(part, complete=False)


def hidden(rng, network, share):
    """With each node's attributes lost at this rate."""
    nodes = np.where(rng.random(network.size) < share, -1, np.arange(network.size))
    return replace(network, attributes={name: a.take(nodes) for name, a in network.attributes.items()})

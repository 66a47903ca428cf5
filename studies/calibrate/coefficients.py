"""How often the intervals of `fit` cover the true coefficients. Each repeat draws new nodes and steps."""

from dataclasses import dataclass
from itertools import islice
from unittest.mock import patch

import numpy as np
import pandas as pd

import trailwise as tw
from trailwise.methods.fit import alternatives

TRUTH = {"same(kind)": 0.5, "close(place)": 0.3, "toward(size)": 0.4}
TERMS = ["same", "close", "toward"]
_FEWER = 5  # a fit takes about this many times as long as an adherence


@dataclass(frozen=True)
class Choices:
    data: str  # "trails", "users", "matrix" or "contacts"
    nodes: int
    units: int  # trails or users; otherwise the steps of a node
    links: int = 0  # of a node
    sampled: bool = False
    quirks: bool = False  # each edge has an attraction of its own, which its reverse partly shares

    def __str__(self):
        words = {"trails": "{:,} trails", "users": "{:,} unequal users", "matrix": "matrix, {:,} a row"}
        data = words.get(self.data, "contacts, {:,} a node").format(self.units)
        extras = {f"{self.links} links a node": self.links, "sampled": self.sampled, "quirks": self.quirks}
        return ", ".join([data, *(words for words, given in extras.items() if given)])

    def __call__(self, rng):
        return next(self.networks(rng))

    def networks(self, rng):
        """Any number on the same nodes and links, each with its own popularity."""
        n = self.nodes
        kind, place, size = rng.integers(4, size=n), 10 * rng.random(n), rng.lognormal(0, 1, n)
        table = pd.DataFrame({"id": range(n), "kind": kind, "place": place, "size": size})
        logs = TRUTH["same(kind)"] * (kind[:, None] == kind)
        logs -= TRUTH["close(place)"] * abs(place[:, None] - place)
        if self.quirks:
            quirks = rng.normal(0, 0.25, (n, n))
            logs += quirks + quirks.T + rng.normal(0, 0.3, (n, n))
        possible = ~np.eye(n, dtype=bool)
        if self.links:
            possible = np.argsort(np.argsort(rng.random((n, n)) + ~possible)) < self.links
        # One kind and the middle of the line are popular, which looks like `same` and like `close`.
        shared = (kind == 0) - abs(place - 5) / 5 + rng.normal(0, 0.4, n)
        while True:
            popularity = np.exp(shared + rng.normal(0, 0.3, n)) * size ** TRUTH["toward(size)"]
            weights = np.exp(logs) * popularity * possible
            steps = getattr(self, f"_{self.data}")(
                rng, weights / weights.sum(1, keepdims=True), weights, popularity
            )
            network = steps.with_nodes(table, complete=True)
            yield network.with_links(pd.DataFrame(np.argwhere(possible))) if self.links else network

    def _trails(self, rng, p, *_):
        visits = [rng.integers(self.nodes, size=self.units)]
        for _ in range(10):
            visits.append(_next(rng, p, visits[-1]))
        return tw.read_paths(np.transpose(visits).tolist())

    def _users(self, rng, p, *_):
        """Users make unequally many trips, and repeat each of them three times on average."""
        users = np.repeat(np.arange(self.units), np.ceil(rng.lognormal(2.5, 1, self.units)).astype(int))
        sources = rng.integers(self.nodes, size=len(users))
        trips = pd.DataFrame({"source": sources, "target": _next(rng, p, sources), "user": users})
        return tw.read_edges(trips.loc[trips.index.repeat(rng.geometric(1 / 3, len(trips)))])

    def _matrix(self, rng, p, *_):
        return tw.read_matrix(rng.multinomial(self.units, p))

    def _contacts(self, rng, _, weights, popularity):
        """Each pair has a tie of its own strength."""
        rates = np.triu(weights * popularity[:, None]) * rng.gamma(2, 0.5, weights.shape)
        counts = rng.poisson(rates * self.nodes * self.units / 2 / rates.sum())
        a, b = np.nonzero(counts)
        return tw.read_edges(pd.DataFrame({"a": a, "b": b, "n": counts[a, b]}), count="n", directed=False)


def _next(rng, p, sources):
    return (np.cumsum(p, axis=1)[sources, :-1] < rng.random((len(sources), 1))).sum(axis=1)


SETTINGS = [
    Choices("trails", 40, 30),
    Choices("trails", 100, 1000),
    Choices("trails", 300, 30),
    Choices("trails", 200, 300, links=8),
    Choices("users", 40, 30),
    Choices("users", 100, 300),
    Choices("users", 200, 100, links=8),
    Choices("matrix", 30, 100),
    Choices("matrix", 100, 1000),
    Choices("matrix", 300, 2),
    Choices("matrix", 200, 20, links=8),
    Choices("contacts", 30, 50),
    Choices("contacts", 100, 200),
    Choices("contacts", 200, 4),
    Choices("matrix", 150, 20, sampled=True),
    Choices("trails", 40, 1000, quirks=True),
    Choices("users", 100, 300, quirks=True),
]


def coverage(rng, repeats, setting):
    truth, tables = np.array(list(TRUTH.values())), []
    with patch.object(alternatives, "MAX_NUMBERS", 0 if setting.sampled else alternatives.MAX_NUMBERS):
        for _ in range(max(repeats // _FEWER, 2)):
            tables.append(
                tw.fit(setting(rng), list(TRUTH), threads=1).table[["estimate", "se", "low", "high"]]
            )
    estimate, se, low, high = np.transpose(tables, (2, 0, 1))
    given = ~np.isnan(low)
    covered = ((low <= truth) & (truth <= high)).sum(axis=0) / given.sum(axis=0)
    row = {"nodes": setting.nodes, "data": str(setting), "given": given.mean()}
    row |= dict(zip(TERMS, covered, strict=True))
    return row | {"bias in errors": np.nanmean(estimate - truth, axis=0) / np.nanmean(se, axis=0)}


ALIKE = [SETTINGS[place] for place in (0, 3, 4, 8, 11, 15)]


def false_differences(rng, repeats, setting):
    """Between two networks with the same coefficients."""
    declared = []
    for _ in range(max(repeats // _FEWER, 2)):
        networks = list(islice(setting.networks(rng), 2))
        declared.append(tw.fit(networks, list(TRUTH), threads=1).pairs["p"] < 0.05)
    return {"nodes": setting.nodes, "data": str(setting)} | dict(
        zip(TERMS, np.mean(declared, axis=0), strict=True)
    )

"""Small worlds whose steps follow a known conditional logit."""

import numpy as np
import pandas as pd
from twin import km_between

import trailwise as tw

IDEAS = {"near": "near(lat, lon)", "same": "same(kind)"}


class World:
    """Nodes with a place, a kind and a size, and counts drawn from the model."""

    def __init__(self, seed, n=30, steps=4000, links=False, beta=(0.4, 0.7), gamma=0.0, spread=0.6):
        self.rng = rng = np.random.default_rng(seed)
        self.nodes = pd.DataFrame(
            {"id": range(n), "kind": rng.integers(3, size=n), "size": rng.lognormal(size=n)}
        )
        self.nodes = self.nodes.assign(lat=50 + rng.random(n) / 10, lon=8 + rng.random(n) / 10)
        places, kind = self.nodes[["lat", "lon"]].to_numpy(), self.nodes["kind"].to_numpy()
        self.km = np.array([[km_between(a, b) for b in places] for a in places])
        self.x = {"near": -self.km, "same": (kind[:, None] == kind) * 1.0}
        self.x["size"] = np.tile(np.log(self.nodes["size"]), (n, 1))
        self.possible = ~np.eye(n, dtype=bool) & (rng.random((n, n)) < (0.4 if links else 1))
        logs = beta[0] * self.x["near"] + beta[1] * self.x["same"] + gamma * self.x["size"]
        weights = np.exp(logs + spread * rng.normal(size=n)) * self.possible
        self.p, self.links = weights / weights.sum(1, keepdims=True), links
        self.counts = rng.multinomial(steps // n, self.p)

    def network(self, counts=None):
        network = tw.read_matrix(self.counts if counts is None else counts).with_nodes(self.nodes)
        return network.with_links(self.possible * 1) if self.links else network

    def table(self):
        i, j = np.nonzero(self.possible)
        return pd.DataFrame(
            {"i": i, "j": j, "y": self.counts[i, j]} | {k: x[i, j] for k, x in self.x.items()}
        )

"""A slow twin of the recipes about history, with a table of steps by nodes, and random logs to try it on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

import trailwise as tw


@dataclass
class Log:
    """`visits` has a row for each step and for each trail's first visit, whose source is -1."""

    network: tw.Network
    visits: pd.DataFrame
    kind: np.ndarray
    links: np.ndarray
    loops: bool

    @classmethod
    def random(cls, seed, shape, *, links=False, loops=False, size=220):
        """The shape is "trails", "calls" or "contacts". Many times are tied."""
        rng, n = np.random.default_rng(seed), 9
        allowed = (rng.random((n, n)) < 0.7) | np.roll(np.eye(n, dtype=bool), 1, 1) | (not links)
        times = np.sort(rng.integers(size // 2, size=size)) * 60
        if shape == "trails":
            sessions = rng.integers(24, size=size)  # those of one user overlap in time
            rows = pd.DataFrame({"user": sessions % 6, "session": sessions, "t": times})
            rows["target"] = rng.integers(n, size=size)
            rows = rows[rows.groupby("session")["t"].transform("size") > 1]
            network = tw.read_events(rows, trail="session", node="target", time="t", time_unit="s")
            visits = rows.sort_values(["session", "t"], kind="stable")
            visits["source"] = visits.groupby("session")["target"].shift(fill_value=-1)
        else:
            ends = {"source": rng.integers(n, size=size), "target": rng.integers(n, size=size)}
            rows = pd.DataFrame(ends | {"t": times}).sample(frac=1, random_state=seed)[: size // 2]
            network = tw.read_edges(rows, time="t", time_unit="s", directed=shape == "calls")
            turned = rows.rename(columns={"source": "target", "target": "source"})
            visits = pd.concat([rows] if shape == "calls" else [rows, turned]).assign(user=0, session=-1)
        kind = np.arange(n) % 3
        network = network.with_nodes(pd.DataFrame({"id": range(n), "kind": kind}), complete=True)
        if links:
            network = network.with_links(pd.DataFrame(np.argwhere(allowed)))
        return cls(network, visits.reset_index(drop=True), kind, allowed, loops)

    @property
    def steps(self):
        """In the order of the network's."""
        return self.visits[self.visits["source"] >= 0]

    @property
    def possible(self):
        sources = self.steps["source"].to_numpy()
        return self.links[sources] & (self.loops | (np.arange(len(self.kind)) != sources[:, None]))

    @property
    def scored(self):
        return self.possible[np.arange(len(self.steps)), self.steps["target"]]

    def weights(self, name, half_life=None):
        """By step and node. `half_life` is a number of steps, or minutes as in "5min"."""
        n, trails = len(self.kind), self.visits["session"].max() >= 0
        if name == "same":
            return 1.0 * (self.kind == self.kind[self.steps["source"]][:, None])
        stays = (self.visits["source"] == self.visits["target"]) & (not self.loops)
        kept = self.visits[~stays] if trails else self.visits
        source, target, user, session, time = kept[["source", "target", "user", "session", "t"]].to_numpy().T
        table = pd.DataFrame(0.0, self.steps.index, range(n))
        # before[a, b]: whether visit b came before a. A tie has an order only if it is all in one trail.
        mine = user[:, None] == user
        tied = mine & (time[:, None] == time)
        ordered = trails & ~(tied & (session[:, None] != session)).any(axis=1)
        before = mine & (
            (time < time[:, None]) | (tied & ordered[:, None] & np.tri(len(kept), k=-1, dtype=bool))
        )
        clock = time / 60 if isinstance(half_life, str) else before.sum(axis=1)
        for step in np.flatnonzero(source >= 0):
            past = np.flatnonzero(before[step] & ~stays[kept.index].to_numpy())
            i, ages = source[step], [[] for _ in range(n)]
            for b in past:
                if name == "reciprocate" and target[b] == i and source[b] >= 0:
                    ages[source[b]].append(clock[step] - clock[b])
                if (name == "revisit" and trails) or (name in ("revisit", "repeat") and source[b] == i):
                    ages[target[b]].append(clock[step] - clock[b])
            if name == "closure":
                first = np.full((n + 1, n), np.inf)
                np.minimum.at(first, (source[past], target[past]), clock[past])
                both = np.maximum(first[i, :, None], first[:n])
                ages = [clock[step] - column[np.isfinite(column)] for column in both.T]
            if half_life is None:
                row = [len(own) if name == "closure" else len(own) > 0 for own in ages]
            else:
                length = float(str(half_life).removesuffix("min"))
                row = [
                    total * (total >= 2**-20)
                    for total in (sum(2 ** (-a / length) for a in own) for own in ages)
                ]
            table.loc[kept.index[step]] = np.array(row, float)
        return table.to_numpy()

    def belief(self, weights):
        weights = weights * self.possible
        weights = np.where(weights.any(axis=1, keepdims=True), weights, self.possible)
        return weights / weights.sum(axis=1, keepdims=True)

    def logit(self, terms, kept=True, popularity=False):
        """The coefficients and the log likelihood, by Newton's method."""
        rows, n = self.scored & kept, len(self.kind)
        dummies = [np.tile(np.eye(n)[j], (len(rows), 1)) for j in range(1, n * popularity)]
        x, chosen = np.stack([*terms, *dummies], axis=2)[rows], self.steps["target"].to_numpy()[rows]
        beta, offset = np.zeros(x.shape[2]), np.where(self.possible[rows], 0, -np.inf)
        for _ in range(30):
            p = softmax(x @ beta + offset, axis=1)
            centred = x - np.einsum("sj,sjk->sk", p, x)[:, None]
            gradient = centred[np.arange(len(x)), chosen].sum(axis=0)
            beta += np.linalg.solve(np.einsum("sj,sjk,sjl->kl", p, centred, centred), gradient)
        logs = x @ beta + offset
        return beta[: len(terms)], (logs[np.arange(len(x)), chosen] - logsumexp(logs, axis=1)).sum()

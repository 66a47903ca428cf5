"""Walkers and callers with a past: whether `fit` recovers its effect and its half-life, and whether any verb
takes popularity or favourites for it. Each repeat draws new nodes and steps, from dense tables of its own."""

import re
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pandas as pd

import trailwise as tw
from trailwise.methods.fit import favourites

SAME, HALF_LIFE = 0.6, 5
SHARE_OF_REPEATS = 0.05


@dataclass(frozen=True)
class Listeners:
    """p(j | i) is in proportion to popularity * favourite * edge * e^(SAME same) * the pull of the past."""

    persons: int
    plays: int  # of a typical person
    nodes: int
    effect: float = 0.0
    half_life: float | None = None
    favourites: float = 0.0  # the spread of their logarithms
    edges: float = 0.0  # the same of the attractions that all persons share
    links: int = 0  # of a node, which run both ways. The analysis is not told of them

    def __str__(self):
        who = f"{self.persons:,} unequal listeners" if self.persons > 1 else "one listener"
        return f"{who}, {self.plays:,} plays, {self.nodes} nodes{_traits(self)}"

    @property
    def truth(self):
        return {"revisit(auto)" if self.half_life else "revisit()": self.effect, "same(kind)": SAME}

    def __call__(self, rng):
        n, people = self.nodes, np.arange(self.persons)
        lengths = self.plays * (rng.lognormal(0, 0.5, self.persons) if self.persons > 1 else np.ones(1))
        kind, taste = (
            rng.integers(4, size=n),
            rng.normal(0, 1, n) + rng.normal(0, self.favourites, (len(people), n)),
        )
        static = SAME * (kind[:, None] == kind) + rng.normal(0, self.edges, (n, n))
        if self.links:
            linked = (rng.random((n, n)) < self.links / 2 / n) | np.roll(np.eye(n, dtype=bool), 1, 1)
            static[~(linked | linked.T)] = -np.inf
        np.fill_diagonal(static, -np.inf)
        past, visits = np.zeros((len(people), n)), [_drawn(rng, taste)]
        for _ in range(int(lengths.max())):
            past[people, visits[-1]] += 1
            past *= 2 ** (-1 / (self.half_life or np.inf))
            term = np.log1p(past) if self.half_life else past > 0
            visits.append(_drawn(rng, taste + static[visits[-1]] + self.effect * term))
        paths = [path[: int(length) + 1] for path, length in zip(np.transpose(visits), lengths, strict=True)]
        return _described(tw.read_paths([path.tolist() for path in paths]), kind)


@dataclass(frozen=True)
class Callers:
    """The same of timed edges, a tenth of them tied, with `repeat` and half as much of `reciprocate`."""

    nodes: int
    calls: int
    effect: float = 0.0
    favourites: float = 0.0  # which are partly mutual
    directed: bool = True

    def __str__(self):
        return f"{self.calls:,} {'calls' if self.directed else 'contacts'}, {self.nodes} nodes{_traits(self)}"

    @property
    def truth(self):
        return {"repeat()": self.effect, "reciprocate()": self.effect / 2, "same(kind)": SAME}

    def __call__(self, rng):
        n, kind = self.nodes, rng.integers(4, size=self.nodes)
        liking = rng.normal(0, self.favourites / 3**0.5, (2, n, n))
        static = rng.normal(0, 1, n) + SAME * (kind[:, None] == kind) + liking[0] + liking[0].T + liking[1]
        np.fill_diagonal(static, -np.inf)
        activity = rng.lognormal(0, 0.5, n)
        sources = rng.choice(n, self.calls, p=activity / activity.sum())
        times, called, targets = np.cumsum(rng.random(self.calls) < 0.9), np.zeros((n, n)), []
        for tied in np.split(sources, np.flatnonzero(np.diff(times)) + 1):
            targets.append(_drawn(rng, static[tied] + self.effect * (called[tied] + called.T[tied] / 2)))
            called[tied, targets[-1]] = 1
        calls = pd.DataFrame({"source": sources, "target": np.concatenate(targets), "time": times})
        return _described(tw.read_edges(calls, time="time", directed=self.directed), kind)


def _traits(world):
    traits = {
        "favourites": "favourites",
        "edges": "shared edges",
        "links": "unknown links",
        "effect": "returning",
        "half_life": "fading",
    }
    return "".join(f", {words}" for name, words in traits.items() if getattr(world, name, None))


def _drawn(rng, logs):
    return np.argmax(logs + rng.gumbel(size=logs.shape), axis=-1)


def _described(network, kind):
    return network.with_nodes(pd.DataFrame({"id": range(len(kind)), "kind": kind}), complete=True)


RECOVERED = [
    Listeners(40, 40, 100),
    Listeners(30, 40, 100, 1.0),
    Listeners(300, 20, 200, 1.0),
    Listeners(30, 80, 100, 2.0, HALF_LIFE),
    Listeners(200, 40, 100, 2.0, HALF_LIFE),
    Listeners(1, 2000, 100, 2.0, HALF_LIFE),
    Callers(30, 1000, 1.5),
    Callers(150, 3000, 1.5),
]


def recovery(rng, repeats, world):
    """Of the first term about history."""
    (name, truth), rows = next(iter(world.truth.items())), []
    for _ in range(max(round(repeats * SHARE_OF_REPEATS), 2)):
        with patch.object(favourites, "MOST_SHUFFLES", 0):  # they have no part in the intervals
            result = tw.fit(world(rng), list(world.truth))
        half_life = result.history.iloc[0].reindex(["low", "high"]).add_prefix("half_life_")
        rows.append({**result.table.iloc[0], **half_life})
    table = pd.DataFrame(rows)
    row = {"data": str(world), "hypothesis": name, "bias": table["estimate"].mean() - truth}
    row["coverage"] = ((table["low"] <= truth) & (truth <= table["high"])).mean()
    if getattr(world, "half_life", None):
        row["of the half-life"] = (
            (table["half_life_low"] <= HALF_LIFE) & (table["half_life_high"] >= HALF_LIFE)
        ).mean()
    return row


FADING = "revisit(auto)"
IDLE = [
    (Listeners(40, 40, 100), "revisit()"),
    (Listeners(40, 40, 100), FADING),
    (Listeners(40, 40, 100, favourites=1.5), "revisit()"),
    (Listeners(40, 40, 100, favourites=1.5), FADING),
    (Listeners(200, 50, 40, favourites=1.5), "revisit(5)"),
    (Listeners(40, 80, 40, favourites=1, edges=1.5), "revisit(5)"),
    (Listeners(40, 80, 40, favourites=1, edges=1.5), "repeat()"),
    (Listeners(300, 10, 500, links=6), "revisit(3)"),
    (Listeners(150, 10, 200, links=6), "revisit(3)"),
    (Listeners(1, 1600, 200), "revisit()"),
    (Listeners(1, 1600, 200), "revisit(5)"),
    (Listeners(1, 1600, 200, favourites=1.5), FADING),
    (Callers(50, 1500), "reciprocate()"),
    (Callers(50, 1500, favourites=1.5), "repeat(auto)"),
    (Callers(50, 1500, favourites=1.5), "closure()"),
    (Callers(50, 1500, favourites=1.5, directed=False), "repeat(100)"),
]
REAL = [
    (Listeners(40, 40, 100, 2.0, HALF_LIFE), FADING),
    (Listeners(40, 40, 100, 2.0, HALF_LIFE, favourites=1.5), FADING),
    (Listeners(1, 1600, 200, 2.0, HALF_LIFE), FADING),
    (Listeners(1, 3000, 200, 2.0, HALF_LIFE, edges=2), "revisit(5)"),
    (Listeners(40, 80, 40, 2.0, HALF_LIFE, edges=1.5), "revisit(5)"),
    (Listeners(40, 40, 100, 1.0), "revisit()"),
]
VERBS = ["fit", "adherence", "explain", "rank"]
_CAUTION = "is no sign that the past counts|does not allow for them"


def claims(rng, repeats, setting, share=0.02):
    """How often each verdict says that the past counts, either way, or finds it with no word of caution."""
    (world, recipe), rows = setting, []
    ideas = {"past": recipe, "same": "same(kind)"}
    for _ in range(max(round(repeats * share), 2)):
        network = world(rng)
        fit, adherence, explain, rank = (getattr(tw, verb)(network, ideas) for verb in VERBS)
        factor = rank.summary.set_index("hypothesis")["log_bayes_factor"]["past"]
        rows.append(
            [
                bool(re.search("(recent|past) counts", fit.verdict)),
                adherence.table["p"][0] < 0.05,
                explain.table["share_low"][0] > 0 and not re.search(_CAUTION, explain.verdict),
                factor >= 3 and not re.search(_CAUTION, rank.verdict),
            ]
        )
    return {"data": str(world), "hypothesis": recipe} | dict(zip(VERBS, np.mean(rows, axis=0), strict=True))

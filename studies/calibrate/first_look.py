"""`analyze` on noise, where no part of its report may claim anything, and on planted drivers."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

import trailwise as tw

SHARE_OF_REPEATS = 0.012
KM_A_DEGREE = 111.195
RATES = ["any claim", "drivers found", "another claimed"]
_CLAIM = re.compile(
    r"Other things equal, (?!.*\. (That may be just|The past may play))|most evidence|better than|At node"
)


@dataclass(frozen=True)
class Walkers:
    """The log odds of a step add up from these. After each step, one in eight ends the trail."""

    name: str
    nodes: int = 40
    users: int = 300
    popularity: float = 0  # standard deviations
    favourites: float = 0
    attractions: float = 0  # of edges, to all users
    inequality: float = 0  # of the log of a user's number of trails
    reloads: float = 0  # the share of the steps
    idle: int = 0  # further columns
    drivers: tuple[str, ...] = ()

    def table(self, rng):
        n = self.nodes
        columns = {"id": range(n), "topic": rng.choice(list("abcde"), n), "size": rng.lognormal(size=n)}
        columns |= {name: rng.random(n) * 5 / KM_A_DEGREE for name in ("lat", "lon")}
        for k in range(self.idle):
            columns[f"idle{k}"] = rng.choice(list("xyz"), n) if k % 2 else rng.lognormal(size=n)
        return pd.DataFrame(columns)

    def odds(self, rng, table):
        n, places, topic = self.nodes, table[["lat", "lon"]].to_numpy(), table["topic"].to_numpy()
        planted = {
            "same topic": 0.5 * (topic[:, None] == topic),
            "distance": -0.5 * np.log(np.linalg.norm(places[:, None] - places, axis=2) + np.eye(n)),
            "high size": 0.7 * np.log(table["size"].to_numpy()),
        }
        odds = rng.normal(0, self.popularity, n) + rng.normal(0, self.attractions, (n, n))
        odds += sum(planted.get(name, 0) for name in self.drivers)
        return np.where(np.eye(n), -np.inf, odds)

    def network(self, rng):
        table = self.table(rng)
        odds, liking = self.odds(rng, table), rng.normal(0, self.favourites, (self.users, self.nodes))
        trails = np.ceil(np.minimum(rng.lognormal(0, self.inequality, self.users), 100)).astype(int)
        user = np.repeat(np.arange(self.users), trails)
        trail, node = np.arange(len(user)), rng.integers(self.nodes, size=len(user))
        recent, visits = np.zeros((len(user), self.nodes)), []
        while len(trail):
            visits.append(np.column_stack([user[trail], trail, node]))
            goes_on = rng.random(len(trail)) > 1 / 8
            trail, node = trail[goes_on], node[goes_on]
            pull = odds[node] + liking[user[trail]] + 2 * np.log1p(recent[trail]) * ("return" in self.drivers)
            recent[trail, node] += 1
            recent *= 0.7
            moved = np.argmax(pull + rng.gumbel(size=pull.shape), axis=1)
            node = np.where(rng.random(len(trail)) < self.reloads, node, moved)
        log = pd.DataFrame(np.concatenate(visits), columns=["user", "session", "page"])
        return tw.read_events(log, trail="session", node="page").with_nodes(table)


NOISE = [
    Walkers("uniform"),
    Walkers("popularity alone, and reloads", popularity=1, reloads=0.3),
    Walkers("unequal users with favourites", users=150, popularity=1, favourites=1.5, inequality=1.2),
    Walkers("edge attractions", popularity=1, attractions=1),
    Walkers("20 idle attributes", popularity=1, idle=20),
]
PLANTED = [
    Walkers("topic, among idle attributes", popularity=1, idle=20, drivers=("same topic",)),
    Walkers("distance and size", popularity=0.5, drivers=("distance", "high size")),
    Walkers("returning", popularity=1, favourites=0.5, drivers=("return",)),
]


def claims(rng, repeats, world):
    """A claim is a driver in the table, or a sentence of any part that finds something."""
    runs = []
    for _ in range(max(1, round(repeats * SHARE_OF_REPEATS))):
        look = tw.analyze(world.network(rng), seed=int(rng.integers(1 << 30)))
        found = set(look.table.query("p < 0.05")["hypothesis"])
        said = any(_CLAIM.search(one.verdict) for one in (look, *look.parts.values()))
        runs.append([bool(found) or said, found >= set(world.drivers), bool(found - set(world.drivers))])
    rates = pd.DataFrame(runs, columns=RATES).mean()
    return {"walkers": world.name, **rates[RATES[1:] if world.drivers else RATES[:1]]}

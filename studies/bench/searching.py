"""`select_order` and `find_subgroups`: what their defaults save, and that counts cost nothing."""

import numpy as np
import pandas as pd

import trailwise as tw
from studies.bench.networks import SEED
from studies.bench.timing import Race, race
from studies.search.worlds import returning


@race("`select_order`, 2e6 steps of which 20% go back", "`permutations=199`", 2)
def approximation():
    network = returning(np.random.default_rng(SEED), 0.2, nodes=50_000, degree=10, trails=200_000)
    return Race(
        lambda: tw.select_order(network),
        lambda: tw.select_order(network, permutations=199),
        lambda a, b: a.best == b.best and (a.table["p"] < 0.05).equals(b.table["p"] < 0.05),
    )


@race("`select_order`, 300 paths with a count of 400,000 each", "counts of 40,000", 0.5, tw.select_order)
@race(
    "`find_subgroups`, 300 paths with a count of 400,000 each",
    "counts of 40,000",
    0.5,
    lambda network: tw.find_subgroups(network, ["device", "position"]),
)
def counted(verb):
    rng = np.random.default_rng(SEED)
    paths = [" ".join(map(str, rng.integers(20, size=rng.integers(2, 8)))) for _ in range(300)]
    table = pd.DataFrame({"path": paths, "device": rng.choice(["phone", "desktop"], 300)})
    more, fewer = (tw.read_paths(table.assign(count=n), column="path", sep=" ") for n in (400_000, 40_000))
    return Race(lambda: verb(more), lambda: verb(fewer))

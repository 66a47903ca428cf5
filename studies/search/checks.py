"""Each check is a trial that comes out true or false, and the range in which its rate should lie."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import trailwise as tw
from studies.search.worlds import remembering, returning, visitors
from trailwise.core.runtime import working

BY = ["device", "country", "age", "time", "position", "length"]
PLANTED = "device = 'phone' AND country = 'a'"
LINKED = {"nodes": 100, "degree": 6}
SITES = {"8 nodes": {"nodes": 8}, "100 linked nodes": LINKED}
DIFFER, LONGER = {"habit": 0.4}, {"habit": 0.4, "longer": True}
WORLDS = {
    "trails alike": {},
    "trails differ": DIFFER,
    "phones start elsewhere": {"elsewhere": True},
    "trails differ, phones start elsewhere": {**DIFFER, "elsewhere": True},
    "trails differ, phones stay longer": LONGER,
    "100 linked nodes, trails differ, phones start elsewhere": {**LINKED, **DIFFER, "elsewhere": True},
}
PERMUTATIONS = 20  # the fewest with which p can be below 0.05: an exact test then gives 1 in 21


@dataclass(frozen=True)
class Check:
    name: str
    trial: Callable
    runs: int

    def outcome(self, run):
        with working(threads=1, progress=False):
            return self.trial(np.random.default_rng([zlib.crc32(self.name.encode()), run]), run)


@dataclass(frozen=True)
class Table:
    title: str
    low: float
    high: float
    checks: list[Check]


def search(network, seed, by=BY, permutations=PERMUTATIONS, **options):
    return tw.find_subgroups(network, by, permutations=permutations, seed=seed, **options).table


def alarm(rng, seed, world, **options):
    return (search(visitors(rng, **world), seed, **options)["p"] < 0.05).any()


def alarm_on_edges(rng, seed, directed):
    """Read both ways, the phones' steps do go elsewhere, so only the directed table is searched by device."""
    steps = visitors(rng, elsewhere=True).steps
    counts = steps.groupby(["source", "target", "device", "country"], as_index=False)["count"].sum()
    network = tw.read_edges(counts, source="source", target="target", count="count", directed=directed)
    return (search(network, seed, ["country"] + ["device"] * directed)["p"] < 0.05).any()


def found_first(rng, seed, world):
    best = search(visitors(rng, trails=2000, planted=0.5, **world), seed).iloc[0]
    return best["subgroup"] == PLANTED and best["p"] < 0.05


def chooses(rng, seed, best, world):
    return tw.select_order(world(rng), 4, permutations=3 * PERMUTATIONS, seed=seed).best == best


def passes(rng, seed, world):
    """With the default permutations, which on large data stand for a normal approximation."""
    return tw.select_order(world(rng), 2, seed=seed).table["p"][1] < 0.05


def false_alarms():
    for name, world in WORLDS.items():
        yield Check(name, partial(alarm, world=world), 1000)
    for column in ("position", "length", "first"):
        yield Check(
            f"phones stay longer, trails differ, `{column}` alone",
            partial(alarm, world=LONGER, by=column),
            2000,
        )
    strong = partial(alarm, world={**LONGER, "habit": 0.8}, by=["position", "length"])
    yield Check("phones stay longer, habits of 80%, `position` and `length`", strong, 1000)
    believing = partial(alarm, world=DIFFER, by=["device", "length"], hypothesis="uniform()")
    yield Check("trails differ, `device` and `length`, against `uniform()`", believing, 1000)
    yield Check("the same with `follow=True`", partial(believing, follow=True), 1000)
    usual = partial(alarm, world=DIFFER, by=["device", "country"], permutations=199)
    yield Check("trails differ, `device` and `country`, 199 permutations", usual, 1000)
    yield Check("edge table, phones start elsewhere", partial(alarm_on_edges, directed=True), 1000)
    yield Check("undirected edge table, `country` alone", partial(alarm_on_edges, directed=False), 1000)


def memories():
    for name, site in SITES.items():
        for order in (1, 2, 3):
            world = partial(remembering, order=order, trails=5000, **site)
            yield Check(f"order {order}, {name}", partial(chooses, best=order, world=world), 200)
        for back, best in ((0.0, 1), (0.3, 2)):
            world = partial(returning, back=back, trails=5000, **site)
            yield Check(f"{back:.0%} step back, {name}", partial(chooses, best=best, world=world), 200)


def thin_first_orders():
    for name, site in (SITES | {"60 nodes": {"nodes": 60}}).items():
        for rows, evenness in {"uneven": 1.0, "even": 1000.0}.items():
            world = partial(remembering, order=1, trails=100, evenness=evenness, **site)
            yield Check(f"{name}, {rows} chances", partial(chooses, best=1, world=world), 1000)


def large_first_orders():
    chain = partial(remembering, order=1, trails=80_000, nodes=5000, degree=20)
    yield Check("5,000 linked nodes", partial(passes, world=chain), 400)
    hubs = partial(returning, back=0, trails=80_000, nodes=20_000, degree=6)
    yield Check("20,000 nodes with hubs", partial(passes, world=hubs), 400)


PLANTINGS = [Check(name, partial(found_first, world=world), 200) for name, world in WORLDS.items()]
TABLES = {
    "alarms": Table("No subgroup: some p is below 0.05", 0, 0.06, list(false_alarms())),
    "planted": Table("The planted subgroup is first, with p below 0.05", 0.95, 1, PLANTINGS),
    "orders": Table("50,000 steps: `best` is the true order", 0.94, 1, list(memories())),
    "thin": Table("1,000 steps of order 1: `best` is 1", 0.94, 1, list(thin_first_orders())),
    "large": Table("800,000 steps of order 1: `p` is below 0.05", 0, 0.06, list(large_first_orders())),
}

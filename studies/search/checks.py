"""Each check is a trial that comes out true, false or None, and the range in which its rate should lie."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import trailwise as tw
from studies.search.worlds import remembering, returning, shoppers, visitors
from trailwise.core.runtime import working

BY = ["device", "country", "age", "time", "position", "length"]
PLANTED = "device = 'phone' AND country = 'a'"
SHOP_BY = ["device", "hour", "coin", "position"]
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
    """Phones that stay longer do leave less often, so exits are searched only if the device is not."""
    ends = not (world.get("longer") and "by" not in options)
    return (search(visitors(rng, **world), seed, ends=ends, **options)["p"] < 0.05).any()


def alarm_in_shop(rng, seed, by=SHOP_BY, **world):
    return (search(shoppers(rng, **world), seed, by)["p"] < 0.05).any()


def alarm_on_counted_paths(rng, seed, by):
    """Short trails on 3 nodes, of which the same ones are one row with a count."""
    visits, lengths = rng.choice(list("abc"), (60_000, 4), p=[0.6, 0.3, 0.1]), rng.geometric(0.2, 60_000)
    paths = [" ".join(own[: length + 1]) for own, length in zip(visits.tolist(), lengths, strict=True)]
    table = pd.DataFrame({"path": paths, "device": rng.choice(["phone", "desktop"], len(paths))})
    network = tw.read_paths(table.value_counts().reset_index(), column="path", sep=" ")
    return (search(network, seed, by)["p"] < 0.05).any()


def alarm_on_edges(rng, seed, directed, trails=600):
    """Read both ways, the phones' steps do go elsewhere, so only the directed table is searched by device."""
    steps = visitors(rng, trails=trails, elsewhere=True).steps
    counts = steps.groupby(["source", "target", "device", "country"], as_index=False)["count"].sum()
    network = tw.read_edges(counts, source="source", target="target", count="count", directed=directed)
    return (search(network, seed, ["country"] + ["device"] * directed)["p"] < 0.05).any()


def found_first(rng, seed, world):
    network = visitors(rng, trails=2000, planted=0.5, **world)
    best = search(network, seed, ends=not world.get("longer")).iloc[0]
    return best["subgroup"] == PLANTED and best["p"] < 0.05


def told(rng, seed, words, **world):
    """Whether all that is said of the first subgroup is what was planted; None if it is not clear."""
    best = search(shoppers(rng, **world), seed, SHOP_BY).iloc[0]
    return bool(re.fullmatch(words, best["difference"])) if best["p"] < 0.05 else None


def echoed(rng, seed, world, by):
    return (search(world(rng), seed, by)["p"] < 0.05).sum() > 1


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
    yield Check("the same with large counts", partial(alarm_on_edges, directed=False, trails=10_000), 500)
    yield Check("counted paths, `device`", partial(alarm_on_counted_paths, by="device"), 500)
    yield Check("counted paths, `position`", partial(alarm_on_counted_paths, by="position"), 500)
    yield Check("sessions, users alike", alarm_in_shop, 1000)
    yield Check("sessions, unequal users", partial(alarm_in_shop, unequal=True), 1000)
    yield Check("the same, 30 users", partial(alarm_in_shop, unequal=True, users=30), 1000)
    yield Check("the same, `hour` alone", partial(alarm_in_shop, unequal=True, users=30, by="hour"), 1000)


def differences():
    pays, leaves = r"at node 0, \S+ go on to node 1, [^;]+", r"at node 0, \S+ leave, [^;]+"
    for name, users in {"users alike": {}, "unequal users": {"unequal": True, "users": 1000}}.items():
        yield Check(f"60% more go from 0 to 1, {name}", partial(told, words=pays, pay=0.6, **users), 200)
        yield Check(f"70% leave at 0, not 20%, {name}", partial(told, words=leaves, leave=0.5, **users), 200)
        anywhere = partial(
            told, words=r"\S+ of visits end the trail, [^;]+", leave=0.15, everywhere=True, **users
        )
        yield Check(f"35% leave everywhere, not 20%, {name}", anywhere, 200)


def echoes():
    for name in ("trails alike", "trails differ"):
        world = partial(visitors, trails=2000, planted=0.5, **WORLDS[name])
        yield Check(name, partial(echoed, world=world, by=BY), 200)
    yield Check("70% leave at 0", partial(echoed, world=partial(shoppers, leave=0.5), by=SHOP_BY), 500)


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
    "words": Table("A subgroup is clear: `difference` names what was planted", 0.9, 1, list(differences())),
    "echoes": Table("One planted subgroup: a second has p below 0.05", 0, 0.06, list(echoes())),
    "orders": Table("50,000 steps: `best` is the true order", 0.94, 1, list(memories())),
    "thin": Table("1,000 steps of order 1: `best` is 1", 0.94, 1, list(thin_first_orders())),
    "large": Table("800,000 steps of order 1: `p` is below 0.05", 0, 0.06, list(large_first_orders())),
}

"""What the study measures. Each check gives one row of a table, from one setting."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

import trailwise as tw
from studies.calibrate.worlds import IDEAS, World, contacts, hidden, matrix, memberships, only_seen, trails
from trailwise.methods.adherence.measure import measure
from trailwise.methods.blocks import OneBlock
from trailwise.methods.specification import Specification
from trailwise.stats.intervals import differences

SHARES = (0, 0.25, 0.5, 0.75, 1)
_PRECISION = 0.003  # the standard error sought for a bias
_WORDS = {trails: "{:,} trails", contacts: "contacts, {} a node", memberships: "{:,} groups"}
_WORDS |= {matrix: "matrix, {:,} a row"}


@dataclass(frozen=True)
class Data:
    world: World
    idea: str
    count: int
    share: float = 0.5
    unequal: bool = False
    maker: object = trails

    def __call__(self, rng, share=None):
        shares = {self.idea: self.share if share is None else share}
        return self.maker(rng, self.world, shares, self.count, unequal=self.unequal)

    def __str__(self):
        return _WORDS[self.maker].format(self.count) + ", unequal" * self.unequal

    @property
    def named(self):
        return self.idea + f" of {self.world.kinds:,}" * (self.idea == "same")

    @property
    def row(self):
        return {"graph": str(self.world), "data": str(self), "hypothesis": self.named}


def free(nodes, links):
    return World("scale-free", nodes, links)


def random(nodes, links):
    return World("random", nodes, links)


def none(nodes, kinds=5):
    return World("none", nodes, kinds=kinds)


def measured(network, idea, detailed=False):
    """What `adherence` and `compare` compute under their defaults, without the cost of making tables."""
    specification = Specification.of(OneBlock(network), "auto", tw.uniform(), "auto", None)
    return measure(specification, {idea: IDEAS[idea]}, detailed=detailed)[idea]


def estimated(network, idea):
    return measured(network, idea).estimate


def covering(low, high, truth):
    """The share of the intervals that hold the truth, among those that are given."""
    given = ~np.isnan(low)
    return np.mean((low[given] <= truth + 1e-9) & (truth - 1e-9 <= high[given])) if given.any() else np.nan


def declared(networks, idea):
    """Whether any pair differs at p < 0.05; NaN if none could be tested."""
    p = differences([estimated(network, idea) for network in networks], ["alike"] * len(networks))["p"]
    return np.nan if np.isnan(p).all() else (p < 0.05).any()


SETTINGS = [
    Data(free(50, 6), "hubs", 2500, 0.5),
    Data(free(200, 10), "hubs", 30, 0.5),
    Data(free(200, 10), "hubs", 30, 0.5, True),
    Data(free(200, 10), "hubs", 30, 0, True),
    Data(free(1000, 4), "hubs", 1000, 0.25, True),
    Data(free(500, 50), "hubs", 50, 1),
    Data(free(10_000, 4), "hubs", 500, 0.75),
    Data(free(1000, 10), "same", 50, 0.25, True),
    Data(free(1000, 10), "near", 200, 0.75, True),
    Data(free(200, 20), "even", 30, 0.9, True),
    Data(random(50, 3), "large", 30, 0),
    Data(random(1000, 3), "near", 50, 0.5),
    Data(random(200, 50), "near", 30, 0.25, True),
    Data(random(200, 50), "same", 400, 0, True),
    Data(random(10_000, 3), "same", 500, 0.5, True),
    Data(none(50), "near", 30, 0.5, True),
    Data(none(100), "near", 500, 1),
    Data(none(50), "same", 30, 1, True),
    Data(none(200, 40), "same", 30, 0),
    Data(none(200, 40), "same", 30, 0.1, True),
    Data(none(1000), "even", 100, 0.5, True),
    Data(none(1000), "large", 30, 0.75, True),
    Data(none(10_000), "large", 500, 0.25),
    Data(none(30), "same", 10, 0.5, False, contacts),
    Data(none(30), "same", 10, 0.5, True, contacts),
    Data(none(40), "same", 300, 0.5, True, contacts),
    Data(none(200), "same", 10, 0.75, True, contacts),
    Data(none(100), "same", 20, 0, True, contacts),
    Data(none(200), "same", 30, 0.5, True, memberships),
    Data(none(1000, 20), "same", 300, 0.75, True, memberships),
    Data(none(30), "large", 100_000, 0.5, False, matrix),
    Data(none(30), "same", 100_000, 0.25, True, matrix),
    Data(none(50), "near", 10_000, 0.75, True, matrix),
]
FEW_UNITS = [
    Data(free(200, 10), "hubs", 5, 0.5),
    Data(free(200, 10), "hubs", 5, 0.5, True),
    Data(none(200), "same", 10, 0.25, True),
    Data(none(10), "same", 10, 0.5, True, contacts),
    Data(none(6), "large", 100_000, 0.5, True, matrix),
]


def intervals(rng, repeats, data):
    """Coverage at the setting's own share, and the largest bias over five shares."""
    found = [estimated(data(rng), data.idea) for _ in range(repeats)]
    value, low, high, weight = np.array(
        [(e.value, e.low, e.high, e.jackknife.denominator) for e in found if e]
    ).T
    # Walkers of unequal loyalty stand on different nodes, so their population's adherence is not quite their
    # mean share. It is that of all repeats together.
    truth = np.average(value, weights=weight) if data.unequal else data.share
    favoured = np.mean(
        [tw.adherence(data(rng), IDEAS[data.idea], adjust=False).table["observed"][0] for _ in range(20)]
    )

    def bias(share):
        values = list(value) if share == data.share else []
        while len(values) < 40 or (
            np.var(values) > len(values) * _PRECISION**2 and len(values) < repeats // 2
        ):
            values += [e.value for _ in range(40) if (e := estimated(data(rng, share), data.idea))]
        return np.mean(values) - share

    figures = {
        "share": data.share,
        "favoured": favoured,
        "coverage": covering(low, high, truth),
        "of the share": covering(low, high, data.share),
        "given": np.isfinite(low).sum() / repeats,
    }
    return data.row | figures | {"bias": max(map(bias, SHARES), key=abs)}


ONE_BEHAVIOUR = {
    "hubs": [
        (free(200, 4), 50),
        (free(200, 20), 2),
        (free(1000, 4), 2),
        (free(1000, 50), 10),
        (free(10_000, 10), 0.5),
    ],
    "same": [
        (random(200, 5), 50),
        (random(1000, 50), 2),
        (free(200, 20), 5),
        (free(1000, 6), 1),
        (free(5000, 10), 0.5),
    ],
    "near": [(none(50), 50), (none(100), 5), (none(200), 1), (none(500), 10), (none(1000), 2)],
}


def spread(rng, repeats, idea):
    """The means of `compare` over networks that differ in all but behaviour, at shares 0, 0.5 and 1."""
    makers = [Data(world, idea, round(walks * world.nodes)) for world, walks in ONE_BEHAVIOUR[idea]]

    def means(share, tries):
        tables = [
            tw.compare(
                [data(rng, share) for data in makers], IDEAS[idea], runs=100, adjust=False, seed=seed
            ).table
            for seed in range(tries)
        ]
        return np.mean([table[["adherence", "score"]].to_numpy() for table in tables], axis=0)

    tries = max(2, repeats // 100)
    start, middle, end = means(0, max(2, tries // 5)), means(0.5, tries), means(1, max(2, tries // 5))
    scaled = (middle - start.mean(axis=0)) / (end - start).mean(axis=0)
    adherence, score = np.ptp(scaled, axis=0)
    return {
        "hypothesis": idea,
        "adherence": adherence,
        "score": score,
        "ratio": adherence / score,
        "points": scaled,
    }


def _apart(rng, *data):
    return [one(rng) for one in data]


def _by_trail(rng, data):
    network = data(rng)
    small = network.stored_steps.parts[0].column("trail").to_numpy() < data.count // 20
    return network.where(small), network.where(~small)


def _by_step(rng, data):
    network = data(rng)
    small = rng.random(network.stored_steps.size) < 0.05
    return network.where(small), network.where(~small)


def _halves(rng, data):
    network = data(rng)
    late = network.stored_steps.parts[0].column("late").to_numpy(zero_copy_only=False)
    return network.where(late), network.where(~late)


def _files(rng, *data):
    return [only_seen(one(rng)) for one in data]


def _one_hidden(rng, data, share):
    return data(rng), hidden(rng, data(rng), share)


_FEW = Data(free(200, 10), "hubs", 30, 0.5, True)
_MANY = Data(none(200), "same", 600, 0.25, True)
_MEETINGS = Data(none(50), "same", 10, 0.5, True, contacts)
ALIKE = {
    "two sets of 30 unequal trails": (_apart, _FEW, _FEW),
    "four sets of 100 trails, any of the six pairs": (_apart, *[Data(none(100), "even", 100)] * 4),
    "600 unequal trails, split 5/95 by trail": (_by_trail, _MANY),
    "600 unequal trails, split 5/95 by step": (_by_step, _MANY),
    "the two halves of 30 unequal trails": (_halves, _FEW),
    "the two halves of 600 unequal trails": (_halves, _MANY),
    "50 trails on 1,000 nodes beside 1,000 on 50, with links": (
        _apart,
        Data(free(1000, 10), "hubs", 50),
        Data(free(50, 6), "hubs", 1000),
    ),
    "150 trails beside 1,000, on 200 nodes without links or a node table": (
        _files,
        Data(none(200), "even", 150),
        Data(none(200), "even", 1000),
    ),
    "two periods of the same contacts": (_halves, _MEETINGS),
    "two matrices of large counts": (_apart, *[Data(none(30), "same", 100_000, 0.25, True, matrix)] * 2),
    "all attributes beside a tenth, on 1,000 nodes": (_one_hidden, Data(none(1000), "same", 2000), 0.9),
    "all attributes beside 70%, with 10 links a node": (_one_hidden, Data(free(1000, 10), "same", 500), 0.3),
}


def false_alarms(rng, repeats, name):
    make, *data = ALIKE[name]
    found = np.array([declared(make(rng, *data), data[0].idea) for _ in range(repeats)], float)
    return {"networks": name, "tested": np.mean(~np.isnan(found)), "declared": np.nanmean(found)}


def power(rng, repeats, world):
    data = Data(world, "even", 500)
    found = [declared([data(rng, 0.5), data(rng, 0.6)], "even") for _ in range(repeats)]
    return {"graph": str(world), "declared": np.mean(found)}


THIN = [
    Data(none(nodes, kinds), idea, round(nodes * steps / 8), share)
    for nodes, kinds, idea, share in [
        (200, 5, "even", 0.5),
        (2000, 5, "even", 0.5),
        (2000, 5, "large", 0.75),
        (2000, 5, "same", 0.5),
        (2000, 1000, "same", 0.5),
        (200, 5, "near", 0.5),
    ]
    for steps in (0.2, 0.9, 3.2, 10)
]


def thin(rng, repeats, data):
    """Without links or a node table: what is shown, beside what taking the nodes seen as all would give."""
    networks = [only_seen(data(rng)) for _ in range(max(20, repeats // 25))]
    shown = [e.value for network in networks if (e := estimated(network, data.idea))]
    unguarded = [e.value for n in networks if (e := estimated(replace(n, complete=True), data.idea))]
    return {
        "nodes": data.world.nodes,
        "hypothesis": data.named,
        "steps a node": 8 * data.count / data.world.nodes,
        "unguarded": np.mean(unguarded) - data.share,
        "withheld": 1 - len(shown) / len(networks),
        "bias": np.mean(shown) - data.share if shown else np.nan,
    }


HIDDEN = [
    (Data(world, idea, 2000), share)
    for world, idea in [
        (none(1000), "same"),
        (none(1000), "large"),
        (none(1000, 200), "same"),
        (free(1000, 10), "same"),
        (free(1000, 10), "near"),
        (random(1000, 4), "same"),
    ]
    for share in (0.1, 0.5, 0.9)
]


def missing(rng, repeats, setting):
    """With attributes hidden at random: what is shown, beside what the known steps alone would give."""
    data, share = setting
    found, tries = [], max(20, repeats // 10)
    for _ in range(tries):
        with suppress(tw.TrailwiseError):  # no known step had a favoured target: withheld too
            found.append(measured(hidden(rng, data(rng), share), data.idea, True))
    observed, chance, predicted = (
        np.array([m.details[name] for m in found]) for name in ("observed", "chance", "predicted")
    )
    value, low, high = np.array([list(m.columns.values()) for m in found]).T
    shown, defined = value[~np.isnan(value)], predicted > chance
    return {
        "graph": str(data.world),
        "hypothesis": data.named,
        "hidden": share,
        "unguarded": np.mean((observed - chance)[defined] / (predicted - chance)[defined]) - data.share,
        "withheld": 1 - len(shown) / tries,
        "bias": shown.mean() - data.share if len(shown) else np.nan,
        "coverage": covering(low, high, data.share),
    }


LEANS = (-1, -0.5, -0.25, 0, 0.25, 0.5, 1)


def misfit(rng, repeats, world):
    """The misfit of uniform(), and its score, as walkers go from all even (-1) to all odd (1)."""

    def once(seed):
        walked = [trails(rng, world, {"odd" if x > 0 else "even": abs(x)}, 5 * world.nodes) for x in LEANS]
        scores = tw.compare(walked, "uniform()", runs=100, adjust=False, seed=seed).table["score"]
        return [tw.adherence(network, "uniform()").table["misfit"][0] for network in walked], scores

    misfits, scores = np.mean([once(seed) for seed in range(max(2, repeats // 250))], axis=0)
    return {"graph": str(world), "misfit": misfits, "score": scores}


MIXTURES = [
    (free(1000, 20), {"hubs": 0.3, "same": 0.2, "near": 0.4}, 2500, False),
    (free(200, 10), {"hubs": 0.5, "same": 0.5, "near": 0}, 2500, False),
    (random(1000, 10), {"large": 0.1, "same": 0.6, "near": 0.1}, 2500, False),
    (none(200), {"large": 0.25, "same": 0.25, "near": 0.25}, 2500, False),
    (none(200), {"large": 0.2, "same": 0.1, "near": 0.3}, 30, True),
]


def mixture(rng, repeats, setting):
    world, shares, count, unequal = setting
    truth, ideas = np.append(list(shares.values()), 1 - sum(shares.values())), {n: IDEAS[n] for n in shares}
    tables = [
        tw.explain(trails(rng, world, shares, count, unequal=unequal), ideas).table
        for _ in range(max(20, repeats // 5))
    ]
    share, low, high = (
        np.array([t[column] for t in tables]) for column in ("share", "share_low", "share_high")
    )
    errors = np.abs(share - truth)[:, :-1].max(axis=1)
    return {
        "graph": str(world),
        "data": str(Data(world, "", count, unequal=unequal)),
        "shares": ", ".join(f"{name} {value:g}" for name, value in shares.items()),
        "bias": max(share.mean(axis=0) - truth, key=abs),
        "error": errors.max(),
        "coverage": min(map(covering, low.T, high.T, truth)),
    }

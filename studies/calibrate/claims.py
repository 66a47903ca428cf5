"""Worlds in which `rank`, `select_order`, `find_subgroups` or the default unit could claim what is false.

Each trial makes its data from dense matrices of its own, calls a verb, and reads its verdict.
"""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

import trailwise as tw

SHARE_OF_REPEATS = 0.04
SIZES = {"30 nodes, 1,500 steps": (30, 150), "80 nodes, 6,400 steps": (80, 640)}
LENGTH, KM_A_DEGREE = 10, 111.195
IDLE = {"idle": "same(colour)", "idle target": "toward(rating)"}
IDEAS = {"topic": "same(topic)", "near": "near(lat, lon, km=1)", **IDLE}
PARITY = {"even": "toward(parity, 0)", "odd": "toward(parity, 1)"}


@dataclass(frozen=True)
class Site:
    """Nodes in a square of 5 km, with all others as possible targets, or with links that favour hubs."""

    rng: np.random.Generator
    nodes: pd.DataFrame
    possible: np.ndarray
    trails: int

    @classmethod
    def of(cls, rng, size, linked=False):
        n, trails = SIZES[size]
        nodes = pd.DataFrame({"id": range(n), "parity": np.arange(n) % 2, "rating": rng.lognormal(size=n)})
        nodes = nodes.assign(topic=rng.permutation(n) % 5, colour=rng.permutation(n) % 4)
        nodes[["lat", "lon"]] = rng.random((n, 2)) * 5 / KM_A_DEGREE
        possible = np.ones((n, n), bool)
        if linked:
            possible = rng.random((n, n)) < 1.5 / np.sqrt(1 + rng.permutation(n)) * 6 / n**0.75
            possible |= possible.T | np.roll(np.eye(n, dtype=bool), 1, 1)
        return cls(rng, nodes, possible & ~np.eye(n, dtype=bool), trails)

    def chances(self, weights=1.0):
        """Normalised over the possible targets; uniform in a row without weight."""
        weights = weights * self.possible
        weights = np.where(weights.any(axis=-1, keepdims=True), weights, self.possible)
        return weights / weights.sum(axis=-1, keepdims=True)

    def same(self, name):
        values = self.nodes[name].to_numpy()
        return values[:, None] == values

    @property
    def km(self):
        places = self.nodes[["lat", "lon"]].to_numpy() * KM_A_DEGREE
        return np.linalg.norm(places[:, None] - places, axis=2)

    def share(self, share, weights, otherwise=1.0):
        return share * self.chances(weights) + (1 - share) * self.chances(otherwise)

    def noisy(self, chances, concentration):
        return self.chances(self.rng.gamma(concentration * chances + 1e-9))

    def log(self, chains, kinds=None, back=0.0):
        """A row a visit. Trail t follows `chains[kinds[t]]`, but steps back with the chance `back`."""
        kinds = np.zeros(self.trails, int) if kinds is None else kinds
        bounds = np.reshape(chains, (-1, *self.possible.shape)).cumsum(axis=-1)[..., :-1]
        visits = [self.rng.integers(len(self.nodes), size=len(kinds))]
        for step in range(LENGTH):
            onward = (bounds[kinds, visits[-1]] < self.rng.random((len(kinds), 1))).sum(axis=1)
            visits.append(
                np.where(self.rng.random(len(kinds)) < back, visits[-2], onward) if step else onward
            )
        trail, place = np.indices((len(kinds), LENGTH + 1)).reshape(2, -1)
        columns = {"trail": trail, "page": np.ravel(visits, "F"), "time": 3600 * trail + place}
        return pd.DataFrame(columns | {"kind": kinds[trail]})

    def attach(self, network):
        network = network.with_nodes(self.nodes, complete=True)
        everywhere = self.possible.sum() == len(self.nodes) * (len(self.nodes) - 1)
        return network if everywhere else network.with_links(pd.DataFrame(np.argwhere(self.possible)))

    def walk(self, chains, kinds=None, back=0.0):
        return self.attach(tw.read_events(self.log(chains, kinds, back), trail="trail", node="page"))

    def users(self, effect=0.0):
        """Sessions of 40 users, unequal in size and in loyalty to topic. The device adds `effect` to that."""
        phone = self.rng.permutation(40) % 2
        loyalty = (1 - effect) * self.rng.beta(1, 2, 40) + effect * phone
        sizes = self.rng.lognormal(sigma=0.7, size=40)
        kinds = self.rng.choice(40, self.trails, p=sizes / sizes.sum())
        log = self.log([self.share(share, self.same("topic")) for share in loyalty], kinds)
        log = log.assign(user=log["kind"], device=np.array(["desktop", "phone"])[phone[log["kind"]]])
        sessions = log[["user", "page", "time", "device"]]
        return self.attach(tw.read_events(sessions, trail="user", node="page", time="time", gap=60))


def claimed(network, hypotheses):
    """The hypotheses that the verdict of `rank` puts forward."""
    headline = tw.rank(network, hypotheses).verdict.splitlines()[0]
    outright = r"^(.+) explains the steps|winner: (.+) beats chance"
    found = re.search(outright + r"|beyond popularity is (.+)\.|chance, (.+) is best\.", headline)
    return (
        set()
        if not found or headline.startswith("No hypothesis")
        else {name.strip('"') for name in found.groups() if name}
    )


def devices_differ(site, edges=False, effect=0.0):
    network = site.users(effect)
    if edges:
        network = site.attach(tw.read_edges(network.steps[["source", "target", "user", "device"]]))
    return tw.compare(network.split("device"), "same(topic)", runs=1).pairs["p"][0] < 0.05


def has_subgroup(network):
    return (tw.find_subgroups(network, "device", permutations=20).table["p"] < 0.05).any()


def subgroup_of_users(site, effect=0.0):
    return has_subgroup(site.users(effect))


def subgroup_of_edges(site):
    steps = site.walk(site.noisy(site.chances(), 20)).steps
    steps["device"] = site.rng.choice(["phone", "desktop"], site.trails)[steps["trail"]]
    return has_subgroup(tw.read_edges(steps[["source", "target", "device"]], directed=False))


def popular(site, share=0.0):
    """One topic and the centre are popular, on top of each node's own luck."""
    centre = np.exp(-site.km.mean(axis=0))
    popularity = site.rng.lognormal(size=len(centre)) * centre * np.where(site.nodes["topic"] == 0, 5, 1)
    found = claimed(site.walk(site.share(share, site.same("topic") * popularity, popularity)), IDEAS)
    return found == {"topic"} if share else bool(found)


def follows(site, share, idea):
    """A share of the steps follows the idea. With none, any claim is false."""
    weights = {"topic": site.same("topic"), "hubs": (site.possible.sum(0) + site.possible.sum(1)) * 1.0}
    weights["even"] = site.nodes["parity"].to_numpy() == 0
    ideas = IDEAS | PARITY | ({"hubs": "toward(degree)"} if idea == "hubs" else {})
    found = claimed(site.walk(site.share(share, weights[idea])), ideas)
    return found == {idea} if share else bool(found)


def decay(site):
    network = site.walk(site.noisy(site.chances(np.exp(-((site.km / 0.75) ** 2) / 2)), 20))
    return claimed(network, {km: tw.near("lat", "lon", km) for km in (0.3, 0.5, 0.75, 1.2, 2)}) == {"0.75"}


def proxy(site):
    network = site.walk(site.share(0.6, site.same("topic")))
    known = site.nodes["topic"].where(site.rng.permutation(len(site.nodes)) >= 0.3 * len(site.nodes))
    network = network.with_nodes(site.nodes[["id"]].assign(cause=known, coarse=site.nodes["topic"] // 2))
    return claimed(network, {"cause": "same(cause)", "proxy": "same(coarse)", **IDLE}) == {"cause"}


def reloads(site):
    return bool(
        claimed(site.walk(0.09 * np.eye(len(site.nodes)) + 0.91 * site.chances()), IDEAS) - {"self_loop()"}
    )


def memberships(site, soft, real=False):
    """Each trail keeps to the topic or to the colour. Its membership tells which only if it is `real`."""
    chance = site.rng.beta(0.5, 0.5, site.trails)
    kinds = (site.rng.random(site.trails) < (chance if real else 0.5)).astype(int)
    network = site.walk([site.share(0.8, site.same(name)) for name in ("topic", "colour")], kinds)
    second = chance[network.steps["trail"]]
    groups = np.column_stack([1 - second, second]) if soft else (second > 0.5).astype(int)
    parts = {0: "same(topic)", 1: "same(colour)"}
    return "mixed" in claimed(
        network, {"mixed": tw.mixed(groups, parts), "topic": parts[0], "colour": parts[1]}
    )


def by_own_target(site):
    network, by = site.walk(site.chances()), "source_topic = target_topic"
    cheat = tw.mixed(by, {True: "same(topic)", False: "different(topic)"})
    verdict = tw.compare(network.split(by), "same(topic)", runs=1).verdict
    return "mixed" in claimed(network, {"mixed": cheat, **IDLE}) or not verdict.startswith("No verdict")


def order_says(site, words, devices=2, back=0.0):
    """Each device follows a first-order chain of its own."""
    chains = [site.noisy(site.chances(), 3) for _ in range(devices)]
    network = site.walk(chains, site.rng.integers(devices, size=site.trails), back)
    return bool(re.search(words, tw.select_order(network, permutations=60).verdict))


def order_of_users_says(site, words):
    """As `order_says`, but each of 40 users has several sessions."""
    users = site.rng.integers(40, size=site.trails)
    log = site.log([site.noisy(site.chances(), 3) for _ in range(2)], users % 2)
    network = tw.read_events(log.assign(user=users[log["trail"]]), trail="trail", node="page")
    return bool(re.search(words, tw.select_order(network, permutations=60).verdict))


MEMORY = "depends on the last|There is memory"
LONGER = r"\(order 2: |order 2 predicts better"
# The truth, what the verdict says, the trial, and whether the nodes have links.
FALSE = [
    ("users differ, devices do not; sessions", "a difference", devices_differ, False),
    ("the same, as edges with a `user`", "a difference", partial(devices_differ, edges=True), False),
    ("users differ, devices do not; sessions", "a subgroup", subgroup_of_users, False),
    ("undirected edges cut from trails", "a subgroup", subgroup_of_edges, False),
    ("popularity alone", "any idea wins", popular, False),
    ("popularity alone, within links", "any idea wins", popular, True),
    (
        "unbiased walkers, within links",
        "hubs, even, odd or another wins",
        partial(follows, share=0, idea="hubs"),
        True,
    ),
    ("9% reloads, else uniform", "any idea wins", reloads, False),
    ("memberships mean nothing", "`mixed` wins", partial(memberships, soft=True), False),
    ("groups mean nothing", "`mixed` wins", partial(memberships, soft=False), False),
    ("groups or parts by the own target", "`mixed` wins, or a verdict", by_own_target, False),
    ("two devices without memory", "memory", partial(order_says, words=MEMORY), False),
    ("the same, with users", "memory", partial(order_of_users_says, words=MEMORY), False),
]
TRUE = [
    ("10% keep to the topic", "topic wins", partial(follows, share=0.1, idea="topic"), False),
    ("25% go to even nodes", "even wins", partial(follows, share=0.25, idea="even"), False),
    ("60% go to hubs", "hubs win", partial(follows, share=0.6, idea="hubs"), True),
    ("popularity, and 15% keep to the topic", "topic wins", partial(popular, share=0.15), False),
    ("a decay of 0.75 km, noise by row", "0.75 km wins", decay, False),
    ("the cause lacks 30% of its values", "the cause wins", proxy, False),
    ("memberships are real", "`mixed` wins", partial(memberships, soft=True, real=True), False),
    ("phones keep to the topic 0.4 more", "a difference", partial(devices_differ, effect=0.4), False),
    ("phones keep to the topic 0.4 more", "a subgroup", partial(subgroup_of_users, effect=0.4), False),
    (
        "two devices without memory, with users",
        "a mix",
        partial(order_of_users_says, words="are a mix"),
        False,
    ),
    ("two devices, and 20% step back", "memory", partial(order_says, words=MEMORY, back=0.2), True),
    (
        "10% step back",
        "order 2 predicts better",
        partial(order_says, words=LONGER, devices=1, back=0.1),
        True,
    ),
]


def rates(rng, repeats, world, share=SHARE_OF_REPEATS):
    """How often the verdict says it, at each size."""
    truth, said, trial, linked = world
    runs = max(1, round(repeats * share))
    by_size = {size: np.mean([trial(Site.of(rng, size, linked)) for _ in range(runs)]) for size in SIZES}
    return {"truth": truth, "the verdict says": said, **by_size}

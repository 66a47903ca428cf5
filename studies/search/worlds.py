"""Simulated trails whose truth is known.

`trailwise.simulate` makes those it can. Longer memories, and trails with their own habits, are walked here.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import trailwise as tw
from trailwise import simulate


@dataclass(frozen=True)
class Site:
    """Node i leads to `targets[i]`. With as many as there are nodes, there are no links."""

    targets: np.ndarray
    rng: np.random.Generator

    @classmethod
    def of(cls, rng, nodes, degree=None):
        """Links run both ways, around a ring with random chords."""
        if degree is None:
            return cls(np.tile(np.arange(nodes), (nodes, 1)), rng)
        hops = np.append(1, rng.choice(np.arange(2, nodes // 2), degree // 2 - 1, replace=False))
        return cls((np.arange(nodes)[:, None] + np.append(hops, -hops)) % nodes, rng)

    def chain(self, order=1, evenness=1.0):
        """Chances by the last node, and by the way taken into it and into those before it."""
        nodes, degree = self.targets.shape
        return self.rng.dirichlet(np.full(degree, evenness), (nodes, *[degree] * (order - 1)))

    def pick(self, chances):
        return (chances.cumsum(-1)[..., :-1] < self.rng.random((*chances.shape[:-1], 1))).sum(-1)

    def network(self, visits, lengths, **columns):
        """Row t of `visits`, cut to `lengths[t]` steps, with a value a trail or a visit in each column."""
        trail, place = np.nonzero(np.arange(visits.shape[1]) <= lengths[:, None])
        table = {name: x[trail] if x.ndim == 1 else x[trail, place] for name, x in columns.items()}
        table |= {"trail": trail, "node": visits[trail, place]}
        network = tw.read_events(pd.DataFrame(table), trail="trail", node="node")
        nodes, degree = self.targets.shape
        links = pd.DataFrame({"source": np.arange(nodes).repeat(degree), "target": self.targets.ravel()})
        return network if degree == nodes else network.with_links(links)


def remembering(rng, order, *, nodes, degree=None, trails, length=10, evenness=1.0):
    """Trails of the given order. Each context draws its chances from a Dirichlet of this `evenness`."""
    site = Site.of(rng, nodes, degree)
    chain, visits = site.chain(order, evenness), np.empty((trails, length + 1), int)
    visits[:, 0] = rng.integers(nodes, size=trails)
    ways = list(rng.integers(site.targets.shape[1], size=(order - 1, trails)))
    for step in range(length):
        here = visits[:, step]
        way = site.pick(chain[here, *ways])
        visits[:, step + 1] = site.targets[here, way]
        ways = [way if degree else here, *ways][: order - 1]
    return site.network(visits, np.full(trails, length))


def returning(rng, back, *, nodes, degree=None, trails, length=10):
    """A share `back` of the steps returns. The rest go to hubs on a scale-free graph, or follow a chain."""
    seed = int(rng.integers(1 << 31))
    if degree:
        graph, onward = simulate.barabasi_albert(nodes, degree // 2, seed=seed), tw.toward("degree")
    else:
        graph, onward = simulate.nodes(nodes), tw.from_matrix(Site.of(rng, nodes).chain())
    habit = back * tw.back() + (1 - back) * onward if back else onward
    return simulate.walk(graph, habit, walks=trails, visits=length + 1, seed=seed)


def visitors(
    rng, *, nodes=20, degree=None, trails=600, planted=0.0, habit=0.0, elsewhere=False, longer=False
):
    """Trails with a device, a country, an age and a time, of which only one thing may matter.

    Args:
        planted: The share of steps that follow another chain, for `device = 'phone' AND country = 'a'`.
        habit: The share of steps that go to the trail's own favourite target of that node.
        elsewhere: Phones start at two nodes, and the others anywhere.
        longer: Phones' trails are four times as long.
    """
    site = Site.of(rng, nodes, degree)
    device = rng.choice(["phone", "desktop", "tablet"], trails, p=[0.4, 0.4, 0.2])
    country, phone = rng.choice(list("abc"), trails), device == "phone"
    lengths = np.minimum(rng.geometric(1 / np.where(phone & longer, 33, 9)) - 1, 100)
    usual, other, special = site.chain(), site.chain(), phone & (country == "a")
    favourites = site.pick(np.broadcast_to(usual, (trails, *usual.shape))) if habit else None
    visits = np.zeros((trails, lengths.max() + 1), int)
    visits[:, 0] = rng.integers(np.where(phone & elsewhere, 2, nodes))
    for step in range(lengths.max()):
        going = np.flatnonzero(lengths > step)
        here = visits[going, step]
        way = site.pick(usual[here])
        if habit:
            way = np.where(rng.random(len(going)) < habit, favourites[going, here], way)
        way = np.where(special[going] & (rng.random(len(going)) < planted), site.pick(other[here]), way)
        visits[going, step + 1] = site.targets[here, way]
    minutes = rng.integers(100_000, size=(trails, 1)) + np.arange(visits.shape[1])
    time = np.datetime64("2024-01-01T00:00:00") + 60 * minutes
    age = rng.integers(18, 80, trails)
    return site.network(visits, lengths, device=device, country=country, age=age, time=time)


def shoppers(rng, *, users=300, unequal=False, leave=0.0, pay=0.0, everywhere=False):
    """Sessions on 12 nodes, searched by device, hour and a coin that is tossed at each visit.

    Only phones from 18:00 on can differ.

    Args:
        unequal: Users differ in their number of sessions, usual hour, favourite targets and chance to leave.
        leave: What the subgroup adds to the chance of 20% to leave at node 0, or `everywhere`.
        pay: The share of the subgroup's steps from node 0 that go to node 1 whatever the chain says.
    """
    site = Site.of(rng, 12)
    sizes = rng.lognormal(sigma=1.2 * unequal, size=users)
    user = rng.choice(users, 4000, p=sizes / sizes.sum())
    phone = (rng.random(users) < 0.5)[user]
    hour = (rng.integers(8, size=users)[user] + rng.integers(3 if unequal else 8, size=len(user))) % 8 * 3
    usual, special = site.chain(), phone & (hour >= 18)
    favourites = site.pick(np.broadcast_to(usual, (users, *usual.shape)))
    chance = rng.beta(3, 12, users)[user] if unequal else 0.2
    visits, lengths = np.zeros((len(user), 61), int), np.full(len(user), 60)
    visits[:, 0] = rng.integers(12, size=len(user))
    for step in range(60):
        here, (leaving, habit, paying) = visits[:, step], rng.random((3, len(user)))
        leaves = leaving < chance + leave * (special & (everywhere | (here == 0)))
        lengths = np.minimum(lengths, np.where(leaves, step, 60))
        onward = np.where(habit < 0.3 * unequal, favourites[user, here], site.pick(usual[here]))
        visits[:, step + 1] = np.where(special & (here == 0) & (paying < pay), 1, onward)
    columns = {"user": user, "device": np.where(phone, "phone", "desktop"), "hour": hour}
    return site.network(visits, lengths, **columns, coin=rng.random(visits.shape) < 0.5)

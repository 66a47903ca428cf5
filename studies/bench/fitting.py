"""`fit`, with its intervals: beside Poisson regression and a logit, and beside `rank` where no peer can."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

import trailwise as tw
from studies.bench.networks import SEED, counted, described, named, scattered, wikispeedia
from studies.bench.timing import Race, race

IDEAS = {"near": "near(lat, lon)", "same": "same(kind)"}


def terms(nodes, i, j):
    lat, lon = np.radians(nodes[["lat", "lon"]].to_numpy().T)
    half = (
        np.sin((lat[i] - lat[j]) / 2) ** 2
        + np.cos(lat[i]) * np.cos(lat[j]) * np.sin((lon[i] - lon[j]) / 2) ** 2
    )
    kind = nodes["kind"].to_numpy()
    return {"near": -2 * 6371.0088 * np.arcsin(np.sqrt(half)), "same": 1.0 * (kind[i] == kind[j])}


def gravity(rng, nodes, i, j, steps):
    """Counts for these pairs, with sources and targets of very unequal size."""
    x, (leaving, arriving) = terms(nodes, i, j), rng.lognormal(0, 1, (2, len(nodes)))
    weights = np.exp(0.3 * x["near"] + 0.8 * x["same"]) * arriving[j]
    weights *= (leaving / np.maximum(np.bincount(i, weights, len(nodes)), 1e-300))[i]
    return rng.multinomial(steps, weights / weights.sum())


def world(size, steps, links=0):
    """A network, and a function that gives the peers' table of its possible pairs."""
    rng = np.random.default_rng(SEED)
    nodes = described(rng, sparse.eye_array(size)).nodes.reset_index()
    pattern = scattered(rng, size, links) if links else None

    def pairs():
        i, j = pattern.nonzero() if links else np.divmod(np.arange(size**2, dtype=np.int32), size)
        return i[i != j], j[i != j]

    i, j = pairs()
    counts = sparse.csr_array((gravity(rng, nodes, i, j, steps), (i, j)), shape=(size, size))
    counts.eliminate_zeros()

    @cache
    def table():
        i, j = pairs()
        return pd.DataFrame({"i": i, "j": j, "y": counts[i, j], **terms(nodes, i, j)})

    network = named(counts).with_nodes(nodes)
    return (network.with_links(named(pattern)) if links else network), table


def poisson(table, formula):
    import pyfixest

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # on the nodes that no step reaches
        return pyfixest.fepois(f"y ~ {formula} | i + j", table, vcov={"CRV1": "i"}).coef()


def same_estimates(result, estimates):
    return np.allclose(result.table["estimate"], estimates, rtol=0, atol=1e-5)


@race("fit: 1e5 nodes, 2e6 links, 5e6 steps", "pyfixest's `fepois`", 10, 10**5, 5 * 10**6, 2 * 10**6)
@race("fit: 2,000 nodes, all pairs, 1e6 steps", "pyfixest's `fepois`", 20, 2000, 10**6)
def with_popularity(*size):
    network, table = world(*size)
    return Race(
        lambda: tw.fit(network, IDEAS), lambda: poisson(table(), "near + same"), same_estimates, table
    )


@race("fit: Wikispeedia's links, by game", "pyfixest's `fepois`, by source", None, needs_data=True)
def real_links():
    network = wikispeedia()
    network = network.with_nodes(pd.DataFrame({"id": (ids := network.nodes.index), "first": ids.str[0]}))
    links, counts, first = network.links.to_scipy(), network.counts.to_scipy(), ids.str[0].to_numpy()
    i, j = (ends[np.not_equal(*links.nonzero())] for ends in links.nonzero())
    table = pd.DataFrame({"i": i, "j": j, "y": counts[i, j], "same": 1.0 * (first[i] == first[j])})
    return Race(lambda: tw.fit(network, "same(first)"), lambda: poisson(table, "same"), same_estimates)


@race("fit: 300 nodes, 20,000 steps, `popularity=False`", "xlogit", 200)
def without_popularity():
    from xlogit import MultinomialLogit

    network, table = world(300, 20_000)

    @cache
    def long_table():
        """Every step's 299 alternatives."""
        taken = table().loc[table().index.repeat(table()["y"])]
        rows = table().iloc[(taken["i"].to_numpy()[:, None] * 299 + np.arange(299)).ravel()]
        ids, alternatives = np.divmod(np.arange(len(rows)), 299)
        return rows[list(IDEAS)].to_numpy(), rows.index == taken.index.repeat(299), alternatives, ids

    def theirs():
        x, chosen, alternatives, ids = long_table()
        model = MultinomialLogit()
        model.fit(x, chosen, list(IDEAS), alternatives, ids, robust=True, verbose=0)
        return model.coeff_

    return Race(lambda: tw.fit(network, IDEAS, popularity=False), theirs, same_estimates, long_table)


@race("1e5 nodes, all pairs: fit `near`", "rank", 1 / 2, 10**5, ["near(lat, lon, 3, kernel=exponential)"])
@race("1e6 nodes, 1e7 edges: fit `same` and `toward`", "rank", 1 / 30, 10**6, ["same(kind)", "toward(size)"])
def beside_rank(size, ideas):
    rng = np.random.default_rng(SEED)
    network = described(rng, counted(rng, scattered(rng, size, 10 * size)))
    return Race(lambda: tw.fit(network, ideas), lambda: tw.rank(network, ideas))

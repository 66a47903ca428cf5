"""`compare` at 1,000 runs, as a whole call with adherence, beside the plain SciPy version's runs alone."""

import runpy

import numpy as np
import pandas as pd
from scipy import sparse

import trailwise as tw
from studies.bench.networks import SEED, counted, named, scattered, wikispeedia
from studies.bench.timing import DATA, Race, race

RUNS = 1000


def against_baseline(networks, hypothesis, weights, sample, sampler="snowball"):
    """`weights` are the hypothesis's, on each network's possible targets."""
    baseline = runpy.run_path(str(DATA.parent / "baseline.py"))
    beliefs = [baseline["normalise"](w) for w in weights]
    counts = [sparse.csr_array(n.counts.to_scipy() * (w > 0)) for n, w in zip(networks, weights, strict=True)]

    def agree(result, scores):
        error = np.nanstd(scores, axis=0) * np.sqrt(2 / RUNS)
        return (np.abs(result.table["score"] - np.nanmean(scores, axis=0)) <= 4.5 * error + 1e-9).all()

    return Race(
        lambda: tw.compare(
            networks, hypothesis, sample=sample, sampler=sampler, runs=RUNS, adjust=False, seed=SEED
        ),
        lambda: baseline["comptrails"](counts, beliefs, sample, RUNS, SEED, sampler),
        agree,
    )


def toward_degree(networks, sample):
    links = [network.links.to_scipy() for network in networks]
    weights = [sparse.csr_array(m * (m.sum(0) + m.sum(1))) for m in links]
    return against_baseline(networks, "toward(degree)", weights, sample)


@race("compare: 200 and 1,000 nodes, 20 sampled", "baseline.py", 40, needs_data=True)
def small():
    rng, networks = np.random.default_rng(SEED), []
    for nodes, degree, starts in ((200, 5, 5), (1000, 25, 25)):
        links = scattered(rng, nodes, nodes * degree)
        links = sparse.csr_array((links + links.T > 0) * 1.0)
        counts = links.copy()
        counts.data = rng.poisson(4 * starts * nodes / links.nnz * rng.zipf(3, links.nnz)) * 1.0
        networks.append(named(counts).with_links(named(links)))
    return toward_degree(networks, 20)


@race("compare: scale-free, 240 and 900 nodes", "baseline.py", 80, (240, 900), needs_data=True)
@race("compare: scale-free, 5,000 nodes twice", "baseline.py", 40, (5000, 5000), needs_data=True)
def scale_free(sizes):
    graphs = [tw.simulate.barabasi_albert(nodes, 5, seed=SEED + n) for n, nodes in enumerate(sizes)]
    walks = [tw.simulate.walk(graph, "toward(degree)", seed=SEED) for graph in graphs]
    return toward_degree(walks, min(sizes) // 10)


@race("compare: Wikispeedia, 460 sampled", "baseline.py", 15, needs_data=True)
def games():
    halves = {"out": "position <= (length + 1) // 2", "in": "position > (length + 1) // 2"}
    parts = wikispeedia().where("shortest = 3 and length between 3 and 8").split(halves)
    return toward_degree(list(parts.values()), 460)


@race("compare: five dense networks, 11 to 91 nodes", "baseline.py", 40, needs_data=True)
def dense():
    rng, networks, weights = np.random.default_rng(SEED), [], []
    for nodes, steps in zip(
        (11, 24, 40, 65, 91), rng.permutation([3e5, 6e5, 1e6, 1.7e6, 2.4e6]), strict=True
    ):
        size = rng.lognormal(size=nodes)
        rates = np.outer(size, size) * rng.lognormal(size=(nodes, nodes))
        network = tw.read_matrix(rng.poisson(steps * rates / rates.sum()))
        networks.append(network.with_nodes(pd.DataFrame({"id": range(nodes), "size": size})))
        weights.append(sparse.csr_array(np.tile(size, (nodes, 1))))
    return against_baseline(networks, "toward(size)", weights, 11, "random")


@race("compare: six sparse networks, 26,000 to 107,000 nodes", "baseline.py", 15, needs_data=True)
def large():
    rng, networks = np.random.default_rng(SEED), []
    for nodes, steps in zip(np.linspace(25_860, 107_000, 6), np.linspace(2e5, 1.1e6, 6), strict=True):
        links = scattered(rng, int(nodes), int(steps / 3))
        links = sparse.csr_array((links + links.T > 0) * 1.0)
        networks.append(named(counted(rng, links, 1.5)).with_links(named(links)))
    return toward_degree(networks, 2586)

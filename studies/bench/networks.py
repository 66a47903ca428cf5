"""Inputs for the benchmarks. The seed is the day's, so that nothing can be tuned to one input."""

import os
from datetime import date

import numpy as np
import pandas as pd
from scipy import sparse

import trailwise as tw
from studies.bench.timing import DATA

SEED = int(os.environ.get("TRAILWISE_SEED", date.today().toordinal()))


def scattered(rng, nodes, edges):
    """A sparse matrix of ones whose rows and columns both have heavy-tailed degrees."""
    order = rng.permutation(nodes).astype(np.int32)
    sources, targets = (order[(nodes * rng.random(edges) ** power).astype(int)] for power in (1.5, 2))
    matrix = sparse.csr_array((np.ones(edges), (sources, targets)), shape=(nodes, nodes))
    matrix.data[:] = 1
    return matrix


def counted(rng, pattern, mean=2.0):
    """Geometric counts of this mean, of which a sixth are multiplied into a heavy tail."""
    counts = pattern.copy()
    counts.data = (rng.geometric(1 / mean, counts.nnz) * rng.zipf(3, counts.nnz)).astype(float)
    return counts


def unequal(rng, count, size):
    """Numbers below `count`. The commonest is drawn sqrt(count) times as often as the average."""
    return (count * rng.random(size) ** 2).astype(np.int64)


def sparse_ids(numbers, digits):
    """A distinct id for each number, in no order, and spread over all that have up to so many digits."""
    return numbers * 2_654_435_761 % 10**digits


def named(counts):
    """A network with text for ids, which sort as the rows do."""
    return tw.read_matrix(counts, labels=[f"/wiki/page-{node:07}" for node in range(counts.shape[0])])


def described(rng, counts, read=named):
    """A network with one of 100 unequal categories, a number and a place for every node."""
    network, n = read(counts), counts.shape[0]
    table = {"id": network.nodes.index, "kind": unequal(rng, 100, n), "size": rng.lognormal(size=n)}
    table |= {"lat": rng.normal(48.2, 0.05, n), "lon": rng.normal(16.4, 0.08, n)}
    return network.with_nodes(pd.DataFrame(table))


def wikispeedia():
    folder = DATA / "wikispeedia"
    games = tw.read_paths(folder / "paths_finished.tsv.gz", column=3, sep=";", skip="<")
    return games.with_links(folder / "links.tsv.gz")

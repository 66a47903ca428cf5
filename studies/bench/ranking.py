"""`rank` at ten values of k: beside pytrails, across recipes at a million nodes, and over all pairs."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pytrails.hyptrails import MarkovChain
from scipy import sparse
from scipy.special import gammaln

import trailwise as tw
from studies.bench.networks import SEED, counted, described, named, scattered, wikispeedia
from studies.bench.timing import Race, race

KS = [0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000]


def pytrails_curve(counts, belief):
    return [MarkovChain.marginal_likelihood(counts, belief * k) for k in KS]


def same_curve(result, curve):
    return np.allclose(result.table["log_evidence"][: len(KS)], curve, rtol=1e-9, atol=0)


def sparse_case(edges):
    """Counts, and a belief with weight on half of their edges, as many others, and some in every row."""
    rng, nodes = np.random.default_rng(SEED), edges // 10
    pattern = scattered(rng, nodes, edges)
    weights = pattern.copy()
    weights.data = rng.random(pattern.nnz) * (rng.random(pattern.nnz) < 0.5)
    weights = weights + scattered(rng, nodes, edges // 2) + sparse.eye_array(nodes)
    return rng, counted(rng, pattern), sparse.csr_array(sparse.diags_array(1 / weights.sum(1)) @ weights)


@race("rank: sparse hypothesis, 1e7 edges", "pytrails", 20, 10**7)
@race("rank: sparse hypothesis, 1e6 edges", "pytrails", 20, 10**6)
@race("rank: sparse hypothesis, 1e5 edges", "pytrails", 20, 10**5)
def sparse_hypothesis(edges, draw=None):
    rng, counts, belief = sparse_case(edges)
    if draw:
        counts.data = draw(rng, counts.nnz)
    belief.sort_indices()
    network, matrices = tw.read_matrix(counts), (sparse.csr_matrix(counts), sparse.csr_matrix(belief))
    return Race(
        lambda: tw.rank(network, tw.from_matrix(belief), k=KS), lambda: pytrails_curve(*matrices), same_curve
    )


for kind, target, draw in [
    ("counts of 1", 25, lambda rng, size: np.ones(size)),
    ("Zipf counts", 25, lambda rng, size: rng.zipf(2, size).astype(float)),
    ("heavy-tailed counts from 10 up", 15, lambda rng, size: np.floor(10 * (1 + rng.pareto(1, size)))),
    ("fractional flows", 8, lambda rng, size: rng.lognormal(0, 2, size)),
]:
    race(f"rank: 3e6 edges, {kind}", "pytrails", target, 3 * 10**6, draw)(sparse_hypothesis)


@race("rank: toward(degree) on Wikispeedia, all pairs", "pytrails, with its matrix", 200, needs_data=True)
def dense_hypothesis():
    network = wikispeedia()
    counts, links = sparse.csr_matrix(network.counts.to_scipy()), network.links.to_scipy()

    def theirs():
        degree = links.sum(0) + links.sum(1)
        return pytrails_curve(counts, sparse.csr_matrix(np.tile(degree / degree.sum(), (len(degree), 1))))

    return Race(lambda: tw.rank(network, "toward(degree)", structure="none", k=KS), theirs, same_curve)


def recipe(text):
    """Nodes are numbered as the matrix's rows are: to look up labels would slow the yardstick."""
    rng, counts, belief = sparse_case(10**7)
    network = described(rng, counts, tw.read_matrix)
    given = tw.from_matrix(belief)
    hypothesis = tw.between("kind", rng.random((100, 100))) if text.startswith("between") else text
    return Race(lambda: tw.rank(network, hypothesis, k=KS), lambda: tw.rank(network, given, k=KS))


for text in [
    "uniform()",
    "same(kind)",
    "different(kind)",
    "toward(size)",
    "higher(size)",
    "between(kind, table)",
    "same(kind) * toward(size)",
    "0.7 * same(kind) + 0.3 * toward(size)",
    "different(kind) + higher(size) + same(kind) * toward(size)",
]:
    race(f"1e6 nodes, 1e7 edges: rank `{text}`", "rank `from_matrix`", 1 / 3, text)(recipe)


@race("1e6 nodes, 1e7 edges: adherence `near` within links", "rank", 0.5, "near(lat, lon, 2)", True)
@race("1e6 nodes, 1e7 edges: adherence `toward(size)`", "rank", 0.5, "toward(size)", False)
@race("1e6 nodes, 1e7 edges: adherence `same(kind)`", "rank", 0.5, "same(kind)", False)
def adherence(text, links):
    network = million_within(links)
    return Race(lambda: tw.adherence(network, text, adjust=False), lambda: tw.rank(network, text, k=KS))


@race(
    "1e6 nodes, 1e7 edges: the verdict on `near` within links",
    "`adjust=False`",
    0.2,
    "near(lat, lon, 2)",
    True,
)
@race("1e6 nodes, 1e7 edges: the verdict on `same(kind)`", "`adjust=False`", 0.2, "same(kind)", False)
def adjusted(text, links):
    network = million_within(links)
    return Race(lambda: tw.adherence(network, text), lambda: tw.adherence(network, text, adjust=False))


def million_within(links):
    rng, counts, _ = sparse_case(10**7)
    network = described(rng, counts)
    if not links:
        return network
    return network.with_links(named(counts + scattered(rng, network.size, 5 * 10**6)))


def all_pairs(network, text, block, height):
    """The peer finds the row totals alone, from blocks of `height` rows, and then the likelihood."""
    counts = network.counts

    def blocked():
        total = 0.0
        for start in range(0, network.size, height):
            weights = block(slice(start, start + height))
            cells = slice(counts.offsets[start], counts.offsets[start + len(weights)])
            rows = counts.rows[cells] - start
            chances = weights[rows, counts.columns[cells]] / weights.sum(1)[rows]
            total += (gammaln(1 + 1e6 * chances + counts.values[cells]) - gammaln(1 + 1e6 * chances)).sum()
        return total - sum(np.log(network.size + 1e6 + np.arange(n)).sum() for n in counts.row_sums())

    return Race(
        lambda: tw.rank(network, text, k=1e6),
        blocked,
        lambda result, value: np.isclose(result.table["log_evidence"][0], value, rtol=1e-7),
    )


@race("1e5 nodes, all pairs: rank `near`", "blocked NumPy", 1)
def near():
    rng = np.random.default_rng(SEED)
    network = described(rng, counted(rng, scattered(rng, 10**5, 10**6)))
    lat, lon = (np.radians(network.nodes[name].to_numpy()) for name in ("lat", "lon"))
    points = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    def block(rows):
        return np.exp(-0.5 * (6371.0088 / 2 * np.arccos(np.minimum(points[rows] @ points.T, 1))) ** 2)

    return all_pairs(network, "near(lat, lon, 2)", block, 4)


@race("1e5 nodes, all pairs: rank `similar`, 64 dimensions", "blocked NumPy", 1)
def vectors():
    rng = np.random.default_rng(SEED)
    points = rng.normal(size=(10**5, 64))
    table = pa.table(
        {"id": np.arange(10**5), "vector": pa.FixedSizeListArray.from_arrays(points.ravel(), 64)}
    )
    network = tw.read_matrix(counted(rng, scattered(rng, 10**5, 10**6))).with_nodes(table)
    points = points / np.linalg.norm(points, axis=1, keepdims=True)
    return all_pairs(network, "similar(vector)", lambda rows: np.maximum(points[rows] @ points.T, 0), 128)


@race("1e5 nodes, all pairs: rank `similar`, texts", "blocked SciPy", 1)
def texts():
    from sklearn.feature_extraction.text import TfidfVectorizer

    rng = np.random.default_rng(SEED)
    words = [
        " ".join(f"w{w}" for w in row) for row in (50_000 * rng.random((10**5, 20)) ** 3).astype(int).tolist()
    ]
    network = tw.read_matrix(counted(rng, scattered(rng, 10**5, 10**6))).with_nodes(
        pd.DataFrame({"id": range(10**5), "text": words})
    )
    rows = TfidfVectorizer().fit_transform(words)
    columns = rows.T.tocsr()
    return all_pairs(network, "similar(text)", lambda some: (rows[some] @ columns).toarray(), 128)


def tagged(nodes):
    """99% of the nodes have one tag, and a word. Each has three more of both, which few others have."""
    rng = np.random.default_rng(SEED)
    tags = [[f"t{tag}" for tag in own] for own in rng.integers(nodes // 3, size=(nodes, 3)).tolist()]
    tags = [["all", *own] if rng.random() < 0.99 else own for own in tags]
    table = {"id": range(nodes), "tags": tags, "text": list(map(" ".join, tags))}
    return tw.read_matrix(counted(rng, scattered(rng, nodes, 10 * nodes))).with_nodes(pd.DataFrame(table))


def shared_tag(verb, text):
    large, small = tagged(10**5), tagged(10**4)
    verb = partial(verb, adjust=False) if verb is tw.adherence else verb
    return Race(lambda: verb(large, text), lambda: verb(small, text))


for verb, text in [
    (tw.rank, "different(tags)"),
    (tw.adherence, "same(tags)"),
    (tw.adherence, "similar(text)"),
]:
    name = f"1e5 nodes, nearly all with one tag: {verb.__name__} `{text}`"
    race(name, "a tenth of the nodes", 1 / 15, verb, text)(shared_tag)

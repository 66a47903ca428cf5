import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trailwise as tw
from trailwise import simulate

N = 9
TABLE = pd.DataFrame(
    {"id": range(N), "topic": [*"aaaabbbc", None], "size": [1, 1, 2, 0, 5, 2, 2, 9, 1.0]}
).assign(lat=np.linspace(50, 50.1, N), lon=8.0)
TOPIC, SIZE = TABLE["topic"].to_numpy(), TABLE["size"].to_numpy()
LINKS = np.random.default_rng(1).random((N, N)) < 0.5
GIVEN = np.triu(np.random.default_rng(2).random((N, N)), 3)
SAME = (TOPIC[:, None] == TOPIC) & TABLE["topic"].notna().to_numpy()
CASES = {
    "uniform": (tw.uniform(), [(1, 1.0)]),
    "same": (tw.same("topic"), [(1, SAME)]),
    "product": (tw.same("topic") * tw.toward("size") ** 2, [(1, SAME * SIZE**2)]),
    "higher": ("higher(size)", [(1, SIZE[:, None] < SIZE)]),
    "given": (tw.from_matrix(GIVEN), [(1, GIVEN)]),
    "mixture": (
        2 * tw.same("topic") + 2 * (0.2 * tw.toward("size") + 0.8 * tw.from_matrix(GIVEN)),
        [(0.5, SAME), (0.1, SIZE), (0.4, GIVEN)],
    ),
}


def normalised(weights, possible):
    weights = weights * possible * 1.0
    weights = np.where(weights.sum(axis=1, keepdims=True) > 0, weights, possible)
    return weights / weights.sum(axis=1, keepdims=True)


def assert_follows(counts, chances):
    expected = chances * counts.sum(axis=1, keepdims=True)
    some = expected > 0
    assert not counts[~some].any()
    chi2 = ((counts - expected)[some] ** 2 / expected[some]).sum()
    assert stats.chi2.sf(chi2, some.sum() - some.any(axis=1).sum()) > 1e-4


def counts_of(network):
    return network.counts.to_scipy().toarray()


@pytest.fixture(scope="module")
def world():
    return simulate.nodes(TABLE).with_links(LINKS * 1)


@pytest.mark.parametrize("loops", [True, False])
@pytest.mark.parametrize("structure", ["none", "links"])
@pytest.mark.parametrize("case", CASES)
def test_steps_have_the_chances_of_the_hypothesis(world, case, structure, loops):
    hypothesis, parts = CASES[case]
    possible = (LINKS | (structure == "none")) & (loops | ~np.eye(N, dtype=bool))
    network = simulate.walk(world, hypothesis, starts=2000, structure=structure, loops=loops)
    assert network.total == N * 2000 * 4
    assert_follows(counts_of(network), sum(share * normalised(w, possible) for share, w in parts))


def test_the_papers_walker_takes_any_neighbour_where_its_type_is_missing():
    graph = simulate.barabasi_albert(30, 2)
    links, even = graph.links.to_scipy().toarray() > 0, np.arange(30) % 2 == 0
    assert not (links & even).any(axis=1).all()
    network = simulate.walk(graph, simulate.even_odd(0.8), starts=1000)
    assert_follows(counts_of(network), 0.8 * normalised(even, links) + 0.2 * normalised(~even, links))


@pytest.mark.parametrize("structure", ["none", "links"])
def test_walkers_go_back_where_they_can(world, structure):
    possible = LINKS | (structure == "none")
    idea = 0.3 * tw.back() + 0.7 * tw.same("topic")
    steps = simulate.walk(world, idea, visits=3, starts=20_000, structure=structure).steps
    second = steps[steps["position"] == 2]
    counts = np.zeros((N, N, N))
    np.add.at(counts, (second["first"], second["source"], second["target"]), 1)
    chances = [0.3 * normalised(came, possible) + 0.7 * normalised(SAME, possible) for came in np.eye(N)]
    assert_follows(counts.reshape(-1, N), np.concatenate(chances))


def test_walks_start_from_every_node_and_keep_the_graph():
    graph = simulate.barabasi_albert(100, 25)
    network = simulate.walk(graph, visits=10)
    assert (network.total, graph.total) == (4500, 0)
    assert network.steps.query("position == 1")["source"].value_counts().eq(5).all()
    assert network.nodes.equals(graph.nodes) and network.links is graph.links
    assert simulate.walk(graph, walks=7, visits=3).total == 14


def test_walks_end_at_a_dead_end():
    network = simulate.walk(simulate.nodes(3).with_links(pd.DataFrame({"source": [0, 1], "target": [1, 2]})))
    assert network.edges.to_numpy().tolist() == [[0, 1, 5], [1, 2, 10]]
    assert "15 walks ended early" in network.notes[0]


def test_the_seed_alone_decides_the_walks():
    graph = simulate.barabasi_albert(50, 3)
    one, two, other = (
        counts_of(simulate.walk(graph, "toward(degree)", starts=3000, seed=seed, threads=threads))
        for seed, threads in [(3, 1), (3, 2), (4, 2)]
    )
    assert (one == two).all() and (one != other).any()


def test_many_nodes_without_links_need_no_table_of_pairs():
    size = 100_000
    graph = simulate.nodes(pd.DataFrame({"id": range(size), "artist": np.arange(size) // 10}))
    edges = simulate.walk(graph, 0.6 * tw.same("artist") + 0.4 * tw.uniform(), starts=1, loops=False).edges
    stays = edges["source"] // 10 == edges["target"] // 10
    assert np.average(stays, weights=edges["count"]) == pytest.approx(0.6, abs=0.005)


def test_graphs_have_the_degrees_of_networkxs():
    graph = simulate.barabasi_albert(20_000, 3, types=["x", "y", "z"])
    links = graph.links.to_scipy()
    assert links.nnz == 2 * 3 * (20_000 - 3) and links.max() == 1
    assert not (links != links.T).nnz and not links.diagonal().any()
    assert graph.nodes["type"].tolist()[:4] == ["x", "y", "z", "x"]
    theirs = [degree for _, degree in nx.barabasi_albert_graph(20_000, 3, seed=0).degree]
    assert stats.ks_2samp(graph.links.lengths, theirs).pvalue > 0.01


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: simulate.barabasi_albert(5, 5), "m must be a whole number from 1 to 4"),
        (lambda g: simulate.barabasi_albert(10**6, 1000), "the limit is"),
        (lambda g: simulate.barabasi_albert(5, 2, types="ab"), "list of names"),
        (lambda g: simulate.even_odd(1.5), "from 0 to 1"),
        (lambda g: simulate.walk(nx.path_graph(3)), "not a Network"),
        (lambda g: simulate.walk(g, starts=2, walks=3), "not both"),
        (lambda g: simulate.walk(g, walks=10**9), "the limit is"),
        (lambda g: simulate.walk(g, visits=1), "visits must be"),
        (lambda g: simulate.walk(g, "same(colour)"), "Unknown node attribute"),
        (lambda g: simulate.walk(g, "mixed(trail, {0: back()})"), "cannot follow"),
        (lambda g: simulate.walk(g, 0 * tw.uniform()), "sum to 0"),
        (lambda g: simulate.walk(g, "self_loop()", loops=False), "no weight"),
        (lambda g: simulate.walk(g, "self_loop()", structure="none", loops=False), "no weight"),
        (lambda g: simulate.walk(simulate.nodes(1), loops=False), "No walk could take a step"),
    ],
)
def test_bad_input_is_named(world, call, message):
    with pytest.raises(tw.TrailwiseError, match=message):
        call(world)

"""Edge lists, memberships and graphs."""

from collections import Counter
from itertools import permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import edges, noted, refused, steps

import trailwise as tw


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("directed", [True, False])
def test_rows_add_in_any_order(seed, directed):
    random, expected = np.random.default_rng(seed), Counter()
    rows = random.integers(1, 9, (60, 3))
    for source, target, count in rows.tolist():
        expected[source, target] += count
        expected[target, source] += 0 if directed else count
    for order in (rows, random.permutation(rows)):
        network = tw.read_edges(order, count=2, directed=directed)
        assert edges(network) == +expected and noted(network, "Added up")


def test_an_undirected_edge_listed_both_ways_adds():
    network = tw.read_edges([("a", "b"), ("b", "a")], directed=False)
    assert edges(network) == steps("ababa") and noted(network, "1 row with the same ends")


def test_an_edge_with_an_empty_end_is_dropped(write):
    network = tw.read_edges(write("source,target,count\n1.0,2,1\n,3,n/a\n2.0,1,5\n"))
    assert edges(network) == {(1, 2): 1, (2, 1): 5} and network.size == 2
    assert noted(network, "Dropped 1 edge with an empty end, first in data row 2")


@pytest.mark.parametrize(
    "text",
    [
        "year,destination,origin,flow\n2020,b,a,3\n",
        "started_at,ended_at,End Station,Start Station,trips\n1,2,b,a,3\n",
        "start,end,from_stop,to_stop,n\n10:00,10:30,a,b,3\n",
        "a\tb\t3\n",
    ],
)
def test_ends_and_counts_are_found(write, text):
    assert edges(tw.read_edges(write(text))) == {("a", "b"): 3}
    assert tw.read_edges(write(text), count=False).total == 1


def test_times_in_the_third_column_are_no_counts(write):
    assert tw.read_edges(write("1 2 1600000000\n2 3 1600000001\n")).total == 2
    with refused("counts or times"):
        tw.read_edges(write("1 2 1999\n2 3 2004\n"))


def test_attributes_of_the_ends():
    rows = {"from": ["a", "b"], "to": ["b", "c"], "y1": [1.5, 2.5], "y2": [2.5, 3.5]}
    assert tw.read_edges(rows, attributes={"lat": ("y1", "y2")}).nodes["lat"].tolist() == [1.5, 2.5, 3.5]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        *(
            (f"source,target,count\na,b,1\nb,c,{value}\n", {}, f"{shown}")
            for value, shown in [
                ("-2", "data row 2 of 'x.csv', column 'count', is -2"),
                ("NaN", "missing"),
                ("", "missing"),
                ("inf", "is inf"),
                ("few", "'few' in data row 2"),
            ]
        ),
        ("source,target,count,weight\na,b,1,2\n", {}, "Choose the counts"),
        ("source,target\na,b\n", {"source": 0}, "both source= and target="),
        ("source,target\na,b\n", {"source": 0, "target": "source"}, "Name two columns"),
        ("source,target\na,b\n", {"attributes": ["x"]}, "two columns"),
        ("source,target\na,\n", {}, "Every row"),
        ("target,count\na,1\n", {}, "has only 'target', 'count'"),
        (",a,b\na,0,3\nb,4,0\n", {}, "read_matrix"),
        ("20 a b\n40 b c\n60 c a\n", {}, "source=1, target=2"),
    ],
)
def test_bad_edges(write, text, options, message):
    with refused(message):
        tw.read_edges(write(text), **options)


MEMBERS = {"group": "paper", "node": "author"}


@pytest.mark.parametrize("seed", range(5))
def test_each_pair_in_a_group_is_a_step_each_way(seed):
    table = pd.DataFrame(np.random.default_rng(seed).integers(0, 12, (50, 2)), columns=["paper", "author"])
    teams = table.groupby("paper")["author"].unique()
    network = tw.read_memberships(table, **MEMBERS)
    assert edges(network) == Counter(pair for team in teams for pair in permutations(team, 2))
    assert noted(network, f"{table.duplicated().sum()} repeated membership")
    assert not network.loops and not network.directed


def test_members_listed_in_a_cell(write):
    network = tw.read_memberships(write("paper,author\n1,a; b\n2,c\n"), sep=";", **MEMBERS)
    assert edges(network) == steps("aba") and network.size == 3 and noted(network, "1 group of one")


def test_a_paper_with_3000_authors():
    network = tw.read_memberships({"paper": ["big"] * 3000, "author": range(3000)}, **MEMBERS)
    assert network.total == network.counts.size == 3000 * 2999
    with refused("limit is 100,000,000. The largest, 'huge', has 20,000 members"):
        tw.read_memberships({"paper": ["huge"] * 20_000, "author": range(20_000)}, **MEMBERS)
    with refused("no group has two members"):
        tw.read_memberships({"paper": [1, 2], "author": [1, 2]}, **MEMBERS)


WRITERS = {"graphml": nx.write_graphml, "gml": nx.write_gml, "gexf": nx.write_gexf, "net": nx.write_pajek}


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.Graph])
@pytest.mark.parametrize("suffix", [None, *WRITERS])
def test_graphs(tmp_path, suffix, kind):
    graph = data = kind([("Café", "New York", {"weight": 2.5}), ("New York", "007")])
    graph.add_node("alone", topic="x")
    if suffix:
        WRITERS[suffix](graph, data := tmp_path / f"x.{suffix}")
    network, expected = tw.read_graph(data), {("Café", "New York"): 2.5, ("New York", "007"): 1}
    assert edges(network) == expected | {(b, a): n for (a, b), n in expected.items() if kind is nx.Graph}
    assert network.nodes.loc["alone", "topic"] == "x"
    assert tw.read_graph(data, count=False).total == len(edges(network))


def test_parallel_edges_add_and_pajek_mixes_arcs_with_edges(write):
    assert edges(tw.read_graph(nx.MultiDiGraph([(1, 2), (1, 2)]))) == {(1, 2): 2}
    file = write('*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Arcs\n1 2\n*Edges\n2 3\n', "x.net")
    assert edges(tw.read_graph(file)) == steps("abcb")


def test_bad_graphs(write):
    for suffix in WRITERS:
        with refused(f"Cannot read 'x.{suffix}'"):
            tw.read_graph(write("<not this", f"x.{suffix}"))
    for data, message in [
        (nx.empty_graph(2), "no edges"),
        (nx.Graph([(7, "7")]), "read the same"),
        (nx.Graph([(1, 2, {"weight": -1})]), "is -1"),
        (write("a,b\n"), "read_edges"),
        (7, "this int"),
    ]:
        with refused(message):
            tw.read_graph(data)


def test_fractional_weights_get_a_note(write):
    assert noted(tw.read_edges(write("from,to,weight\na,b,0.33\n")), "count=False")
    assert not tw.read_edges(write("from,to,weight\na,b,3\n")).notes

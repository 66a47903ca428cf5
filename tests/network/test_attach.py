"""Node tables and link tables."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import edges, links, noted, refused, steps
from scipy import sparse

import trailwise as tw


@pytest.fixture
def walk():
    return tw.read_paths([list("abca")])


def values(network, name):
    return network.nodes[name].dropna().to_dict()


@pytest.mark.parametrize("ours", [int, float, str])
@pytest.mark.parametrize("theirs", [int, float, str])
@pytest.mark.parametrize("saved", [False, True])
def test_ids_match_whatever_their_type(tmp_path, ours, theirs, saved):
    table = data = pd.DataFrame({"id": [7, 8], "other": [8, 7]}).astype(theirs)
    if saved:
        table.to_csv(data := tmp_path / "x.csv", index=False)
    network = tw.read_edges([(ours(7), ours(8))])
    assert values(network.with_nodes(data), "other").keys() == {7, 8}
    assert links(network.with_links(data)) == {(7, 8), (8, 7)}


def test_007_is_not_7():
    network = tw.read_edges([("007", "7")]).with_nodes({"id": [7], "kind": ["x"]})
    assert values(network, "kind") == {"7": "x"}


@pytest.mark.parametrize(
    "text",
    [
        "page,topic,size\na,x,1.5\nb,NA,1200\nc,x,n/a\n",
        "size;topic;page\n1,5;x;a\n1.200;NA;b\n;x;c\n",
        "About,,\npage,topic,size\na,x,$1.50\nb,NA,$1200\nc,x,\n",
        ",page,topic,size\n0,a,x,1.5\n1,b,NA,1200\n2,c,x,\n",
    ],
)
def test_attributes_get_their_types(walk, write, text):
    network = walk.with_nodes(write(text))
    assert values(network, "topic") == {"a": "x", "b": "NA", "c": "x"}
    assert values(network, "size") == {"a": 1.5, "b": 1200}
    assert walk.nodes.empty


def test_a_node_table_without_a_header_keeps_its_first_row(walk, write):
    network = walk.with_nodes(write("a x\nb y\nc y\n"), names=["id", "topic"])
    assert values(network, "topic") == {"a": "x", "b": "y", "c": "y"}


def test_codes_stay_text_and_numbers_in_doubt_are_refused(walk, write):
    assert values(walk.with_nodes(write("id,zip\na,01067\nb,10115\n")), "zip") == {"a": "01067", "b": "10115"}
    file = write("id;size\na;1.500\nb;200\n")
    with refused("'size' has '1.500', which may be 1.5 or 1500"):
        walk.with_nodes(file)
    assert values(walk.with_nodes(file, decimal=","), "size") == {"a": 1500, "b": 200}


def test_values_that_stand_for_none(walk, write):
    file = write("id,gender,age\na,F,Unknown\nb,Unknown,31\nc,Unknown,-99\n")
    for table in (file, pd.read_csv(file).assign(age=[-99.0, 31, -99])):
        network = walk.with_nodes(table, missing=["Unknown", -99])
        assert (values(network, "gender"), values(network, "age")) == ({"a": "F"}, {"b": 31})
    assert values(walk.with_nodes(file, missing="Unknown"), "age") == {"b": 31, "c": -99}
    assert len(values(walk.with_nodes(file), "gender")) == 3


def test_cells_of_a_data_frame(walk):
    cells = {"name": ["é", "e\u0301", ""], "tags": [["x", "y"], [], ["x"]], "extra": [{"k": 1}] * 3}
    network = walk.with_nodes(pd.DataFrame(cells | {"vector": [[1.0, 2.0]] * 3}, index=list("abc")))
    assert values(network, "name") == {"a": "é", "b": "é"}
    assert values(network, "tags") == {"a": ("x", "y"), "b": (), "c": ("x",)}
    assert network.attribute("vector").is_vector and len(values(network, "extra")) == 3


def test_repeated_ids_make_a_set_whose_median_serves(walk):
    network = walk.with_nodes({"id": list("aaabb"), "size": [1, 2, 9, 4, 4]})
    assert values(network, "size") == {"a": (1, 2, 9), "b": (4,), "c": ()}
    assert network.attribute("size").numbers[:2].tolist() == [2, 4] and noted(network, "several values")


def test_on_and_complete(walk):
    table = {"id": list("abcd"), "land": ["DE", "FR", "FR", "IT"]}
    assert walk.with_nodes(table).size == 3 and noted(walk.with_nodes(table), "complete=True")
    network = walk.with_nodes(table, complete=True)
    assert network.size == 4 and edges(network) == edges(walk)
    placed = network.with_nodes({"lat": [46, 51], "iso": ["FR", "DE"]}, id="iso", on="land")
    assert values(placed, "lat") == {"a": 51, "b": 46, "c": 46} and noted(placed, "not 'IT'")
    with refused("complete=True"):
        network.with_nodes(table, on="land", complete=True)
    with refused("Did you mean 'land'"):
        network.with_nodes(table, on="lands")


@pytest.mark.parametrize("attach", [tw.Network.with_nodes, tw.Network.with_links])
def test_few_matches_are_noted_and_none_shows_both_sides(walk, attach):
    assert noted(attach(walk, {"from": ["a"], "to": ["x"]}), "Found 1 of 3 nodes (33.3%)")
    with refused("It has 'A'.*the network has 'a', 'b', 'c'"):
        attach(walk, {"from": ["A"], "to": ["B"]})


def test_a_column_of_numbers_is_not_taken_for_ids_unasked():
    with refused("Try id='rank'"):
        tw.read_edges([(1, 2)]).with_nodes({"name": ["n1", "n2"], "rank": [2, 1]})


def test_repeated_links_count_once_and_add_their_nodes(walk):
    network = walk.with_links([("a", "b"), ("a", "b"), ("b", "c"), ("c", "0"), ("q", None)])
    assert links(network) == {("a", "b"), ("b", "c"), ("c", "0")} and network.links.values.max() == 1
    assert edges(network) == edges(walk) and network.steps.equals(walk.steps)
    for text in ("1 repeated link", "add 1 node", "1 link with an empty end", "under 1 of 3 steps"):
        assert noted(network, text)


def test_sources_of_links(write):
    network, both = tw.read_edges([(0, 1), (1, 2)]), {(0, 1), (1, 0), (1, 2), (2, 1)}
    matrix = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    for data in (matrix, sparse.csr_array(matrix), nx.path_graph(3), tw.read_matrix(matrix)):
        assert links(network.with_links(data)) == both
    for text in ("0 1\n2 1\n1 0\n", "source,target,weight\n0,1,1\n1,2,5\n0,2,0\n"):
        assert links(network.with_links(write(text), directed=False)) == both
    assert links(network.with_links(write("x,y\n1,0\n"), source="y", target="x")) == {(0, 1)}
    with refused("read_matrix"):
        network.with_links(write(",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n"))


def test_steps_are_chosen_by_the_attributes_of_their_ends():
    network = tw.read_paths([list("abcad")]).with_nodes({"a": 0, "b": 1, "c": 2})
    assert edges(network.where("target_value > source_value")) == steps("abc")
    assert {name: part.total for name, part in network.split("target_value").items()} == {0: 1, 1: 1, 2: 1}
    assert network.step_table(["source_value"])["source_value"].tolist() == [0, 1, 2, 0]
    tagged = network.with_nodes({"id": list("aab"), "tag": list("xyx")})
    assert edges(tagged.where("list_contains(source_tag, 'y')")) == steps("ab", "ad")
    with refused("node attribute.*'source_value' or 'target_value'"):
        network.split("value")
    with refused("as 'target_value'"):
        network.where("target.value > 1")

import dataclasses
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from samples import LOG, edges, noted, random_log, refused, steps

import trailwise as tw
from trailwise.network import graph
from trailwise.network.counting import count_pairs
from trailwise.network.steps import before


@pytest.fixture(scope="module")
def clicks():
    return tw.read_events(random_log(0), **LOG)


def counted(rows):
    return Counter(zip(rows["source"], rows["target"], strict=True))


def test_tables_and_total():
    network = tw.read_edges([(10, 9, 2.5), (9, 10, 1)], count=2)
    assert network.edges.to_dict("list") == {"source": [9, 10], "target": [10, 9], "count": [1, 2.5]}
    assert (network.nodes.index.name, list(network.nodes.index), network.total) == ("label", [9, 10], 3.5)
    assert repr(network) == "<Network: 2 nodes, 2 edges, 3.50 steps>"
    with pytest.raises(dataclasses.FrozenInstanceError):
        network.loops = False


def test_without_loops():
    network = tw.read_paths([list("aabbc"), list("dd")]).without_loops()
    assert edges(network) == steps("abc") and network.size == 4 and not network.loops
    assert network.steps["position"].tolist() == [2, 4] and noted(network, "3 self-steps")


def pasts(network):
    (part,) = network.stored_steps.parts
    columns = [
        network.labels.take(part.column(name)).to_pylist() for name in (before(2), before(1), "source")
    ]
    return ["".join(node or "-" for node in past) for past in zip(*columns, strict=True)]


def test_dropped_loops_are_not_in_the_past_of_a_step():
    network = tw.read_paths([list("aabcccccde"), list("eeb")]).with_links([("0", "a")])
    assert pasts(network.without_loops()) == ["--a", "-ab", "abc", "bcd", "--e"]
    assert pasts(network.where("target = 'e' and source = 'd'").without_loops()) == ["bcd"]
    topics = network.with_nodes({"id": list("abcde"), "topic": list("xyyzx")})
    for start in (topics, topics.without_loops()):
        assert pasts(start.abstract("topic").without_loops()) == ["--x", "-xy", "xyz", "--x"]
    assert pasts(tw.read_paths([list("abbc<d")], back="<").without_loops()) == ["--a", "-ab", "-ab"]
    assert tw.select_order(tw.read_paths([list("accd"), list("bcce")] * 20).without_loops(), 2).best == 2


def test_where_by_text_number_time_or_array(clicks):
    rows = clicks.steps
    for condition, mask in {
        "source = 'Café' or trail like '%1'": (rows["source"] == "Café") | rows["trail"].str.endswith("1"),
        "PRICE between 10 and 20.5": rows["price"].between(10, 20.5),
        "hour(time) >= 2": rows["time"].dt.hour >= 2,
        "target = last": rows["target"] == rows["last"],
        "price > avg(price) over ()": rows["price"] > rows["price"].mean(),
    }.items():
        for kept in (clicks.where(condition), clicks.where(mask), clicks.where(mask.to_numpy())):
            assert edges(kept) == counted(rows[mask]) and kept.size == clicks.size
            assert kept.steps.equals(rows[mask].reset_index(drop=True))
    assert clicks.where("price > 10").where("price <= 10").steps.empty


def test_split_by_column_expression_array_or_conditions(clicks):
    rows = clicks.steps
    for by, keys in [
        ("user", rows["user"]),
        ("price > 50", rows["price"] > 50),
        (np.arange(len(rows)) % 3, np.arange(len(rows)) % 3),
    ]:
        parts = clicks.split(by)
        assert {k: edges(part) for k, part in parts.items()} == {k: counted(r) for k, r in rows.groupby(keys)}
        assert {part.size for part in parts.values()} == {clicks.size}
    parts = clicks.split({"early": "position <= 2", "first": rows["position"] == 1})
    assert [part.total for part in parts.values()] == [40, 20] and noted(parts["early"], "in no part")


def test_own_nodes_include_a_sole_author():
    rows = {"paper": [1, 1, 2, 3, 3], "author": list("abcad"), "field": list("xxxyy"), "age": [1, 2, 3, 1, 4]}
    parts = tw.read_memberships(rows, group="paper", node="author", attributes="age").split(
        "field", nodes="own"
    )
    ages = {name: part.nodes["age"].to_dict() for name, part in parts.items()}
    assert ages == {"x": {"a": 1, "b": 2, "c": 3}, "y": {"a": 1, "d": 4}}
    assert edges(parts["y"]) == counted(parts["y"].steps) == steps("ada")


def test_abstract():
    table = {"id": list("abc"), "topic": list("xxy"), "floor": [1, 1, 2], "size": [1, 2, 3]}
    network = tw.read_paths([list("abcad")]).without_loops().with_nodes(table).abstract("topic")
    assert edges(network) == counted(network.steps) == steps("xxyx") and network.loops
    assert network.nodes.to_dict("list") == {"topic": ["x", "y"], "floor": [1, 2]}
    assert noted(network, "dropped 1 step")


def test_a_node_in_two_categories_counts_in_each():
    network = (
        tw.read_paths([list("ab")]).with_nodes({"id": list("aab"), "topic": list("xyz")}).abstract("topic")
    )
    assert edges(network) == counted(network.steps) == steps("xz", "yz")


@pytest.mark.parametrize("seed", range(3))
def test_measures_of_the_links_agree_with_networkx(seed):
    web = nx.gnp_random_graph(90, 0.03, seed=seed, directed=True)
    walks = np.random.default_rng(seed).integers(0, 90, (400, 2))
    network = tw.read_paths(walks).with_links(nx.to_scipy_sparse_array(web))
    hops = dict(nx.all_pairs_shortest_path_length(web))
    found = network.step_table(["shortest"])["shortest"].fillna(-1).tolist()
    assert found == [hops[a].get(b, -1) for a, b in walks.tolist()]
    assert graph.degree(network.links).tolist() == [degree for _, degree in web.degree]
    assert dict(enumerate(graph.core(network.links))) == nx.core_number(web.to_undirected())
    assert dict(enumerate(graph.pagerank(network.links))) == pytest.approx(
        nx.pagerank(web, tol=1e-12, max_iter=999)
    )


@pytest.mark.parametrize("nodes", [30, 1500])
@pytest.mark.parametrize("weighted", [False, True])
def test_counting_many_steps(nodes, weighted):
    sources, targets, amounts = np.random.default_rng(0).integers(0, nodes, (3, 1_200_000), np.int32)
    amounts = amounts.astype(float) if weighted else None
    expected = np.bincount(sources * nodes + targets, amounts, nodes**2).reshape(nodes, nodes)
    assert np.array_equal(count_pairs(sources, targets, amounts, nodes).to_scipy().toarray(), expected)


def test_quotes_and_semicolons_stay_text(write):
    file = write("""source,target,"it's ""new""; --"\na,b,"x'; drop"\nb,c,y\n""", "o'neil; [1].csv")
    network = tw.read_edges(file)
    assert list(network.split('it\'s "new"; --')) == ["x'; drop", "y"]
    assert edges(network.where(""""it's ""new""; --" = 'x''; drop\'""")) == steps("ab")


def test_an_expression_cannot_touch_files(clicks, write, tmp_path):
    file = write("x\n1\n")
    for condition in (
        f"(select count(*) from read_csv('{file}')) > 0",
        f"(select count(*) from '{file}') > 0",
        f"(select count(*) from glob('{tmp_path}/*')) > 0",
        f"true; copy (select 1) to '{tmp_path}/out.csv'",
    ):
        with refused("Cannot evaluate"):
            clicks.where(condition)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: n.where("prize > 3"), "Did you mean 'price'"),
        (lambda n: n.where('source = "Home"'), "single quotes"),
        (lambda n: n.where("price >"), "Cannot evaluate 'price >'"),
        (lambda n: n.where("price"), "not true or false"),
        (lambda n: n.where([True]), "1 value"),
        (lambda n: n.where(None), "not NoneType"),
        (lambda n: n.where("shortest = 1"), "with_links"),
        (lambda n: n.split("usr"), "Did you mean 'user'"),
        (lambda n: n.split("user", nodes="mine"), "nodes 'mine'"),
        (lambda n: n.split("null"), "No step has a value"),
        (lambda n: n.abstract("topic"), "with_nodes"),
        (lambda n: tw.rank(n.where("false"), "uniform()"), "has no steps"),
        (lambda n: tw.read_events({"id": range(20_000)}, node="id").split("source"), "limit is 10,000"),
    ],
)
def test_bad_input(clicks, call, message):
    with refused(message):
        call(clicks)


def test_a_split_by_several_columns():
    log = random_log(3).assign(cheap=lambda rows: rows["price"] < 50)
    network = tw.read_events(log, **LOG)
    parts = network.split(["cheap", "length(user)"])
    expected = network.steps.groupby(["cheap", network.steps["user"].str.len()]).size()
    assert {name: part.total for name, part in parts.items()} == expected.to_dict()
    assert list(tw.read_paths([list("abc")]).split(["x", "y"])) == ["x", "y"]  # one value a step


def test_overlapping_parts_that_leave_steps_out():
    parts = tw.read_paths([list("abcd")]).split({"a": "position <= 2", "b": "position = 2"})
    assert noted(parts["a"], "1 row of steps in no part")


@pytest.mark.parametrize(
    "condition", ["size < 9", "label <> 'c'", ["a", "b", "d"], [True, True, False, True]]
)
def test_keeping_some_nodes(condition):
    network = tw.read_paths([list("abcda"), list("cba")]).with_links([("a", "b"), ("b", "c")])
    kept = network.with_nodes({"id": list("abcd"), "size": [1, 2, 9, 4]}).where_nodes(condition)
    assert edges(kept) == steps("ab", "da", "ba") and noted(kept, "1 node, and 3 steps")
    assert kept.nodes["size"].to_dict() == {"a": 1, "b": 2, "d": 4}
    assert kept.links.size == 1 and kept.steps["position"].tolist() == [1, 4, 2]


def test_a_station_that_moved_has_one_latitude():
    trips = {"from": list("aab"), "to": list("bba"), "y": [47.0, 47.0002, 48.0], "n1": [15, 19, 3]}
    network = tw.read_edges(trips, attributes={"lat": ("y", None), "docks": ("n1", None)})
    assert network.where("source_lat < target_lat").total == network.where("source_docks = 17").total == 2
    assert network.where("list_contains(source_docks, 19)").total == 2
    north = tw.from_function(lambda source, target: target["lat"] - 47).preview(network, "b")
    assert north.set_index("target")["belief"]["a"] == pytest.approx(0.0001 / 1.0001)


@pytest.mark.parametrize(
    "by", ["year(t)", "date_trunc('day', t)", "t > '2020-01-01'", "t::date", "dayname(t)"]
)
def test_a_function_of_time_on_bare_numbers(by):
    with refused("time_unit"):
        tw.read_events(
            {"page": list("ab"), "t": [1_600_000_000, 1_600_000_009]}, node="page", time="t"
        ).split(by)


@pytest.mark.parametrize(
    "built",
    [
        "range(position * 10000)",
        '"RANGE" /* */ (1e9::int)',
        "repeat(repeat('a', 999), 999)",
        "source.lpad(999999999, 'a')",
        "printf('%999999999d', 1)",
        "(select list(n) from generate_series(1, 10000000000) as t(n))",
    ],
)
def test_an_expression_may_not_build_large_values(built):
    network = tw.read_paths([list("abc")])
    with refused("may build"):
        network.where(f"len({built}) > 0")
    assert network.where("position in range(2, 9) and lpad(source, 3, '0') <> 'range(x)'").total == 1

"""Whatever is passed to a public function, it either works or says what is wrong."""

import inspect
from contextlib import suppress

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import trailwise as tw
from trailwise.io.table import TableOptions
from trailwise.output import figures

LOG = pd.DataFrame({"user": np.arange(160) // 8, "node": np.random.default_rng(0).choice(list("abcd"), 160)})
LOG["half"] = LOG["user"] % 2
NODES = pd.DataFrame(
    {"id": list("abcd"), "kind": list("xxyy"), "size": [1, 2, 3, 4], "text": ["aa bb", "bb"] * 2}
)
EDGES = pd.DataFrame({"source": list("abcd"), "target": list("bcda")})
NETWORK = tw.read_events(LOG, trail="user", node="node").with_nodes(NODES.assign(type=["even", "odd"] * 2))
IDEA = tw.same("kind")
WRONG = [None, 3, 2.5, "zz", [], ["a", "b"], {"a": 1}, object(), b"x", np.arange(3), EDGES, NETWORK]


def result():
    return tw.rank(NETWORK, IDEA, k=1)


# A call that works, whose arguments are then replaced one at a time.
CALLS = [
    *((verb, [NETWORK, IDEA], {}) for verb in (tw.rank, tw.adherence, tw.explain, tw.fit)),
    (tw.evaluate, [NETWORK, {"model": IDEA}], {"folds": 2}),
    (tw.compare, [NETWORK.split("half"), IDEA], {"runs": 2}),
    (tw.select_order, [NETWORK], {"permutations": 99}),
    (tw.find_subgroups, [NETWORK, "half"], {"permutations": 20}),
    (tw.differences, [NETWORK.split("half")], {"permutations": 20}),
    (tw.read_edges, ["edges.csv"], {}),
    (tw.read_events, [LOG], {"trail": "user", "node": "node"}),
    (tw.read_paths, [[list("abc")]], {}),
    (tw.read_matrix, [np.ones((2, 2))], {}),
    (tw.read_graph, [nx.path_graph(3)], {}),
    (tw.read_memberships, [LOG], {"group": "user", "node": "node"}),
    (tw.grid, ["lat", "lon", 1], {}),
    (tw.nearest, [NODES.assign(lat=1, lon=2), "lat", "lon"], {}),
    (tw.parse, ["uniform()"], {}),
    (tw.load, ["result.json"], {}),
    (tw.run_study, ["study.toml"], {}),
    *(
        (recipe, ["size"], {})
        for recipe in (tw.same, tw.different, tw.toward, tw.away_from, tw.higher, tw.lower)
    ),
    *((recipe, ["size", "size", 100], {}) for recipe in (tw.near, tw.central)),
    (tw.close, ["size", 1], {}),
    (tw.between, ["kind", {("x", "y"): 1}], {}),
    (tw.similar, ["text"], {}),
    (tw.scent, ["text", "aa"], {}),
    (tw.from_edges, [EDGES], {}),
    (tw.from_matrix, [np.ones((4, 4)), list("abcd")], {}),
    (tw.from_function, [lambda sources, targets: np.ones(len(sources))], {}),
    (tw.mixed, ["half", {0: IDEA, 1: IDEA}], {}),
    (IDEA.preview, [NETWORK, "a"], {}),
    (NETWORK.step_table, [["source"]], {}),
    (NETWORK.with_nodes, [NODES], {}),
    (NETWORK.with_links, [EDGES], {}),
    (NETWORK.where, ["half = 1"], {}),
    (NETWORK.split, ["half"], {}),
    (NETWORK.abstract, ["kind"], {}),
    (figures.network_spec, [NETWORK], {}),
    (tw.simulate.barabasi_albert, [20, 2], {}),
    (tw.simulate.nodes, [NODES], {}),
    (tw.simulate.even_odd, [0.5], {}),
    (tw.simulate.walk, [NETWORK], {}),
    *((getattr(tw.Result, name), [result], {}) for name in ("plot", "to_json", "to_csv")),
    (tw.Result.save_plot, [result, "out.svg"], {}),
    (tw.Result.report, [result, "out.html"], {}),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "positional", "keywords"), CALLS, ids=[call[0].__name__ for call in CALLS]
)
def test_a_wrong_type_gets_a_message(function, positional, keywords, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(figures, "svg", lambda spec: '<svg width="1">')
    EDGES.to_csv("edges.csv", index=False)
    result().to_json("result.json")
    (tmp_path / "study.toml").write_text('format = 1\ndata.files = "edges.csv"\nanalysis.method = "inspect"')
    names = [*inspect.signature(function).parameters]
    right = {name: result() if one is result else one for name, one in zip(names, positional, strict=False)}

    def use(**changed):
        made = function(**right | keywords | changed)
        return tw.rank(NETWORK, made, k=1) if isinstance(made, tw.Hypothesis) else made

    use()
    if names[-1] == "table" and function is not tw.Result.to_csv:
        names[-1:] = TableOptions.__annotations__
    for name in [name for name in names if name != "self"]:
        for value in WRONG:
            with suppress(tw.TrailwiseError):
                use(**{name: value})


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: NETWORK.abstract(["kind"]), "attribute must be a string, not ['kind']"),
        (lambda: tw.parse(None), "text must be a string, not None"),
        (lambda: tw.compare(NETWORK, IDEA, by="half"), "network.split(by)"),
        (lambda: tw.rank(NETWORK, IDEA, smothing=2), "Did you mean 'smoothing'?"),
        (lambda: tw.rank(NETWORK), "missing a required argument: 'hypotheses'"),
        (lambda: tw.read_edges(EDGES, directed="false"), "directed must be True, False or None"),
        (lambda: tw.from_edges(EDGES, directed="false"), "directed must be True or False"),
        (lambda: tw.run_study("study.toml", trust="no"), "trust must be True or False"),
        (lambda: NETWORK.plot(colour="red"), "Unknown option 'colour'"),
    ],
)
def test_the_message_names_the_argument(call, said):
    with pytest.raises(tw.TrailwiseError) as error:
        call()
    assert said in str(error.value)

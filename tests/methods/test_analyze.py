import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trailwise as tw
from trailwise.methods.analyze.proposals import Proposals

SIZE = 40


def flows(nodes, weights=1.0, seed=0):
    weights = weights * (1 - np.eye(SIZE))
    counts = np.random.default_rng(seed).multinomial(200, weights / weights.sum(axis=1, keepdims=True))
    return tw.read_matrix(counts).with_nodes(pd.DataFrame({"id": range(SIZE), **nodes}))


@pytest.fixture(scope="module")
def zoned():
    zone, rng = np.arange(SIZE) % 4, np.random.default_rng(1)
    nodes = {"zone": np.array(list("abcd"))[zone], "colour": rng.choice(list("xyz"), SIZE)}
    return flows(nodes | {"rating": rng.lognormal(size=SIZE)}, 1 + 2 * (zone[:, None] == zone))


@pytest.fixture(scope="module")
def look(zoned):
    return tw.analyze(zoned)


def test_the_planted_driver_is_the_headline(look):
    first, last = look.verdict.splitlines()
    assert first.startswith("Other things equal, a node with the same zone is 3.")
    assert last.startswith("Of 4 hypotheses proposed from the data, 1 holds")
    assert look.table.query("p < 0.05")["hypothesis"].tolist() == ["same zone"]


def test_p_and_intervals_have_bonferronis_correction(zoned, look):
    plain, joint = tw.fit(zoned, look.hypotheses).table, look.parts["fit"].table
    assert np.allclose(joint["p"], np.minimum(4 * plain["p"], 1))
    wider = (joint["high"] - joint["low"]) / (plain["high"] - plain["low"])
    assert (wider > 0.98 * stats.norm.isf(0.025 / 4) / stats.norm.isf(0.025)).all()


def test_the_tries_of_several_networks_count_together(zoned):
    look = tw.analyze({"may": zoned, "june": zoned})
    assert look.settings["tests"] == 8
    assert "Other things equal in june," in look.verdict
    assert "fit: june" in look.parts


def test_columns_that_say_nothing_new_are_skipped_by_name():
    rng, nodes = np.random.default_rng(2), np.arange(SIZE)
    size, arrivals = rng.lognormal(size=SIZE), flows({}, 1.0 + nodes).counts.column_sums()
    columns = {"zone": nodes % 4, "copy": [f"z{k % 4}" for k in nodes], "size": size, "acres": 2.47 * size}
    columns |= {"one": "x", "sku": [f"s{k}" for k in nodes], "row": rng.permutation(SIZE), "hits": arrivals}
    columns["rare"] = [None if k > 9 else "ab"[k % 2] for k in nodes]
    found = Proposals.of(flows(columns, 1.0 + nodes))
    assert list(found.hypotheses) == ["same zone", "high zone", "high size", "close size"]
    assert {name: note.code.removeprefix("skipped_") for name, note in found.skipped.items()} == {
        **dict.fromkeys(["same copy", "high acres", "close acres"], "duplicate"),
        **{"one": "constant", "sku": "identifier", "row": "identifier", "hits": "step_count"},
        "same rare": "incomplete",
    }


def test_the_number_is_capped():
    rng = np.random.default_rng(3)
    found = Proposals.of(flows({f"c{k}": rng.choice(list("xyz"), SIZE) for k in range(14)}))
    assert len(found.hypotheses) == 12
    assert found.notes == ["same c12, same c13: Not tried, as a first look stops at 12 hypotheses."]


def test_a_hypothesis_without_an_estimate_does_not_sink_the_rest():
    side, zone = np.arange(SIZE) % 2, np.arange(SIZE) // 10
    across = side[:, None] != side
    nodes = {"side": side, "zone": np.array(list("abcd"))[zone]}
    network = flows(nodes, across * (1 + 2 * (zone[:, None] == zone))).with_links(
        np.argwhere(across).tolist()
    )
    look = tw.analyze(network)
    assert list(look.hypotheses) == ["same zone"]
    assert any(note.startswith("same side: Left out") for note in look.notes)


def test_steps_chosen_by_their_target_are_refused(zoned):
    with pytest.raises(tw.TrailwiseError, match="chosen by their own target"):
        tw.analyze(zoned.where("target_zone = source_zone"))


@pytest.mark.slow
def test_a_network_without_attributes_gets_a_page(tmp_path):
    look = tw.analyze(tw.read_matrix([[0, 50, 10], [10, 0, 10], [10, 10, 0]]))
    assert "from node 0 to node 1, has 50% of the moves" in look.verdict
    look.report(tmp_path / "page.html")
    assert "Markov chain" in (tmp_path / "page.html").read_text()


@pytest.mark.slow
def test_favourites_and_reloads_are_credited_to_nothing():
    rng = np.random.default_rng(4)
    paths = [rng.choice(rng.choice(SIZE, 6), 12).tolist() for _ in range(200)]
    look = tw.analyze(tw.read_paths(paths).with_nodes({"id": range(SIZE), "zone": list("abcd") * 10}))
    findings = look.table.set_index("hypothesis")["finding"].to_dict()
    assert findings == {"return": "may be just stable favourites", "same zone": "no clear effect"}
    assert look.parts["rank"].summary["hypothesis"].tolist() == ["same zone"]
    assert look.parts["rank"].table["log_bayes_factor"].max() < 3
    assert "No hypothesis is shown" in look.parts["evaluate"].verdict


@pytest.mark.slow
def test_returning_is_told_beside_what_favourites_give():
    walks = tw.simulate.walk(
        tw.simulate.nodes({"id": range(SIZE)}), "revisit(2) + uniform()", visits=30, walks=100
    )
    found = re.search(r"just visited is ([\d.]+) .*; ([\d.]+) in a random order", tw.analyze(walks).verdict)
    assert float(found[1]) > float(found[2])


def test_json_and_pickles_keep_the_parts(look, tmp_path):
    look.to_json(tmp_path / "look.json")
    for copy in (tw.load(tmp_path / "look.json"), pickle.loads(pickle.dumps(look))):
        assert (repr(copy), copy.hypotheses) == (repr(look), look.hypotheses)
        assert list(map(repr, copy.parts.values())) == list(map(repr, look.parts.values()))

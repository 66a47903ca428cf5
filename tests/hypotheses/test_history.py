"""The recipes about history, against a table of steps by nodes."""

import numpy as np
import pandas as pd
import pytest
from history_twin import Log
from numpy.testing import assert_allclose

import trailwise as tw
from trailwise.hypotheses.observations import Observations
from trailwise.hypotheses.weights import spells
from trailwise.methods.fit.network_fit import estimate
from trailwise.methods.specification import CompleteCases, Selection

NAMES = ["revisit", "repeat", "reciprocate", "closure"]
CASES = [
    ("trails", False, False),
    ("trails", True, False),
    ("trails", False, True),
    ("calls", False, False),
    ("calls", True, True),
    ("contacts", False, False),
]


def beliefs_by_step(log, hypothesis, network=None):
    """Each scored step's belief in its own target, and in every node."""
    network = network or log.network
    scored = Observations.of(network, links=network.links is not None, loops=log.loops).given(
        hypothesis.contexts
    )
    belief = hypothesis.belief(scored)
    edges = np.concatenate([own for _, own in scored.edges_of_steps()])
    table = belief.matrix(scored.rows, 10**6).to_scipy().toarray()
    return belief.edges[edges[edges >= 0]], table[scored.step_rows[edges >= 0]]


@pytest.mark.parametrize("half_life", [None, 2, "7min"])
@pytest.mark.parametrize(("shape", "links", "loops"), CASES)
def test_beliefs(shape, links, loops, half_life, monkeypatch):
    log = Log.random(1, shape, links=links, loops=loops)
    if half_life != 2:
        monkeypatch.setattr(spells, "MOST_SPELLS", 400)  # so that the rows are taken in pieces
    for name in NAMES:
        recipe, weights = getattr(tw, name)(half_life), log.weights(name, half_life)
        own, table = beliefs_by_step(log, recipe)
        expected = log.belief(weights)[log.scored]
        assert_allclose(table, expected, atol=1e-12)
        assert_allclose(own, expected[np.arange(len(own)), log.steps["target"][log.scored]], atol=1e-12)
        combined = 0.3 * recipe**2 * tw.same("kind") + 0.7 * recipe
        expected = 0.3 * log.belief(weights**2 * log.weights("same")) + 0.7 * log.belief(weights)
        assert_allclose(beliefs_by_step(log, combined)[1], expected[log.scored], atol=1e-12)


MODELS = [
    {"revisit": None, "reciprocate": None, "closure": None, "same": None},
    {"revisit": "7min", "repeat": None, "reciprocate": 3, "same": None},
    {"revisit": None, "closure": 20},
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("shape", "links", "loops"), CASES)
def test_maximum_likelihood(shape, links, loops, model):
    log = Log.random(2, shape, links=links, loops=loops)
    if shape == "contacts":  # they run both ways, so it would equal revisit
        model = {name: half_life for name, half_life in model.items() if name != "reciprocate"}
    hypotheses = {n: tw.same("kind") if n == "same" else getattr(tw, n)(h) for n, h in model.items()}
    terms = [log.weights(n, h) if h is None else np.log1p(log.weights(n, h)) for n, h in model.items()]
    kept = np.random.default_rng(0).random(len(log.steps)) < 0.8
    network, selection = log.network.where(kept), Selection(loops, tw.revisit().contexts, CompleteCases())
    for popularity in (True, False):
        found = estimate(network, hypotheses, links, selection, popularity, 0)
        beta, log_likelihood = log.logit(terms, kept, popularity)
        assert_allclose(found.stages[0].optimum.theta, beta, atol=2e-5)
        assert_allclose(found.log_likelihood, log_likelihood, atol=1e-4)
    own = beliefs_by_step(log, found.hypothesis(None), network)[0]
    assert_allclose(np.log(own).sum(), log_likelihood, atol=1e-4)


def test_a_product_is_a_term_like_any_other():
    log = Log.random(3, "trails")
    belief = log.belief(log.weights("revisit") * log.weights("same"))
    terms = [np.log1p(belief * log.possible.sum(axis=1, keepdims=True)), log.weights("repeat")]
    found = tw.fit(log.network, ["revisit() * same(kind)", "repeat()"], popularity=False)
    assert_allclose(found.table["estimate"], log.logit(terms)[0], atol=1e-5)


@pytest.mark.parametrize("half_life", [None, 3])
@pytest.mark.parametrize("links", [False, True])
@pytest.mark.parametrize("name", ["revisit", "closure"])
def test_adherence(name, links, half_life):
    log = Log.random(4, "trails", links=links)
    b, u = (log.belief(w)[log.scored] for w in (log.weights(name, half_life), log.possible))
    favoured = b > u * (1 + 1e-9)
    observed = favoured[np.arange(len(b)), log.steps["target"][log.scored]].mean()
    found = tw.adherence(log.network, getattr(tw, name)(half_life), adjust=False).table
    expected = [observed, (u * favoured).sum() / len(b), (b * favoured).sum() / len(b)]
    assert_allclose(found[["observed", "chance", "predicted"]].iloc[0], expected)


def believed(network, recipe, node):
    table = recipe.preview(network, node)
    return set(table["target"][table["belief"] > 0])


def test_a_person_has_one_history_over_all_sessions():
    log = pd.DataFrame({"who": list("aaaabb"), "page": list("xyzwuv"), "t": [0, 1, 50, 51, 2, 3]})
    network = tw.read_events(log, trail="who", node="page", time="t", gap=10).without_loops()
    assert believed(network, tw.revisit(), "z") == {"x", "y"}


def test_a_log_without_a_trail_is_one_persons():
    log = pd.DataFrame({"page": list("xyzw"), "t": [0, 1, 50, 51]})
    network = tw.read_events(log, node="page", time="t", gap=10).without_loops()
    assert believed(network, tw.revisit(), "z") == {"x", "y"}


def test_filters_leave_the_history_whole():
    kinds = {"a": "A", "b": "B", "c": "C", "d": "C", "e": "E", "f": "F"}
    whole = tw.read_paths([list("abbcdef")]).with_nodes(kinds)
    last = whole.where("position = 6")
    assert believed(last, tw.revisit(), "e") == set("abcde")
    assert believed(last.without_loops(), tw.revisit(), "e") == set("abcd")
    assert believed(whole.without_loops().split("source")["e"], tw.revisit(), "e") == set("abcd")
    assert believed(last.where_nodes("label <> 'b'"), tw.revisit(), "e") == set("acde")
    assert believed(last.where_nodes("label <> 'b'").abstract("value"), tw.revisit(), "E") == set("CE")
    assert believed(last.without_loops().abstract("value"), tw.revisit(), "E") == set("ABCE")


def test_the_text_form():
    assert tw.parse("revisit(half_life=2h) * closure()") == tw.revisit("2h") * tw.closure()
    assert repr(tw.repeat(pd.Timedelta(minutes=1.5))) == 'repeat("90s")'
    assert repr(tw.parse("reciprocate(auto)")) == "reciprocate(auto)"


@pytest.mark.parametrize("half_life", [0, -1, "soon", "12", True, [1], np.inf, "-2h"])
def test_a_bad_half_life(half_life):
    with pytest.raises(tw.TrailwiseError, match="half_life must be"):
        tw.revisit(half_life)


def test_history_needs_order_and_a_duration_needs_times():
    with pytest.raises(tw.TrailwiseError, match="time="):
        tw.fit(tw.read_edges([("a", "b"), ("b", "c"), ("a", "c")]), "repeat()")
    with pytest.raises(tw.TrailwiseError, match="time_unit="):
        tw.fit(tw.read_edges({"from": [1, 2, 3], "to": [2, 3, 2], "t": [1, 2, 3]}, time="t"), "repeat(2h)")


def test_published_values_on_calls(data):
    calls = tw.read_edges(data / "calls" / "calls.csv", source="sender", target="receiver", time="time")
    calls = calls.with_nodes(data / "calls" / "people.csv", complete=True)
    found = tw.fit(calls, ["repeat()", "reciprocate()", "closure()"], popularity=False)
    assert_allclose(found.table["estimate"], [5.19690, 1.39802, -0.23036], atol=5e-5)
    assert round(found.log_likelihood, 2) == -696.72

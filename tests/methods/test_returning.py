"""Verdicts on history: returning is found, and favourites are not taken for it."""

import pickle
from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from history_twin import Log
from numpy.testing import assert_allclose

import trailwise as tw
from studies.calibrate.history import Callers, Listeners
from trailwise.cli import main
from trailwise.hypotheses.weights import spells
from trailwise.methods.fit import shuffled
from trailwise.output.charts.style import BLUE

IDEAS = {"past": "revisit(5)", "same": "same(kind)"}


@pytest.fixture(scope="module")
def returning():
    return Listeners(40, 40, 60, 2.0, 5)(np.random.default_rng(0))


@pytest.fixture(scope="module")
def favourites():
    return Listeners(40, 40, 60, favourites=1.5)(np.random.default_rng(0))


def test_an_effect_and_its_half_life_are_recovered(returning, tmp_path):
    found = tw.fit(returning, ["revisit(auto)", "same(kind)"])
    assert (found.table["low"] < [2, 0.6]).all() and (found.table["high"] > [2, 0.6]).all()
    assert 2.5 < found.history["low"][0] < 5 < found.history["high"][0] < 10
    assert "half-life of" in found.verdict and "What is recent counts" in found.verdict
    found.to_json(tmp_path / "fit.json")
    for stored in (tw.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(found))):
        pd.testing.assert_frame_equal(stored.history, found.history)


@pytest.mark.parametrize(
    ("verb", "caution"),
    [
        (tw.fit, "may be just stable favourites"),
        (tw.adherence, "No clear sign that the past counts"),
        (tw.explain, "no sign that the past counts"),
        (tw.rank, "no sign that the past counts"),
    ],
)
def test_every_verb_tells_favourites_from_returning(verb, caution, returning, favourites):
    assert caution in verb(favourites, IDEAS).verdict
    assert caution not in verb(returning, IDEAS).verdict


def test_the_figure_of_a_fit_greys_what_may_be_favourites(returning, favourites):
    for network, grey in [(returning, False), (favourites, True)]:
        past = tw.fit(network, IDEAS).plot().to_dict()["vconcat"][0]
        assert (BLUE not in str(past)) == grey


def test_a_half_life_does_not_run_down_to_nothing():
    """Only the node before counts here, so every short half-life fits alike."""
    walks = tw.simulate.walk(tw.simulate.nodes(30), "back() + uniform()", walks=100, visits=20, loops=False)
    found = tw.fit(walks, "revisit(auto)")
    assert found.history["half_life"][0] >= 0.5 and np.isnan(found.history["low"][0])
    assert 1 < found.table["effect_low"][0] < found.table["effect_high"][0] < np.inf


def test_a_comparison_says_where_it_is_favourites(favourites):
    networks = {"picky": favourites, "plain": Listeners(40, 40, 60)(np.random.default_rng(1))}
    found = tw.compare(networks, IDEAS, runs=20)
    assert "more in picky than in plain" in found.verdict
    assert found.table["score"].isna().tolist() == [True, True, False, False]
    for verdict in (found.verdict, tw.fit(networks, IDEAS).verdict):
        assert 'For "past" in picky, this is no sign' in verdict
    assert "does not allow for them" in tw.adherence(favourites, IDEAS, adjust=False).verdict


@pytest.mark.slow
def test_learned_popularity_leaves_no_bias():
    """Uncorrected, the mean is about -0.3."""
    rng = np.random.default_rng(0)
    estimates = [tw.fit(Listeners(20, 40, 100)(rng), "revisit()").table["estimate"][0] for _ in range(8)]
    assert abs(np.mean(estimates)) < 0.1


def test_one_listener_gets_no_free_popularity():
    network = Listeners(1, 800, 100)(np.random.default_rng(0))
    found, plain = (tw.fit(network, ["revisit()", "same(kind)"], popularity=p) for p in (True, False))
    assert (np.abs(found.table["estimate"] - plain.table["estimate"]) < 1e-6).tolist() == [True, False]
    assert "too few for popularity" in found.basis and "past counts" not in found.verdict


def test_one_listener_keeps_popularity_beside_a_past_that_fades_soon():
    found = tw.fit(Listeners(1, 1200, 60, 2.0, 5)(np.random.default_rng(0)), ["revisit(auto)", "same(kind)"])
    assert found.history["low"][0] < 5 < found.history["high"][0] < 15
    assert "What is recent counts" in found.verdict


def test_a_shuffle_keeps_each_persons_visits_and_the_links():
    twin, rng = Log.random(0, "trails", links=True), np.random.default_rng(0)
    log = shuffled.Log.of(twin.network, False, 1000)
    other, moved = log.with_visits_swapped(lambda i, j: 100.0 * twin.links[i, j] * (i != j), rng)
    before, after = log.as_it_was.steps, other.steps
    assert moved > 0.2 and (before["target"] != after["target"]).any()
    assert before.groupby(["user", "target"]).size().equals(after.groupby(["user", "target"]).size())
    assert (
        twin.links[before["source"], before["target"]] == twin.links[after["source"], after["target"]]
    ).all()


def test_all_routes_along_the_same_steps_are_equally_likely():
    log, rng = shuffled.Log.of(tw.read_paths([list("abacbcad")]), False, 1000), np.random.default_rng(0)
    drawn = pd.Series(["a" + "".join(log.with_steps_permuted(rng)[0].steps["target"]) for _ in range(300)])
    routes = {"a" + "".join(rest) for rest in permutations("bacbcad")}
    routes = {route for route in routes if sorted(pairwise(route)) == sorted(pairwise("abacbcad"))}
    assert set(drawn) == routes and (drawn.value_counts(normalize=True) - 1 / len(routes)).abs().max() < 0.08


@pytest.mark.parametrize("shape", ["calls", "contacts"])
def test_a_shuffle_keeps_timed_edges(shape):
    log = shuffled.Log.of(Log.random(0, shape).network, False, 1000)
    other, moved = log.with_steps_permuted(np.random.default_rng(0))
    assert moved > 0.5 and other.edges.equals(log.as_it_was.edges)
    steps = set(other.steps[["source", "target", "t"]].itertuples(index=False, name=None))
    assert (steps == {(j, i, t) for i, j, t in steps}) == (shape == "contacts")


def test_too_long_a_past_is_scored_on_a_sample(returning, monkeypatch):
    whole = tw.fit(returning, IDEAS).table
    monkeypatch.setattr(spells, "MOST_SPELLS", 20_000)
    found = tw.fit(returning, IDEAS)
    assert any(note.code == "steps_sampled" for note in found.notes)
    assert ((found.table["low"] < whole["estimate"]) & (whole["estimate"] < found.table["high"])).all()


def test_test_steps_know_their_own_past():
    calls = Callers(30, 600, 2.0)(np.random.default_rng(0))
    assert tw.evaluate(calls, "repeat()").settings["split"] == "time"
    early, late = calls.where("time < 300"), calls.where("time >= 300")
    bits = tw.evaluate(early, "repeat()", test=late, popularity=False).table.set_index("model")["bits"]
    pull, called, expected = (
        tw.fit(early, "repeat()", popularity=False).table["effect"][0],
        np.zeros((30, 30)),
        [],
    )
    for time, tied in calls.steps.groupby("time"):
        for i, j in zip(tied["source"], tied["target"], strict=True) if time >= 300 else ():
            expected.append(-np.log2(pull ** called[i, j] / ((pull ** called[i]).sum() - 1)))
        called[tied["source"], tied["target"]] = 1
    assert_allclose(bits["model"], np.mean(expected), rtol=1e-6)


def test_rank_and_select_order_point_to_history():
    nodes = tw.simulate.nodes(12)
    for habit, named in [("back()", "back()"), ("revisit(3)", "revisit("), ("uniform()", None)]:
        walks = tw.simulate.walk(nodes, f"{habit} + uniform()", walks=300, visits=12, loops=False)
        hints = [note for note in tw.rank(walks, "uniform()").notes if note.code == "try_history"]
        verdict = tw.select_order(walks, 2, permutations=99).verdict
        assert len(hints) == ("may account for that" in verdict) == (named is not None)
        assert named is None or (named in hints[0] and named in verdict)


def test_walkers_follow_history():
    nodes = tw.simulate.nodes({"id": range(40), "kind": np.arange(40) % 2})
    ideas = ["revisit(2) * same(kind)", "reciprocate()"]
    walks = tw.simulate.walk(
        nodes, f"0.5 * {ideas[0]} + 0.2 * {ideas[1]} + 0.3 * uniform()", walks=800, visits=10
    )
    shares = tw.explain(walks, ideas, popularity=False, loops=True).table["share"]
    assert_allclose(shares, [0.5, 0.2, 0.3], atol=0.03)


@pytest.mark.slow
def test_the_command_takes_history(scratch):
    reading = ["clicks.csv", "--trail", "user", "--node", "page", "--time", "time"]
    outputs = ["--csv", "history.csv", "--csv-table", "history", "--report", "fit.html"]
    assert main(["fit", *reading, "-H", "revisit(half_life=2min)", *outputs]) == 0
    assert pd.read_csv("history.csv")["hypothesis"].tolist() == ["revisit(half_life=2min)"]
    assert "shuffle" in (scratch / "fit.html").read_text()

"""The share with popularity against a dense twin, and the verdict that needs both models."""

import re

import numpy as np
import pandas as pd
import pytest
from choices import World
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from scipy.stats import nbinom

import trailwise as tw
from studies.calibrate import adjusted, claims
from trailwise.methods.fit import alternatives, source_sample

PAIRS = {"same": "same(kind)", "near": "near(lat, lon, km=2, kernel=exponential)"}
LARGE = list(claims.SIZES)[-1]


def site(seed=0, linked=False):
    return claims.Site.of(np.random.default_rng(seed), LARGE, linked)


def parts_of(world, a):
    weights = np.array([world.x["same"], np.exp(-world.km / 2), world.km * 0 + 1]) * world.possible
    weights = np.where(weights.any(axis=2, keepdims=True), weights, world.possible) * a
    return weights / weights.sum(axis=2, keepdims=True)


def taking_turns(seed, links, shares=(0.3, 0.3, 0.4), **options):
    world = World(seed, links=links, **options)
    chances = np.tensordot(shares, parts_of(world, world.rng.lognormal(size=len(world.km))), 1)
    return world, world.rng.multinomial(200, chances)


def twin(world, counts):
    """The shares at the joint maximum with ln a, by a general optimiser. The shape is fitted in turn."""
    taken, arrivals, shape, x = counts > 0, counts.sum(axis=0), 1.0, np.zeros(2 + len(counts))

    def split(x):
        shares = np.exp([*x[:2], 0])
        return shares / shares.sum(), np.exp(x[2:])

    def loss(x):
        shares, a = split(x)
        return -counts[taken] @ np.log(shares @ parts_of(world, a)[:, taken]) - shape * (x[2:] - a).sum()

    def shape_loss(log_k):
        return -nbinom.logpmf(arrivals, np.exp(log_k), 1 / (1 + exposure / np.exp(log_k))).sum()

    for _ in range(3):
        shares, a = split(x := minimize(loss, x, method="L-BFGS-B", tol=1e-13).x)
        exposure = (arrivals + shape) / a - shape
        shape = np.exp(minimize_scalar(shape_loss, bounds=(-3, 10)).x)
    return shares


@pytest.mark.parametrize("links", [False, True])
def test_the_shares_with_popularity_are_the_twins(links):
    world, counts = taking_turns(0, links)
    expected, network = twin(world, counts), world.network(counts)
    assert_allclose(tw.explain(network, PAIRS).table["share"], expected, atol=1e-3)
    assert_allclose(tw.adherence(network, PAIRS).table["share"], expected[:2], atol=1e-3)
    assert_allclose(expected, [0.3, 0.3, 0.4], atol=0.06)


def test_the_shares_intervals_cover_beside_popularity():
    worlds = (taking_turns(seed, links=True, shares=(0.3, 0, 0.7)) for seed in range(60))
    tables = pd.concat(tw.adherence(world.network(counts), PAIRS).table for world, counts in worlds)
    truth = np.tile([0.3, 0], 60)
    assert ((tables["share_low"] < truth) & (truth < tables["share_high"])).mean() > 0.9
    margins = (tables["share_high"] - tables["share_low"]) / 2
    assert 0.4 < ((tables["share"] - truth) / margins).std() < 0.6
    assert 0.3 < (tables["share"][truth == 0] < 0).mean() < 0.7


def test_the_estimates_are_those_of_fit():
    network, ideas = World(0, gamma=0.5).network(), PAIRS | {"size": "toward(size)"}
    columns = ["estimate", "low", "high"]
    assert_allclose(tw.adherence(network, ideas).table[columns], tw.fit(network, ideas).table[columns])


def test_classes_and_sampled_targets_give_the_shares_of_all_pairs(monkeypatch):
    world, counts = taking_turns(0, links=False, n=60)
    network = world.network(counts)
    one, both = (tw.explain(network, ideas).table["share"] for ideas in (PAIRS["same"], PAIRS))
    monkeypatch.setattr(alternatives, "CHUNK", 10)
    assert_allclose(tw.explain(network, PAIRS["same"]).table["share"], one, atol=1e-6)
    monkeypatch.setattr(alternatives, "MAX_NUMBERS", 10)
    assert_allclose(tw.explain(network, PAIRS).table["share"], both, atol=0.01)


def test_a_large_network_is_sampled_and_says_so(monkeypatch):
    world, counts = taking_turns(0, links=False, n=100)
    whole = tw.adherence(world.network(counts), PAIRS)
    monkeypatch.setattr(source_sample, "MOST_PAIRS", 3000)
    monkeypatch.setattr(source_sample, "LEAST_EDGES", 1)
    monkeypatch.setattr(source_sample, "LEAST_SOURCES", 1)
    sampled = tw.adherence(world.network(counts), PAIRS)
    assert any("a fixed sample of 30" in note for note in sampled.notes)
    assert_allclose(sampled.table["adherence"], whole.table["adherence"])
    assert (sampled.table["share_low"] < whole.table["share_low"]).any()
    assert_allclose(sampled.table["share"], 0.3, atol=0.06)


@pytest.mark.parametrize("world", adjusted.FALSE + adjusted.TRUE, ids=lambda world: ": ".join(world[:2]))
def test_a_verdict_says_what_is_true(world):
    said = sum(bool(world[2](site(seed, world[3]))) for seed in range(5))
    assert said >= 4 if world in adjusted.TRUE else said <= 1


def test_without_adjusting_popularity_earns_a_verdict_and_the_numbers_are_the_same():
    here = site()
    network = here.walk(here.chances(adjusted.popularity(here)))
    plain, default = (tw.adherence(network, "near(lat, lon, km=1)", adjust=flag) for flag in (False, True))
    assert plain.verdict.startswith("The steps go against near")
    assert default.verdict.startswith("Other things equal, there is no clear sign that the steps follow near")
    pd.testing.assert_frame_equal(default.table[plain.table.columns], plain.table)
    assert "share" not in plain.table


def test_opposed_models_depend_on_the_measure():
    few, many = (adjusted.with_links_on_topic(site(), count) for count in (2, 6))
    networks = {
        "few": few.walk(adjusted.rule(few, True)),
        "many": many.walk(adjusted.rule(many, True, weaker=True)),
    }
    result = tw.compare(networks, adjusted.TOPIC, runs=1)
    assert result.verdict.startswith('Whether the steps follow "topic" more in many or in few depends on')
    pair = result.pairs.iloc[0]
    assert pair.share_high < 0 < pair.estimate_low
    assert pair.p == 1


def test_forms_of_one_idea_are_not_adjusted_for_each_other():
    network = World(0).network()
    forms = {"wide": "near(lat, lon, km=5)", "narrow": "near(lat, lon, km=1)"}
    alone = [tw.adherence(network, form).table["share"][0] for form in forms.values()]
    assert_allclose(tw.adherence(network, forms).table["share"], alone)


def test_walkers_who_only_go_near_do_not_follow_the_centre():
    here = site()
    network = here.walk(here.chances(np.exp(-(here.km**2) / 8)))
    ideas = {"near": "near(lat, lon, km=2)", "centre": "central(lat, lon)"}
    assert adjusted.claims(tw.adherence(network, ideas, adjust=False)) == {"near", "centre"}
    assert adjusted.claims(tw.adherence(network, ideas)) == {"near"}


def test_stray_nodes_withhold_adherence_but_not_the_verdict():
    here = site()
    steps = here.walk(here.share(0.5, np.exp(-(here.km**2) / 2))).steps[["source", "target"]]
    strays = pd.DataFrame({"id": range(80, 92), "lat": 1.0, "lon": 1.0})
    steps = pd.concat([steps, pd.DataFrame({"source": range(12), "target": strays["id"]})])
    network = tw.read_edges(steps).with_nodes(pd.concat([here.nodes, strays]))
    ideas = {"near": "near(lat, lon, km=1)"}
    assert 'Cannot estimate adherence to "near"' in tw.adherence(network, ideas, adjust=False).verdict
    result = tw.adherence(network, ideas)
    assert np.isnan(result.table["adherence"][0])
    assert re.match('The steps follow "near": other things equal, .* is 0.5', result.verdict)
    assert tw.explain(network, ideas).table["share"][0] == pytest.approx(0.5, abs=0.03)


def test_what_was_not_checked_says_so():
    network = World(0).network()
    for result in (
        tw.adherence(network, "same(kind)", baseline="toward(size)"),
        tw.compare([network, World(1).network()], "same(kind)", baseline="toward(size)", runs=1),
    ):
        assert result.basis.endswith("only the baseline toward(size) is allowed for.")
        assert result.settings["adjust"] is False
    twice = network.with_nodes(network.nodes[["kind"]].rename(columns={"kind": "copy"}).reset_index())
    verdict = tw.adherence(twice, ["same(kind)", "same(copy)"]).verdict
    assert verdict.count("No verdict on same(") == 2 and "The steps follow" not in verdict
    assert verdict.endswith("fit says why.")
    assert (
        tw.compare([twice, twice], ["same(kind)", "same(copy)"], runs=1).verdict.count("No verdict on") == 2
    )


def test_explain_gives_the_product_that_fits_better():
    here = site()
    network = here.walk(here.chances(3 ** here.same("topic") * here.nodes["rating"].to_numpy()))
    ideas = ["same(topic)", "toward(rating)"]
    first = tw.explain(network, ideas).verdict.splitlines()[0]
    assert "product fits better" in first
    assert "with twice the rating is 2.0" in first
    assert "product" not in tw.explain(network, ideas, popularity=False).verdict

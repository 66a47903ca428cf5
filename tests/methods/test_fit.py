"""`fit` against published values, Poisson regression, and dense twins."""

import pickle

import numpy as np
import pandas as pd
import pytest
from choices import IDEAS, World
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import logsumexp

import trailwise as tw
from trailwise.methods.fit import alternatives


def row(result, name):
    return result.table.set_index("hypothesis").loc[name]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
@pytest.mark.parametrize("popularity", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_the_estimates_are_those_of_poisson_regression(seed, popularity):
    pyfixest = pytest.importorskip("pyfixest")
    world = World(seed, steps=(4000, 300, 1e6)[seed % 3], links=seed > 2)
    world.counts = world.counts * (1.37 if seed == 0 else 1)
    formula = "y ~ near + same | i + j" if popularity else "y ~ near + same + size | i"
    peer = pyfixest.fepois(formula, world.table(), vcov={"CRV1": "i"}, iwls_tol=1e-13, iwls_maxiter=200)
    ideas = IDEAS if popularity else IDEAS | {"size": "toward(size)"}
    ours = tw.fit(world.network(), ideas, popularity=popularity).table
    assert_allclose(ours["estimate"], peer.coef(), atol=1e-6, rtol=0)
    assert (ours["se"] / peer.se().to_numpy()).between(0.85, 1.6).all()  # ours has a floor, and a jackknife


def test_the_likelihood_and_the_gains_are_those_of_a_general_optimiser():
    world = World(1, n=12)

    def best(*names):
        def loss(theta):
            logs = sum(b * world.x[name] for b, name in zip(theta, names, strict=False)) + theta[len(names) :]
            logs = np.where(world.possible, logs, -1e3)
            return -(world.counts * (logs - logsumexp(logs, axis=1, keepdims=True))).sum()

        return -minimize(loss, np.zeros(len(names) + 12)).fun

    result, full = tw.fit(world.network(), IDEAS), best("near", "same")
    assert result.log_likelihood == pytest.approx(full, abs=1e-3)
    lost = np.array([full - best("same"), full - best("near")]) / world.counts.sum() / np.log(2)
    assert_allclose(result.table["gain"], lost, rtol=3e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_a_term_of_the_target_is_a_negative_binomial_regression():
    api = pytest.importorskip("statsmodels.api")
    world = World(2, n=200, steps=20_000, beta=(0, 0), gamma=0.5)
    design = api.add_constant(world.x["size"][0])
    peer = api.NegativeBinomial(world.counts.sum(0), design).fit(disp=False)
    ours = row(tw.fit(world.network(), {"size": "toward(size)"}), "size")
    assert ours["estimate"] == pytest.approx(peer.params[1], abs=0.01)  # but for the self-steps left out
    assert ours["se"] == pytest.approx(peer.bse[1], rel=0.25)
    assert ours["effect"] == pytest.approx(2 ** ours["estimate"])


def test_migration(data):
    flows = pd.read_csv(data / "migration" / "austria.csv")
    network = tw.read_edges(
        flows, source="Origin", target="Destination", count="Data", attributes={"Dj": (None, "Dj")}
    )
    distance = tw.cost(flows[["Origin", "Destination", "Dij"]])
    plain = tw.fit(network, [tw.toward("Dj"), distance], popularity=False)
    assert_allclose(plain.table["estimate"], [0.90285448, 0.0072617], atol=5e-8, rtol=0)
    assert tw.fit(network, distance).table["estimate"][0] == pytest.approx(0.00791533, abs=1e-8)


@pytest.mark.parametrize(("city", "values"), [("Edin", [-0.3824, 2.4320]), ("Osak", [0.1688, 0.4174])])
def test_flickr(data, city, values):
    photos = tw.read_events(
        data / "flickr" / f"userVisits-{city}.csv.gz", trail="seqID", node="poiID", time="dateTaken"
    )
    network = photos.with_nodes(data / "flickr" / f"POI-{city}.csv")
    assert_allclose(tw.fit(network, ["same(theme)", "near(lat, long)"]).table["estimate"], values, atol=6e-5)


@pytest.mark.parametrize("popularity", [True, False])
@pytest.mark.parametrize("loops", [True, False])
def test_sums_by_class_equal_the_table(monkeypatch, popularity, loops):
    world = World(3, n=60, gamma=0.3)
    world.nodes["band"] = world.nodes["size"].round().clip(upper=2).mask(world.nodes["id"] < 4)
    ideas, options = (
        ["same(kind)", "higher(band)", "toward(size)"],
        {"popularity": popularity, "loops": loops},
    )
    table = tw.fit(world.network(), ideas, **options).table
    monkeypatch.setattr(alternatives, "CHUNK", 2)
    monkeypatch.delattr(alternatives.Table, "of_pairs")
    pd.testing.assert_frame_equal(tw.fit(world.network(), ideas, **options).table, table, rtol=1e-5)


@pytest.mark.parametrize("popularity", [True, False])
def test_sampled_targets_agree_with_all(monkeypatch, popularity):
    network, ideas = World(4, n=150, steps=6000, gamma=0.4).network(), IDEAS | {"size": "toward(size)"}
    exact = tw.fit(network, ideas, popularity=popularity)
    monkeypatch.setattr(alternatives, "MAX_NUMBERS", 0)
    sampled = tw.fit(network, ideas, popularity=popularity)
    assert "sampled" in " ".join(sampled.notes) and "sampled" not in " ".join(exact.notes)
    assert (abs(sampled.table["estimate"] - exact.table["estimate"]) < 1.5 * exact.table["se"]).all()
    assert (sampled.table["se"] / exact.table["se"]).between(0.85, 1.5).all()
    assert sampled.log_likelihood == pytest.approx(exact.log_likelihood, rel=0.005)


def test_the_interval_allows_for_the_bias_of_a_large_sparse_network():
    rng, n = np.random.default_rng(0), 10_000
    place, i = 10 * rng.random(n), np.arange(n)[:, None]
    j = (i + np.cumsum(rng.integers(1, n // 8, (n, 8)), axis=1)) % n
    weights = np.exp(-0.3 * abs(place[i] - place[j]) + rng.normal(size=n)[j])
    counts = rng.multinomial(3, weights / weights.sum(1, keepdims=True))
    links = pd.DataFrame({"i": np.repeat(i, 8), "j": j.ravel(), "y": counts.ravel()})
    network = tw.read_edges(links.query("y > 0"), count="y").with_nodes(
        {"id": range(n), "place": place}, complete=True
    )
    result = tw.fit(network.with_links(links[["i", "j"]]), "close(place)")
    found = result.table.iloc[0]
    assert found["low"] < 0.3 < found["estimate"] - 3 * found["se"] and "few sources" in " ".join(
        result.notes
    )


def test_the_numbers_do_not_depend_on_the_threads():
    graph = tw.simulate.nodes({"id": range(700), "age": np.arange(700) ** 1.1})
    walks = tw.simulate.walk(graph, "close(age, 40)")
    one, two = (tw.fit(walks, ["close(age)", "toward(age)"], threads=n).table for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_the_unit_of_flows_changes_no_estimate():
    world = World(5)
    whole, shares = (tw.fit(world.network(world.counts * k), IDEAS).table for k in (1, 1e-6))
    assert_allclose(shares[["estimate", "gain"]], whole[["estimate", "gain"]], rtol=2e-3)


@pytest.mark.parametrize(
    ("text", "term", "effect"),
    [
        ("near(lat, lon, 99, kernel=exponential)", lambda w: -w.km, lambda b: 1 / b),
        ("near(lat, lon, kernel=gaussian)", lambda w: -(w.km**2) / 2, lambda b: b**-0.5),
        ("near(lat, lon, kernel=power)", lambda w: -np.log(w.km + ~w.possible), lambda b: b),
        ("near(lat, lon, 3, kernel=within)", lambda w: w.km <= 3, np.exp),
        ("away_from(size)", lambda w: -w.x["size"], lambda b: 2**b),
        ("toward(kind, [0, 2])", lambda w: 0 * w.km + (w.nodes["kind"] != 1).to_numpy(), np.exp),
        (
            "near(lat, lon, 3)",
            lambda w: np.log1p((g := np.exp(-(w.km**2) / 18) * w.possible) / g.sum(1)[:, None] * 29),
            lambda b: np.nan,
        ),
    ],
)
def test_each_term_is_as_defined(text, term, effect):
    world = World(6)
    x = term(world) * 1.0

    def loss(beta):
        logs = np.where(world.possible, beta * x, -1e3)
        return -(world.counts * (logs - logsumexp(logs, axis=1, keepdims=True))).sum()

    found = tw.fit(world.network(), text, popularity=False).table.iloc[0]
    assert found["estimate"] == pytest.approx(
        minimize(loss, 0.0, method="Nelder-Mead", tol=1e-9).x[0], abs=1e-6
    )
    assert found["effect"] == pytest.approx(effect(found["estimate"]), nan_ok=True)


def test_the_verdict_is_in_real_units():
    result = tw.fit(World(7, steps=40_000).network(), IDEAS)
    near, same = result.verdict.splitlines()
    assert near.startswith("Other things equal, a node's pull halves every 1.7")  # ln 2 / 0.4
    assert same.startswith("A node with the same kind is 2.0")  # e^0.7
    assert result.basis.startswith("39,990 steps among 30 nodes.")


def test_popularity_takes_no_credit_for_a_popular_kind():
    world = World(8, beta=(0, 0), spread=0)
    busy = np.where(world.nodes["kind"] == 0, 6, 1)
    network = world.network(world.rng.poisson(np.outer(busy, busy) * world.possible))
    assert tw.fit(network, "same(kind)", popularity=False).table["low"][0] > 0
    assert tw.fit(network, "same(kind)").verdict.startswith("No clear effect")


def test_collinear_and_constant_terms_are_named():
    result = tw.fit(World(9).network(), ["same(kind)", "different(kind)", "uniform()", "near(lat, lon)"])
    assert result.table["estimate"].isna().tolist() == [True, True, True, False]
    notes = " ".join(result.notes)
    assert "'same(kind)', 'different(kind)'" in notes and "uniform(): No estimate" in notes
    assert row(result, "near(lat, lon)")["estimate"] == pytest.approx(
        row(tw.fit(World(9).network(), IDEAS), "near")["estimate"]
    )


@pytest.mark.parametrize("popularity", [True, False])
@pytest.mark.parametrize(("idea", "sign"), [("same(kind)", 1), ("different(kind)", -1)])
def test_separation_gives_one_bound(idea, sign, popularity):
    world = World(10, beta=(0.4, 40))
    result = tw.fit(world.network(), [idea, "near(lat, lon)"], popularity=popularity)
    found = row(result, idea)
    assert found["estimate"] == sign * np.inf and 2 < sign * found["low" if sign > 0 else "high"] < 8
    assert found["p"] < 1e-6 and "as far as they can" in result.verdict
    assert row(result, "near(lat, lon)")["estimate"] == pytest.approx(0.4, abs=0.08)
    assert 0 < result.predict(0)["probability"].min() < 1e-3


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr("trailwise.methods.fit.likelihood.MAX_ITERATIONS", 1)
    result = tw.fit(World(0).network(), IDEAS)
    assert result.table["estimate"].isna().all() and "does not converge" in " ".join(result.notes)


def test_a_part_whose_sources_are_of_one_kind_takes_the_popularity_of_the_whole():
    parts = World(11, n=60, steps=30_000).network().split("source_kind")
    result = tw.fit(parts, IDEAS)
    same = result.table[result.table["hypothesis"] == "same"]
    assert same["estimate"].between(0.6, 0.8).all() and (same["se"] < 0.1).all()
    assert "popularity in the whole network" in " ".join(result.notes)


def test_networks_differ_only_where_they_do():
    networks = {
        name: World(12, steps=20_000, beta=(0.4, b)) for name, b in {"weak": 0.2, "strong": 0.9}.items()
    }
    result = tw.fit({name: world.network() for name, world in networks.items()}, IDEAS)
    near, same = (result.pairs.iloc[i] for i in (0, 1))
    assert near["low"] < 0 < near["high"] and same["low"] < -0.7 < same["high"] and same["p"] < 1e-6
    assert 'the steps follow "same" more in strong than in weak' in result.verdict
    with pytest.raises(tw.TrailwiseError, match="one network"):
        result.predict(0)


def test_predictions_approach_the_truth_and_keep_an_unvisited_node_possible():
    world = World(13, steps=3e6)
    predicted = tw.fit(world.network(), IDEAS).predict(4).set_index("target")["probability"]
    assert_allclose(predicted.sort_index(), np.delete(world.p[4], 4), rtol=0.03)
    world.counts[:, 9] = 0
    assert 0 < tw.fit(world.network(), IDEAS).predict(4).set_index("target")["probability"][9] < 1e-3


def test_a_remote_node_keeps_its_nearest_targets():
    world = World(14, beta=(2, 0), spread=0, steps=30_000)
    world.nodes.loc[0, "lat"], world.counts[0], world.counts[:, 0] = 60, 0, 0
    predicted = tw.fit(world.network(), "near(lat, lon)", popularity=False).predict(0)
    assert predicted["target"][0] == world.nodes["lat"][1:].idxmax() and predicted["probability"][0] > 0.1


@pytest.mark.parametrize("kernel", ["exponential", "gaussian"])
def test_one_misplaced_node_that_no_step_leaves_or_reaches_changes_nothing(kernel):
    world, idea = World(14), f"near(lat, lon, kernel={kernel})"
    world.counts[0], world.counts[:, 0] = 0, 0
    before = tw.fit(world.network(), [idea, "same(kind)"]).table
    world.nodes.loc[0, ["lat", "lon"]] = 0.0
    pd.testing.assert_frame_equal(tw.fit(world.network(), [idea, "same(kind)"]).table, before, rtol=1e-3)


def test_a_broken_link_heads_the_residuals_and_a_keen_user_does_not():
    world = World(15, steps=150_000, links=True)
    i, j = np.unravel_index(np.argmin(abs(world.counts - 435)), world.counts.shape)
    world.counts[i, j] = 17
    steps = world.table().query("y > 0").pipe(lambda t: t.loc[t.index.repeat(t["y"])])[["i", "j"]]
    steps["user"] = world.rng.integers(20_000, size=len(steps))
    keen = steps.iloc[[0] * 1500].assign(user=-1)
    network = tw.read_edges(pd.concat([steps, keen])).with_nodes(world.nodes).with_links(world.possible * 1)
    worst = tw.fit(network, IDEAS).residuals.iloc[0]
    assert (worst["source"], worst["target"], worst["count"]) == (i, j, 17)
    assert worst["z"] < -5 and worst["q"] < 0.001


def test_residuals_list_an_edge_never_taken_and_little_else():
    world = World(16, steps=60_000)
    i, j = np.unravel_index(world.counts.argmax(), world.counts.shape)
    assert (tw.fit(world.network(), IDEAS).residuals["q"] > 0.05).all()
    world.counts[i, j] = 0
    residuals = tw.fit(world.network(), IDEAS).residuals
    assert residuals.loc[0, ["source", "target", "count"]].tolist() == [i, j, 0]
    assert residuals["expected"].sum() == pytest.approx(world.counts.sum())


def test_the_observed_decay_follows_the_fitted_one():
    decay = tw.fit(World(17, steps=100_000).network(), IDEAS).decay
    assert_allclose(decay["observed"], decay["fitted"], rtol=0.05)
    assert np.polyfit(decay["distance"], np.log(decay["observed"]), 1)[0] == pytest.approx(-0.4, abs=0.03)


def test_the_model_is_an_ordinary_hypothesis():
    world = World(18, steps=30_000)
    result = tw.fit(world.network(), IDEAS)
    model, fresh = result.hypothesis, world.network(world.rng.multinomial(1000, world.p))
    assert tw.rank(world.network(), [model, "same(kind)"]).summary["reference"].tolist() == [False, True]
    assert tw.rank(fresh, {"model": model, "same": "same(kind)"}).summary["hypothesis"][0] == "model"
    assert tw.adherence(fresh, model).table["adherence"][0] == pytest.approx(1, abs=0.05)
    assert tw.compare([fresh, world.network()], model, runs=5).table["reference"].tolist() == [False, True]
    again = tw.fit(tw.simulate.walk(fresh, model, walks=8000), IDEAS)
    assert_allclose(again.table["estimate"], result.table["estimate"], atol=0.04)
    copied = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copied.predict(3), result.predict(3))
    pd.testing.assert_frame_equal(copied.residuals, result.residuals)


def test_a_hypothesis_that_varies_by_step():
    walks = tw.simulate.walk(tw.simulate.nodes(20), "0.3 * back() + 0.7 * uniform()", loops=False, walks=5000)
    result = tw.fit(walks, "back()")
    assert result.table["effect"][0] == pytest.approx(1 + 0.3 / 0.7 * 19, rel=0.06)
    assert result.residuals["count"].sum() == walks.total


def test_steps_chosen_by_their_target_get_no_verdict():
    network = World(0).network()
    assert tw.fit(network.where("distance < 3"), IDEAS).verdict.startswith("No verdict")
    assert tw.fit(network.where("source_kind = 1"), IDEAS).verdict.startswith("Other things equal")


def test_a_few_rare_steps_among_many_units_give_a_poisson_interval():
    rng = np.random.default_rng(0)
    steps = pd.DataFrame({"source": (i := rng.integers(20, size=4000)), "user": np.arange(4000) // 4})
    steps["target"] = np.where(steps.index % 1000, (i + rng.integers(1, 20, 4000)) % 20, i)
    found = tw.fit(tw.read_edges(steps), "self_loop()").table.iloc[0]
    assert found["effect"] == pytest.approx(4 / 3996 * 19, rel=0.02)
    assert 2 < found["effect_high"] / found["effect"] < 4  # exactly, 4 events bound the rate at 2.56 times


def test_many_users_do_not_make_an_idle_attribute_a_driver():
    """Each edge has an attraction of its own, which no attribute explains."""
    rng, claims = np.random.default_rng(0), 0
    cells = rng.choice(900, 30_000, p=rng.dirichlet(np.ones(900)))
    steps = tw.read_edges({"source": cells // 30, "target": cells % 30, "user": np.arange(30_000) // 3})
    for _ in range(40):
        result = tw.fit(steps.with_nodes({"id": range(30), "kind": rng.integers(3, size=30)}), "same(kind)")
        claims += result.verdict.startswith("Other things equal")
    assert claims <= 5 and "10,000 users" in result.basis


def test_what_is_made_from_the_steps_is_refused():
    with pytest.raises(tw.TrailwiseError, match="confirm itself"):
        tw.fit(World(0).network(), "toward(visits)")


@pytest.mark.parametrize("verb", [tw.rank, tw.adherence, tw.explain])
def test_a_scale_that_is_left_out_is_estimated_and_recorded(verb):
    network = World(19, steps=60_000, beta=(0.4, 0)).network()
    result = verb(network, {"near": "near(lat, lon) * toward(size)"})
    recorded = tw.parse(result.settings["hypotheses"]["near"])
    assert recorded.parts()[0].km == pytest.approx(2.5, rel=0.03) and "estimated" in " ".join(result.notes)
    pd.testing.assert_frame_equal(verb(network, {"near": recorded}).table, result.table)


def test_networks_share_one_estimated_scale():
    networks = [World(20, steps=30_000, beta=(b, 0)).network() for b in (0.2, 0.6)]
    result = tw.compare(networks, {"near": "near(lat, lon)"}, runs=5)
    assert 1 / 0.6 < tw.parse(result.settings["hypotheses"]["near"]).km < 1 / 0.2
    assert result.table["adherence"].is_monotonic_increasing

"""Mixture shares against a general optimiser and known mixtures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from twin import Case, normalised

import trailwise as tw
from studies.calibrate.worlds import IDEAS, World, hidden, only_seen, trails

SHARES = {"large": 0.3, "same": 0.2, "near": 0.4}
THREE = {name: IDEAS[name] for name in SHARES}


def walked(count, shares=SHARES, nodes=200):
    return trails(np.random.default_rng(0), World("none", nodes), shares, count)


@pytest.mark.parametrize("structure", ["none", "links"])
@pytest.mark.parametrize("seed", range(4))
def test_the_shares_are_those_of_a_general_optimiser(seed, structure):
    case = Case.random(seed, n=40)
    values, ideas = case.values, ["same(kind)", "toward(size)", "higher(size)"]
    known = np.array([None not in pair for pair in zip(values["kind"], values["size"], strict=True)])
    possible = case.possible(structure, False) & np.outer(known, known)
    weights = [
        case.pairs(values["kind"], lambda a, b: a == b),
        case.targets(values["size"], float),
        case.pairs(values["size"], lambda a, b: b > a),
        1.0,
    ]
    beliefs = np.array([normalised(w, possible)[0] for w in weights])
    counts = case.rng.poisson(200 * np.tensordot([0.3, 0.2 * (seed % 2), 0.1, 0.4], beliefs, 1))
    network = tw.read_matrix(counts).with_links(case.network.links.to_scipy()).with_nodes(case.network.nodes)
    best = minimize(
        lambda s: -counts[possible] @ np.log(s @ beliefs[:, possible]) / counts.sum(),
        np.full(4, 0.25),
        method="SLSQP",
        bounds=[(1e-12, 1)] * 4,
        constraints={"type": "eq", "fun": lambda s: s.sum() - 1},
        tol=1e-14,
    )
    assert_allclose(
        tw.explain(network, ideas, structure=structure, popularity=False).table["share"], best.x, atol=1e-5
    )


def test_a_known_mixture_is_found():
    result = tw.explain(walked(2500), THREE)
    assert result.table["hypothesis"].tolist() == [*SHARES, "baseline"]
    assert_allclose(result.table["share"], [*SHARES.values(), 0.1], atol=0.03)
    assert result.table["share"].sum() == pytest.approx(1)
    assert result.verdict.startswith('"near" accounts for a share of 0.')


def test_the_intervals_are_those_of_refitting_without_each_trail():
    network = trails(np.random.default_rng(0), World("none", 50), {"same": 0.3, "near": 0.3}, 40, length=30)
    ideas, trail = [IDEAS["same"], IDEAS["near"]], network.steps["trail"].to_numpy()
    refits = [tw.explain(network.where(trail != left), ideas).table["share"] for left in range(40)]
    table = tw.explain(network, ideas).table
    margins = (table["share_high"] - table["share_low"]) / 2
    assert_allclose(margins, 2.02 * np.sqrt(39 * np.var(refits, axis=0)), rtol=0.15)


def test_hidden_values_leave_the_shares_as_they_were():
    result = tw.explain(hidden(np.random.default_rng(1), walked(20_000, nodes=1000), 0.7), THREE)
    assert_allclose(result.table["share"], [*SHARES.values(), 0.1], atol=0.03)
    assert sum("The fit leaves out" in note for note in result.notes) == 1


def test_hypotheses_that_cannot_be_told_apart_are_named():
    result = tw.explain(walked(1000), {"a": IDEAS["same"], "b": IDEAS["same"] ** 2, "c": IDEAS["near"]})
    assert 'The steps cannot tell apart "a" and "b".' in result.verdict
    assert result.table["share_low"].tolist()[:2] == [0, 0]
    assert result.table["share_low"][2] > 0.3


def test_references_and_the_baseline_itself_get_no_share():
    result = tw.explain(walked(500), {"itself": "observed()", "flat": "uniform()", "like": IDEAS["same"]})
    assert result.table["share"].isna().tolist() == [True, True, False, False]
    assert result.table["reference"].tolist() == [True, False, False, False]
    assert sum("No share" in note for note in result.notes) == 2


def test_few_units_give_no_interval():
    result = tw.explain(walked(4), THREE, unit="trail")
    assert result.table["share_low"].isna().all()
    assert any("it takes 5 units, not 4" in note for note in result.notes)


def test_thin_data_gives_no_shares():
    result = tw.explain(only_seen(walked(100, {"even": 0.5}, nodes=2000)), IDEAS["even"])
    assert result.table["share"].isna().all()
    assert "complete=True" in result.verdict


def test_popularity_takes_nothing_from_steps_that_ignore_hubs():
    network = trails(
        np.random.default_rng(0), World("scale-free", 200, 10), {"hubs": 0.5, "same": 0.5}, 50_000
    )
    assert_allclose(tw.explain(network, [IDEAS["hubs"], IDEAS["same"]]).table["share"][1], 0.5, atol=0.003)

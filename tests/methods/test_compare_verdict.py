"""Adherence in a comparison: the pairs, and what the verdict says of them."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import trailwise as tw
from studies.calibrate.worlds import IDEAS, World, hidden, trails

EVEN, PLAIN = {"even": IDEAS["even"]}, World("none", 100)


def walked(share, count=500, seed=0, world=PLAIN, idea="even", **options):
    return trails(np.random.default_rng(seed), world, {idea: share}, count, **options)


def compared(networks, ideas=EVEN, **options):
    return tw.compare(networks, ideas, **{"runs": 50} | options)


def test_the_columns_are_those_of_adherence():
    networks, ideas = {"a": walked(0.2), "b": walked(0.6, seed=1)}, EVEN | {"same": IDEAS["same"]}
    table = compared(networks, ideas).table
    for name, network in networks.items():
        columns = ["adherence", "adherence_low", "adherence_high"]
        assert_allclose(table[table["network"] == name][columns], tw.adherence(network, ideas).table[columns])


def test_separate_units_join_their_margins_and_shared_ones_are_paired():
    network = walked(0.5, 300, length=40, unequal=True)
    halves = network.split("late")
    result = compared(halves)
    (a, b), pair = result.table.itertuples(), result.pairs.iloc[0]
    apart = np.hypot(a.adherence - a.adherence_low, b.adherence_high - b.adherence)
    assert pair.difference == pytest.approx(a.adherence - b.adherence)
    assert pair.difference - pair.low < apart / 2  # each trail's own loyalty cancels

    result = compared(network.split("trail % 2"))
    (a, b), pair = result.table.itertuples(), result.pairs.iloc[0]
    apart = np.hypot(a.adherence - a.adherence_low, b.adherence_high - b.adherence)
    assert pair.difference - pair.low == pytest.approx(apart)


def test_p_is_adjusted_by_holm():
    networks = {share: walked(share, seed=seed) for seed, share in enumerate([0.5, 0.53, 0.56])}
    pairs = compared(networks).pairs
    raw = np.array([compared([networks[p.a], networks[p.b]]).pairs["p"][0] for p in pairs.itertuples()])
    order = np.argsort(raw)
    assert_allclose(pairs["p"][order], np.minimum(np.maximum.accumulate(raw[order] * [3, 2, 1]), 1))
    assert (raw < 0.05).tolist() == (pairs["low"] * pairs["high"] > 0).tolist()


def test_a_clear_difference():
    result = compared({"in": walked(0.2), "out": walked(0.7, seed=1)})
    (low, high), pair = result.table["share"], result.pairs.iloc[0]
    assert result.verdict == (
        'Other things equal, the steps follow "even" more in out than in in: the share that follow it is '
        f"{high:.2f} against {low:.2f}, a difference of {high - low:.2f} "
        f"(95% interval {-pair.share_high:.2f} to {-pair.share_low:.2f})."
    )


def test_a_clear_leader():
    networks = {name: walked(share, seed=ord(name)) for name, share in {"a": 0.2, "b": 0.8, "c": 0.5}.items()}
    assert (
        "most in b, clearly more than in any other of the 3 networks. Next come those in c"
        in compared(networks).verdict
    )


def test_a_leader_that_is_not_clear_of_all_the_others():
    networks = {name: walked(share, seed=ord(name)) for name, share in {"a": 0.2, "b": 0.6, "c": 0.6}.items()}
    verdict = compared(networks).verdict
    assert (
        verdict.startswith('No network clearly follows "even" most')
        and "only over 1 of the other 2" in verdict
    )


@pytest.mark.parametrize(
    ("by", "said"),
    [
        ("late", "where late is (true|false)"),
        ("trail < 250", r"where not \(trail < 250\)"),
        (["late", "trail < 250"], "where late is true and trail < 250"),
    ],
)
def test_parts_are_named_with_their_column(by, said):
    parts = dict(list(walked(0.5).split(by).items())[-2:])
    assert re.search(said, compared(parts).verdict)


def test_networks_without_an_interval_are_named_with_their_share():
    networks = {"a": walked(0.5), "b": walked(0.5, seed=1), "few": walked(0.5, 4, length=1000)}
    assert compared(networks, unit="trail").verdict.endswith(
        "the steps in few (33% of all), which have no interval."
    )


def test_no_clear_difference():
    assert compared([walked(0.5), walked(0.5, seed=1)]).verdict.startswith("No clear difference in")


def test_a_gap_that_many_pairs_explain_says_so():
    networks = [walked(0.5, 200, seed) for seed in range(12)]
    result = compared(networks)
    assert (result.pairs["low"] * result.pairs["high"] > 0).any()
    assert re.match(r"No clear difference.* given how many pairs they make", result.verdict)


def test_a_score_that_orders_the_other_way_is_explained():
    sparse = walked(0.5, 5000, world=World("random", 200, 3), idea="large")
    dense = walked(0.9, 300, world=World("random", 200, 50), idea="large")
    result = compared({"sparse": sparse, "dense": dense}, {"size": IDEAS["large"]}, sample=200)
    assert result.table["score"].is_monotonic_increasing
    assert 'follow "size" more in dense than in sparse' in result.verdict
    (note,) = (note for note in result.notes if "CompTrails' score is better in sparse than in dense" in note)
    assert "density (3.0 against" in note
    assert "volume (200.0 against 12.0 steps a node)" in note


def test_less_metadata_is_no_difference():
    full, other = (walked(0.7, 5000, seed, World("none", 1000), "same") for seed in (0, 1))
    result = compared([full, hidden(np.random.default_rng(0), other, 0.9)], IDEAS["same"])
    assert result.verdict.startswith("No clear difference")
    assert any(re.match(r"network 2: .*Adherence leaves out 9\d\.\d% of", note) for note in result.notes)


@pytest.mark.parametrize(
    ("count", "hypothesis", "start"),
    [
        (4, IDEAS["even"], 'Too few units for a verdict on "h": adherence is'),
        (
            100,
            "uniform()",
            'No verdict on "h", as there is no estimate in a. It equals the baseline',
        ),
        (100, "observed()", "No verdict: every hypothesis is made from the steps"),
    ],
)
def test_no_verdict_has_a_reason(count, hypothesis, start):
    result = compared(
        {"a": walked(0.5, count), "b": walked(0.5, count, seed=1)}, {"h": hypothesis}, unit="trail"
    )
    assert result.verdict.startswith(start)


def test_self_steps_that_only_the_score_counts_are_noted():
    nodes = pd.DataFrame({"id": range(10), "parity": np.arange(10) % 2})
    networks = [tw.read_matrix(1 + stays * np.eye(10)).with_nodes(nodes) for stays in (0, 8)]
    assert any(note.startswith("Self-steps are from 10% to 50%") for note in compared(networks).notes)
    assert not any("Self-steps are" in note for note in compared(networks, loops=False).notes)


def test_abstraction_leaves_adherence_with_the_nodes():
    networks = [walked(0.2), walked(0.6, seed=1)]
    result = compared(networks, abstract="kind")
    assert_allclose(result.table["adherence"], compared(networks).table["adherence"])
    assert any("adherence is of the nodes' own steps" in note for note in result.notes)

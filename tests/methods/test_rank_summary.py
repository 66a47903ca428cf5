"""The default summary of `rank`, against a dense twin that predicts one step at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp

import trailwise as tw
from trailwise.methods.rank import mixture
from trailwise.methods.rank.mixture import CONCENTRATIONS, SHARES

N = 9
KIND = np.arange(N) % 3
SAME = (KIND[:, None] == KIND).astype(float)
MOVES = 1 - np.eye(N)


def rows_of(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def sequential(steps, b, u, rows=None):
    """The log evidence by share and concentration. `b` and `u` have a row for each step."""
    rows = steps["source"].to_numpy() if rows is None else rows
    seen, total = np.zeros((rows.max() + 1, N)), 0
    for step, (row, target) in enumerate(zip(rows, steps["target"], strict=True)):
        m = SHARES[:, None] * b[step, target] + (1 - SHARES[:, None]) * u[step, target]
        with np.errstate(divide="ignore"):
            total += np.log((seen[row, target] + CONCENTRATIONS * m) / (seen[row].sum() + CONCENTRATIONS))
        seen[row, target] += 1
    return total


def factor(grid):
    return logsumexp(grid[1:]) - np.log(len(SHARES) - 1) - logsumexp(grid[0])


@pytest.fixture(scope="module")
def steps():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"source": random.integers(N, size=400), "device": random.choice(2, 400, p=[0.7, 0.3])}
    )
    chances = rows_of((1 + 2 * SAME) * np.arange(1, N + 1))
    table["target"] = [random.choice(N, p=chances[source]) for source in table["source"]]
    table.loc[table["source"] == table["target"], "target"] = (table["source"] + 3) % N
    return table.assign(young=random.random(400))


def read(steps, kind=KIND):
    return tw.read_edges(steps, count=False).with_nodes(pd.DataFrame({"id": range(N), "kind": kind}))


def summary(network, hypotheses):
    return tw.rank(network, hypotheses).summary.set_index("hypothesis")


def test_the_summary_averages_over_shares_and_concentrations(steps):
    found = summary(read(steps), "same(kind)").iloc[0]
    grid = sequential(steps, *(rows_of(w)[steps["source"]] for w in (SAME * MOVES, MOVES)))
    assert_allclose(found["log_bayes_factor"], factor(grid))
    share, concentration = np.unravel_index(grid.argmax(), grid.shape)
    assert (found["best_share"], found["best_concentration"]) == (
        SHARES[share],
        CONCENTRATIONS[concentration],
    )
    uniform = np.full((len(steps), N), 1 / N)
    chance = logsumexp(sequential(steps, uniform, uniform)[0]) - np.log(len(CONCENTRATIONS))
    assert_allclose(found["log_evidence"], chance + factor(grid))


def test_beyond_popularity_weights_both_by_what_fits_the_arrivals(steps):
    a, arrivals = np.ones(N), np.bincount(steps["target"])
    for _ in range(200):
        a *= arrivals / rows_of(MOVES * a)[steps["source"]].sum(axis=0)
    grid = sequential(steps, *(rows_of(w * a)[steps["source"]] for w in (SAME * MOVES, MOVES)))
    assert_allclose(summary(read(steps), "same(kind)")["beyond_popularity"], factor(grid), atol=0.1)


def test_self_steps_and_steps_that_some_cannot_judge_are_left_out(steps):
    stays = pd.DataFrame({"source": np.arange(36) % N, "target": np.arange(36) % N})
    network = read(pd.concat([steps, stays]), np.where(np.arange(N) == 0, np.nan, KIND))
    result = tw.rank(network, ["same(kind)", "toward(label)"])
    kept, possible = steps.query("source != 0 and target != 0"), MOVES * (np.arange(N) > 0)
    for name, weights in {"same(kind)": SAME, "toward(label)": np.arange(N)}.items():
        grid = sequential(kept, *(rows_of(w)[kept["source"]] for w in (weights * possible, possible)))
        assert_allclose(result.summary.set_index("hypothesis")["log_bayes_factor"][name], factor(grid))
    assert f"rests on {len(kept) / 436:.0%} of the steps" in result.verdict


def test_the_pooled_mixture_weights_the_parts_by_their_groups(steps):
    parts, u = (
        rows_of(np.array([SAME * MOVES, 1 - SAME]))[:, steps["source"]],
        rows_of(MOVES)[steps["source"]],
    )
    ideas = {0: "same(kind)", 1: "different(kind)"}
    for groups, second, rows in (
        ("device", steps["device"].to_numpy(), 2 * steps["source"].to_numpy() + steps["device"].to_numpy()),
        (np.column_stack([1 - steps["young"], steps["young"]]), steps["young"].to_numpy(), None),
    ):
        found = summary(read(steps), {"h": tw.mixed(groups, ideas)})["log_bayes_factor"]
        for name, w in {"h": second[:, None], "h, pooled": second.mean()}.items():
            assert_allclose(
                found[name], factor(sequential(steps, (1 - w) * parts[0] + w * parts[1], u, rows))
            )


def test_a_goal_is_scored_step_by_step(steps):
    steps = steps.assign(goal=np.where(steps["device"] == 1, steps["target"], 0))
    place = np.random.default_rng(1).random((N, 3)) ** 3
    network = read(steps).with_nodes(pd.DataFrame({"id": range(N), "place": list(place)}))
    place /= np.linalg.norm(place, axis=1, keepdims=True)
    possible = MOVES[steps["source"]]
    grid = sequential(steps, rows_of((place @ place.T)[steps["goal"]] * possible), rows_of(possible))
    assert_allclose(summary(network, "scent(place, goal=goal)")["log_bayes_factor"], factor(grid))


def test_fractional_counts():
    counts = np.random.default_rng(2).random((N, N)) * (1 + 2 * SAME) * MOVES
    network = tw.read_matrix(counts).with_nodes(pd.DataFrame({"id": range(N), "kind": KIND}))
    s, c, moves = SHARES[:, None, None], CONCENTRATIONS[:, None], MOVES > 0
    a = c * (s * rows_of(SAME * MOVES)[moves] + (1 - s) / (N - 1))
    rows = (gammaln(c + counts.sum(axis=1)) - gammaln(c)).sum(axis=1)
    grid = (gammaln(a + counts[moves]) - gammaln(a)).sum(axis=2) - rows
    assert_allclose(summary(network, "same(kind)")["log_bayes_factor"], factor(grid), atol=1e-3)


def test_searching_the_grid_equals_working_out_all_of_it(monkeypatch):
    walks = tw.simulate.walk(tw.simulate.barabasi_albert(300, 5), "0.3 * same(type) + 0.7 * toward(degree)")
    ideas = ["same(type)", "different(type)", "toward(degree)", "uniform()"]
    whole = summary(walks, ideas)
    monkeypatch.setattr(mixture, "_FEW_REPEATS", 0)
    pd.testing.assert_frame_equal(summary(walks, ideas), whole, rtol=1e-12)


def test_the_curves_do_not_depend_on_the_summary(steps):
    default = tw.rank(read(steps), ["same(kind)", "toward(label)"])
    given = tw.rank(read(steps), ["same(kind)", "toward(label)"], k=default.settings["k"])
    pd.testing.assert_frame_equal(default.table, given.table)
    assert "beyond_popularity" not in given.summary


def test_only_self_steps_give_no_claim():
    result = tw.rank(read(pd.DataFrame({"source": range(N), "target": range(N)})), "same(kind)")
    assert result.summary.set_index("hypothesis")["log_bayes_factor"]["same(kind)"] == 0


def test_a_hypothesis_of_the_target_must_tell_which_nodes_are_popular():
    """Under Zipf's law, an idle attribute that happens to mark a few busy nodes wins many steps."""
    random, n, found = np.random.default_rng(3), 150, []
    for _ in range(30):
        popularity = 20 / (1 + random.permutation(n))
        nodes = {
            "id": range(n),
            "size": popularity * random.lognormal(size=n),
            "mark": random.permutation(n) % 2,
        }
        network = tw.read_matrix(random.poisson(popularity, (n, n))).with_nodes(pd.DataFrame(nodes))
        found.append(
            summary(network, ["toward(size)", "toward(mark)"])[["log_bayes_factor", "beyond_popularity"]]
        )
    wins = (pd.concat(found) >= 3).groupby("hypothesis").sum()
    assert wins.loc["toward(size)"].tolist() == [30, 30]
    assert wins["log_bayes_factor"]["toward(mark)"] >= 10 and wins["beyond_popularity"]["toward(mark)"] <= 2

"""`differences` and `Network.exits`, against SciPy, dense arithmetic and exact enumeration."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trailwise as tw
from studies.calibrate import endings
from trailwise.methods.exits import exits
from trailwise.stats.shares import Products, Shares
from trailwise.stats.unit_counts import count_by_unit, with_rest

FUNNEL = ["/checkout;/paid", "/checkout"]


def funnel(paid, lost):
    return tw.read_paths(FUNNEL, count=[paid, lost])


def exit_row(table, source="/checkout"):
    return table[(table["source"] == source) & table["target"].isna()].iloc[0]


@pytest.fixture(scope="module")
def log():
    return endings.Visitors("", 60, pages=5, by_session=True).log(np.random.default_rng(0))


def test_exits_are_the_last_visits_with_wilsons_interval():
    table = funnel(8000, 2000).exits.set_index("node")
    assert table[["visits", "exits", "rate"]].to_numpy().tolist() == [[8000, 8000, 1], [10_000, 2000, 0.2]]
    wilson = stats.binomtest(2000, 10_000).proportion_ci(method="wilson")
    assert table.loc["/checkout", ["low", "high"]].tolist() == pytest.approx([*wilson], abs=2e-5)


def test_the_verdict_of_exits_names_a_node_only_if_it_stands_out():
    assert exits(funnel(800, 200)).verdict.splitlines() == [
        "The most trails end at /paid: 800 of 1,000 (80%).",
        "At /paid, 100.0% of the visits (95% interval 99.5% to 100.0%) are a trail's last, against 56% over "
        "all nodes.",
    ]
    rng = np.random.default_rng(0)
    alike = exits(tw.read_paths([rng.integers(200, size=n) for n in rng.geometric(0.3, 10_000)]))
    assert (alike.table["low"] > 0.3).any()
    assert alike.verdict.endswith("no node stands out above that.")


def test_verdicts_call_nodes_by_name():
    names = pd.DataFrame({"id": [1, 2], "title": ["Checkout", "Paid"]})
    a, b = (tw.read_paths([[1, 2], [1]], count=count).with_nodes(names) for count in ([81, 19], [24, 76]))
    assert exits(b).verdict.startswith("The most trails end at Checkout:")
    assert tw.differences({"A": a, "B": b}).verdict.startswith("At Checkout, 76% leave in B")


def test_compare_points_to_differences_when_it_finds_none():
    paths = [list("abcab"), list("acb"), list("bac"), list("cba")]
    arms = {arm: tw.read_paths(paths * 10) for arm in "AB"}
    edges = {arm: tw.read_edges(network.edges) for arm, network in arms.items()}
    for networks, pointed in [(arms, True), (edges, False)]:
        notes = tw.compare(networks, "toward(visits)", runs=2).notes
        assert any(note.code == "endings_not_compared" for note in notes) == pointed


def test_exits_say_why_they_are_unknown_or_have_no_interval():
    few = tw.read_paths(FUNNEL).exits
    assert few["low"].isna().all()
    assert [note.code for note in few.attrs["notes"]] == ["exits_without_interval"]
    with pytest.raises(tw.TrailwiseError, match="only event logs and paths have endings"):
        _ = tw.read_edges([("a", "b")]).exits
    with pytest.raises(tw.TrailwiseError, match="too early to tell"):
        _ = tw.read_events({"page": ["a", "b"], "t": [1, 2]}, node="page", time="t", gap=5).exits


@pytest.mark.parametrize(("minutes", "warned"), [(1, False), (900, True)])
def test_trails_that_may_outlast_their_log_get_a_note(minutes, warned):
    starts = pd.date_range("2024-01-01", periods=10, freq="D")
    log = {
        "user": [*range(10)] * 2,
        "page": [*"ab"] * 10,
        "t": [*starts, *starts + pd.Timedelta(minutes, "m")],
    }
    notes = tw.read_events(log, trail="user", node="page", time="t").exits.attrs["notes"]
    assert ("trails_outlast_log" in [note.code for note in notes]) == warned


def test_sums_over_units_are_those_of_a_dense_table(log):
    parts = list(endings.read(log).split("arm").values())
    layout = with_rest(endings.read(log).counts)
    a, b = count_by_unit(parts, ["user"] * 2, [np.arange(5, dtype=np.int32)] * 2, layout)
    cell = layout.find(np.array([0]), np.array([1]))[0]
    x, n = np.zeros((2, 2, 60))
    for arm, part in enumerate(parts):
        steps = part.steps.query("source == 0")
        x[arm], n[arm] = (np.bincount(steps["user"], w, 60) for w in (steps["target"] == 1, None))
    expected = (x[0] - 0.3 * n[0]) @ (x[1] - 0.1 * n[1])
    assert Products.between(a, b).of_residuals(0.3, 0.1)[cell] == pytest.approx(expected)
    present = n[0] > 0
    left_out = ((x[0].sum() - x[0]) / (n[0].sum() - n[0]))[present]
    jackknife = (1 - 1 / present.sum()) * np.square(left_out - x[0].sum() / n[0].sum()).sum()
    assert Shares.of(a).variance[cell] == pytest.approx(jackknife)


def test_independent_steps_get_the_chi_square_test_and_newcombes_interval():
    counts = np.array([[3000, 1000], [2900, 1100]])
    networks = [tw.read_edges({"from": ["a", "a"], "to": ["b", "c"], "count": row}) for row in counts]
    result = tw.differences(networks, permutations=999)
    test = stats.chi2_contingency(counts)
    assert result.table["q"].tolist() == pytest.approx([test.pvalue] * 2, rel=0.01)
    assert result.p == pytest.approx(test.pvalue, abs=0.01)
    one, other = (stats.binomtest(k, 4000).proportion_ci(method="wilson") for k in counts[:, 0])
    low = 0.025 - np.hypot(0.75 - one.low, other.high - 0.725)
    assert result.table.set_index("target")["low"]["b"] == pytest.approx(low, abs=5e-5)
    assert "treat 4,000 steps in each as independent" in result.basis


def test_p_is_that_of_all_ways_to_deal_the_units():
    lost = np.array([1, 1, 1, 1, 1, 0, 1, 0, 0, 0, 0, 0])
    networks = [tw.read_paths([FUNNEL[one] for one in half]) for half in np.split(lost, 2)]
    exact = np.mean([abs(lost[list(some)].sum() - 3) >= 2 for some in combinations(range(12), 6)])
    assert tw.differences(networks).p == pytest.approx(exact, abs=0.01)


def test_a_path_with_a_count_is_that_many_trails():
    listed = [tw.read_paths([FUNNEL[0]] * paid + [FUNNEL[1]] * (100 - paid)) for paid in (80, 70)]
    one, other = (
        tw.differences(pair, permutations=20) for pair in (listed, [funnel(80, 20), funnel(70, 30)])
    )
    pd.testing.assert_frame_equal(one.table, other.table)
    assert "100 trails" in other.basis


def test_p_of_millions_of_steps_comes_from_a_sample():
    def p(lost):
        result = tw.differences([funnel(8e6, 2e6), funnel(1e7 - lost, lost)], permutations=39)
        assert "wholes_sampled" in [note.code for note in result.notes]
        return result.p

    assert p(2.1e6) == 1 / 40 < 0.1 < p(2e6)


def test_a_lost_conversion_shows_only_with_ends():
    rows = [(f"{arm}{user}", arm, "/checkout") for arm in "AB" for user in range(100)]
    rows += [(f"{arm}{user}", arm, "/paid") for arm, paid in (("A", 81), ("B", 44)) for user in range(paid)]
    network = tw.read_events(
        pd.DataFrame(rows, columns=["user", "variant", "page"]), trail="user", node="page"
    )
    result = tw.differences(network.split("variant"), permutations=99)
    assert result.verdict.startswith(
        "At /checkout, 56% leave where variant is B and 19% where variant is A (37 "
    )
    assert result.p == 0.01
    cells = tw.differences(network.split(["variant", "position > 0"]), permutations=20)
    assert "56% leave where variant is B and position > 0 and 19% where variant is A" in cells.verdict
    assert tw.differences(network.split("variant"), ends=False, permutations=20).verdict.startswith(
        "No clear"
    )


def test_users_in_both_networks_are_their_own_controls():
    rng = np.random.default_rng(0)
    rate = np.repeat(rng.uniform(0.05, 0.85, 40), 400) + 0.1 * (np.arange(16_000) % 2)
    steps = pd.DataFrame({"source": "a", "target": np.where(rng.random(16_000) < rate, "b", "c")})
    steps = steps.assign(user=np.repeat(range(40), 400), arm=np.arange(16_000) % 2)
    paired = tw.differences([tw.read_edges(own) for _, own in steps.groupby("arm")], permutations=99)
    apart = tw.read_edges(steps.assign(user=2 * steps["user"] + steps["arm"])).split("arm")
    assert paired.table["q"].max() < 0.001 < 0.05 < tw.differences(apart, permutations=20).table["q"].min()
    assert paired.p == 0.01


def test_one_heavy_user_is_no_difference():
    steps = [("a", "bc"[user % 2], user, 1, user // 100) for user in range(200)] + [("a", "b", 200, 5000, 0)]
    network = tw.read_edges(pd.DataFrame(steps, columns=["source", "target", "user", "count", "arm"]))
    assert tw.differences(network.split("arm"), permutations=99).verdict.startswith("No clear difference")


def test_each_two_networks_are_compared_and_nodes_match_by_label():
    other = tw.read_paths([*FUNNEL, "/about;/checkout;/paid"], count=[400, 500, 100])
    table = tw.differences({"x": funnel(800, 200), "y": funnel(800, 200), "z": other}, permutations=20).table
    gaps = {pair: exit_row(own)["difference"] for pair, own in table.groupby(["a", "b"])}
    assert gaps == pytest.approx({("x", "y"): 0, ("x", "z"): -0.3, ("y", "z"): -0.3})
    assert "/about" not in table["source"].tolist()


def test_parts_chosen_by_their_outcome_get_no_false_finding(log):
    network = endings.read(log)
    assert tw.differences(network.split("target = 1"), permutations=20).verdict.startswith("No verdict")
    by_length = tw.differences(network.split("length > 2"), permutations=20)
    assert by_length.table["target"].notna().all()
    assert "by how their trail ends" in by_length.verdict


def test_endings_that_one_network_lacks_are_compared_in_none():
    result = tw.differences([funnel(80, 20), tw.read_edges(funnel(40, 60).edges)], permutations=20)
    assert not result.settings["ends"]
    assert "exits_not_compared" in [note.code for note in result.notes]


def test_few_units_give_no_verdict(tmp_path):
    result = tw.differences([funnel(2, 1), funnel(1, 2)])
    assert result.verdict.startswith("No verdict: no transition can be compared")
    assert np.isnan(result.p)
    result.to_json(tmp_path / "few.json")
    assert repr(tw.load(tmp_path / "few.json")) == repr(result)
    result.plot()


def test_periods_are_the_units_of_timed_edges_but_decide_nothing_as_a_whole():
    rng = np.random.default_rng(0)
    talks = pd.DataFrame({"i": 0, "j": rng.integers(1, 4, 200), "kind": rng.integers(2, size=200)})
    rows = talks.loc[talks.index.repeat(30)].assign(t=range(6000))
    result = tw.differences(
        tw.read_edges(rows, source="i", target="j", time="t").split("kind"), permutations=20
    )
    assert result.verdict == "No clear difference in 3 comparisons of transitions."


def test_the_end_stays_a_missing_target_in_json_and_no_user_is_kept(log, tmp_path):
    named = log.assign(user="secret" + log["user"].astype(str))
    result = tw.differences(endings.read(named).split("arm"), permutations=20)
    result.to_json(tmp_path / "result.json")
    pd.testing.assert_frame_equal(tw.load(tmp_path / "result.json").table, result.table)
    assert b"secret" not in pickle.dumps(result)


@pytest.mark.parametrize(
    ("networks", "message"),
    [
        (funnel(1, 1), "differences needs two or more networks"),
        ([funnel(1, 1)] * 51, "at most 50"),
        ([tw.read_edges({"from": [1], "to": [2], "count": [0.5]})] * 2, "counts are fractional"),
    ],
)
def test_bad_input_is_named(networks, message):
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.differences(networks)


@pytest.mark.slow
def test_unequal_users_raise_no_false_alarm_and_a_rise_is_found():
    rng = np.random.default_rng(0)
    assert endings.false_discoveries(rng, 400, endings.ALIKE[2])["false discoveries"] <= 0.05
    assert endings.rise_found(rng, 200, endings.RISES[0])["found"] >= 0.9

import numpy as np
import pandas as pd
import pytest

import trailwise as tw

IDEAS = {
    "topic": tw.same("topic"),
    "blend": 0.7 * tw.same("topic") * tw.toward("size") + 0.3 * tw.close("x", 1),
    "one page": tw.from_edges(pd.DataFrame({"source": ["p1"], "target": ["p2"]})),
    "own": tw.from_function(lambda source, target: np.exp(source["x"] * target["x"])),
    "popular": tw.toward("visits") * tw.different("topic"),
    "data": tw.observed(),
}


@pytest.fixture
def uncollected(clicks, monkeypatch):
    """The driver may hold a few cells a node, and must not ask for the counts."""
    local, spread = clicks
    assert spread.summary.counts.size <= 2 * local.size < local.counts.size / 10
    monkeypatch.delattr(type(spread), "_counts")
    return clicks


def test_rank_with_the_default_grid(uncollected, same_result):
    local, spread = same_result(tw.rank, uncollected, IDEAS)
    assert "self_loop()" in spread.settings["hypotheses"]
    for word in ("is silent on", "is missing for", "a reference"):
        assert word in " ".join(spread.notes)
    pd.testing.assert_frame_equal(spread.worst_residuals(), local.worst_residuals())


def test_rank_within_links(linked_clicks, same_result):
    ideas = ["toward(pagerank)", "linked()", "toward(visits)", "similar([x, size], top=5)", "same(topic)"]
    moves = [network.without_loops() for network in linked_clicks]
    same_result(tw.rank, moves, ideas, k=[0, 2.5, 1e12, np.inf], scale="cell", smoothing=0.5)


def test_rank_by_memory_and_by_group(clicks, same_result):
    ideas = ["back()", "mixed(device, {phone: same(topic), desk: toward(visits)})", "observed()"]
    same_result(tw.rank, [network.without_loops() for network in clicks], ideas, order=2)


def test_adherence_by_trail_with_missing_attributes(uncollected, same_result):
    ideas = IDEAS | {"big": tw.toward("size"), "flat": tw.uniform()}
    _, spread = same_result(tw.adherence, uncollected, ideas)
    assert spread.table["adherence_low"].notna().sum() >= 5 and "leaves out" in " ".join(spread.notes)


def test_adherence_by_step_with_a_baseline_and_a_unit(linked_clicks, same_result):
    ideas = ["mixed(device, {phone: same(topic), desk: back()})", "self_loop() + same(topic)"]
    options = {"baseline": "toward(visits) * higher(x)", "unit": "cohort"}
    local, spread = same_result(tw.adherence, linked_clicks, ideas, **options)
    assert "baseline rules out" in " ".join(spread.notes)
    pd.testing.assert_frame_equal(spread.worst_residuals(), local.worst_residuals())


def test_adherence_of_thin_undirected_edges(spark, same_result):
    """Unseen nodes are judged from all edges, also after `where`. Even nodes, a whole block, lack `odd`."""
    random = np.random.default_rng(5)
    rows = pd.DataFrame(np.minimum(random.geometric(0.02, (3000, 2)), 400), columns=["source", "target"])
    rows["count"], nodes = random.integers(1, 4, 3000) / 2, np.arange(401)
    table = pd.DataFrame({"id": nodes, "zone": nodes // 20, "odd": np.where(nodes % 2, nodes % 7, np.nan)})
    networks = [
        tw.read_edges(data, directed=False).where("count > 0.5").with_nodes(table)
        for data in (rows, spark.createDataFrame(rows))
    ]
    local, _ = same_result(tw.adherence, networks, ["same(zone)", "same(odd)", "toward(label)"])
    known = tw.adherence(
        networks[0].with_nodes(table[table["id"].isin(networks[0].nodes.index)], complete=True), "same(zone)"
    )
    widths = [
        (result.table["adherence_high"] - result.table["adherence_low"])[0] for result in (local, known)
    ]
    assert widths[0] > widths[1]


def test_compare_keeps_the_user_as_its_unit(clicks, same_result):
    parts = [network.split("device") for network in clicks]
    _, spread = same_result(tw.compare, parts, ["same(topic)"], runs=20)
    assert spread.settings["unit"] == "user" and spread.pairs["p"].notna().all()


def test_a_sample_of_the_steps_tells_topic_from_popularity(spark, monkeypatch):
    """One topic is popular. Only phones also keep to their topic."""
    monkeypatch.setattr("trailwise.spark.network.MOST_ROWS", 4000)
    random, topics = np.random.default_rng(0), np.arange(60) // 15
    popularity = np.where(topics == 0, 8.0, 1.0)
    pages = np.zeros((800, 31), int)
    for user, trail in enumerate(pages):
        for place in range(31):
            weights = popularity * (1 + 2 * (user % 2) * (place > 0) * (topics == topics[trail[place - 1]]))
            trail[place] = random.choice(60, p=weights / weights.sum())
    log = pd.DataFrame({"user": np.arange(800).repeat(31), "page": pages.ravel()})
    log["device"] = np.where(log["user"] % 2, "phone", "desk")
    network = tw.read_events(spark.createDataFrame(log), trail="user", node="page")
    parts = network.with_nodes({"id": np.arange(60), "topic": topics}).split("device")
    result = tw.compare(parts, "same(topic)", runs=1)
    table = result.table.set_index("network")
    assert (table["adherence_low"] > 0).all() and "sample of 33.3% of the steps" in " ".join(result.notes)
    assert table.loc["desk", "p"] > 0.05 > table.loc["phone", "p"]
    assert table.loc["phone", "low"] < np.log(3) < table.loc["phone", "high"]


def test_the_default_unit_is_found_in_the_cluster(spark, same_result):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 12, (900, 3)), columns=["source", "target", "user"])
    for table, unit in ((rows, "user"), (rows.assign(user=rows["user"] % 9), "source")):
        networks = [tw.read_edges(data) for data in (table, spark.createDataFrame(table))]
        assert same_result(tw.adherence, networks, "toward(label)")[1].settings["unit"] == unit


def test_silence_everywhere_is_an_error_as_it_is_locally(clicks):
    for verb in (tw.rank, tw.adherence):
        messages = []
        for network in clicks:
            with pytest.raises(tw.TrailwiseError, match="gives no weight") as error:
                verb(network, "higher(x) * lower(x)")
            messages.append(str(error.value))
        assert messages[0] == messages[1]


def test_a_unit_may_be_an_expression(clicks, same_result):
    _, spread = same_result(tw.adherence, clicks, "same(topic)", unit="cohort % 11")
    assert spread.table["adherence_low"].notna().all()


def test_fit_sums_the_units_in_the_cluster(clicks, same_result):
    ideas = {"topic": tw.same("topic"), "x": tw.close("x"), "big": tw.toward("size")}
    local, spread = same_result(tw.fit, clicks, ideas, unit="cohort")
    assert spread.table["low"].notna().all() and spread.settings["unit"] == "cohort"
    assert not np.allclose(spread.table["se"], tw.fit(clicks[0], ideas, unit="source").table["se"])
    for table in ("residuals", "decay"):
        pd.testing.assert_frame_equal(getattr(spread, table), getattr(local, table), rtol=1e-7)

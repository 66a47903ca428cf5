"""Timed edges, and the time of each step."""

import numpy as np
import pandas as pd
import pytest

import trailwise as tw


@pytest.mark.parametrize("directed", [True, False])
def test_contacts_are_those_that_a_loop_over_the_rows_finds(directed):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"t": rng.integers(0, 400, 300), "i": rng.integers(0, 4, 300)})
    rows["j"] = (rows["i"] + rng.integers(1, 4, 300)) % 4
    last, expected = {}, []
    for t, i, j in rows.sort_values("t", kind="stable").itertuples(index=False):
        pair = (i, j) if directed else frozenset((i, j))
        if pair not in last or t - last[pair] > 7:
            expected += [(t, i, j)] if directed else [(t, i, j), (t, j, i)]
        last[pair] = t
    network = tw.read_edges(rows, time="t", gap=7, directed=directed)
    found = network.steps[["t", "source", "target"]].itertuples(index=False, name=None)
    assert sorted(found) == sorted(expected)
    assert network.notes == (f"Joined 300 rows into {len(expected) // (2 - directed)} contacts.",)


def test_edges_without_a_time_or_an_end_are_dropped(tmp_path):
    path = tmp_path / "calls.csv"
    path.write_text(
        "when,a,b,n\n1970-01-02 00:00,x,y,2\n,x,z,1\n1970-01-01 00:01,,y,1\n1970-01-01 01:00,y,x,3\n"
    )
    network = tw.read_edges(path, time="when", count="n")
    assert network.edges.to_numpy().tolist() == [["x", "y", 2], ["y", "x", 3]]
    assert "Dropped 1 edge without a time." in network.notes
    steps = network.stored_steps
    assert (steps.time, steps.dated, network.size) == ("when", True, 2)
    assert steps.times().tolist() == steps.times("target").tolist() == [86_400, 3600]
    assert network.where('hour("when") = 1').total == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gap": 5}, "Name their column with time="),
        ({"time": "t", "gap": 5, "count": "t"}, "each contact counts once"),
        ({"time": "t", "gap": "5min"}, "needs their unit"),
        ({"time": "day"}, "both day-first and month-first"),
        ({"time": "never"}, "No edge has a time"),
    ],
)
def test_bad_timing_is_named(options, message):
    rows = {"from": ["a"], "to": ["b"], "t": [1], "day": ["01/02/2020"], "never": [None]}
    with pytest.raises(tw.TrailwiseError, match=message):
        tw.read_edges(rows, **options)


@pytest.mark.parametrize("options", [{"time": "clock"}, {"time": "clock", "keep": []}, {"time": ["d", "h"]}])
def test_the_times_of_both_visits_survive_what_is_done_to_a_log(options):
    hours = ["00:03", "00:01", "00:02", "00:04"]
    log = {"page": list("bacc"), "d": ["1970-01-01"] * 4, "h": hours}
    log["clock"] = [f"1970-01-01 {hour}" for hour in hours]
    network = tw.read_events(log, node="page", **options).with_nodes({"a": 1, "b": 1, "c": 2})
    steps = network.where("position > 1").abstract("value").split("length")[3].stored_steps
    assert (steps.times().tolist(), steps.times("target").tolist()) == ([120, 180], [180, 240])


def test_steps_without_times_name_none():
    assert tw.read_events({"page": ["a", "b"]}, node="page").stored_steps.time is None
    assert tw.read_edges([("a", "b")]).stored_steps.time is None
    log = {"page": ["a", "b"], "day": ["01/02/2020", "01/03/2020"]}
    assert tw.read_events(log, node="page", time="day").stored_steps.time is None

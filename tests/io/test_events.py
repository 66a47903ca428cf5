from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from samples import LOG, edges, noted, random_log, refused, slow_edges, steps

import trailwise as tw
from trailwise.core.runtime import working


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("gap", [None, "20min"])
def test_the_order_of_rows_does_not_matter(seed, gap):
    log = random_log(seed, users=1 + 5 * seed)
    orders = [log, log.sort_values("time"), log.sort_values("time")[::-1], log.sort_values(["user", "time"])]
    networks = [tw.read_events(rows, gap=gap, **LOG) for rows in orders]
    assert edges(networks[0]) == slow_edges(log, gap)
    assert all(network.steps.equals(networks[0].steps) for network in networks)


@pytest.mark.parametrize("seed", range(8))
def test_renaming_nodes_renames_edges(seed, tmp_path):
    log, random = random_log(seed), np.random.default_rng(seed)
    new = random.permutation(
        [[5, -1, 0, 12, 2**62, 7, 99], ["1.0", "1", "01", "é", "e", "E", "nan"]][seed % 2]
    )
    names = dict(zip(log["page"].unique(), new.tolist(), strict=True))
    log.assign(page=log["page"].map(names)).to_csv(tmp_path / "x.csv", index=False)
    renamed = {(names[a], names[b]): count for (a, b), count in slow_edges(log).items()}
    assert edges(tw.read_events(tmp_path / "x.csv", **LOG)) == renamed


@pytest.mark.parametrize("threads", [1, 4])
def test_equal_times_keep_file_order(threads):
    log = pd.DataFrame({"user": [1, 2] * 100, "page": np.arange(200)[::-1], "time": [5] * 199 + [0]})
    with working(threads):
        network = tw.read_events(log, **LOG)
    assert edges(network) == steps(range(199, 0, -2), [0, *range(198, 0, -2)])
    assert noted(network, "Kept file order for 197 events")


@pytest.fixture
def timed(write):
    """The visits a, b, c... of one user at these times, saved last first."""

    def timed(*times, **options):
        rows = [f"u;{page};{time}\n" for page, time in zip("abcdef", times, strict=False)]
        return tw.read_events(write("user;page;time\n" + "".join(rows[::-1])), **LOG, **options)

    return timed


@pytest.mark.parametrize(
    ("times", "options"),
    [
        (("2020-02-14T10:50+02:00", "2020-02-14T09:10Z", "2020-02-14T04:50-05:00"), {}),
        (("2020-02-14 09:50:00.5", "2020-02-14 10:10", "2020-02-14T10:50:01"), {}),
        (("20200214T095000Z", "20200214T101000Z", "20200214T105000Z"), {}),
        (("999999000", "1000000200", "1000002600"), {"time_unit": "s"}),
        (("999999000000", "1000000200000", "1000002600000"), {"time_unit": "ms"}),
        (("43875,99", "43876", "43876,03"), {"time_unit": "excel"}),
        (("31.01.2020 23:50", "01.02.2020 00:10", "01.02.2020 00:50"), {}),
        (("14.2.2020 9.50", "14.2.2020 10.10", "14.2.2020 10.50"), {}),
        (("2/14/20 11:50 AM", "2/14/20 12:10 PM", "2/14/20 1:09 PM"), {}),
        (("2/13/20 11:50 PM", "2/14/20 12:10 AM", "2/14/20 1 AM"), {}),
        (("Jan 31, 2020 23:50", "1 February 2020 00:10", "01-Feb-2020 00:50"), {}),
        (("14/Feb/2020:10:50:00 +0100", "14/Feb/2020:10:10:00 +0000", "14/Feb/2020:10:50:00 +0000"), {}),
        (tuple(f"Fri Feb 14 {time}:00 +0000 2020" for time in ("09:50", "10:10", "10:50")), {}),
        (("23:50:00", "24:10:00", "25:00:00"), {}),
        (("045 09h50", "045 10h10", "045 10h50"), {"time_format": "%j %Hh%M"}),
    ],
)
def test_times_are_true_instants(timed, times, options):
    assert edges(timed(*times, **options)) == steps("abc")
    assert edges(timed(*times, gap="30min", **options)) == steps("ab")


@pytest.mark.parametrize(
    "times", [("9", "10"), ("-5", "-1"), ("1.25", "1.5"), ("2019-12", "2020-01"), ("Jan 2020", "Feb 2020")]
)
def test_other_things_that_order_visits(timed, times):
    assert edges(timed(*times)) == steps("ab")


def test_dates_that_read_both_ways(timed):
    with refused("both day-first and month-first.*day_first=True"):
        timed("02/01/2020", "01/02/2020")
    assert edges(timed("02/01/2020", "01/02/2020", day_first=True)) == steps("ab")
    assert edges(timed("02/01/2020", "01/02/2020", day_first=False)) == steps("ba")
    assert edges(timed("02/01/2020", "01/02/2020", "13/02/2020")) == steps("abc")
    assert noted(timed("01/01/2020", "01/02/2020"), "with the same steps")
    with refused("day_first=True"):
        timed("01/01/2020 10:00", "01/01/2020 10:01", "01/02/2020 10:00", gap="2d")


def test_a_gap_is_a_duration_or_in_the_unit_of_bare_numbers(timed):
    assert edges(timed(0, 60, 121, gap=60)) == steps("ab")
    assert edges(timed(0, 60, 121, gap=timedelta(minutes=1), time_unit="s")) == steps("ab")


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ((1600000000000, 1600000001000), {"gap": "30min"}, "time_unit='ms'"),
        ((1600000000000, 1600000001000), {"time_unit": "s"}, "past the year 9000"),
        ((1600000000, 1600000001000), {}, "mix seconds"),
        (("2020-01-01", "2020-01-02"), {"gap": 30}, "gap='30min'"),
        (("2020-01-01", "2020-01-02"), {"gap": "soon"}, "not 'soon'"),
        (("2020-01-01", "2020-01-02"), {"gap": -1}, "not -1"),
        (("2020-01-01", "2020-01-02"), {"gap": "1h"}, "no steps"),
        (("2020-01-01", "yesterday"), {}, "'yesterday' in data row 1 of 'x.csv'"),
        (("13/01/2020", "01/14/2020"), {}, "Write all times alike"),
        (("20-01-02", "19-02-01"), {}, "may start with its year"),
        (("2020-01-01T10:00Z", "2020-01-01T11:00"), {}, "some have none"),
        ((1, 2), {"time_unit": "sec"}, "time_unit"),
        ((1, 2), {"day_first": "yes"}, "day_first"),
    ],
)
def test_bad_times(timed, times, options, message):
    with refused(message):
        timed(*times, **options)


def test_a_date_and_a_time_in_two_columns(write, tmp_path):
    file = write("page,day,clock\nc,2020-02-15,08:00\nb,2020-02-14,10:00\na,2020-02-14,09:00\n")
    table = pd.read_csv(file, parse_dates=["day"])
    table.assign(clock=pd.to_datetime(table["clock"], format="%H:%M").dt.time).to_excel(tmp_path / "x.xlsx")
    for data in (file, tmp_path / "x.xlsx"):
        assert edges(tw.read_events(data, node="page", time=["day", "clock"])) == steps("abc")


@pytest.mark.parametrize("hole", [None, np.nan, ""])
def test_an_empty_node_breaks_the_trail(hole, tmp_path):
    log = pd.DataFrame({"user": "u", "page": [1, 2, hole, 3, 4], "time": range(5)})
    log.to_csv(tmp_path / "x.csv", index=False)
    for network in (tw.read_events(log, **LOG), tw.read_events(tmp_path / "x.csv", **LOG)):
        assert edges(network) == {(1, 2): 1, (3, 4): 1} and network.size == 4
        assert noted(network, "break at 1 empty node cell")
        assert network.steps["trail"].nunique() == 2


def test_rows_without_a_trail_or_a_time_are_dropped_and_noted(write):
    network = tw.read_events(write("user,page,time\nu,a,1\n,x,2\n,y,3\nu,z,NULL\nu,b,4\n"), **LOG)
    assert edges(network) == steps("ab") and network.size == 2
    assert noted(network, "2 events without a trail id") and noted(network, "1 event without a time")


def test_a_step_takes_its_columns_from_the_row_that_it_leaves(write):
    file = write("user,page,time,device,length\nu,c,3,tv,9\nu,a,1,pc,7\nv,a,1,pc,1\nu,b,2,phone,8\n")
    network = tw.read_events(file, **LOG)
    assert network.steps.to_dict("list") == {
        "source": ["a", "b"],
        "target": ["b", "c"],
        "count": [1, 1],
        "user": ["u", "u"],
        "time": [1, 2],
        "device": ["pc", "phone"],
        "input_length": [7, 8],
        "trail": ["u", "u"],
        "position": [1, 2],
        "length": [2, 2],
        "first": ["a", "a"],
        "last": ["c", "c"],
    }
    assert noted(network, "'length' is 'input_length'")
    assert {"device", "input_length"} & set(tw.read_events(file, keep="device", **LOG).steps) == {"device"}


def test_nodes_and_trails_from_several_columns():
    log = {
        "user": [1, 1, 1, 1],
        "day": [1, 1, 2, 2],
        "artist": ["a", "b", "a | b", "a"],
        "track": ["x", "x", "c", "b | c"],
        "year": [1990, 1991, 1992, None],
    }
    network = tw.read_events(log, trail=["user", "day"], node=["artist", "track"], attributes="year")
    assert (network.size, network.total) == (4, 2)
    assert network.nodes.loc["b | x"].tolist() == ["b", "x", 1991]


def test_an_id_as_the_node_is_noted_and_needs_no_square():
    network = tw.read_events({"id": np.arange(500_000)}, node="id")
    assert network.counts.size == 499_999 and noted(network, "Nearly every node is seen once")


def test_columns_must_be_named():
    with refused("node=: one of 'user'"):
        tw.read_events(random_log(0))
    with refused("Did you mean 'page'"):
        tw.read_events(random_log(0), node="pages")
    with refused("time="):
        tw.read_events(random_log(0), node="page", gap="1h")


@pytest.mark.parametrize("gap", [None, "1h"])
def test_ties_are_reversed_with_a_log_that_runs_newest_first(gap):
    log = random_log(0, users=5).sort_values("time")
    log["time"] = log["time"].dt.floor("20min")
    log.loc[log["user"] == "u0", "time"] = log["time"].min()  # a trail that shows no direction itself
    forward, backward = (tw.read_events(rows, gap=gap, **LOG) for rows in (log, log[::-1]))
    assert backward.steps.equals(forward.steps)
    assert noted(backward, "newest first") and noted(forward, "Kept file order")


def test_a_forgotten_trail_column_gets_a_note():
    log = random_log(0)
    assert noted(tw.read_events(log, node="page"), "trail='user'")
    assert not noted(tw.read_events(log, **LOG), "one trail")
    assert not noted(tw.read_events({"id": [1, 2, 3], "page": list("abc")}, node="page"), "one trail")
    with refused("Unknown option 'user'.*'trail'"):
        tw.read_events(log, user="user")


def test_months_stay_text(write):
    network = tw.read_events(write("page,cohort\na,2024-01\nb,2024-02\nc,2024-02\n"), node="page")
    assert edges(network.where("cohort = '2024-01'")) == steps("ab")


def test_zone_abbreviations(timed):
    with refused("zone 'BST'.*not understood"):
        timed("2024-05-01 10:00:00 GMT", "2024-05-01 12:00:00 BST")
    network = timed("2024-05-01 15:00:00 UTC", "2024-05-01 10:00:00 CST")
    assert edges(network) == steps("ab") and noted(network, "UTC-6")

"""Logs as products export them: mixed events, nested fields, URLs, and folders of parts."""

import gzip
import json
import pickle
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from samples import LOG, edges, noted, random_log, refused, slow_edges, steps

import trailwise as tw
from trailwise.io import files
from trailwise.io.sniff import sniff
from trailwise.study.suggestions import in_full

ROWS = random_log(2)
ROWS["event"] = ["view", "scroll", "view"] * 100
VIEWS = slow_edges(ROWS[ROWS["event"] == "view"])


@pytest.mark.parametrize("suffix", ["", "csv", "parquet", "jsonl"])
@pytest.mark.parametrize("keep", [None, []])
def test_rows_are_chosen_before_steps(tmp_path, monkeypatch, suffix, keep):
    monkeypatch.setattr(files, "BLOCK", 300)
    data = tmp_path / f"log.{suffix}" if suffix else ROWS
    if suffix == "jsonl":
        ROWS.to_json(data, orient="records", lines=True, date_format="iso")
    elif suffix:
        getattr(ROWS, f"to_{suffix}")(data, index=False)
    network = tw.read_events(data, **LOG, where="event = 'view'", keep=keep)
    assert edges(network) == VIEWS and noted(network, "Kept 200 of 300 rows")
    late = ROWS[(ROWS["price"] > 9.5) & (ROWS["time"] >= "2020-02-14 04:00")]
    where = ["price > 9.5", "time >= '2020-02-14 04:00'"]
    assert edges(tw.read_events(data, **LOG, where=where, keep=keep)) == slow_edges(late)


def test_choosing_steps_by_a_column_of_rows_gets_a_note():
    network = tw.read_events(ROWS, **LOG)
    assert noted(network.where("event = 'view'"), "read with where=")
    assert network.where("user = 'u1' and position < 3").notes == network.notes


def test_every_reader_of_tables_takes_where_and_missing():
    rows = {"a": ["x", "x", "y", "y"], "b": ["y", "z", "z", "?"], "k": [1, 1, 2, 2]}
    assert edges(tw.read_edges(rows, where="k = 2", missing="?")) == {("y", "z"): 1}
    assert edges(tw.read_paths(rows, columns=["a", "b"], where="k = 2", missing="?")) == {("y", "z"): 1}
    assert edges(tw.read_memberships(rows, group="a", node="b", where="k = 1")) == steps("yzy")
    assert edges(tw.read_paths([list("ab?cd")], missing="?")) == steps("ab", "cd")
    assert tw.read_edges(rows).with_links(rows, where="k = 1").links.size == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "evnt = 'view'"}, "Did you mean 'event'"),
        ({"where": "event = 'none'"}, "No row"),
        ({"where": "price"}, "not true or false"),
        ({"where": 3}, "as text"),
        ({"where": "row_number() over () < 5"}, "OVER"),
        ({"node": "url_path(pge)"}, "Unknown column"),
        ({"where": "page in (select content from read_text('{}'))"}, "Cannot evaluate"),
        ({"node": "page || (select content from read_text('{}'))"}, "Cannot evaluate"),
        ({"where": "len(range(price::int * 10000)) > 0"}, "may build"),
    ],
)
def test_bad_expressions(write, options, message):
    file = write("Home", "beside.txt")
    with refused(message):
        tw.read_events(
            ROWS, **LOG | {k: v.format(file) if isinstance(v, str) else v for k, v in options.items()}
        )


@pytest.mark.parametrize(
    ("url", "host", "path", "term"),
    [
        ("https://Shop.example/a/b?x=1&q=red+hat%21#q=2", "shop.example", "/a/b", "red hat!"),
        ("http://me@shop.example:81?faq=1", "shop.example:81", "/", "-"),
        ("/cart?q=caf%C3%A9", "-", "/cart", "café"),
        ("/cart?q=caf%E9", "-", "/cart", "caf%E9"),
    ],
)
def test_url_helpers(url, host, path, term):
    calls = {"url_host(u)": host, "url_path(u)": path, "url_param(u, 'q')": term}
    for call, expected in calls.items():
        network = tw.read_edges({"a": ["a"], "u": [url]}, source="a", target=f"coalesce({call}, '-')")
        assert edges(network) == {("a", expected): 1}


def test_a_node_by_cases():
    log = {"page": ["a", None, "b"], "event": list("xyz")}
    assert edges(tw.read_events(log, node="CASE WHEN page IS NULL THEN event ELSE page END")) == steps("ayb")


def analytics():
    """Two sessions of one user, in the shape of a Google Analytics export."""

    def event(time, name, path, session):
        parameters = {"page_location": f"https://shop.example{path}?utm={time}", "ga_session_id": session}
        slots = {str: "string_value", int: "int_value"}
        return {
            "event_timestamp": 1_700_000_000_000_000 + time,
            "event_name": name,
            "event_params": [{"key": k, "value": {slots[type(v)]: v}} for k, v in parameters.items()],
            "user_pseudo_id": "1534818265.1736640063",
            "device": {"category": "mobile" if session == 7 else "desktop", "web": {"browser": "Firefox"}},
        }

    visits = [("/a", 7), ("/b", 7), ("/c", 7), ("/c", 8), ("/a", 8)]
    names = ("page_view", "scroll")
    return [event(2 * t + k, name, *visit) for t, visit in enumerate(visits) for k, name in enumerate(names)]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet"])
def test_nested_fields(write, suffix):
    file = write(
        json.dumps(analytics()) if suffix == "json" else "\n".join(map(json.dumps, analytics())),
        f"x.{suffix}",
    )
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(analytics()), file)
    options = in_full(sniff(file)).options
    assert options["node"] == "url_path(event_params.page_location)"
    parts = tw.read_events(file, **options, keep=["device.category"]).split("device.category")
    assert {name: edges(part) for name, part in parts.items()} == {
        "mobile": {("/a", "/b"): 1, ("/b", "/c"): 1},
        "desktop": {("/c", "/a"): 1},
    }
    network = tw.read_events(file, **options)
    assert network.where("device.web.browser = 'Firefox' and event_params.ga_session_id = 7").total == 2


def test_maps_and_keys_that_a_later_file_lacks(write, tmp_path):
    tags = pa.array([[("page", "a")], [("page", "b"), ("ad", "x")], None], pa.map_(pa.string(), pa.string()))
    assert edges(tw.read_events(pa.table({"tags": tags}), node="tags.page")) == steps("ab")
    write('{"page": "a", "bot": true}\n{"page": "b"}\n', "1.jsonl")
    write('{"page": "c"}\n', "2.jsonl")
    assert edges(tw.read_events(tmp_path, node="page", where="bot is null")) == steps("bc")


def test_a_list_of_keys_and_values_with_more_in_it():
    rows = [{"tags": [{"Name": " page ", "Value": page, "set": True}]} for page in ("a", 7)]
    assert edges(tw.read_events(rows, node="tags.page")) == {("a", "7"): 1}


def test_a_first_file_of_paths_with_only_a_header(write, tmp_path):
    write("id,t1,t2\n", "1.csv"), write("id,t1,t2\n1,a,b\n2,b,c\n", "2.csv")
    assert edges(tw.read_paths(tmp_path)) == steps("abc")


def test_a_partitioned_folder(tmp_path):
    log = ROWS.assign(day=ROWS.index % 12, kind=ROWS["user"].map(lambda user: f"a/{len(user)}"))
    log.to_parquet(tmp_path, partition_cols=["kind", "day"], index=False)
    for name in ("_SUCCESS", "kind=a%2F2/.part.crc"):
        (tmp_path / name).write_bytes(b"crc")
    for data in (tmp_path, f"{tmp_path}/*/*/*.parquet"):
        parts = tw.read_events(data, **LOG, where="day < 10").split("kind")
        kept = log[log["day"] < 10].groupby("kind")
        assert {name: edges(part) for name, part in parts.items()} == {
            k: slow_edges(rows) for k, rows in kept
        }


def test_subfolders_are_read_or_named(write, tmp_path):
    for name in ("2024", "2025"):
        (tmp_path / name).mkdir()
        write("from,to\na,b\n", f"{name}/x.csv")
    assert tw.read_edges(tmp_path).total == 2
    write("from,to\nb,c\n")
    network = tw.read_edges(tmp_path)
    assert edges(network) == steps("bc") and noted(network, "subfolders '2024', '2025'")


def test_empty_files_among_others(write, tmp_path):
    contents = {"0.parquet": b"", "1.csv": b"\n", "2.csv": b"user,page\n", "4.csv.gz": gzip.compress(b"")}
    for name, content in (contents | {"3.csv": b"user,page\nu,a\nu,b\n"}).items():
        write(content, name)
    network = tw.read_events(tmp_path, trail="user", node="page")
    assert edges(network) == steps("ab") and sniff(tmp_path).reader == "events"
    assert all(noted(network, name) for name in ("0.parquet", "1.csv", "4.csv.gz"))
    with refused("no rows"):
        tw.read_edges([tmp_path / "0.parquet", tmp_path / "1.csv"])


def test_times_past_2262_as_spark_writes_them(tmp_path):
    times = pa.array([datetime(9999, 12, 31), datetime(2020, 1, 1), datetime(1500, 1, 1)], pa.timestamp("us"))
    file = tmp_path / "000000_0"
    pq.write_table(pa.table({"page": list("cba"), "time": times}), file, use_deprecated_int96_timestamps=True)
    assert edges(tw.read_events(file, node="page", time="time")) == steps("abc")


def test_an_activity_that_starts_and_completes_is_one_visit(write):
    moves = [
        ("a", "start"),
        ("b", "schedule"),
        ("a", "COMPLETE"),
        ("b", "start"),
        ("b", "complete"),
        ("c", "start"),
    ]
    event = '<event><string key="concept:name" value="{}"/>'
    event += '<string key="lifecycle:transition" value="{}"/></event>'
    file = write(f"<log><trace>{''.join(event.format(*move) for move in moves)}</trace></log>", "x.xes")
    assert edges(network := tw.read_events(file)) == steps("abc") and noted(network, "one visit")
    assert edges(tw.read_events(file, where="\"lifecycle:transition\" <> 'schedule'")) == steps("aabbc")


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata", "-03:00", "+05:45"])
def test_expressions_use_the_zone_of_the_column(zone):
    times = pa.array(pd.to_datetime(["2024-07-01 09:00", "2024-07-01 23:59", "2024-07-02 00:01"]))
    log = pa.table(
        {
            "page": list("abc"),
            "time": pa.compute.assume_timezone(times, zone)
            if "/" in zone
            else pa.array([f"{time}{zone}" for time in times.to_pylist()]).cast(pa.timestamp("us", zone)),
        }
    )
    assert list(tw.read_events(log, node="page", time="time").split("hour(time)")) == [9, 23]
    assert edges(tw.read_events(log, node="page", where="time < '2024-07-02'")) == steps("ab")


DAYS = ["01/02/2024", "02/02/2024", "03/02/2024", "04/02/2024"]


@pytest.mark.parametrize("in_file", [True, False])
@pytest.mark.parametrize(
    ("times", "options"),
    [
        (DAYS, {"day_first": True}),
        (DAYS, {"time_format": "%d/%m/%Y"}),
        ([f"02/0{day}/2024" for day in (1, 2, 3, 4)], {"day_first": False}),
        ([20240201, 20240202, 20240203, 20240204], {"time_format": "%Y%m%d"}),
        ([1706745600 + 86400 * day for day in range(4)], {"time_unit": "s"}),
    ],
)
def test_where_reads_the_time_as_the_reader_does(write, in_file, times, options):
    log = pd.DataFrame({"user": 1, "page": list("abcd"), "time": times})
    data = write(log.to_csv(index=False)) if in_file else log
    own = f"time <> {times[3]}" if isinstance(times[3], int) else "time NOT LIKE '%04/%'"
    for where in ("time < '2024-02-04'", "day(time) < 4", own):
        assert edges(tw.read_events(data, **LOG, **options, where=where)) == steps("abc")


def test_dropped_rows_tell_day_from_month(write):
    text = "user,page,time\n" + "".join(f"1,{page},{day}\n" for page, day in zip("abcd", DAYS, strict=True))
    with refused("day_first=True"):
        tw.read_events(write(text), **LOG, where="time < '2024-02-04'")
    with refused("year first"):
        tw.read_events(write(text), **LOG, day_first=True, where="time > '02/02/24'")
    assert edges(tw.read_events(write(text), **LOG, where="year(time) = 2024")) == steps("abcd")
    file = write(text + "1,x,13/02/2024\n")
    assert edges(tw.read_events(file, **LOG, gap="2d", where="page <> 'x'")) == steps("abcd")
    file = write(text + "1,x,never\n")
    assert edges(tw.read_events(file, **LOG, where="page <> 'x'")) == steps("abcd")


@pytest.mark.parametrize(
    "where",
    ["day < '2024-02-04'", "'2024-02-04' >= (day)", "day BETWEEN '01/02/2024' AND '03/02/2024'", "day > iso"],
)
def test_dates_are_never_ordered_as_text(write, where):
    log = pd.DataFrame({"page": list("abcd"), "day": DAYS, "iso": [f"2024-02-0{day}" for day in "1234"]})
    for data in (log, write(log.to_csv(index=False))):
        with refused("strptime|Cannot compare"):
            tw.read_events(data, node="page", where=where)
    network = tw.read_events(log, node="page")
    with refused("'01/02/2024' does not sort"):
        network.where(where)
    for fine in (
        "iso < '2024-02-03'",
        "strptime(day, '%d/%m/%Y') < '2024-02-03'",
        "source < 'c' AND day <> ''",
    ):
        assert edges(network.where(fine)) == steps("abc")


@pytest.mark.parametrize("prices", ["9.5 9.50 10.25 NA", "9,5 9,50 10,25 NA", "$9.5 $9.50 $10.25 NA"])
def test_numbers_spelled_two_ways_are_ordered_as_numbers(write, prices):
    rows = "".join(f"{node};{price}\n" for node, price in zip("abcd", prices.split(), strict=True))
    file = write("id;price\n" + rows)
    network = tw.read_paths([list("abcad")]).with_nodes(file)
    for where in (
        "target_price > source_price",
        "target_price - source_price > 0",
        "'é' <> '' AND coalesce(target_price, source_price) > (source_price)",
        "target_price BETWEEN '10' AND '11'",
        "greatest(source_price, target_price) > source_price",
    ):
        assert edges(network.where(where)) == steps("bc")
    assert network.where_nodes("price < '10.0'").size == 2
    assert not network.where("source_price = 10 OR source_price IN (9, 11)").total
    price = network.nodes["price"]
    assert (price.max(), price.sum(), price.nunique(), (price > 9.6).sum()) == (10.25, 29.25, 3, 1)
    assert pickle.loads(pickle.dumps(price)).equals(price)
    three = network.where_nodes("label <> 'd'")
    for dearer in (tw.from_function(lambda s, t: t.price > s.price), tw.higher("price")):
        assert dearer.preview(three, "a").query("belief > 0")["target"].tolist() == ["c"]
    log = tw.read_events(file, node="id")
    assert edges(log.where("price > lag(price) OVER (ORDER BY position)")) == steps("cd")
    assert edges(tw.read_events(file, node="id", where="price < '10'")) == steps("ab")
    assert len(log.split("price")) == len(three.split("source_price")) == three.abstract("price").size == 3


def test_amounts_that_stay_text_are_not_ordered(write):
    with refused("'1,000' does not sort"):
        tw.read_edges(write("from;to;x\na;b;1,000\nb;c;1000\nc;a;9.5\n")).where("x > '20'")


def test_codes_are_ordered_as_text():
    log = {
        "page": list("abcd"),
        "zip": ["10115", "20095", "10245", "10999"],
        "v": ["3.1", "3.10", "3.2", "3"],
    }
    assert edges(tw.read_events(log, node="page", where="zip < '2'")) == steps("acd")
    assert tw.read_events(log, node="page", attributes="v").nodes["v"].tolist() == log["v"]
    assert tw.read_paths([["2004-05 season", "Art", "Zoo", "Art"]]).where("source < target").total == 2


@pytest.mark.parametrize("price", [None, 2.5])
def test_key_value_lists_with_explicit_nulls_in_several_batches(write, tmp_path, price):
    def line(page, **slots):
        empty = dict.fromkeys(["string_value", "int_value", "float_value", "double_value"])
        values = {"page": {"string_value": page}, "session": {"int_value": 7}, "other": slots}
        return json.dumps({"params": [{"key": key, "value": empty | one} for key, one in values.items()]})

    lines = [line("a", int_value=1), line("b", int_value=1), line("c", string_value="1", float_value=price)]
    write("\n".join(lines[:2]) + "\n", "day1.jsonl")
    write(lines[2] + "\n", "day2.jsonl")
    for data in (write("\n".join(lines), "all.jsonl"), tmp_path / "day*.jsonl"):
        network = tw.read_events(data, trail="params.session", node="params.page")
        assert edges(network) == steps("abc") and len(network.steps) == 2


@pytest.mark.parametrize(
    "life", ["schedule start suspend resume ate_abort", "schedule withdraw", "assign start"]
)
def test_an_activity_that_never_completes_is_one_visit(life):
    moves = [("a", "complete"), *(("w", one) for one in life.split() * 2), ("z", "unknown")]
    log = pd.DataFrame(moves, columns=["concept:name", "lifecycle:transition"])
    assert edges(tw.read_events(log, node="concept:name")) == steps("awwz")
